"""`reconstruct`, `fill_holes`, `maxima`, `minima` and `watershed`, against scikit-image and their definitions."""

import numpy as np
from reference import FLOATS, INTEGERS, TYPES, pick
from regions import definitions
from regions.definitions import boundary_of, random_shape, random_wraps, relief
from scipy import ndimage
from skimage import morphology, segmentation


def random_cases(rng, count, types=TYPES):
    """A type, a shape, a connectivity and SciPy's structure for it."""
    for number in range(count):
        rank = 1 + number % 3
        connectivity = int(rng.integers(1, rank + 1))
        structure = ndimage.generate_binary_structure(rank, connectivity)
        yield types[number // 3 % len(types)], random_shape(rng, rank), connectivity, structure


def with_gaps(rng, values):
    return (
        np.where(rng.random(values.shape) < 0.1, np.nan, values).astype(values.dtype)
        if values.dtype.kind == "f"
        else values
    )


def test_as_scikit_image(batch, rng):
    for dtype, shape, connectivity, structure in random_cases(rng, 24, ("uint8", "int16", *FLOATS)):
        mask, seed = (relief(rng, shape, dtype, pick(rng, [None, 5])) for _ in range(2))
        source, keys = batch.field(mask), {"connectivity": connectivity}
        for by, clip in [("dilation", np.minimum), ("erosion", np.maximum)]:
            expected = morphology.reconstruction(clip(seed, mask).astype(float), mask.astype(float), by, structure)
            batch.expect(batch.step("reconstruct", seed, mask=source, by=by, **keys), expected.astype(dtype))
        batch.expect(batch.step("maxima", source, **keys), morphology.local_maxima(mask, structure))
        batch.expect(batch.step("minima", source, **keys), morphology.local_minima(mask, structure))
        batch.expect(batch.step("fill_holes", mask > seed, **keys), ndimage.binary_fill_holes(mask > seed, structure))
    batch.verify_everywhere()


def test_watershed_as_scikit_image_where_values_differ(batch, rng):
    for _, shape, connectivity, structure in random_cases(rng, 18):
        values, inside = relief(rng, shape, "float64"), rng.random(shape) < 0.9
        minima = morphology.local_minima(values, structure)
        markers = ndimage.label(minima & inside, structure)[0] * (rng.random(shape) < 0.5)
        keys = {"markers": batch.field(markers), "connectivity": connectivity}
        expected = segmentation.watershed(values, markers, structure, mask=inside).astype(markers.dtype)
        batch.expect(batch.step("watershed", values, mask=batch.field(inside), **keys), expected)
        expected = segmentation.watershed(values, markers, structure).astype(markers.dtype)
        batch.expect(batch.step("watershed", -values, descend=True, **keys), expected)
    batch.verify_everywhere()


def test_reconstructions_by_definition(batch, rng):
    for dtype, shape, connectivity, _ in random_cases(rng, 66):
        wraps, erodes = random_wraps(rng, len(shape)), rng.random() < 0.5
        mask, seed = (relief(rng, shape, dtype, pick(rng, [None, 4])) for _ in range(2))
        seed = np.where(rng.random(shape) < pick(rng, [0.002, 0.5]), seed, mask.max() if erodes else mask.min())
        keys = {"connectivity": connectivity, "boundary": boundary_of(wraps)}
        if not all(wraps):
            batch.expect(batch.step("fill_holes", mask, **keys), definitions.filled(mask, connectivity, wraps))
        mask = with_gaps(rng, mask)
        name = batch.step("reconstruct", seed, mask=batch.field(mask), by="erosion" if erodes else "dilation", **keys)
        batch.expect(name, definitions.reconstruction(seed, mask, connectivity, wraps, erodes))
    batch.verify_everywhere()


def test_extrema_by_definition(batch, rng):
    for dtype, shape, connectivity, _ in random_cases(rng, 66):
        wraps = random_wraps(rng, len(shape))
        values = with_gaps(rng, relief(rng, shape, dtype, pick(rng, [None, 6])))
        keys = {"connectivity": connectivity, "boundary": boundary_of(wraps)}
        batch.expect(batch.step("maxima", values, **keys), definitions.maxima(values, connectivity, wraps))
        if dtype in INTEGERS:
            values = (relief(rng, shape, "float64") + 10).astype(dtype)
        if dtype != "bool":
            height, (kind, sign) = pick(rng, [1, 2.5, 300]), pick(rng, [("maxima", 1), ("minima", -1)])
            real = sign * values.astype(dtype if dtype in FLOATS else "float64")
            domes = definitions.reconstruction(real - real.dtype.type(height), real, connectivity, wraps)
            batch.expect(
                batch.step(kind, values, height=height, **keys), definitions.maxima(domes, connectivity, wraps)
            )
    batch.verify_everywhere()


def test_watershed_by_definition(batch, rng):
    for dtype, shape, connectivity, _ in random_cases(rng, 66):
        wraps, descend = random_wraps(rng, len(shape)), bool(rng.random() < 0.5)
        values = with_gaps(rng, relief(rng, shape, dtype, pick(rng, [None, 2, 6])))
        inside = rng.random(shape) < pick(rng, [0.7, 1])
        markers = labels = rng.random(shape) < pick(rng, [3 / values.size, 0.03])
        if rng.random() < 0.7:
            markers = labels = (markers * rng.integers(-100, 100, shape)).astype(pick(rng, INTEGERS))
        else:
            labels = definitions.components(markers, len(shape), wraps)
        keys = {"markers": batch.field(markers), "mask": batch.field(inside), "boundary": boundary_of(wraps)}
        name = batch.step("watershed", values, connectivity=connectivity, descend=descend, **keys)
        batch.expect(name, definitions.watershed(values, labels, inside, connectivity, wraps, descend))
    batch.verify_everywhere()


def test_known_answers(batch):
    ring = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], bool)
    batch.expect(batch.step("fill_holes", ring), ndimage.generate_binary_structure(2, 1))
    batch.expect(batch.step("fill_holes", ring, connectivity=2), ring)
    mask = batch.field(np.array([5, 3, np.nan, 6, 6]))
    batch.expect(batch.step("reconstruct", np.array([4.0, 0, 0, 0, 0]), mask=mask), np.array([4, 3, np.nan, 0, 0]))
    batch.expect(batch.step("maxima", np.array([7, 1, 4, 4, 2, 3, 3, 5])), np.array([1, 0, 1, 1, 0, 0, 0, 1], bool))
    batch.expect(batch.step("maxima", np.full((3, 4), 2.0)), np.zeros((3, 4), bool))
    batch.expect(batch.step("maxima", np.array([0.0, -0.0, -1])), np.array([1, 1, 0], bool))
    batch.expect(batch.step("maxima", np.array([0, 9, 8, 9, 0], np.uint8), height=2), np.array([0, 1, 1, 1, 0], bool))
    batch.expect(batch.step("maxima", np.array([1, 1, np.nan, 5, 5])), np.array([1, 1, 0, 1, 1], bool))
    batch.expect(batch.step("minima", np.array([5, np.nan, 5])), np.zeros(3, bool))
    ends = batch.field(np.array([1, 0, 0, 0, 0, 0, 0, 2]))
    batch.expect(batch.step("watershed", np.array([0, 5, 5, 5, 5, 5, 5, 0]), markers=ends), np.repeat([1, 2], 4))
    batch.verify_everywhere()


def test_a_reconstruction_takes_a_type_that_holds_both_fields(batch):
    mask = np.array([100, 30, 90, 0, 70])
    for seed_type, mask_type, common in [
        ("float32", "uint8", "float32"),
        ("int8", "uint8", "int16"),
        ("int32", "float32", "float64"),
    ]:
        name = batch.step(
            "reconstruct", np.array([50, -5, -5, -5, -5], seed_type), mask=batch.field(mask.astype(mask_type))
        )
        batch.expect(name, np.array([50, 30, 30, 0, 0], common))
    batch.verify()


def test_floods_follow_a_spiral_through_all_blocks(batch):
    path = definitions.spiral(141)
    start = np.zeros(path.shape, np.uint8)
    start[0, 0] = 7
    batch.expect(batch.step("reconstruct", start, mask=batch.field(path * np.uint8(9))), path * np.uint8(7))
    batch.expect(batch.step("reconstruct", start > 0, mask=batch.field(path)), path)
    batch.expect(batch.step("watershed", path, markers=batch.field(start), mask=batch.field(path)), path * np.uint8(7))
    batch.verify_everywhere()


def test_floods_follow_a_helix_round_a_periodic_axis(batch):
    y, x = np.ogrid[:3000, :8]
    path = (y - x) % 8 < 2
    start = (y + x == 0) * np.uint8(7)
    mask = batch.field(path * np.uint8(9), boundary={"x": "periodic"})
    batch.expect(batch.step("reconstruct", start, mask=mask, connectivity=1), path * np.uint8(7))
    batch.expect(batch.step("watershed", path, markers=batch.field(start), mask=mask), path * np.uint8(7))
    batch.verify_layouts()
