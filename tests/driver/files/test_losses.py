"""Files whose axes or cells could be misread, and writes that could lose something."""

import h5py
import numpy as np
import pytest
import tifffile
from harness import assert_same, save_step
from reference import random_array


def write(field, file):
    return {"write": {"field": field, "file": file}}


@pytest.mark.parametrize("name", ["a.ome.tif", "a.tif"])
@pytest.mark.parametrize("axes", ["ZCYX", "CZYX", "TZYX"])
def test_named_axes_of_a_tiff(batch, rng, name, axes):
    data, path = random_array(rng, (5, 6, 7, 8), "uint16"), batch.driver.folder / name
    tifffile.imwrite(path, data, photometric="minisblack", metadata={"axes": axes})
    key = "frame" if "T" in axes else "channel"
    batch.expect(batch.field(file=path, **{key: 1}), data[:, 1] if axes[0] == "Z" else data[1])
    batch.verify()
    assert key in batch.driver.run({"fields": {"a": {"file": path}}}, status=2).stderr


def test_tifffiles_stack_with_one_directory(batch, rng):
    data, path = random_array(rng, (5, 6, 7), "int16"), batch.driver.folder / "a.tif"
    tifffile.imwrite(path, data, truncate=True)
    batch.expect(batch.field(file=path), data)
    batch.verify()


@pytest.mark.parametrize("spacing", [0.3, 0.108, 7.3])
def test_a_physical_ball_by_imagejs_spacing(driver, spacing):
    data = np.zeros((15, 15, 15), np.uint8)
    data[7, 7, 7] = 1
    notes = {"axes": "ZYX", "spacing": spacing}
    tifffile.imwrite(driver.folder / "a.tif", data, imagej=True, resolution=(1 / spacing,) * 2, metadata=notes)
    steps = [{"dilate": {"input": "a", "output": "a", "element": {"ball": 3 * spacing, "units": "physical"}}}]
    assert driver.run({"fields": {"a": {"file": "a.tif"}}, "steps": [*steps, save_step("a")]}).field("a").sum() == 123


@pytest.mark.parametrize("order", ["<", ">"])
def test_npy_of_half_floats_with_a_leading_axis_of_one(batch, rng, order):
    data = rng.normal(size=(1, 3, 4, 5)).astype(f"{order}f2")
    np.savez(batch.driver.folder / "a.npz", np.asfortranarray(data))
    batch.expect(batch.field(file="a.npz"), data[0].astype(np.float32))
    batch.verify_layouts()


def test_a_virtual_dataset_needs_its_source(driver):
    data = np.arange(6.0)
    with h5py.File(driver.folder / "source.h5", "w") as source, h5py.File(driver.folder / "a.h5", "w") as file:
        source["a"] = data
        layout = h5py.VirtualLayout(data.shape, data.dtype)
        layout[:] = h5py.VirtualSource("source.h5", "a", data.shape)
        file.create_virtual_dataset("a", layout)
    problem = {"fields": {"a": {"file": "a.h5"}}, "steps": [save_step("a")]}
    assert_same(driver.run(problem).field("a"), data)
    (driver.folder / "source.h5").unlink()
    assert "source.h5" in driver.run(problem, status=2).stderr


def test_two_fields_to_one_file(driver):
    problem = {"grid": {"shape": [4]}, "fields": {"u": {}, "v": {}}}
    for file in ("a.h5", "a.npz", "a.vtkhdf"):
        outcome = driver.run(problem | {"steps": [write("u", file), write("v", file)]}, status=2)
        assert "overwrite" in outcome.stderr
        assert outcome.files() == []
    loop = {"repeat": {"times": 2, "steps": [write("u", "a.vtkhdf"), write("v", "a.vtkhdf")]}}
    assert driver.run(problem | {"steps": [loop]}, status=2).files() == []


def test_results_that_are_not_due_yet_are_left_empty(driver):
    body = [{"reduce": {"name": "a", "max": "u"}}, {"reduce": {"name": "b", "max": "u", "every": 9}}]
    steps = [{"repeat": {"times": 2, "steps": body}}, {"write": {"results": ["a", "b"], "file": "a.csv"}}]
    folder = driver.run({"fields": {"u": {"shape": [4]}}, "steps": steps}).folder
    assert (folder / "a.csv").read_text().split() == ["step,a,b", "0,0,", "1,0,"]


def test_a_restart_needs_a_name_and_the_same_input(driver):
    problem = {"fields": {"u": driver.array("u", np.zeros(4))}, "steps": [{"checkpoint": {"file": "state.h5"}}]}
    state = driver.run(problem).folder / "state.h5"
    driver.run(problem, "--restart", "", status=2)
    driver.array("u", np.zeros(5))
    assert "fields.u" in driver.run(problem, "--restart", state, status=2).stderr


def test_unstable_weights_are_refused(driver):
    step = {"correlate": {"input": "u", "output": "u", "weights": [[0, 0.5, 0], [0.5, -1, 0.5], [0, 0.5, 0]]}}
    problem = {"fields": {"u": {"shape": [8, 8]}}, "steps": [{"repeat": {"times": 60, "steps": [step]}}]}
    assert "unstable" in driver.run(problem, status=2).stderr
