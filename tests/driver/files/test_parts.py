"""A box of a file, several fields in one file, and a volume as a folder of slices."""

import h5py
import numpy as np
import pytest
import tifffile
from files.test_damage import overwrite_in_last_strip
from files.test_files import save_tiff
from files.test_formats import refused
from harness import assert_same
from PIL import Image

VOLUME = np.arange(7 * 40 * 50, dtype=np.uint16).reshape(7, 40, 50)
BOXES = [([2, 5, 17], [6, 38, 35]), ([3, 0, 0], [4, 40, 50]), ([0, 39, 49], [7, 40, 50])]


def cut(data, begin, end):
    return data[tuple(map(slice, begin[-data.ndim :], end[-data.ndim :]))]


def test_a_box_of_each_format(batch):
    driver = batch.driver
    plain = ["u.npy", "u.npz", "u.tif", "u.h5", "u.vtkhdf", "u.nrrd", "u.nii.gz", "u.mrc", "u.mha", "s/{slice}.png"]
    writes = [{"field": "u", "file": name} for name in plain] + [{"field": "v", "file": "v.csv"}]
    writes += [{"field": "u", "file": f"packed.{name}", "compress": True} for name in ("tif", "h5", "nrrd", "mhd")]
    fields = {"u": driver.array("u", VOLUME), "v": driver.array("v", VOLUME[0])}
    folder = driver.run({"fields": fields, "steps": [{"write": keys} for keys in writes]}).folder
    files = [
        ({"file": path}, VOLUME[0] if path.suffix == ".csv" else VOLUME)
        for path in folder.iterdir()
        if path.suffix != ".zraw"
    ]
    files += [(driver.array("fortran", np.asfortranarray(VOLUME)), VOLUME)]
    files += [({"file": save_tiff(batch, VOLUME, tile=(16, 16), compression="zlib")}, VOLUME)]
    colours = np.stack([VOLUME[0] * 0, VOLUME[0], VOLUME[1]], axis=2)
    tifffile.imwrite(driver.folder / "colours.tif", colours, photometric="rgb", rowsperstrip=7)
    tifffile.imwrite(driver.folder / "one_page.tif", VOLUME, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    files += [({"file": "colours.tif", "channel": 1}, VOLUME[0]), ({"file": "one_page.tif"}, VOLUME)]
    for keys, data in files:
        for begin, end in BOXES:
            box = {"from": begin[-data.ndim :], "to": end[-data.ndim :]}
            batch.expect(batch.field(**keys, **box, type="int32"), cut(data, begin, end).astype(np.int32))
    batch.verify_layouts_and_ranks()


def test_a_box_lies_where_a_crop_would(batch):
    tifffile.imwrite(
        batch.driver.folder / "u.tif",
        VOLUME,
        imagej=True,
        resolution=(2, 4),
        metadata={"spacing": 3, "unit": "um", "axes": "ZYX"},
    )
    part = batch.field(file="u.tif", **{"from": [2, 5, 17]})
    cropped = batch.step("crop", batch.field(file="u.tif"), **{"from": [2, 5, 17]})
    positions = [batch.update(f"z + y + x + 0.0 * {name}") for name in (part, cropped)]
    batch.expect(batch.update(" == ".join(positions)), np.ones((5, 35, 33), bool))
    batch.verify()


def test_a_box_leaves_other_strips_alone(batch, rng):
    data = rng.integers(0, 40, (2, 128, 128), dtype=np.uint16)
    file = save_tiff(batch, data, compression="zlib", tile=(64, 64))
    overwrite_in_last_strip(batch.driver.folder / file, bytes(64))
    batch.expect(batch.field(file=file, to=[2, 128, 64]), data[..., :64])
    batch.verify()
    assert "damaged" in refused(batch.driver, file, **{"from": 1})


@pytest.mark.parametrize(
    ("box", "cause"),
    [({"to": [8, 1, 1]}, "(7, 40, 50)"), ({"from": [1, 1]}, "2 axes"), ({"from": 3, "to": 3}, "exclusive")],
)
def test_a_box_that_is_refused(driver, box, cause):
    assert cause in refused(driver, driver.array("u", VOLUME)["file"], **box)


def test_several_fields_in_one_file(driver, ranks):
    arrays = {"u": VOLUME, "v": VOLUME / 3, "line": np.arange(5.0)}
    fields = {name: driver.array(name, data) for name, data in arrays.items()}
    both = {"fields": ["u", "v"]}
    steps = [{"write": {"fields": list(arrays), "file": name}} for name in ("all.h5", "all.npz")]
    for name, keys in [("plain", both), ("packed", both | {"compress": True})]:
        film = [{"update": {"v": "v + 1"}}, {"write": keys | {"file": f"{name}_film.vtkhdf"}}]
        steps += [{"write": keys | {"file": f"{name}.vtkhdf"}}, {"repeat": {"times": 4, "steps": film}}]
    folder = driver.run({"fields": fields, "steps": steps}).folder
    driver.call("run", "problem.yaml", "--output-dir", folder)  # it may replace its own
    with h5py.File(folder / "all.h5") as hdf5, np.load(folder / "all.npz") as npz:
        for name, data in arrays.items():
            assert_same(hdf5[name][...], data)
            assert_same(npz[name], data)
    for name, first in [("plain", 0), ("packed", 4)]:
        with h5py.File(folder / f"{name}.vtkhdf") as image, h5py.File(folder / f"{name}_film.vtkhdf") as film:
            assert_same(image["VTKHDF/PointData/v"][...], VOLUME / 3 + first, tolerance=1e-15)
            assert_same(film["VTKHDF/PointData/u"][...], np.stack([VOLUME] * 4))
            assert_same(
                film["VTKHDF/PointData/v"][...],
                np.stack([VOLUME / 3 + first + k for k in range(1, 5)]),
                tolerance=1e-15,
            )
            assert sorted(film["VTKHDF/Steps/PointDataOffsets"]) == ["u", "v"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"fields": ["u", "line"], "file": "a.vtkhdf"}, "one grid"),
        ({"fields": ["u", "line"], "file": "a.tif"}, "holds one field"),
        ({"fields": ["u", "u"], "file": "a.h5"}, "twice"),
        ({"field": "line", "file": "{slice}.tif"}, "no volume"),
        ({"field": "u", "file": "{slice}.npy"}, "TIFF or PNG"),
        ({"field": "u", "file": "a.nii", "compress": True}, ".gz"),
    ],
)
def test_a_write_that_is_refused(driver, keys, cause):
    problem = {"fields": {"u": {"shape": [2, 3, 4]}, "line": {"shape": [4]}}, "steps": [{"write": keys}]}
    assert cause in driver.run(problem, status=2).stderr


def test_a_folder_of_slices(driver, ranks):
    steps = [{"write": {"field": "u", "file": name}} for name in ("tif/s{slice:04}.tif", "png/{slice}.png")]
    problem = {"fields": {"u": driver.array("u", VOLUME, spacing=[3, 0.5, 0.25])}, "steps": steps}
    folder = driver.run(problem).folder
    assert_same(np.stack([tifffile.imread(folder / "tif" / f"s{z:04}.tif") for z in range(7)]), VOLUME)
    assert_same(
        np.stack([np.asarray(Image.open(folder / "png" / f"{z}.png")) for z in range(7)]).astype(np.uint16), VOLUME
    )
    assert "(?, 0.5, 0.25)" in driver.call("info", folder / "tif").stdout
    shorter = driver.call("run", "problem.yaml", "--output-dir", folder, "--set", "fields.u.to=5", status=2)
    assert "s0005.tif" in shorter.stderr
