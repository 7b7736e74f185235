"""`label`, against SciPy and the definition."""

import numpy as np
import pytest
from reference import TYPES, pick
from regions.definitions import boundary_of, components, random_shape, random_wraps, relief, spiral
from scipy import ndimage
from skimage import measure


def test_as_scipy_and_scikit_image(batch, rng):
    for number in range(66):
        rank, dtype = 1 + number % 3, TYPES[number % len(TYPES)]
        connectivity = int(rng.integers(1, rank + 1))
        shape = random_shape(rng, rank)
        mask = relief(rng, shape, bool) if number % 2 else rng.random(shape) < pick(rng, [0.1, 0.3, 0.6, 0.95])
        phases = mask * rng.integers(1, 3, shape)
        source = batch.field(phases.astype(dtype) * (-1 if dtype.startswith("float") else np.ones(1, dtype)))
        expected = ndimage.label(mask, ndimage.generate_binary_structure(rank, connectivity))[0]
        batch.expect(batch.step("label", source, connectivity=connectivity), expected.astype(np.uint32))
        expected = measure.label(phases.astype(dtype).astype(int), connectivity=connectivity)
        batch.expect(batch.step("label", source, connectivity=connectivity, by_value=True), expected.astype(np.uint32))
    batch.verify_everywhere()


def test_periodic_axes(batch, rng):
    for number in range(60):
        rank = 1 + number % 3
        shape, wraps = random_shape(rng, rank), random_wraps(rng, rank)
        if number % 4 == 0:
            shape = (*shape[:-1], pick(rng, [2, 32, 33, 64]))
        phases = ((rng.random(shape) < pick(rng, [0.15, 0.4])) * rng.integers(1, 3, shape)).astype(np.uint8)
        keys = {"connectivity": int(rng.integers(1, rank + 1)), "by_value": bool(rng.random() < 0.3)}
        name = batch.step("label", batch.field(phases, boundary=boundary_of(wraps)), **keys)
        batch.expect(name, components(phases if keys["by_value"] else phases > 0, keys["connectivity"], wraps))
    batch.verify_everywhere()


def test_counts(batch):
    lattice = np.zeros((512, 512), bool)
    lattice[::2, ::2] = True
    cases = {"lattice": (lattice, 1, 65536), "spiral": (spiral(201), 1, 1), "none": (np.zeros((3, 4), bool), 1, 0)}
    cases |= {"corners": (np.eye(4, dtype=bool), 2, 1), "faces": (np.eye(4, dtype=bool), 1, 4)}
    for name, (mask, connectivity, _) in cases.items():
        expected = ndimage.label(mask, ndimage.generate_binary_structure(2, connectivity))[0].astype(np.uint32)
        batch.expect(batch.step("label", mask, connectivity=connectivity, name=name), expected)
    for outcome in batch.verify_everywhere():
        assert outcome.results == {name: count for name, (_, _, count) in cases.items()}


@pytest.mark.parametrize(("dtype", "side"), [("uint16", 510), ("int8", 22), ("float32", 512), ("bool", 2)])
def test_a_declared_type_holds_the_count_or_fails(driver, ranks, dtype, side):
    def problem(length):
        return {
            "grid": {"shape": [length, length]},
            "fields": {"dots": {"type": "bool", "init": "iy % 2 + ix % 2 == 0"}, "out": {"type": dtype}},
            "steps": [{"label": {"input": "dots", "output": "out"}}, {"write": {"field": "out", "file": "out.npy"}}],
        }

    labels = driver.run(problem(side)).field("out")
    assert (labels.dtype, labels.max()) == (dtype, (side // 2) ** 2)
    if dtype != "float32":
        outcome = driver.run(problem(side + 2), status=1)
        assert dtype in outcome.stderr and str((side // 2 + 1) ** 2) in outcome.stderr
        assert outcome.files() == []
