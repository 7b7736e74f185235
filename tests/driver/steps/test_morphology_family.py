"""The composed operations, median, distance, local thickness and every kind of element."""

from functools import partial

import numpy as np
import pytest
import reference
from reference import (
    COPYING_BOUNDARIES,
    FLOATS,
    INTEGERS,
    TYPES,
    convert,
    mixed_faces,
    pick,
    random_array,
    random_element,
    random_shape,
    scipy_mode,
)
from scipy import ndimage

COMPOSED = ("opening", "closing", "gradient", "white_tophat", "black_tophat")
SINGLE = {"dilate": ndimage.grey_dilation, "erode": ndimage.grey_erosion}


def widened(data):
    """Sums saturate only at the end, so SciPy gets integers as float64."""
    return data if data.dtype.kind == "f" else data.astype(float)


def composed(kind, data, dilate, erode):
    return {
        "dilate": lambda: dilate(data),
        "erode": lambda: erode(data),
        "opening": lambda: np.minimum(dilate(erode(data)), data),
        "closing": lambda: np.maximum(erode(dilate(data)), data),
        "gradient": lambda: dilate(data) - erode(data),
        "white_tophat": lambda: data - composed("opening", data, dilate, erode),
        "black_tophat": lambda: composed("closing", data, dilate, erode) - data,
    }[kind]()


def by_scipy(kind, data, **keywords):
    return composed(kind, data, *(partial(judge, **keywords) for judge in SINGLE.values()))


def output_type(kind, dtype, keywords):
    """For an element that holds its centre, and heights that are small beside int16's range."""
    if dtype not in INTEGERS or kind not in ("gradient", "white_tophat", "black_tophat"):
        return dtype
    if kind == "gradient" and "structure" in keywords and keywords["structure"][keywords["footprint"]].any():
        return {1: "int16", 2: "int32", 4: "int64", 8: "float64"}[np.dtype(dtype).itemsize]
    return "u" + dtype.removeprefix("u")


@pytest.mark.parametrize("kind", COMPOSED)
def test_composed_operations(batch, rng, kind):
    for dtype in TYPES:
        for rank in (1, 2, 3):
            data = random_array(rng, random_shape(rng, rank), dtype)
            element, keywords = random_element(rng, data.shape, dtype)
            boundary = pick(rng, [*COPYING_BOUNDARIES, {"constant": 1}])
            output = batch.step(kind, data, rng.random() < 0.3, element=element, boundary=boundary)
            expected = by_scipy(kind, widened(data), **keywords, **scipy_mode(boundary))
            batch.expect(output, convert(expected, output_type(kind, dtype, keywords)))
    batch.verify_layouts()


def test_iterations_repeat_each_half(batch, rng):
    def twice(operation, keywords, outside):
        keywords = keywords | {"mode": "constant", "cval": outside}
        return lambda data: operation(operation(data, **keywords), **keywords)

    for kind in COMPOSED:
        for dtype in ("bool", "uint8", "int16", "int64", "float32"):
            data = random_array(rng, random_shape(rng, 2), dtype)
            element, keywords = random_element(rng, data.shape, dtype)
            dilate = twice(ndimage.grey_dilation, keywords, -np.inf)
            erode = twice(ndimage.grey_erosion, keywords, np.inf)
            output = batch.step(kind, data, element=element, boundary="ignore", iterations=2)
            expected = composed(kind, widened(data), dilate, erode)
            batch.expect(output, convert(expected, output_type(kind, dtype, keywords)))
    batch.verify_layouts()


def test_flat_element_kinds(batch, rng):
    elements = [
        ({"box": 3}, np.ones((3, 3, 3), bool)),
        ({"box": [1, 6, 29]}, np.ones((1, 6, 29), bool)),
        ({"ball": 0}, np.ones((1, 1, 1), bool)),
        ({"ball": 1}, ndimage.generate_binary_structure(3, 1)),
        ({"ball": 2.5}, reference.ball([2.5] * 3)),
        ({"ball": 5}, reference.ball([5] * 3)),
        ({"ball": [1, 3, 4.2]}, reference.ball([1, 3, 4.2])),
        ({"ball": [0, 3, 3]}, reference.ball([0, 3, 3])),
        ({"ball": 2, "origin": [1, 0, -2]}, reference.ball([2] * 3)),
        ({"ball": 2, "units": "physical"}, reference.ball([1, 4, 2.5])),
        ({"ball": [4, 1, 0], "units": "physical"}, reference.ball([2, 2, 0])),
        ({"diamond": 2}, ndimage.iterate_structure(ndimage.generate_binary_structure(3, 1), 2)),
    ]
    for dtype in ("bool", "uint8", "uint16", "float32", "int64"):
        shape = (9, 14, 69)
        data = rng.random(shape) < 0.004 if dtype == "bool" else random_array(rng, shape, dtype)
        for kind, values in [("dilate", data), ("erode", ~data if dtype == "bool" else data)]:
            source = batch.field(values, spacing=[2, 0.5, 0.8])
            for element, footprint in elements:
                boundary = pick(rng, [*COPYING_BOUNDARIES, {"constant": 0}, {"constant": 1}])
                keywords = {"footprint": footprint, "origin": element.get("origin", 0), **scipy_mode(boundary)}
                output = batch.step(kind, source, element=element, boundary=boundary)
                batch.expect(output, SINGLE[kind](widened(values), **keywords).astype(dtype))
    batch.verify_layouts()


def test_large_disks_on_bool(batch, rng):
    data = rng.random((70, 131)) < 0.002
    for radius in (7, 12.5, 20):
        grown = ndimage.distance_transform_edt(~data) <= radius
        batch.expect(batch.step("dilate", data, element={"ball": radius}, boundary="ignore"), grown)
        batch.expect(batch.step("erode", ~data, element={"ball": radius}, boundary="ignore"), ~grown)
    batch.verify_layouts()


def test_rolling_ball(batch, rng):
    for dtype in ("uint8", "int32", *FLOATS):
        for shape, radii, height in [((90,), [12], None), ((17, 33), [3, 5.5], 40), ((6, 9, 14), [1, 3, 2], None)]:
            data = random_array(rng, shape, dtype)
            levels = reference.ball_levels(radii)
            heights = (height or max(radii)) * (np.sqrt(np.maximum(1 - levels, 0)) - 1)
            keywords = {
                "footprint": reference.ball(radii),
                "structure": heights if dtype in FLOATS else heights.round(),
            }
            element = {"rolling_ball": radii} | ({"height": height} if height else {})
            for kind in (*SINGLE, *COMPOSED):
                expected = convert(by_scipy(kind, data.astype(float), **keywords), output_type(kind, dtype, keywords))
                tolerance = {"float32": 1e-5, "float64": 1e-12}.get(dtype, 0)
                batch.expect(batch.step(kind, data, element=element), expected, tolerance)
    batch.verify_layouts()


def test_paraboloid(batch, rng):
    """The factors are exact in binary, so integer results round without doubt."""
    for dtype in ("uint8", "int16", *FLOATS):
        for shape, factor in [((150,), 0.0625), ((13, 22), 0.375), ((4, 7, 9), 3)]:
            data = random_array(rng, shape, dtype)
            for boundary in ("reflect", "periodic", mixed_faces(rng, len(shape), [{"constant": 20}, "nearest"])):
                source = batch.field(data, boundary=boundary)
                dilate = partial(reference.paraboloid_dilation, factor=factor, boundary=boundary)
                for kind in ("dilate", "erode", "opening", "white_tophat"):
                    expected = composed(kind, data.astype(float), dilate, partial(dilate, sign=-1))
                    output = batch.step(kind, source, element={"paraboloid": factor})
                    tolerance = {"float32": 1e-5, "float64": 1e-12}.get(dtype, 0)
                    batch.expect(output, convert(expected, output_type(kind, dtype, {})), tolerance)
    batch.verify_layouts_and_ranks()


def test_median(batch, rng):
    def judge(data, footprint, origin, boundary):
        # The extra axis avoids SciPy's 1-D path, which in some versions ignores a footprint's holes.
        keywords = {"footprint": footprint[None], "origin": [0, *origin], **scipy_mode(boundary)}
        return ndimage.median_filter(widened(data)[None], **keywords)[0].astype(data.dtype)

    for dtype in TYPES:
        for rank in (1, 2, 3):
            data = random_array(rng, random_shape(rng, rank), dtype)
            small = [({"box": side}, {"footprint": np.ones([side] * rank), "origin": [0] * rank}) for side in (2, 3)]
            for element, keywords in [random_element(rng, data.shape, dtype, flat=True), *small]:
                boundary = pick(rng, [*COPYING_BOUNDARIES, {"constant": 1}])
                output = batch.step("median", data, rng.random() < 0.3, element=element, boundary=boundary)
                batch.expect(output, judge(data, **keywords, boundary=boundary))
    output = batch.step("median", np.array([1, np.nan, 3, 2, 0, 7]), element={"box": 3})
    batch.expect(output, np.array([np.nan, np.nan, np.nan, 2, 2, 7]))
    batch.verify_layouts()


def test_percentile(batch, rng):
    for dtype in TYPES:
        for shape, radius in [((300,), 20), ((40, 50), 6), ((12, 13, 30), 3)]:
            data = random_array(rng, shape, dtype)
            footprint = ((np.indices([2 * radius + 1] * len(shape)) - radius) ** 2).sum(axis=0) <= radius**2
            q, boundary = pick(rng, [0, 10, 33.3, 50, 99, 100, -20]), pick(rng, [*COPYING_BOUNDARIES, {"constant": 1}])
            output = batch.step("percentile", data, element={"ball": radius}, q=q, boundary=boundary)
            expected = ndimage.percentile_filter(
                widened(data)[None], q, footprint=footprint[None], **scipy_mode(boundary)
            )
            batch.expect(output, expected[0].astype(dtype))
    batch.verify_layouts()


def test_distance(batch, rng):
    for dtype in ("bool", "uint8", "int32", "float32"):
        for rank in (1, 2, 3):
            for spacing in (np.ones(rank), rng.uniform(0.3, 3, rank)):
                data = (rng.random(random_shape(rng, rank)) > pick(rng, [0.002, 0.05, 0.5])).astype(dtype)
                data.flat[rng.integers(data.size)] = 0
                expected = ndimage.distance_transform_edt(data, sampling=spacing).astype(np.float32)
                batch.expect(batch.step("distance", batch.field(data, spacing=spacing)), expected, 3e-7)
    batch.expect(batch.step("distance", np.full((3, 4), -2.5)), np.full((3, 4), np.inf, np.float32))
    batch.expect(batch.step("distance", np.zeros((3, 4), bool)), np.zeros((3, 4), np.float32))
    batch.verify_layouts()


def test_local_thickness(batch, rng):
    """The spacings are exact in binary, so a cell on a ball's surface is outside it without doubt."""
    for shape, uneven in [((200,), [0.25]), ((23, 37), [1.5, 0.5]), ((7, 10, 13), [2, 0.75, 1])]:
        for spacing in (1, uneven):
            for solid in (0.01, 0.1, 0.6):
                mask = rng.random(shape) > solid
                output = batch.step("local_thickness", batch.field(mask, spacing=spacing))
                batch.expect(output, reference.local_thickness(mask, spacing), 3e-7)
    batch.expect(batch.step("local_thickness", np.ones((3, 4), bool)), np.full((3, 4), np.inf, np.float32))
    batch.expect(batch.step("local_thickness", np.zeros((3, 4), bool)), np.zeros((3, 4), np.float32))
    batch.verify_layouts()


@pytest.mark.parametrize("kind", ["distance", "local_thickness"])
def test_distances_wrap_and_meet_walls(batch, rng, kind):
    faces = [{"constant": 0}, {"constant": 0}, {"constant": 1}, "mirror", "ignore"]
    for shape, uneven in [((41,), [0.25]), ((13, 22), [1.5, 0.5]), ((2, 19), [1, 2]), ((7, 6, 9), [2, 0.75, 1])]:
        for boundary in ("periodic", {"constant": 0}, *(mixed_faces(rng, len(shape), faces) for _ in range(3))):
            for zeros in (0, 1, 9):
                mask, spacing = np.ones(shape, bool), pick(rng, [1, uneven])
                mask.flat[rng.integers(mask.size, size=zeros)] = False
                # The boundary is the field's, or the step's over another of the field's.
                own, keys = pick(rng, [(boundary, {}), ("periodic", {"boundary": boundary})])
                source = batch.field(mask.astype(pick(rng, TYPES)), spacing=spacing, boundary=own)
                batch.expect(batch.step(kind, source, **keys), getattr(reference, kind)(mask, spacing, boundary), 3e-7)
    batch.verify_layouts_and_ranks()


@pytest.mark.parametrize("kind", ["distance", "local_thickness"])
def test_extreme_spacings_are_right_or_refused(batch, kind):
    mask = np.arange(20).reshape(4, 5) != 6
    for spacing in (2.0**100, 2.0**-100):
        expected = getattr(reference, kind)(mask, spacing)
        batch.expect(batch.step(kind, batch.field(mask, spacing=spacing)), expected, 3e-7)
    batch.verify()
    for spacing in (1e200, 1e-200):
        fields = {"a": batch.driver.array("a", mask, spacing=spacing)}
        outcome = batch.driver.run({"fields": fields, "steps": [{kind: {"input": "a", "output": "b"}}]}, status=2)
        assert "spacing" in outcome.stderr
