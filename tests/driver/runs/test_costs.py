"""Costs are in proportion to the arrays and to what is written. The tests count bytes, and never seconds."""

import sys

import h5py
import numpy as np
import pytest
import reference
from harness import assert_same, needs_plain_memory, save_step
from numpy.lib.stride_tricks import sliding_window_view
from reference import mixed_faces, padded, pick, random_array
from scipy import ndimage

# A child starts with its parent's peak memory, so a small process stands between the tests and the driver.
METER = """
import os, resource, sys
status = os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:])
written = [line.split()[1] for line in open("/proc/self/io") if line.startswith("wchar")]
print(1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, *written)
sys.exit(status)
"""
COPYING = ["reflect", "mirror", "nearest", {"constant": 3}]


def metered(driver, problem):
    """The outcome, the peak memory, and the bytes written besides the report."""
    driver.ranks, driver.wrapper = 1, [sys.executable, "-S", "-c", METER]
    driver.environment["OMP_NUM_THREADS"] = "2"
    outcome = driver.run(problem, "--quiet")
    peak, written = map(int, outcome.stdout.split())
    return outcome, peak, written - outcome.folder.with_suffix(".json").stat().st_size


def with_extra_memory(driver, problem):
    """The outcome, and the memory that it took beyond a run that does nothing."""
    outcome, peak, _ = metered(driver, problem)
    return outcome, peak - metered(driver, {"fields": {"u": {"shape": [4]}}})[1]


def passes(times, *steps):
    loop = {"repeat": {"times": times, "steps": steps}}
    return {"fields": {"u": {"shape": [8, 8], "init": "ix + 8 * iy"}}, "steps": [loop]}


def test_a_table_that_grows_is_not_written_whole_each_time(driver):
    write = {"write": {"results": ["a"], "file": "a.csv", "every": 100}}
    outcome, _, written = metered(driver, passes(10000, {"compute": {"a": "step / 7"}}, write))
    assert outcome.table("a.csv") == {"step": [*range(10000)], "a": [step / 7 for step in range(10000)]}
    assert written < 5 * (outcome.folder / "a.csv").stat().st_size


def test_a_series_costs_in_proportion_to_its_frames(driver):
    steps = [{"update": {"u": "u + 1"}}, {"write": {"field": "u", "file": "u.vtkhdf"}}]
    (_, _, few), (outcome, _, many) = (metered(driver, passes(times, *steps)) for times in (60, 600))
    with h5py.File(outcome.folder / "u.vtkhdf") as file:
        frames = file["VTKHDF/PointData/u"][...].reshape(600, 64)
    assert_same(frames, np.arange(1.0, 601)[:, None] + np.arange(64))
    assert many < 15 * few
    assert (outcome.folder / "u.vtkhdf").stat().st_size < 3 * frames.nbytes


def test_a_checkpoint_with_a_long_history_is_small_and_restarts(driver):
    steps = [
        {"compute": {"a": "step / 7", "b": "1 / (step % 3) - 1 / (step % 2)"}},
        {"reduce": {"name": "exact", "sum": "big", "every": 100}},
        {"histogram": {"name": "bins", "input": "u + step / 1000", "bins": 4, "range": [8, 60], "every": 500}},
        {"checkpoint": {"file": "state.h5", "every": 3000}},
    ]
    problem = passes(10000, *steps)
    problem["fields"]["big"] = {"type": "int64", "values": [2**62, 1]}
    problem["steps"] = [{"for": {"each": "r", "in": [0.5, -1], "steps": problem["steps"]}}]
    problem["steps"] += [{"write": {"results": ["a", "b", "exact"], "file": "all.csv"}}]
    whole = driver.run(problem)
    assert whole.results["a"] == 2 * [step / 7 for step in range(10000)]
    assert whole.results["exact"] == 200 * [2**62 + 1]
    resumed = driver.run(problem, "--restart", whole.folder / "state.h5")
    assert resumed.results == whole.results
    assert (resumed.folder / "all.csv").read_bytes() == (whole.folder / "all.csv").read_bytes()
    assert (whole.folder / "state.h5").stat().st_size < 50 * 2 * 19000


@needs_plain_memory
@pytest.mark.parametrize(("bins", "times"), [(2**19, 1), (256, 2048)])
def test_a_bin_takes_tens_of_bytes(driver, bins, times):
    step = {"histogram": {"name": "h", "input": "u", "bins": bins, "range": [0, 64]}}
    outcome, memory = with_extra_memory(driver, passes(times, step))
    assert len(outcome.results["h"]) == times
    assert outcome.results["h"][-1]["counts"] == np.histogram(np.arange(64), bins, (0, 64))[0].tolist()
    assert memory < 100 * bins * times


@needs_plain_memory
def test_a_result_takes_tens_of_bytes(driver):
    outcome, memory = with_extra_memory(driver, passes(300000, {"compute": {"a": "step"}}))
    assert outcome.results["a"] == [*range(300000)]
    assert memory < 100 * 300000


@needs_plain_memory
def test_a_batch_takes_the_memory_of_one_file(driver):
    for number in range(60):
        np.save(driver.folder / f"s{number}.npy", np.ones((64 + number % 7, 128, 128), np.uint8))
    steps = [
        {"read": {"output": "u", "file": "{f}"}},
        {"update": {"v": "u * 0.5"}},
        {"reduce": {"name": "s", "sum": "v"}},
    ]
    few, many = (
        metered(driver, {"steps": [{"for": {"each": "f", "files": files, "steps": steps}}]})[1]
        for files in ("s?.npy", "s*.npy")
    )
    assert many < few + 8 * 2**20


@needs_plain_memory
def test_a_box_of_a_huge_file_takes_its_own_memory(driver):
    np.lib.format.open_memmap(driver.folder / "huge.npy", "w+", np.uint8, (4, 2**15, 2**15))[2, 9, 2**14] = 7
    field = {"file": "huge.npy", "from": [1, 0, 2**14], "to": [3, 2**15, 2**14 + 2]}
    outcome, memory = with_extra_memory(
        driver, {"fields": {"u": field}, "steps": [{"reduce": {"name": "s", "sum": "u"}}]}
    )
    assert outcome.results["s"] == 7 and memory < 2**24


def box_median(data, side):
    """Of a square under `reflect`, from how often each cell lies in each window."""
    line = padded(np.arange(len(data)), [side // 2]).astype(int)
    counts, order = [np.bincount(window) for window in sliding_window_view(line, side)], np.argsort(data, axis=None)
    below = [[np.outer(y, x).ravel()[order].cumsum() for x in counts] for y in counts]
    return data.ravel()[order][(np.array(below) <= side**2 // 2).sum(axis=2)]


@needs_plain_memory
@pytest.mark.parametrize("kind", ["gaussian", "dilate", "median", "local_thickness"])
def test_a_huge_reach_takes_memory_by_the_array(driver, rng, kind):
    data = rng.random((256, 256))
    disc = ((np.indices((1000, 1000)) - 500) ** 2).sum(axis=0) < 480**2
    data, keys, expected = {
        "gaussian": (data, {"sigma": 100000}, np.full_like(data, data.mean())),
        "dilate": (data, {"element": {"ball": 3000}}, np.full_like(data, data.max())),
        "median": (data[:8, :8], {"element": {"box": 1001}}, box_median(data[:8, :8], 1001)),
        "local_thickness": (disc, {}, (480 * disc).astype(np.float32)),
    }[kind]
    steps = [{kind: {"input": "a", "output": "b", **keys}}, save_step("b")]
    outcome, memory = with_extra_memory(driver, {"fields": {"a": driver.array("a", data)}, "steps": steps})
    assert_same(outcome.field("b"), expected, tolerance=1e-6 if kind == "gaussian" else 0)
    assert memory < 128 << 20


def boundaries(rng, rank, faces):
    return ["periodic", *faces, *(mixed_faces(rng, rank, faces) for _ in range(8))]


def test_sigmas_far_wider_than_the_array(batch, rng):
    for shape, sigmas in [((7,), [45]), ((1, 6), [9, 30]), ((5, 2), [20, 0.7]), ((3, 4, 5), [6, 2, 17])]:
        for boundary in boundaries(rng, len(shape), [*COPYING, {"dirichlet": -2}, {"neumann": 0.25}]):
            data = expected = random_array(rng, shape, pick(rng, reference.FLOATS))
            for axis, sigma in enumerate(sigmas):
                widths = int(4 * sigma + 0.5) * np.eye(len(shape), dtype=int)[axis]
                blurred = ndimage.gaussian_filter1d(padded(expected, widths, boundary, 0.5), sigma, axis)
                expected = blurred.take(widths[axis] + np.arange(shape[axis]), axis)
            output = batch.step("gaussian", batch.field(data, spacing=0.5), sigma=sigmas, boundary=boundary)
            # The blur may cancel nearly all of the cells, but not their rounding.
            scale = max(1, np.abs(data).max() / np.abs(expected).max(initial=1e-30))
            batch.expect(output, expected.astype(data.dtype), scale * (1e-5 if data.itemsize == 4 else 1e-11))
    batch.verify_layouts_and_ranks()


def windows(data, footprint, boundary):
    """For each cell, the values under the footprint. Those that are ignored are NaN."""
    whole = padded(data, [side // 2 for side in footprint.shape], boundary)
    return sliding_window_view(whole, footprint.shape)[tuple(map(slice, data.shape))][..., footprint]


def upper_median(values, axis):
    middle = (~np.isnan(values)).sum(axis, keepdims=True) // 2
    return np.take_along_axis(np.sort(values, axis), middle, axis).squeeze(axis)


@pytest.mark.parametrize(("kind", "judge"), [("dilate", np.nanmax), ("erode", np.nanmin), ("median", upper_median)])
def test_elements_far_wider_than_the_array(batch, rng, kind, judge):
    """Some balls hold the array many times over, some just miss its far corner, and some are long and thin."""
    balls = [((5,), [60]), ((6, 7), [25, 25]), ((6, 7), [7.5, 7.5]), ((9, 4), [3, 40]), ((2, 3, 4), [9, 5, 11])]
    cases = [(shape, {"ball": radii}, reference.ball(radii)) for shape, radii in balls]
    boxes = [((1, 5), [9, 47]), ((4, 6), [31, 3]), ((3, 2, 4), [15, 9, 21])]
    if kind != "dilate":  # which would mirror an even box
        boxes.append(((5, 3), [24, 14]))
    cases += [(shape, {"box": sides}, np.ones(sides, bool)) for shape, sides in boxes]
    for shape, element, footprint in cases:
        for boundary in boundaries(rng, len(shape), [*COPYING, "ignore"]):
            data = random_array(rng, shape, pick(rng, ["uint8", "int16", "int64", "float32", "float64"]))
            expected = judge(windows(data, footprint, boundary), axis=-1).astype(data.dtype)
            batch.expect(batch.step(kind, data, element=element, boundary=boundary), expected)
    batch.verify_layouts_and_ranks()
