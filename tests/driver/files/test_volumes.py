"""NIfTI, MRC, MetaImage and netCDF-4, judged by nibabel, mrcfile, netCDF4 and MetaImage's specification."""

import gzip
import re
import zlib

import mrcfile
import netCDF4
import nibabel
import numpy as np
import pytest
import tifffile
from files.test_formats import new_path, refused, save_nrrd
from files.test_placement import SPACES, TURN, nrrd_frame
from harness import assert_same
from reference import TYPES, random_array

CELLS = np.arange(120, dtype=np.int16).reshape(4, 5, 6)
AFFINE = np.block([[TURN * [0.5, 0.7, -3], np.array([[10], [-20], [30.5]])], [np.array([0, 0, 0, 1])]])
NAMES = ["u.nii", "u.nii.gz", "u.mrc", "u.map.gz", "u.mha", "u.mhd", "u.zarr"]


def save_nifti(batch, data, extension="nii", kind=nibabel.Nifti1Image, order="<", affine=AFFINE):
    image = kind(data.T, affine, kind.header_class(endianness=order), dtype=data.dtype)
    image.header.set_xyzt_units("micron", "sec")
    nibabel.save(image, path := new_path(batch, extension))
    return path


def save_meta(batch, body, lines, extension="mha"):
    path = new_path(batch, extension)
    name = "LOCAL" if extension == "mha" else f"{path.stem} cells.raw"
    header = "\r\n".join(["ObjectType = Image", *lines, f"ElementDataFile = {name}", ""]).encode()
    path.write_bytes(header + body * (name == "LOCAL"))
    if name != "LOCAL":
        path.with_name(name).write_bytes(body)
    return path


def meta_lines(*more):
    return ["NDims = 3", "DimSize = 6 5 4", "ElementType = MET_SHORT", *more]


def save_mrc(batch, data, **header):
    with mrcfile.new(path := new_path(batch, "mrc"), data) as file:
        file.voxel_size = 1.1, 2.2, 3.3
        for key, value in header.items():
            file.header[key] = value
    return path


def written(driver, field, names, **keys):
    steps = [{"write": {"field": "u", "file": name, **keys}} for name in names]
    return driver.run({"fields": {"u": field}, "steps": steps}).folder


def header_of(driver, path, *settings):
    """What `info` says of the cells and their place, but not of where it has that from."""
    shown = driver.call("info", path, *(word for setting in settings for word in ("--set", setting))).stdout
    return re.sub(", from .*", "", shown)


def test_nifti_of_each_type_version_and_byte_order(batch, rng):
    for number, dtype in enumerate(TYPES[1:]):
        data = random_array(rng, (4, 5, 6)[number % 3 :], dtype)
        kind = nibabel.Nifti2Image if number % 4 > 1 else nibabel.Nifti1Image
        batch.expect(
            batch.field(file=save_nifti(batch, data, ["nii", "NII.GZ"][number // 5], kind, "<>"[number % 2])), data
        )
    gaps = np.array([[1, np.nan], [np.inf, 4]], np.float32)
    batch.expect(batch.field(file=save_nifti(batch, gaps)), gaps)
    batch.verify_layouts_and_ranks()


def test_nifti_with_frames_channels_and_a_scale(batch, rng):
    data = rng.integers(0, 99, (2, 3, 4, 5, 6), dtype=np.int16)
    path = save_nifti(batch, data, "nii.gz")
    batch.expect(batch.field(file=path, channel=1, frame=1), data[1, 1])
    colours = data[0].astype(np.uint8).transpose(1, 2, 3, 0).copy()
    batch.expect(
        batch.field(file=save_nifti(batch, colours.view([(c, "u1") for c in "RGB"])[..., 0]), channel=2),
        colours[..., 2],
    )
    image = nibabel.Nifti1Image(CELLS.T, AFFINE)
    image.header.set_slope_inter(0.5, -3)
    nibabel.save(image, scaled := new_path(batch, "nii"))
    batch.expect(batch.field(file=scaled), nibabel.load(scaled).get_fdata(dtype=np.float32).T)
    batch.expect(batch.field(file=scaled, calibration="raw"), CELLS)
    batch.verify()
    assert "3 frames" in refused(batch.driver, path)


@pytest.mark.parametrize("form", ["sform", "qform"])
def test_a_nifti_keeps_its_place(batch, ranks, form):
    image = nibabel.Nifti1Image(CELLS.T.astype(np.float32), None)
    getattr(image, f"set_{form}")(AFFINE, 1)
    image.header.set_xyzt_units("micron")
    nibabel.save(image, path := new_path(batch, "nii"))
    folder = written(batch.driver, {"file": path, "from": [1, 0, 2]}, ["u.nii", "u.nii.gz", "u.nrrd"])
    expected = image.slicer[2:, :, 1:]
    for name in ("u.nii", "u.nii.gz"):
        again = nibabel.load(folder / name)
        assert_same(np.asarray(again.dataobj), np.asarray(expected.dataobj))
        for affine in (again.get_sform(), again.get_qform()):
            np.testing.assert_allclose(affine, expected.affine, atol=1e-5)
        assert again.header.get_xyzt_units()[0] == "micron"
    _, corner, steps = nrrd_frame(folder / "u.nrrd")
    np.testing.assert_allclose(np.vstack([steps, corner]).T * [[-1], [-1], [1]], expected.affine[:3], atol=1e-5)


def test_a_long_axis_makes_a_nifti_2(driver):
    folder = written(driver, {"shape": [2, 40000], "init": "ix", "spacing": 25, "length_unit": "nm"}, ["u.nii"])
    image = nibabel.load(folder / "u.nii")
    assert isinstance(image, nibabel.Nifti2Image) and image.dataobj[39999, 1] == 39999
    assert (image.header.get_zooms(), image.header.get_xyzt_units()[0]) == ((0.025, 0.025), "micron")


def test_mrc_as_mrcfile_writes_it(batch, rng):
    for dtype in ("i1", ">i2", "u2", ">f4", "f2"):
        data = rng.uniform(0, 99, (4, 5, 6)).astype(dtype)
        batch.expect(batch.field(file=save_mrc(batch, data)), data.astype("f4" if dtype == "f2" else dtype[-2:]))
    volumes = rng.random((2, 4, 5, 6), np.float32)
    batch.expect(batch.field(file=save_mrc(batch, volumes), frame=1), volumes[1])
    with mrcfile.new(extended := new_path(batch, "map.gz"), CELLS[0], compression="gzip") as file:
        file.set_extended_header(np.zeros(13, "V7"))
    batch.expect(batch.field(file=extended), CELLS[0])
    unsigned = save_mrc(batch, np.full((2, 2), -56, np.int8))
    unsigned.write_bytes(unsigned.read_bytes()[:152] + b"IMOD" + unsigned.read_bytes()[156:])
    batch.expect(
        batch.field(file=save_mrc(batch, np.full((2, 2), -56, np.int8), dmin=200, dmax=200)),
        np.full((2, 2), 200, np.uint8),
    )
    batch.expect(batch.field(file=unsigned), np.full((2, 2), 200, np.uint8))
    batch.verify_layouts_and_ranks()


def test_an_mrc_keeps_its_place(batch):
    driver = batch.driver
    assert "(?, 2.2, 1.1) angstrom" in header_of(driver, save_mrc(batch, CELLS, ispg=0, mz=1))
    path = save_mrc(batch, CELLS, mapc=3, mapr=1, maps=2, mx=5, my=4, mz=6, cella=(5.5, 8.8, 19.8), nxstart=2)
    assert "(2.2, 1.1, 3.3) angstrom\norigin   (0, 0, 6.6)" in header_of(driver, path)
    with mrcfile.open(written(driver, {"file": path}, ["u.mrc"]) / "u.mrc") as file:
        assert file.validate()
        assert_same(file.data, CELLS)
        assert [file.header[key] for key in ("mapc", "mapr", "maps")] == [3, 1, 2]
        np.testing.assert_allclose(
            [file.voxel_size.item(), file.header.origin.item()], [[1.1, 2.2, 3.3], [0, 0, 6.6]], 1e-6
        )
    field = driver.array("bytes", CELLS.astype(np.uint8) + 130, spacing=2, length_unit="nm")
    with mrcfile.open(written(driver, field, ["u.mrc"]) / "u.mrc") as file:
        assert_same(file.data, CELLS.astype(np.uint16) + 130)
        assert file.voxel_size.item() == (20, 20, 20)
    problem = {"fields": {"u": {"shape": [2, 2]}}, "steps": [{"write": {"field": "u", "file": "u.mrc"}}]}
    assert "float64" in driver.run(problem, status=2).stderr


def test_metaimage(batch):
    packed = zlib.compress(CELLS.tobytes())
    for body, lines, extension in [
        (CELLS.astype(">i2").tobytes(), ["ElementByteOrderMSB = True"], "mha"),
        (packed, ["CompressedData = True", f"CompressedDataSize = {len(packed)}"], "mha"),
        (gzip.compress(CELLS.tobytes()), ["CompressedData = True"], "mhd"),
        (b"other" + CELLS.tobytes(), ["HeaderSize = 5"], "mhd"),
        (b"other" + CELLS.tobytes(), ["HeaderSize = -1"], "mhd"),
    ]:
        batch.expect(batch.field(file=save_meta(batch, body, meta_lines(*lines), extension)), CELLS)
    lines = ["NDims = 2", "DimSize = 5 4", "ElementNumberOfChannels = 3", "ElementType = MET_LONG"]
    batch.expect(batch.field(file=save_meta(batch, CELLS.tobytes(), lines), channel=1), CELLS.view("i4")[..., 1])
    batch.verify_layouts_and_ranks()


@pytest.mark.parametrize("compress", [False, True])
def test_a_metaimage_keeps_its_place(batch, compress):
    matrix = " ".join(map(str, TURN.T.flat))
    lines = meta_lines(f"TransformMatrix = {matrix}", "Offset = -10 20 30.5", "ElementSpacing = 0.5 0.7 3")
    path = save_meta(batch, CELLS.tobytes(), lines)
    affine = nibabel.load(written(batch.driver, {"file": path}, ["u.nii"]) / "u.nii").affine
    np.testing.assert_allclose(affine[:3], np.c_[TURN * [0.5, 0.7, 3], [-10, 20, 30.5]] * [[-1], [-1], [1]], atol=1e-6)
    folder = written(batch.driver, {"file": path}, ["u.mha", "u.mhd"], compress=compress)
    header, _, body = (folder / "u.mha").read_bytes().partition(b"ElementDataFile = LOCAL\n")
    keys = dict(line.split(" = ", 1) for line in header.decode().splitlines())
    assert (zlib.decompress(body) if compress else body) == CELLS.tobytes()
    assert int(keys.get("CompressedDataSize", len(body))) == len(body)
    assert (keys["Offset"], keys["ElementSpacing"]) == ("-10 20 30.5", "0.5 0.7 3")
    np.testing.assert_allclose(np.array(keys["TransformMatrix"].split(), float), TURN.T.flat, atol=1e-15)
    assert (folder / f"u.mhd.{'z' * compress}raw").read_bytes() == body


FIELDS = {
    "plain": {},
    "placed": {"spacing": [3, 0.65, 0.65], "origin": [-1.5, 2, 7], "length_unit": "nm"},
    "furlongs": {"spacing": 2, "length_unit": "furlong"},
}


@pytest.mark.parametrize("case", [*FIELDS, "unknown", "image", "las", "permuted", "oblique"])
def test_round_trips(batch, case):
    data = np.where(CELLS == 7, np.nan, CELLS).astype(np.float32)
    if case in SPACES:
        field = {
            "file": save_nrrd(
                new_path(batch, "nrrd"), data, *SPACES[case], "space origin: (1,-2,3.5)", 'space units: "cm" "cm" "cm"'
            )
        }
    elif case == "unknown":
        field = {"file": save_mrc(batch, CELLS, ispg=0, mz=1)}
    else:
        field = batch.driver.array("u", data[0] if case == "image" else data, **FIELDS.get(case, {"origin": 4}))
    folder = written(batch.driver, field, ["u.h5", *NAMES])
    expected = header_of(batch.driver, folder / "u.h5")
    assert {name: header_of(batch.driver, folder / name) for name in NAMES} == dict.fromkeys(NAMES, expected)


def test_another_programs_edit_wins_over_the_notes(batch):
    driver = batch.driver
    folder = written(driver, {"file": save_nifti(batch, CELLS, affine=np.diag([2, 2, 5, 1]))}, ["u.mrc"])
    with mrcfile.open(folder / "u.mrc", "r+") as file:
        file.voxel_size, file.header.origin = 15000, (10000, 0, 0)
    image = nibabel.load(written(driver, {"file": folder / "u.mrc"}, ["u.nii"]) / "u.nii")
    np.testing.assert_allclose(image.affine[:3], np.c_[1.5 * np.eye(3), [1, 0, 0]])
    assert image.header["sform_code"] == 2  # as nibabel has written the first

    folder = written(driver, driver.array("plain", CELLS), ["u.mrc", "u.nii"])
    with mrcfile.open(folder / "u.mrc", "r+") as file:
        file.voxel_size = 1, 1, 3.5
    assert "(3.5, 1, 1) angstrom" in header_of(driver, folder / "u.mrc")
    image = nibabel.load(folder / "u.nii")
    image.header.set_xyzt_units("mm")
    nibabel.save(image, folder / "v.nii")
    assert "(1, 1, 1) mm" in header_of(driver, folder / "v.nii")


def test_an_edited_tiff_has_its_new_spacing(driver):
    path = written(driver, driver.array("u", CELLS, spacing=[2, 0.5, 0.5], length_unit="um"), ["u.tif"]) / "u.tif"
    with tifffile.TiffFile(path) as file:
        entries = file.imagej_metadata | {"spacing": 9, "axes": "ZYX"}
    tifffile.imwrite(path, CELLS, imagej=True, resolution=(10, 10), metadata=entries)
    assert "(9, 0.1, 0.1) um" in header_of(driver, path)


def test_an_upright_projection_has_three_axes_in_nifti(batch):
    steps = [
        {"project": {"input": "u", "output": "u", "axis": "y", "with": "max"}},
        {"write": {"field": "u", "file": "u.nii"}},
    ]
    folder = batch.driver.run(
        {"fields": {"u": {"file": save_nifti(batch, CELLS, affine=np.eye(4))}}, "steps": steps}
    ).folder
    assert nibabel.load(folder / "u.nii").shape == (6, 4, 1)
    assert "shape    (4, 6)" in header_of(batch.driver, folder / "u.nii")


def patched(path, offset, value):
    data = bytearray(path.read_bytes())
    data[offset : offset + value.nbytes] = value.tobytes()
    path.write_bytes(data)
    return path


def test_damage_is_refused_from_the_header(batch):
    packed = zlib.compress(CELLS.tobytes())
    cases = [
        (patched(save_nifti(batch, CELLS), 42, np.int16(30000)), "cut off"),
        (patched(save_nifti(batch, CELLS), 42, np.int16(-6)), "length -6"),
        (patched(save_nifti(batch, CELLS), 70, np.int16(32)), "COMPLEX64"),
        (patched(save_nifti(batch, CELLS), 344, np.int32(0)), "Analyze"),
        (patched(save_mrc(batch, CELLS), 0, np.int32(2**30)), "cut off"),
        (patched(save_mrc(batch, CELLS), 12, np.int32(4)), "complex"),
        (patched(save_mrc(batch, CELLS), 64, np.int32(2)), "two axes"),
        (save_meta(batch, packed, meta_lines("CompressedData = True", "DimSize = 600 500 400")), "cannot hold"),
        (save_meta(batch, CELLS.tobytes(), meta_lines("ElementSpacing = 0,5 0,5 1")), "ElementSpacing"),
    ]
    whole = [save_nifti(batch, CELLS), save_nifti(batch, CELLS, "nii.gz"), save_mrc(batch, CELLS)]
    whole += [save_meta(batch, packed, meta_lines("CompressedData = True", f"CompressedDataSize = {len(packed)}"))]
    for path in whole:
        path.write_bytes(path.read_bytes()[:-2])
        cases.append((path, "cut off"))
    problem = {"steps": [{"for": {"each": "f", "files": "f*", "steps": [{"read": {"output": "u", "file": "{f}"}}]}}]}
    lines = batch.driver.call("check", batch.driver.problem(problem), status=2).stderr.splitlines()
    assert len(lines) == 1 + len(cases)
    for line, (path, cause) in zip(lines[1:], cases, strict=True):
        assert path.name in line and cause in line


def test_a_wrong_checksum_behind_the_cells_that_are_read(batch):
    path = save_nifti(batch, np.stack([CELLS, CELLS]), "nii.gz")
    assert "damaged" in refused(batch.driver, patched(path, path.stat().st_size - 8, np.int32(0)), frame=0)


def save_netcdf(batch, y, x, units, kind="NETCDF4"):
    with netCDF4.Dataset(path := new_path(batch, "nc"), "w", format=kind) as file:
        file.createDimension("time", 4)
        for name, values in [("y", y), ("x", x)]:
            file.createDimension(name, len(values))
            file.createVariable(name, "f4", name)[:] = values
            file[name].units = units
        file.createVariable("spatial_ref", "i4")
        depth = file.createVariable("depth", "i2", ("time", "y", "x"), fill_value=-1)
        depth.scale_factor = 0.5
        depth[:] = np.ma.masked_equal(CELLS, 7)
    return path


def test_netcdf(batch):
    rows, columns = 0.1 * np.arange(5), 7 + 0.3 * np.arange(6)
    path = save_netcdf(batch, rows, columns, "km")
    batch.expect(batch.field(file=path), np.where(CELLS == 7, np.nan, CELLS).astype(np.float32))
    batch.verify()
    driver = batch.driver
    assert "(0.1, 0.3) km\norigin   (0, 7)" in header_of(driver, path, "frame=1")
    assert "(?, ?, 0.3) km" in header_of(driver, save_netcdf(batch, rows**2, columns, "km"))
    assert "(?, ?, ?)" in header_of(driver, save_netcdf(batch, rows**2, columns**2, "Kilometres"))
    assert "(?, ?, ?)" in header_of(driver, save_netcdf(batch, rows, columns, "degrees_north"))
    assert "y step   (0, -0.1, 0)" in header_of(driver, save_netcdf(batch, rows[::-1], columns, "m"))
    assert "(?, 2.5, 0.3) m" in header_of(driver, save_netcdf(batch, 5e6 + 2.5 * np.arange(5), columns, "m"))
    assert "nccopy" in refused(driver, save_netcdf(batch, rows, columns, "m", "NETCDF3_CLASSIC"))


@pytest.mark.parametrize(
    ("name", "shown", "total"),
    [
        ("anatomical.nii", "(25, 41, 33)\ntype     int16\nspacing  (2, 2, 2) mm", 284166082),
        ("EMD-3197.map", "(20, 20, 20)\ntype     float32\nspacing  (11.4, 11.4, 11.4) angstrom", 6268.896269),
        ("3DCT_lung_baseline_small.mha", "(64, 78, 57)\ntype     int16\nspacing  (5, 2.732, 2.732)", -99576319),
        ("3d_dataset_v5.ome.zarr", "(16, 64, 64)\ntype     uint8\nspacing  (1, 1, 1)", 8159728),
    ],
)
def test_real_files(driver, real_file, name, shown, total):
    header = header_of(driver, real_file(name))
    assert shown in header
    assert float(re.search("sum +(.*)", header)[1]) == pytest.approx(total, abs=1e-6)
