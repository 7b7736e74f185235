"""Each cell stays where it was in the world. Cells hold their own numbers, so any output can be traced to its input."""

import re

import h5py
import numpy as np
import pytest
import tifffile
from files.test_calibration import DEGREES, NORTH_UP, UTM, save_map
from files.test_formats import new_path, save_nrrd
from harness import HAS_MPI, LAYOUTS

VOLUME = np.arange(120, dtype=np.float32).reshape(4, 5, 6)
IMAGE = np.arange(42, dtype=np.float32).reshape(6, 7)
TURN = np.array([[0.6, -0.8, 0], [0.48, 0.36, -0.8], [0.64, 0.48, 0.6]])
SPACES = {
    "ras": ["space: right-anterior-superior", "space directions: (0.25,0,0) (0,0.5,0) (0,0,3)"],
    "las": ["space: LAS", "space directions: (0.25,0,0) (0,-0.5,0) (0,0,3)"],
    "flipped": ["space: left-posterior-superior", "space directions: (-0.25,0,0) (0,0.5,0) (0,0,-3)"],
    "permuted": ["space dimension: 3", "space directions: (0,0,0.25) (-0.5,0,0) (0,3,0)"],
    "oblique": ["space: left-posterior-superior", "space directions: (-0.25,0,0) (0,3,4) (0,-8,6)"],
}
TO_LPS = {"ras": [-1, -1, 1], "las": [1, -1, 1]}
CASES = [(1, layout) for layout in LAYOUTS] + [(3, "right")] * HAS_MPI


def nrrd_frame(path):
    """In left-posterior-superior, which ITK also takes an unnamed space to be."""
    header, _, body = path.read_bytes().partition(b"\n\n")
    keys = dict(line.split(": ", 1) for line in header.decode().splitlines() if ": " in line)

    def vectors(key):
        return np.array([[*map(float, text.split(",")), 0, 0][:3] for text in re.findall(r"\((.*?)\)", keys[key])])

    space = keys.get("space", "").lower()
    signs = TO_LPS.get("".join(word[0] for word in space.split("-")) if "-" in space else space, 1)
    body = (path.parent / keys["data file"]).read_bytes() if "data file" in keys else body
    cells = np.frombuffer(body, np.float32).reshape([int(size) for size in keys["sizes"].split()[::-1]])
    assert cells.ndim == (3 if space else int(keys["space dimension"]))  # ITK refuses any other file
    return cells, vectors("space origin")[0] * signs, vectors("space directions") * signs


def vtkhdf_frame(path):
    with h5py.File(path) as file:
        root = file["VTKHDF"]
        steps = (root.attrs["Direction"].reshape(3, 3) * root.attrs["Spacing"]).T
        (cells,) = root["PointData"].values()
        return cells[...], root.attrs["Origin"] + root.attrs["WholeExtent"][::2] @ steps, steps


def map_frame(path):
    with tifffile.TiffFile(path) as file:
        cells, tags = file.asarray(), {tag.code: tag.value for tag in file.pages[0].tags}
        to_centre = 0.5 if file.geotiff_metadata["GTRasterTypeGeoKey"] == 1 else 0
    if 34264 in tags:
        assert 33550 not in tags
        matrix = np.reshape(tags[34264], (4, 4))
        corner, steps = matrix[:3, 3], matrix[:3, :2].T
    else:
        assert min(tags[33550][:2]) > 0  # readers differ on a negative scale
        steps = np.diag(tags[33550])[:2] * [1, -1, 0]
        corner = tags[33922][3:] - np.array(tags[33922][:2]) @ steps
    return cells, corner + to_centre * steps.sum(0), steps


def places(path):
    """The cells, and their places. A frame is the cells, the first one's place and the steps along x, y and z."""
    cells, first, steps = {".tif": map_frame, ".vtkhdf": vtkhdf_frame}.get(path.suffix, nrrd_frame)(path)
    indices = np.indices(cells.shape)[::-1].reshape(cells.ndim, -1).T
    return cells.ravel().astype(int), first + indices @ steps[: cells.ndim]


def assert_in_place(output, source, axes=slice(None)):
    numbers, found = places(output)
    expected = places(source)[1][numbers]
    np.testing.assert_allclose(found[:, axes], expected[:, axes], rtol=1e-12, atol=1e-9, err_msg=output.name)


def assert_same_map_keys(output, source):
    with tifffile.TiffFile(output) as one, tifffile.TiffFile(source) as other:
        for code in (34735, 34736, 34737):
            assert one.pages[0].tags.valueof(code) == other.pages[0].tags.valueof(code), output.name


@pytest.fixture
def volumes(driver):
    files = {
        name: save_nrrd(driver.folder / f"{name}.nrrd", VOLUME, *lines, "space origin: (10,1.5,-6)")
        for name, lines in SPACES.items()
    }
    with h5py.File(path := driver.folder / "turned.vtkhdf", "w") as file:
        file["VTKHDF/PointData/u"] = VOLUME
        grid = {"WholeExtent": [2, 7, 0, 4, 1, 4], "Spacing": [0.25, 0.5, 3], "Origin": [10, 1.5, -6]}
        file["VTKHDF"].attrs.update(grid, Direction=TURN.ravel(), Version=[1, 0], Type=np.bytes_("ImageData"))
    return files | {"turned": path}


@pytest.fixture
def maps(batch):
    turned = [(34264, "d", 16, (18, 24, 0, 500000, 24, -18, 0, 4100000, 0, 0, 0, 0, 0, 0, 0, 1))]
    tied = [(33550, "d", 3, (30, 20, 0)), (33922, "d", 6, (2, 3, 0, 500000, 4100000, 0))]
    angles = [(33550, "d", 3, (0.01, 0.02, 0)), (33922, "d", 6, (0, 0, 0, -117.5, 37.25, 0))]
    notes = [(34736, "d", 1, (298.257223563,)), (34737, "s", 0, "WGS 84|")]
    noted = (1, 1, 0, 5, *DEGREES[4:], 2049, 34737, 7, 0, 2059, 34736, 1, 0)
    options = {
        "north_up": {"tags": NORTH_UP},
        "points": {"tags": tied, "keys": (*UTM[:11], 2, *UTM[12:])},
        "turned": {"tags": turned},
        "degrees": {"tags": angles + notes, "keys": noted},
    }
    return {name: batch.driver.folder / save_map(batch, IMAGE, "-9999", **keys) for name, keys in options.items()}


def moved(batch, source, data):
    """The names of the field itself and of what each kind of step makes of it."""
    rank = data.ndim
    name, plain = batch.field(file=source), batch.field(np.zeros_like(data))
    cropped = batch.step("crop", name, **{"from": [1, 2, 3][-rank:]})
    centre = {"footprint": np.pad(np.ones([1] * rank, int), 1)}
    return [
        name,
        cropped,
        batch.step("permute", cropped, axes=np.roll(range(rank), 1)),
        batch.step("crop", batch.step("permute", name), **{"from": [2, 0, 1][-rank:]}),
        batch.step("erode", name, element=centre, extent="valid"),
        batch.step("median", name, element={"box": 1}),
        batch.update(f"{plain} + {name}"),
        batch.update(f"{batch.field(like=name, type='float32')} + {name}"),
    ]


def written(batch, outputs, ranks, layout):
    """Yields each output and its source, from a run and from a restart just before the writes."""
    writes = [{"write": {"field": file.partition(".")[0], "file": file}} for file in outputs]
    problem = {"fields": batch.fields, "steps": [*batch.steps, {"checkpoint": {"file": "state.h5"}}, *writes]}
    batch.driver.ranks = ranks
    first = batch.driver.run(problem, "--layout", layout).folder
    for folder in (first, batch.driver.run(problem, "--restart", first / "state.h5").folder):
        yield from ((folder / file, source) for file, source in outputs.items())


@pytest.mark.parametrize(("ranks", "layout"), CASES)
def test_volumes_through_steps_and_a_checkpoint(batch, volumes, ranks, layout):
    outputs = {}
    for kind, source in volumes.items():
        extensions = ["nrrd", "nhdr"] if kind in TO_LPS else ["nrrd", "vtkhdf"]  # VTK has no name for a space
        outputs |= {f"{name}.{end}": source for name in moved(batch, source, VOLUME) for end in extensions}
    for output, source in written(batch, outputs, ranks, layout):
        assert_in_place(output, source)


@pytest.mark.parametrize(("ranks", "layout"), CASES)
def test_maps_through_steps_and_a_checkpoint(batch, maps, ranks, layout):
    outputs = {f"{name}.tif": source for source in maps.values() for name in moved(batch, source, IMAGE)}
    for output, source in written(batch, outputs, ranks, layout):
        assert_in_place(output, source)
        assert_same_map_keys(output, source)
        with tifffile.TiffFile(output) as file:
            assert file.pages[0].tags.valueof(42113) == "nan"


def test_a_projection_keeps_its_place_across_the_dropped_axis(batch, volumes):
    outputs = {}
    for source in (volumes[kind] for kind in ("ras", "las", "flipped")):
        cropped = batch.step("crop", batch.field(file=source), **{"from": [1, 2, 3]})
        outputs[batch.step("project", cropped, axis="z", **{"with": "max"}) + ".nrrd"] = source
    for output, source in written(batch, outputs, 1, "right"):
        assert_in_place(output, source, axes=slice(2))


def test_through_each_format_and_back(batch, volumes, maps):
    sources = [(path, "nrrd") for path in volumes.values()] + [(path, "tif") for path in maps.values()]
    fields, steps, outputs = {}, [], {}
    for source, last in sources:
        fields[name := batch.name()] = {"file": source}
        for end in ("tif", "h5", "nrrd", "vtkhdf"):
            steps.append({"write": {"field": name, "file": (between := new_path(batch, end))}})
            outputs[f"{batch.field(file=between)}.{last}"] = source
    batch.driver.run({"fields": fields, "steps": steps})
    for output, source in written(batch, outputs, 1, "right"):
        assert_in_place(output, source)
        if source.suffix == ".tif":
            assert_same_map_keys(output, source)


def test_a_series_keeps_its_direction(driver, volumes):
    steps = [{"repeat": {"times": 2, "steps": [{"write": {"field": "u", "file": "u.vtkhdf"}}]}}]
    folder = driver.run({"fields": {"u": {"file": volumes["turned"]}}, "steps": steps}).folder
    found, expected = (vtkhdf_frame(path)[1:] for path in (folder / "u.vtkhdf", volumes["turned"]))
    np.testing.assert_allclose(np.vstack(found), np.vstack(expected), atol=1e-12)


def test_positions_in_formulas_rise_along_a_volumes_own_axes(batch, volumes):
    name = batch.field(file=volumes["flipped"], type="float64")
    for axis, (letter, step) in enumerate(zip("zyx", [3, 0.5, 0.25], strict=True)):
        place = batch.update(f"0 * {name} + {letter}", batch.field(like=name, boundary="nearest"))
        ahead = np.eye(3, dtype=int)[axis].tolist()
        rise = batch.step("crop", batch.update(f"{place}{ahead} - {place}"), to=[1, 1, 1])
        batch.expect(rise, np.full([1, 1, 1], float(step)), 1e-9)
    batch.verify()


@pytest.mark.parametrize(("kind", "word", "axis"), [("north_up", "northing", 1), ("turned", "easting", 0)])
def test_a_position_that_is_not_the_maps_is_refused_with_the_one_that_is(batch, maps, kind, word, axis):
    name = batch.field(file=maps[kind], type="float64")
    problem = {"fields": batch.fields, "steps": [{"update": {"place": f"0 * {name} + y"}}]}
    formula = re.search(f"write '(.*?)' for the {word}", batch.driver.run(problem, status=2).stderr)[1]
    batch.expect(batch.update(f"0 * {name} + {formula}"), places(maps[kind])[1][:, axis].reshape(IMAGE.shape), 1e-12)
    batch.verify()


def test_a_spacing_in_other_units_leaves_a_map_in_place(driver, maps):
    fields = {"u": {"file": maps["north_up"], "spacing": 1}}
    names = ("u.tif", "u.vtkhdf")
    folder = driver.run({"fields": fields, "steps": [{"write": {"field": "u", "file": name}} for name in names]}).folder
    for name in names:
        assert_in_place(folder / name, maps["north_up"], slice(2))


def test_volumes_that_run_in_opposite_directions_are_not_combined(driver, volumes):
    lps = ["space: left-posterior-superior", "space directions: (-0.25,0,0) (0,-0.5,0) (0,0,3)"]
    for other, status in [(volumes["las"], 2), (save_nrrd(driver.folder / "lps.nrrd", VOLUME, *lps), 0)]:
        fields = {"a": {"file": volumes["ras"]}, "b": {"file": other}}
        outcome = driver.run({"fields": fields, "steps": [{"reduce": {"name": "m", "max": "a - b"}}]}, status=status)
        assert ("opposite directions" in outcome.stderr) == (status == 2)
