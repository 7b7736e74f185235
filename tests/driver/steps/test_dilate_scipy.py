"""Seeded random dilations and erosions, judged by scipy.ndimage.

SciPy wraps integer sums, so it works in float64 here and each pass is then converted. The data hold no NaN and no
value past 2^53, and no element reaches four axis lengths, where SciPy is not sound.
"""

import numpy as np
import pytest
from reference import (
    COPYING_BOUNDARIES,
    TYPES,
    convert,
    pick,
    random_array,
    random_element,
    random_shape,
    scipy_mode,
)
from scipy import ndimage


def scipy_pass(kind, data, keywords, boundary="reflect", reflect_element=True, extent="same"):
    wide = data.astype(float)
    mode = scipy_mode({"constant": np.inf if kind == "erode" else -np.inf} if boundary == "ignore" else boundary)
    sides = np.array(keywords["footprint"].shape)
    before = sides // 2 + keywords["origin"]
    if kind == "erode":
        result = ndimage.grey_erosion(wide, **keywords, **mode)
    elif reflect_element:
        result = ndimage.grey_dilation(wide, **keywords, **mode)
        before = sides - 1 - before
    else:
        result = -ndimage.grey_erosion(-wide, **keywords, mode=mode["mode"], cval=-mode.get("cval", 0))
    if extent == "valid":
        result = result[tuple(map(slice, before, before + data.shape - sides + 1))]
    return convert(result, data.dtype)


def add_random_case(batch, rng, dtype, rank):
    data = random_array(rng, random_shape(rng, rank), dtype)
    kind = pick(rng, ["dilate", "erode"])
    element, keywords = random_element(rng, data.shape, dtype)
    constant = {"constant": int(rng.integers(0, 2 if dtype == "bool" else 100))}
    options = {"boundary": pick(rng, [*COPYING_BOUNDARIES, "ignore", "ignore", constant, constant])}
    iterations = pick(rng, [1, 1, 1, 2, 3])
    if kind == "dilate" and rng.random() < 0.3:
        options["reflect_element"] = False
    fits = (iterations * (np.array(keywords["footprint"].shape) - 1) < data.shape).all()
    if fits and rng.random() < 0.4:
        options["extent"] = "valid"

    expected = data
    for _ in range(iterations):
        expected = scipy_pass(kind, expected, keywords, **options)

    for key in ("footprint", "heights"):
        if key in element and rng.random() < 0.3:
            element[key] = batch.field(element[key])
    # The boundary is the field's, or the step's over another of the field's.
    source = batch.field(data, boundary=options.pop("boundary") if rng.random() < 0.5 else "mirror")
    output = batch.step(kind, source, rng.random() < 0.25, element=element, iterations=iterations, **options)
    batch.expect(output, expected)


@pytest.mark.parametrize("dtype", TYPES)
def test_random_cases(batch, rng, dtype):
    for case in range(45):
        add_random_case(batch, rng, dtype, rank=1 + case % 3)
    batch.verify_layouts()


@pytest.mark.parametrize("tile", ["128,1,1", "1,1,128", "3,5,7"])
def test_any_tile_gives_the_same_answer(batch, rng, tile):
    for dtype in TYPES:
        add_random_case(batch, rng, dtype, rank=3)
    for shape in [(150, 3, 5), (3, 5, 150)]:
        data = random_array(rng, shape, "float32")
        batch.expect(batch.step("dilate", data, element={"box": 3}), ndimage.grey_dilation(data, size=3))
    batch.verify("--tile", tile)


def test_large_non_flat_elements(batch, rng):
    """Large enough for the tiled kernels. Random data prunes well, and heights that undo a ramp do not prune."""
    for dtype in ("uint8", "int16", "uint16", "int32", "float32", "float64"):
        for shape, sides in [((3001,), (257,)), ((37, 131), (9, 21)), ((9, 14, 70), (3, 5, 11))]:
            ramp = np.indices(shape)[-1] % 200 + rng.integers(0, 2, shape)
            for data, heights in [
                (random_array(rng, shape, dtype), rng.integers(-100, 100, sides)),
                (ramp.astype(dtype), np.indices(sides)[-1] + rng.integers(0, 2, sides)),
            ]:
                kind = pick(rng, ["dilate", "erode"])
                boundary = pick(rng, ["reflect", "periodic", "ignore", {"constant": 7}])
                keywords = {"footprint": np.ones(sides, bool), "structure": heights, "origin": [0] * len(shape)}
                output = batch.step(kind, data, element={"heights": batch.field(heights)}, boundary=boundary)
                batch.expect(output, scipy_pass(kind, data, keywords, boundary))
    batch.verify_layouts()


def test_boundaries_by_axis_and_face(batch, rng):
    data = random_array(rng, (5, 7, 19), "int16")
    boundary = {"z": [{"constant": 9000}, "nearest"], "y": "periodic", "x": ["mirror", {"constant": -9000}]}
    padded = np.pad(np.pad(data, [(2, 0), (0, 0), (0, 0)], constant_values=9000), [(0, 2), (0, 0), (0, 0)], "edge")
    padded = np.pad(padded, [(0, 0), (2, 2), (0, 0)], "wrap")
    padded = np.pad(padded, [(0, 0), (0, 0), (2, 0)], "reflect")
    padded = np.pad(padded, [(0, 0), (0, 0), (0, 2)], constant_values=-9000)
    footprint = rng.random((5, 5, 5)) < 0.04
    footprint[0, 0, 0] = footprint[-1, 0, -1] = True
    for kind, judge in [("dilate", ndimage.grey_dilation), ("erode", ndimage.grey_erosion)]:
        output = batch.step(kind, data, element={"footprint": footprint}, boundary=boundary)
        batch.expect(output, judge(padded, footprint=footprint)[2:-2, 2:-2, 2:-2])
    batch.verify_layouts()
