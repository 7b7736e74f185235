"""What a file says of its spacing, unit, gaps and scale is applied and written back. What it omits is unknown."""

import re

import h5py
import numpy as np
import pytest
import tifffile
from files.test_files import save_tiff
from files.test_formats import new_path, refused, save_hdf5, save_nrrd
from harness import HAS_MPI, assert_same, save_step
from PIL import Image
from scipy import ndimage

CELLS = np.arange(120, dtype=np.uint16).reshape(4, 5, 6)
NORTH_UP = [(33550, "d", 3, (30, 30, 0)), (33922, "d", 6, (0, 0, 0, 500000, 4100000, 0))]
UTM = (1, 1, 0, 4, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, 32611, 3076, 0, 1, 9001)
DEGREES = (1, 1, 0, 3, 1024, 0, 1, 2, 1025, 0, 1, 1, 2048, 0, 1, 4326)


def save_imagej(batch, data=CELLS, **metadata):
    """y and x have the spacings 0.5 and 0.25."""
    return save_tiff(batch, data, imagej=True, resolution=(4, 2), metadata={"axes": "ZYX"[-data.ndim :], **metadata})


def save_ome(batch, **sizes):
    return save_tiff(batch, CELLS, ome=True, metadata={"axes": "ZYX"} | {f"PhysicalSize{k}": sizes[k] for k in sizes})


def save_map(batch, data, no_data=None, tags=NORTH_UP, keys=UTM, **options):
    tags = [*tags, (34735, "H", len(keys), keys), *([(42113, "s", 0, no_data)] if no_data else [])]
    return save_tiff(batch, data, metadata=None, extratags=tags, **options)


def assert_calibrations(driver, cases, **sections):
    """Each case is a file or a field's keys, then the spacing and, if it matters, the unit that the report gives."""
    fields = {f"c{i}": keys if isinstance(keys, dict) else {"file": keys} for i, (keys, *_) in enumerate(cases)}
    report = driver.run({**sections, "fields": fields, "steps": [save_step(name) for name in fields]}).report
    for name, (keys, spacing, *unit) in zip(fields, cases, strict=True):
        found = report["fields"][name]
        assert found["spacing"] == pytest.approx(spacing, rel=1e-9), (name, keys)
        assert unit in ([], [found.get("length_unit") or None]), (name, keys)


def test_spacings_and_units_of_tiffs(batch):
    flat, whole = CELLS[0], [3, 0.5, 0.25]
    cases = [
        (save_imagej(batch, spacing=3, unit="um"), whole, "um"),
        (save_imagej(batch, spacing=3, unit="\\u00B5m"), whole, "um"),  # as ImageJ spells the micro sign
        (save_imagej(batch, spacing=3000, unit="um", zunit="nm"), whole, "um"),
        (save_imagej(batch, spacing=3000, unit="micron", zunit="nm", yunit="mm"), [3, 500, 0.25]),
        (save_imagej(batch, unit="mm"), [None, 0.5, 0.25], "mm"),
        (save_imagej(batch, flat, unit="mm"), [0.5, 0.25], "mm"),
        (save_tiff(batch, CELLS, imagej=True, metadata={"axes": "ZYX"}), [1, 1, 1], None),
        (save_ome(batch, Z=1.5, Y=0.2, X=0.2), [1.5, 0.2, 0.2], "um"),
        (save_ome(batch, Z=1.5, Y=200, X=200, YUnit="nm", XUnit="nm"), [1500, 200, 200], "nm"),
        (save_ome(batch, Y=0.2, X=0.2), [None, 0.2, 0.2], "um"),
        (save_ome(batch), [1, 1, 1], None),
        (save_map(batch, flat), [30, 30], "m"),
        (save_map(batch, flat, tags=[(33550, "d", 3, (0.01, 0.01, 0)), NORTH_UP[1]], keys=DEGREES), [None, None]),
    ]
    (folder := batch.driver.folder / "slices").mkdir()
    for z, cells in enumerate(CELLS):
        (folder.parent / save_imagej(batch, cells, unit="um")).rename(folder / f"s{z}.tif")
    assert_calibrations(batch.driver, [*cases, ("slices", [None, 0.5, 0.25], "um")])


def test_spacings_and_units_of_nrrd_and_hdf5(batch):
    def nrrd(*lines):
        return save_nrrd(new_path(batch, "nrrd"), CELLS, *lines)

    def hdf5(**attributes):
        return save_hdf5(new_path(batch, "h5"), CELLS, attributes)

    ends, whole = ["axis mins: 1 2 3", "axis maxs: 16 12 15"], [3, 0.5, 0.25]
    directions = ["space dimension: 3", "space directions: (0.25,0,0) (0,0.5,0) (0,0,3)"]
    cases = [
        (nrrd(*ends, "centers: cell cell cell"), [3, 2, 2.5]),
        (nrrd(*ends, "centerings: node node cell"), [3, 2.5, 3]),
        (nrrd("spacings: 0.25 0.5 nan"), [None, 0.5, 0.25]),
        (nrrd("spacings: 0.25 0.5 3", 'units: "mm" "mm" "mm"'), whole, "mm"),
        (nrrd(*directions, 'space units: "mm" "mm" "mm"'), whole, "mm"),
        (hdf5(element_size_um=whole), whole, "um"),
        (hdf5(spacing=whole, length_unit="\u00b5m"), whole, "um"),
        (hdf5(spacing=[np.nan, 0.5, 0.25]), [None, 0.5, 0.25], None),
    ]
    assert_calibrations(batch.driver, cases)
    for (file, *_), first in zip(cases, [2.25, 1], strict=False):  # a cell's centre, and a node
        name = batch.field(file=file, type="float64")
        batch.expect(batch.step("crop", batch.update(f"0 * {name} + x"), to=[1, 1, 1]), np.full((1, 1, 1), first, "f8"))
    batch.verify()


def test_who_states_the_spacing(batch):
    whole, partial = save_imagej(batch, spacing=3, unit="um"), save_imagej(batch, unit="um")
    plain = batch.driver.array("plain", CELLS)
    cases = [
        (whole, [3, 0.5, 0.25], "um"),
        (plain, [7, 0.5, 0.25]),
        (save_tiff(batch, CELLS), [7, 0.5, 0.25]),
        (partial, [7, 0.5, 0.25], "um"),
        (save_ome(batch, Y=0.2, X=0.2), [None, 0.2, 0.2], "um"),  # the grid is about something else
        (plain | {"like": "c0"}, [3, 0.5, 0.25], "um"),
        (plain | {"spacing": 2, "length_unit": "mm"}, [2, 2, 2], "mm"),
        ({"file": partial, "spacing": [2, 0.5, 0.25]}, [2, 0.5, 0.25], "um"),
        ({"file": whole, "spacing": 1}, [1, 1, 1], None),
    ]
    assert_calibrations(batch.driver, cases, grid={"shape": CELLS.shape, "spacing": [7, 0.5, 0.25]})


def test_a_stated_spacing_wins_over_an_assumed_one(batch):
    scan, mask = batch.field(file=save_imagej(batch, spacing=3, unit="um")), batch.field(CELLS % 7 > 0)
    expected = ndimage.distance_transform_edt(CELLS % 7 > 0, [3, 0.5, 0.25]).astype(np.float32)
    for formula in (f"{scan} * {mask}", f"{mask} * {scan}"):
        batch.expect(batch.step("distance", batch.update(formula)), expected, 1e-6)
    unknown = batch.field(np.zeros(CELLS.shape), boundary={"z": [{"dirichlet": 1}, {"dirichlet": 0}]})
    batch.steps.append({"solve": {"unknown": unknown, "conductivity": f"1 + 0 * {scan}", "name": "flux"}})
    assert batch.verify().results["flux_z_high"] == pytest.approx(5 * 0.5 * 6 * 0.25 / (4 * 3), rel=1e-4)


@pytest.mark.parametrize(("keys", "word"), [({"spacing": 1}, "spacing"), ({"length_unit": "mm"}, "mm")])
def test_two_stated_calibrations_that_differ_are_refused(batch, keys, word):
    other = batch.driver.array("other", CELLS, **{"spacing": [3, 0.5, 0.25]} | keys)
    fields = {"a": {"file": save_imagej(batch, spacing=3, unit="um")}, "b": other}
    assert word in batch.driver.run({"fields": fields, "steps": [{"update": {"c": "a * b"}}]}, status=2).stderr


@pytest.mark.parametrize(
    "step",
    [
        {"distance": {"input": "b", "output": "c"}},
        {"local_thickness": {"input": "b", "output": "c"}},
        {"dilate": {"input": "b", "output": "c", "element": {"ball": 1, "units": "physical"}}},
        {"gaussian": {"input": "b", "output": "c", "sigma": 1, "boundary": {"z": {"neumann": 1}}}},
        {"solve": {"unknown": "u", "conductivity": "b"}},
        {"reduce": {"name": "volume", "sum": "b * hz"}},
        *({"update": {"c": formula}} for formula in ("b + z", "d_dz(b)", "laplacian(b)")),
    ],
    ids=["distance", "thickness", "physical", "neumann", "solve", "hz", "z", "d_dz", "laplacian"],
)
def test_a_step_that_needs_an_unknown_spacing_is_refused(batch, step):
    fields = {"a": {"file": save_imagej(batch, unit="um")}, "u": {"like": "a", "boundary": {"dirichlet": 1}}}
    problem = {"fields": fields, "steps": [{"update": {"b": "a + 1"}}, save_step("b"), step]}
    outcome = batch.driver.run(problem, status=2)
    assert "spacing:" in outcome.stderr
    assert outcome.files() == []
    batch.driver.call("check", batch.driver.problem(problem), "--set", "fields.a.spacing=[2, 0.5, 0.25]")


def test_other_steps_run_without_it(batch):
    data = (CELLS % 7).astype(np.float32)
    name = batch.field(file=save_imagej(batch, data, unit="um"))
    batch.expect(batch.step("dilate", name, element={"box": 3}), ndimage.grey_dilation(data, 3))
    blurred = batch.step("gaussian", name, sigma=1, boundary={"z": {"neumann": 0}})
    batch.expect(blurred, ndimage.gaussian_filter(data, 1), 1e-6)
    batch.expect(batch.update(f"d_dx({name}) + 0 * ({name}[1, 0, 0] + iz + y)"), ndimage.correlate1d(data, [-2, 0, 2]))
    flat = batch.step("project", batch.step("crop", name, to=[1, 5, 6]), axis="z", **{"with": "max"})
    depth = ndimage.distance_transform_edt(data[0], [0.5, 0.25]).astype(np.float32)
    batch.expect(batch.step("distance", flat), depth, 1e-6)
    batch.expect(batch.update(f"0 * {batch.step('permute', name)} + hz"), np.full((6, 5, 4), 0.25, np.float32))
    batch.verify()


@pytest.mark.parametrize("ranks", [1, 2] if HAS_MPI else [1])
def test_stated_unknown_and_assumed_are_written_back(batch, ranks):
    driver, extensions = batch.driver, ["tif", "h5", "nrrd", "nhdr", "vtkhdf"]
    fields = {
        "stated": {"file": save_imagej(batch, spacing=3, unit="um")},
        "ones": driver.array("ones", CELLS, spacing=1),
        "unknown": {"file": save_imagej(batch, unit="um")},
        "assumed": driver.array("assumed", CELLS),
    }
    steps = [{"dilate": {"input": name, "output": name, "element": {"box": 3}}} for name in fields]
    steps += [{"checkpoint": {"file": "state.h5"}}]
    steps += [{"write": {"field": name, "file": f"{name}.{end}"}} for name in fields for end in extensions]
    problem, driver.ranks = {"fields": fields, "steps": steps}, ranks
    first = driver.run(problem).folder
    resumed = driver.run(problem, "--restart", first / "state.h5").folder
    cases = []
    for folder in (first, resumed):
        with tifffile.TiffFile(folder / "stated.tif") as stated, tifffile.TiffFile(folder / "unknown.tif") as unknown:
            assert (stated.imagej_metadata["unit"], stated.imagej_metadata["spacing"]) == ("um", 3)
            assert "spacing" not in unknown.imagej_metadata
        with h5py.File(folder / "unknown.h5") as file:
            np.testing.assert_array_equal(file["unknown"].attrs["spacing"], [np.nan, 0.5, 0.25])
            assert file["unknown"].attrs["length_unit"] in ("um", b"um")
        assert b'space units: "um" "um" "um"' in (folder / "stated.nhdr").read_bytes()
        for end in extensions:
            unit = [] if end == "vtkhdf" else ["um"]
            cases += [(folder / f"stated.{end}", [3, 0.5, 0.25], *unit), (folder / f"ones.{end}", [1, 1, 1], None)]
            cases += [(folder / f"unknown.{end}", [None, 0.5, 0.25]), (folder / f"assumed.{end}", [7, 7, 7], None)]
    assert_calibrations(driver, cases, grid={"shape": CELLS.shape, "spacing": 7})


def test_no_data_is_nan(batch):
    gaps = np.arange(30).reshape(5, 6) % 11 == 0
    for dtype, mark, wide in [
        ("int16", "-32768", "float32"),
        ("uint8", "0", "float32"),
        ("int32", "-2147483647", "float64"),
        ("float32", "-9999.9", "float32"),
        ("float32", "-3.40282346639e+038", "float32"),
        ("float32", "nan", "float32"),
        ("float64", "-9999", "float64"),
    ]:
        stored = np.where(gaps, float(mark), 100 + 3 * np.arange(6)).astype(dtype)
        file = save_map(batch, stored, mark)
        batch.expect(batch.field(file=file), np.where(gaps, np.nan, stored).astype(wide))
        batch.expect(batch.field(file=file, calibration="raw"), stored)
    heights = batch.field(file=save_map(batch, np.where(gaps, -32768, 100 + 3 * np.arange(6)).astype("i2"), "-32768"))
    batch.steps.append({"probe": {"name": "slope", "field": batch.update(f"d_dx({heights})"), "at": [2, 2]}})
    assert batch.verify_layouts()[0].results["slope"] == pytest.approx(3 / 30)
    if HAS_MPI:
        batch.driver.ranks = 3
        batch.verify()


def test_scales_and_offsets_are_applied(batch):
    signed = batch.field(file=(file := save_imagej(batch, CELLS + 31768, cf=0, c0=-32768.0, c1=1.0)))
    batch.expect(signed, CELLS.astype(np.int16) - 1000)
    batch.expect(batch.field(file=file, calibration="raw"), CELLS + 31768)

    def hdf5(**attributes):
        return save_hdf5(new_path(batch, "h5"), CELLS, attributes)

    items = '<Item name="OFFSET" sample="0" role="offset">-5</Item><Item name="SCALE" sample="0" role="scale">2</Item>'
    scaled = [*NORTH_UP, (42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>")]
    holed, seven = np.where(CELLS == 7, np.nan, CELLS), np.uint16(7)
    for file, expected in [
        (save_imagej(batch, cf=0, c0=-5, c1=0.5), 0.5 * CELLS - 5),
        (save_map(batch, CELLS[0], "7", scaled), 2 * holed[0] - 5),
        (hdf5(scale_factor=0.01, add_offset=273.15, _FillValue=seven), 0.01 * holed + 273.15),
        (hdf5(scale_factor=[0.5]), 0.5 * CELLS),
        (hdf5(add_offset=-1024), CELLS - 1024.0),
        (hdf5(missing_value=seven), holed),
        (hdf5(valid_range=[2, 99]), np.where((CELLS < 2) | (CELLS > 99), np.nan, CELLS)),
    ]:
        batch.expect(batch.field(file=file, type="float64"), expected, 1e-7)
        batch.expect(batch.field(file=file, calibration="raw"), CELLS if expected.ndim == 3 else CELLS[0])
    batch.expect(batch.field(file=hdf5(scale_factor=1e-6, add_offset=1e3)), 1e-6 * CELLS + 1e3, 1e-14)
    batch.verify_layouts()


def test_cells_that_netcdf_never_wrote_are_gaps(batch):
    for dtype, fill in [("float32", 9.969209968386869e36), ("int16", -32767)]:
        with h5py.File(path := new_path(batch, "h5"), "w") as file:
            file["v"], file.attrs["_NCProperties"] = np.array([1, fill, 3], dtype), np.bytes_("version=2")
        batch.expect(batch.field(file=path), np.array([1, np.nan, 3], np.float32))
    batch.verify()


def test_a_mask_band_and_disguised_unsigned_cells_are_refused(batch):
    with tifffile.TiffWriter(masked := new_path(batch, "tif")) as file:
        file.write(CELLS[0], metadata=None)
        file.write(CELLS[0] > 3, subfiletype=4, photometric="mask", metadata=None)
    signed = CELLS[0].astype(np.int8)
    for path, stored in [(masked, CELLS[0]), (save_hdf5(new_path(batch, "h5"), signed, {"_Unsigned": "true"}), signed)]:
        assert "calibration: raw" in refused(batch.driver, path)
        batch.expect(batch.field(file=path, calibration="raw"), stored)
    batch.verify()


@pytest.mark.parametrize("kind", ["distance", "local_thickness"])
def test_a_gap_is_neither_inside_nor_outside(batch, kind, ranks):
    fields = {"mask": {"file": save_map(batch, (CELLS[0] < 29).astype(np.uint8), "0")}}
    outcome = batch.driver.run({"fields": fields, "steps": [{kind: {"input": "mask", "output": "d"}}]}, status=1)
    assert outcome.stderr.count("mask > 0") == 1


def test_another_curve_is_refused(batch):
    file = save_imagej(batch, cf=1, c0=1, c1=2, c2=3)
    assert "calibration: raw" in refused(batch.driver, file)
    batch.expect(batch.field(file=file, calibration="raw"), CELLS)
    batch.verify()


def test_a_grey_palette_gives_its_greys(batch):
    greys = np.array([200, 0, 255, 17], np.uint8)
    for bits in (2, 8):
        image = Image.fromarray((CELLS[0] % 4).astype(np.uint8))
        image.putpalette(greys.repeat(3).tobytes())
        image.save(path := new_path(batch, "png"), bits=bits)
        batch.expect(batch.field(file=path), greys[CELLS[0] % 4])
    batch.verify_layouts()


@pytest.mark.parametrize(
    ("cell", "dtype"),
    [(1000, "uint8"), (-1, "uint64"), (2.0**63, "int64"), (0.5, "int32"), (1e300, "float32")]
    + [(np.nan, "uint8"), (np.nan, "bool")],
)
def test_a_cell_that_the_type_cannot_hold_is_refused(driver, cell, dtype):
    assert dtype in refused(driver, driver.array("cells", np.array([[1, 0], [1, cell]]))["file"], type=dtype)


def test_so_are_gaps_and_inits(batch):
    driver = batch.driver
    assert "int16" in refused(driver, save_map(batch, CELLS[0].astype(np.int16), "7"), type="int16")
    for init in (300, -1, 0.5):
        problem = {"fields": {"a": {"shape": [3], "type": "uint8", "init": init}}, "steps": [save_step("a")]}
        assert "uint8" in driver.run(problem, status=2).stderr
    driver.ranks = 3 if HAS_MPI else 1  # only the last rank sees the cell
    assert "uint8" in refused(driver, driver.array("cells", CELLS + 137)["file"], type="uint8")


def test_cells_that_fit_are_converted(batch):
    batch.expect(batch.field(np.array([0.0, 255.0]), type="uint8"), np.array([0, 255], np.uint8))
    batch.expect(batch.field(np.array([0, -0.5, 255]), type="bool"), np.array([False, True, True]))
    batch.expect(batch.field(np.array([0.1, np.nan, np.inf]), type="float32"), np.array([0.1, np.nan, np.inf], "f4"))
    batch.expect(batch.field(shape=[2], type="uint8", init=255), np.array([255, 255], np.uint8))
    batch.verify()


def test_a_bool_tiff_has_8_bits_and_comes_back_as_bool(batch):
    masks = [CELLS % 3 == 0, CELLS[0] % 3 == 0]
    cases = [(batch.field(mask, **keys), mask) for mask in masks for keys in ({}, {"spacing": 2})]
    steps = [{"write": {"field": name, "file": f"{name}.tif"}} for name, _ in cases]
    folder = batch.driver.run({"fields": batch.fields, "steps": steps}).folder
    for name, mask in cases:
        assert_same(tifffile.imread(folder / f"{name}.tif"), mask.astype(np.uint8))
        batch.expect(batch.field(file=folder / f"{name}.tif"), mask)
    batch.expect(batch.field(file=save_tiff(batch, masks[0].astype(np.uint8))), masks[0].astype(np.uint8))
    batch.verify_layouts()


def info(driver, *arguments):
    lines = [line.split(None, 1) for line in driver.call("info", *arguments).stdout.splitlines()]
    return {words[0]: words[-1] for words in lines if words}


def test_run_check_and_info_show_the_calibration(batch):
    driver, file = batch.driver, save_imagej(batch, unit="inch")
    problem = {"fields": {"a": {"file": file}, "b": {"file": file, "spacing": 2}}, "steps": [save_step("a")]}
    outcome, lines = driver.run(problem), info(driver, file)
    for text in (outcome.stdout, driver.call("check", driver.problem(problem)).stdout, lines["spacing"]):
        assert re.search(r"\?.*0\.5.*0\.25.*inch", text)
    assert outcome.report["fields"]["a"]["spacing_from"] != outcome.report["fields"]["b"]["spacing_from"]
    assert (lines["type"], lines["sum"]) == ("uint16", str(CELLS.sum()))
    assert not lines.keys() & {"frames", "channels", "series", "gaps"}


def test_info_counts_gaps_and_gives_the_range_of_the_rest(batch):
    lines = info(batch.driver, save_map(batch, CELLS[0], "0"))
    assert [float(lines[key]) for key in ("min", "max", "mean", "gaps")] == [1, 29, 15, 1]


def test_info_needs_only_the_header(batch):
    driver = batch.driver
    with h5py.File(driver.folder / "vast.h5", "w") as file:
        file.create_dataset("scan", (30000, 40000, 50000), np.uint16, chunks=(64, 64, 64))
    lines = info(driver, "vast.h5")
    assert (re.findall(r"\d+", lines["shape"]), lines["type"]) == (["30000", "40000", "50000"], "uint16")
    assert "sum" not in lines
    film = np.ones((2, 4, 3, 5, 6), np.uint8)
    file = save_tiff(batch, film, imagej=True, metadata={"axes": "TZCYX"})
    lines = info(driver, file)
    assert (re.findall(r"\d+", lines["shape"]), lines["frames"], lines["channels"]) == (["4", "5", "6"], "2", "3")
    assert "sum" not in lines
    assert info(driver, file, "--set", "frame=1", "--set", "channel=2")["sum"] == "120"
    tifffile.imwrite(driver.folder / (file := save_tiff(batch, CELLS)), CELLS[0, 1:], append=True)
    assert info(driver, file)["series"] == "2"
