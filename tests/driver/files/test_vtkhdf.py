"""VTKHDF images and time series, judged by h5py and, where it is installed, by VTK."""

import shutil

import h5py
import numpy as np
import pytest
from background import ENDLESS, PATIENCE, running, wait_for
from harness import LAYOUTS, assert_same, save_step
from reference import FLOATS, INTEGERS, positions, random_array

SHAPE, SPACING, ORIGIN = (3, 5, 8), [3, 0.5, 0.25], [-6, 1.5, 10]


def write_step(file, field="u", **keys):
    return {"write": {"field": field, "file": file, **keys}}


def series(file):
    with h5py.File(file) as opened:
        root = opened["VTKHDF"]
        times = root["Steps/Values"][...].tolist()
        assert root["Steps"].attrs["NSteps"] == len(times)
        return times, root["PointData/u"][...]


@pytest.fixture
def data(rng):
    return rng.integers(-99, 99, SHAPE).astype(np.float64)


@pytest.fixture
def problem(driver, data):
    """Adds 1 in each of `n` passes. The series holds every pass, and the checkpoint every third."""
    body = [{"update": {"u": "u + 1"}}, write_step("series.vtkhdf"), {"checkpoint": {"file": "state.h5", "every": 3}}]
    return {
        "parameters": {"n": 5},
        "fields": {"u": driver.array("u", data, spacing=SPACING, origin=ORIGIN)},
        "steps": [write_step("image.vtkhdf"), {"repeat": {"times": "n", "steps": body}}],
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_images_of_every_type(batch, rng, layout):
    driver = batch.driver
    arrays = {f"a_{dtype}": random_array(rng, SHAPE, dtype) for dtype in INTEGERS + FLOATS}
    fields = {name: driver.array(name, data, spacing=SPACING, origin=ORIGIN) for name, data in arrays.items()}
    steps = [write_step(f"{name}.vtkhdf", name) for name in arrays]
    folder = driver.run({"fields": fields, "steps": steps}, "--layout", layout).folder
    for name, data in arrays.items():
        with h5py.File(folder / f"{name}.vtkhdf") as file:
            root = file["VTKHDF"]
            assert root.attrs["Type"] == b"ImageData"
            assert list(root.attrs["WholeExtent"]) == [0, 7, 0, 4, 0, 2]
            assert (list(root.attrs["Spacing"]), list(root.attrs["Origin"])) == (SPACING[::-1], ORIGIN[::-1])
            assert_same(root["PointData"][name][...], data, name)
        batch.expect(batch.field(file=folder / f"{name}.vtkhdf"), data)
    name = batch.field(file=folder / "a_float64.vtkhdf")
    for axis, expected in zip("zyx", positions(SHAPE, SPACING, ORIGIN), strict=True):
        batch.expect(batch.update(f"0 * {name} + {axis}"), expected.astype(np.float64))
    batch.verify("--layout", layout)


def test_a_series_is_written_and_read_back(batch, problem, data):
    outcome = batch.driver.run(problem)
    assert outcome.files() == ["image.vtkhdf", "series.vtkhdf", "state.h5"]
    times, frames = series(outcome.folder / "series.vtkhdf")
    assert times == [0, 1, 2, 3, 4]
    assert_same(frames, np.stack([data + 1 + step for step in times]))
    for frame in (0, 3, 4):
        batch.expect(batch.field(file=outcome.folder / "series.vtkhdf", frame=frame), data + 1 + frame)
    batch.verify_layouts()
    beyond = {"fields": {"u": {"file": outcome.folder / "series.vtkhdf", "frame": 5}}, "steps": [save_step("u")]}
    assert "frame" in batch.driver.run(beyond, status=2).stderr


def test_times_are_the_innermost_loops_variable(driver, problem, data):
    inner = [write_step("run_{r}.vtkhdf", every=2), write_step("one_{r}_{step}.vtkhdf", every=4)]
    body = [write_step("sweep.vtkhdf"), {"repeat": {"times": 4, "steps": inner}}]
    folder = driver.run(problem | {"steps": [{"for": {"each": "r", "in": [2, 7], "steps": body}}]}).folder
    assert series(folder / "sweep.vtkhdf")[0] == [2, 7]
    for r in (2, 7):
        assert series(folder / f"run_{r}.vtkhdf")[0] == [1, 3]
        with h5py.File(folder / f"one_{r}_3.vtkhdf") as file:
            assert "Steps" not in file["VTKHDF"]
            assert_same(file["VTKHDF/PointData/u"][...], data)


def sweep(values, *steps):
    return {"for": {"each": "k", "in": values, "steps": steps}}


def repeat(times, *steps):
    return {"repeat": {"times": times, "steps": steps}}


def test_times_rise_through_nested_repeats_and_fractions(driver, problem, data):
    nested = repeat(2, repeat(3, {"update": {"u": "u + 1"}}, write_step("nested.vtkhdf")))
    folder = driver.run(problem | {"steps": [nested, sweep([-0.5, 0.1, 0.2], write_step("sweep.vtkhdf"))]}).folder
    times, frames = series(folder / "nested.vtkhdf")
    assert times == [0, 1, 2, 3, 4, 5]
    assert_same(frames, np.stack([data + 1 + step for step in times]))
    assert series(folder / "sweep.vtkhdf")[0] == [-0.5, 0.1, 0.2]


def test_times_count_the_passes_of_inner_repeats_that_differ(driver, problem):
    nested = repeat(3, {"compute": {"left": "3 - step"}}, repeat("left", write_step("u.vtkhdf")))
    assert series(driver.run(problem | {"steps": [nested]}).folder / "u.vtkhdf")[0] == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([sweep([0.5, 0.2, 0.1], write_step("a.vtkhdf"))], ["time"]),
        ([sweep([1, 2], repeat(2, write_step("a.vtkhdf")))], ["time", "{k}"]),
        ([repeat(2, write_step("a.vtkhdf"))] * 2, ["time", "overwrite"]),
    ],
    ids=["falling", "outer for", "second write"],
)
def test_times_that_would_not_rise_are_refused(driver, problem, steps, words):
    outcome = driver.run(problem | {"steps": steps}, status=2)
    assert any(word in outcome.stderr for word in words)
    assert outcome.files() == []


def test_a_restart_onto_another_runs_series_is_refused(driver, problem):
    folder = driver.run(problem).folder
    shutil.copy(folder / "state.h5", driver.folder / "kept.h5")
    driver.call("run", driver.problem(problem), "--output-dir", folder, "--set", "fields.u.boundary=periodic")
    theirs = (folder / "series.vtkhdf").read_bytes()
    outcome = driver.call("run", driver.problem(problem), "--output-dir", folder, "--restart", "kept.h5", status=2)
    assert "series.vtkhdf" in outcome.stderr
    assert (folder / "series.vtkhdf").read_bytes() == theirs


def test_of_two_runs_at_one_series_one_fails(driver):
    def problem(mark, times):
        return {"fields": {"u": {"shape": [2, 2, 2], "init": mark}}, "steps": [repeat(times, write_step("a.vtkhdf"))]}

    with running(driver, problem(1, ENDLESS), driver.folder) as first:
        wait_for(first, (driver.folder / "a.vtkhdf").exists)
        second = driver.call("run", driver.problem(problem(2, 20), "second.yaml"), status=None)
        assert second.status in (1, 2) or (second.status, first.wait(PATIENCE)) == (0, 1)
    with h5py.File(driver.folder / "a.vtkhdf") as file:
        assert np.unique(file["VTKHDF/PointData/u"][...]).tolist() == [1 if second.status else 2]


@pytest.mark.parametrize("passes", [5, 8])
def test_a_restart_drops_the_steps_after_its_checkpoint(driver, problem, data, passes):
    first = driver.run(problem)
    flags = ["--output-dir", first.folder, "--restart", first.folder / "state.h5", "--set", f"n={passes}"]
    driver.call("run", driver.problem(problem), *flags)
    times, frames = series(first.folder / "series.vtkhdf")
    assert times == list(range(passes))
    assert_same(frames, np.stack([data + 1 + step for step in times]))
    assert first.files() == ["image.vtkhdf", "series.vtkhdf", "state.h5"]


def test_a_cut_off_file_is_refused(driver, problem):
    path = driver.run(problem).folder / "image.vtkhdf"
    path.write_bytes(path.read_bytes()[:-500])
    message = driver.run({"fields": {"u": {"file": path}}, "steps": [save_step("u")]}, status=2).stderr
    assert "cut off" in message or "damaged" in message


def read_with_vtk(path, time=None):
    reader = pytest.importorskip("vtkmodules.vtkIOHDF").vtkHDFReader()
    reader.SetFileName(str(path))
    reader.Update()
    if time is not None:
        reader.UpdateTimeStep(time)
    image = reader.GetOutputDataObject(0)
    cells = pytest.importorskip("vtkmodules.util.numpy_support").vtk_to_numpy(image.GetPointData().GetArray("u"))
    return cells.reshape(image.GetDimensions()[::-1]).copy(), [*image.GetSpacing()][::-1], [*image.GetOrigin()][::-1]


def test_vtk_reads_images_and_series(driver, problem, data):
    pytest.importorskip("vtk")
    folder = driver.run(problem).folder
    for file, time, added in [("image", None, 0), *(("series", step, step + 1) for step in range(5))]:
        cells, spacing, origin = read_with_vtk(folder / f"{file}.vtkhdf", time)
        assert_same(cells, data + added)
        assert (spacing, origin) == (SPACING, ORIGIN)


@pytest.mark.parametrize("shape", [(8,), (5, 8), (1, 5, 8), (3, 1, 8), (3, 5, 1)], ids=str)
def test_vtk_reads_flat_grids(driver, problem, rng, shape):
    pytest.importorskip("vtk")
    data, rank = random_array(rng, shape, "float64"), len(shape)
    field = driver.array("flat", data, spacing=SPACING[-rank:], origin=ORIGIN[-rank:])
    folder = driver.run(problem | {"fields": {"u": field}}).folder
    for file, time, expected in [("image", None, data), ("series", 1, data + 1 + 1)]:
        cells, spacing, origin = read_with_vtk(folder / f"{file}.vtkhdf", time)
        assert_same(cells, expected.reshape((1,) * (3 - rank) + shape))
        assert (spacing[-rank:], origin[-rank:]) == (SPACING[-rank:], ORIGIN[-rank:])
