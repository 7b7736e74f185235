"""`local_mean`, `local_std`, `resize` and the derivatives of `gaussian`."""

import h5py
import numpy as np
import pytest
from harness import assert_same
from numpy.lib.stride_tricks import sliding_window_view
from reference import COPYING_BOUNDARIES, TYPES, pick, random_array, random_element, random_shape, scipy_mode
from scipy import ndimage
from skimage import transform


def filtered_type(dtype):
    return np.float32 if np.dtype(dtype).itemsize <= 2 or dtype == "float32" else np.float64


def tolerance_of(dtype):
    return 1e-6 if filtered_type(dtype) == np.float32 else 1e-13


def test_local_statistics(batch, rng):
    for number in range(44):
        dtype, shape = TYPES[number % len(TYPES)], random_shape(rng, 1 + number % 3, 2)
        values = random_array(rng, shape, dtype)
        element, keywords = random_element(rng, shape, dtype, flat=True)
        boundary = pick(rng, [*COPYING_BOUNDARIES, {"constant": 1}])
        for kind, function in [("local_mean", np.mean), ("local_std", np.std)]:
            expected = ndimage.generic_filter(values.astype(float), function, **keywords, **scipy_mode(boundary))
            name = batch.step(kind, values, element=element, boundary=boundary)
            batch.expect(name, expected.astype(filtered_type(dtype)), tolerance_of(dtype))
    first, *others = batch.verify_everywhere()
    for other in others:
        for file, _, label, _ in batch.expected:
            assert_same(other.field(file), first.field(file), label)


@pytest.mark.parametrize("element", [{"box": 7}, {"footprint": 1 - np.eye(7, dtype=int)}], ids=["box", "footprint"])
def test_an_offset_costs_no_digits_and_a_gap_stays_in_its_windows(batch, rng, element):
    members = np.broadcast_to(element.get("footprint", 1), (7, 7)) > 0
    spiked = rng.standard_normal((40, 50))
    spiked[5, 5], spiked[20, 30], spiked[33, 9] = np.nan, np.inf, 1e30
    for values in (
        rng.integers(30000, 30003, (40, 50), np.uint16),
        1e9 + spiked.clip(-5, 5),
        np.full((9, 9), 0.1),
        spiked,
    ):
        windows = sliding_window_view(np.pad(values, 3, "symmetric"), (7, 7))[..., members].astype(np.longdouble)
        for kind, function in [("local_mean", np.mean), ("local_std", np.std)]:
            with np.errstate(invalid="ignore"):
                expected = function(windows, axis=-1).astype(filtered_type(values.dtype.name))
            batch.expect(batch.step(kind, values, element=element), expected, 1 if np.ptp(values) == 0 else 1e-6)
    outcome = batch.verify()
    for file, expected, _, _ in batch.expected:
        np.testing.assert_allclose(outcome.field(file), expected, rtol=1e-6, atol=1e-13)


def test_a_local_mean_has_a_filters_faces(batch, rng):
    source = batch.field(rng.random((6, 9)), boundary={"y": {"dirichlet": 2}, "x": [{"neumann": 1}, {"constant": 3}]})
    names = (
        batch.step("local_mean", source, element={"box": [15, 4]}),
        batch.step("correlate", source, weights=np.ones((15, 4)) / 60),
    )
    batch.expect(batch.update("abs({} - {}) < 1e-12".format(*names)), np.ones((6, 9), bool))
    batch.verify_layouts_and_ranks()


def overlaps(before, after):
    """How much of each cell lies in each new one."""
    old, new = np.arange(before + 1) * after, np.arange(after + 1)[:, None] * before
    return (np.minimum(old[1:], new[1:]) - np.maximum(old[:-1], new[:-1])).clip(0) / before


def test_resize(batch, rng):
    for number in range(33):
        dtype, shape = TYPES[number % len(TYPES)], random_shape(rng, 1 + number % 3)
        values, new = random_array(rng, shape, dtype), random_shape(rng, len(shape))
        source, real = batch.field(values), values.astype(float)
        expected = transform.resize(real, new, order=1, mode="edge", anti_aliasing=False)
        batch.expect(
            batch.step("resize", source, shape=new), expected.astype(filtered_type(dtype)), 10 * tolerance_of(dtype)
        )
        nearest = np.ix_(*((2 * np.arange(m) + 1) * n // (2 * m) for n, m in zip(shape, new, strict=True)))
        batch.expect(batch.step("resize", source, shape=new, **{"with": "nearest"}), values[nearest])
        new = np.minimum(new, shape)
        for axis, weights in enumerate(map(overlaps, shape, new)):
            real = np.moveaxis(np.tensordot(weights, real, (1, axis)), 0, axis)
            values = np.stack([values.compress(row > 0, axis).max(axis) for row in weights], axis)
        batch.expect(
            batch.step("resize", source, shape=new, **{"with": "mean"}),
            real.astype(filtered_type(dtype)),
            10 * tolerance_of(dtype),
        )
        batch.expect(batch.step("resize", source, shape=new, **{"with": "max"}), values)
    batch.verify_everywhere()


def test_a_resized_field_keeps_its_faces(driver):
    outcome = driver.run(
        """
fields:
  a: {shape: [8, 6], spacing: [0.5, 2], origin: [10, 20], init: "3 * y + x"}
steps:
  - resize: {input: a, output: b, factor: [0.5, 0.34], with: mean}
  - update: {off: "abs(b - 3 * y - x) + abs(hy - 1) + abs(hx - 6)"}
  - reduce: {name: worst, max: off}
  - write: {field: b, file: b.h5}
"""
    )
    assert outcome.results["worst"] < 1e-13
    with h5py.File(outcome.folder / "b.h5") as file:
        assert file["b"].shape == (4, 2)


def test_gaussian_derivatives(batch, rng):
    for number in range(24):
        rank = 1 + number % 3
        values, boundary = random_array(rng, random_shape(rng, rank, 3), "float64"), pick(rng, COPYING_BOUNDARIES)
        sigma, order, spacing = rng.uniform(0.5, 3, rank), rng.integers(0, 4, rank), rng.uniform(0.5, 2, rank)
        expected = ndimage.gaussian_filter(values, sigma, order, **scipy_mode(boundary))
        source = batch.field(values, spacing=spacing, boundary=boundary)
        batch.expect(batch.step("gaussian", source, sigma=sigma, order=order), expected, 1e-9)
        name = batch.step("gaussian", source, sigma=sigma * spacing, order=order, units="physical")
        batch.expect(name, expected / np.prod(spacing**order), 1e-9)
    ramp = batch.field(shape=[3], init="x", boundary=[[{"dirichlet": -0.5}, {"dirichlet": 2.5}]])
    batch.expect(batch.step("gaussian", ramp, sigma=5, order=1), np.ones(3), 2e-3)
    batch.verify_layouts_and_ranks()


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"local_mean": {"element": {"rolling_ball": 2}}}, "needs a flat element"),
        ({"local_std": {"element": {"box": 100000}}}, "the most is 1048"),
        ({"local_std": {"element": {"box": 3}, "boundary": "ignore"}}, "is for morphology"),
        ({"resize": {}}, "either 'shape' or 'factor'"),
        ({"resize": {"factor": 0}}, "a factor is positive"),
        ({"resize": {"factor": 2, "with": "mean"}}, "only shrink"),
        ({"gaussian": {"sigma": 0, "order": 1}}, "a derivative needs a sigma"),
    ],
)
def test_refusals(driver, step, words):
    steps = [{kind: {"input": "a", "output": "b", **keys}} for kind, keys in step.items()]
    assert words in driver.run({"fields": {"a": {"shape": [6]}}, "steps": steps}, status=2).stderr
