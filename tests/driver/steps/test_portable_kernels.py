"""`execution.kernels: portable` selects the short kernels on Views, and every tuned path gives their cells."""

import itertools

import numpy as np
from harness import HAS_MPI
from reference import FLOATS, TYPES, mixed_faces, pick, random_array, random_element
from runs.on_ranks import compare

CASES = [(1, "right"), (1, "left"), *([((2, 1, 2), "right")] if HAS_MPI else [])]
# Several tiles and runs with partial ones at the ends, thinner than a window, and of each rank.
SHAPES = [(9, 14, 69), (2, 3, 5), (11, 277), (131,)]
COPYING = ["reflect", "mirror", "nearest", {"constant": 1}]
NAMED = {"dilate", "median", "correlate", "gaussian", "distance", "local_thickness", "permute", "project"}


def assert_portable_equals_default(driver, fields, steps, tolerance=0):
    default, *others = compare(driver, fields, steps, CASES, "--set", "execution.kernels=portable", tolerance=tolerance)
    for outcome in others:
        tuned = [
            step for step in outcome.report["steps"] if step["kind"] in NAMED and "portable" not in step["algorithm"]
        ]
        assert not tuned


def with_gaps(rng, data):
    """Lone NaNs and infinities, and a corner where a window holds nothing but NaN."""
    data = np.where(rng.random(data.shape) < 0.03, rng.choice([np.nan, np.inf, -np.inf], data.shape), data)
    data[(slice(4),) * data.ndim] = np.nan
    return data


def test_the_key_takes_auto_and_portable(driver):
    steps = [{"dilate": {"input": "u", "output": "v", "element": {"ball": 2}}}]
    problem = {"fields": {"u": {"shape": [9, 14, 69], "type": "float32"}}, "steps": steps}

    def algorithm(**execution):
        return driver.run(problem | {"execution": execution}).report["steps"][0]["algorithm"]

    assert "portable" in algorithm(kernels="portable")
    assert "portable" not in algorithm(kernels="auto") == algorithm()
    message = driver.run(problem | {"execution": {"kernels": "plain"}}, status=2).stderr
    assert "portable" in message and "auto" in message


def test_morphology(driver, rng):
    """Each type meets each step, and the shapes and boundaries take turns."""
    fields, steps = {}, []
    kinds = ["dilate", "erode", "opening", "closing", "gradient", "white_tophat", "black_tophat"]
    boundaries = itertools.cycle([*COPYING, "periodic", "ignore", None])
    shapes = itertools.cycle(enumerate(SHAPES))
    for dtype in TYPES:
        for number, shape in enumerate(SHAPES):
            fields[f"{dtype}_{number}"] = driver.array(f"{dtype}_{number}", random_array(rng, shape, dtype))
        for kind, flat in [*itertools.product(kinds, (True, False)), ("median", True)]:
            number, shape = next(shapes)
            keys = {
                "input": f"{dtype}_{number}",
                "output": f"out{len(steps)}",
                "element": random_element(rng, shape, dtype, flat)[0],
                "boundary": next(boundaries) or mixed_faces(rng, len(shape), [*COPYING, "ignore"]),
            }
            steps.append({kind: keys | ({"iterations": 2} if kind != "median" and rng.random() < 0.3 else {})})
    assert_portable_equals_default(driver, fields, steps)


def test_flat_elements_order_the_zeros_by_sign(driver, rng):
    """The reciprocal tells -0 from 0."""
    fields, steps = {}, []
    for dtype, shape in zip(FLOATS * 2, SHAPES, strict=True):
        zeros = f"zeros{len(fields)}"
        fields[zeros] = driver.array(zeros, rng.choice([0.0, -0.0], shape).astype(dtype))
        for kind in ("dilate", "erode", "opening"):
            out = f"{zeros}_{kind}"
            steps += [
                {kind: {"input": zeros, "output": out, "element": {"diamond": 1}}},
                {"update": {out: f"1 / {out} > 0"}},
            ]
    assert_portable_equals_default(driver, fields, steps)


def test_elements_that_have_tuned_paths(driver, rng):
    fields, steps = {}, []
    flat = [{"box": 3}, {"box": [1, 6, 29]}, {"ball": 1}, {"ball": 4.2}, {"diamond": 2}, {"ball": 0}]
    for dtype in ("bool", "uint8", "int16", "float32", "float64"):
        data = rng.random(SHAPES[0]) < 0.01 if dtype == "bool" else random_array(rng, SHAPES[0], dtype)
        fields[dtype] = driver.array(dtype, data, boundary=pick(rng, [*COPYING, "periodic"]))
        keys = {"input": dtype, "output": f"from_{dtype}"}
        steps += [{"dilate": keys | {"element": element}} for element in flat]
        steps += [{"median": keys | {"element": element}} for element in ({"box": 3}, {"box": [1, 5, 5]}, {"box": 2})]
        steps.append({"erode": keys | {"element": {"box": [2, 3, 4]}, "extent": "valid"}})
        if dtype == "bool":
            steps.append({"dilate": keys | {"element": {"ball": 12}}})
            continue
        heights = {"heights": rng.integers(-60, 60, (2, 3, 4))}
        steps.append({"dilate": keys | {"element": heights, "extent": "valid", "reflect_element": False}})
        steps.append({"white_tophat": keys | {"element": {"rolling_ball": 3, "height": 9}}})
    assert_portable_equals_default(driver, fields, steps)


def test_nan_and_the_ends_of_the_range(driver, rng):
    fields, steps = {}, []
    heights = {"heights": rng.integers(-60, 60, (3, 2, 3))}
    for dtype in FLOATS:
        fields[dtype] = driver.array(dtype, with_gaps(rng, random_array(rng, SHAPES[0], dtype)).astype(dtype))
        keys = {"input": dtype, "output": f"from_{dtype}"}
        for kind, element, nan in itertools.product(
            ("dilate", "erode", "opening", "gradient"), ({"box": 3}, {"ball": 2}, heights), ("propagate", "skip")
        ):
            boundary = pick(rng, [*COPYING, "periodic", "ignore"])
            steps.append({kind: keys | {"element": element, "nan": nan, "boundary": boundary}})
        steps.append({"median": keys | {"element": {"diamond": 1}}})
    for dtype in ("int8", "uint16", "int32", "int64", "uint64"):
        ends = np.iinfo(dtype)
        choices = np.array([ends.min, ends.min + 1, ends.max - 1, ends.max], dtype)
        fields[dtype] = driver.array(dtype, rng.choice(choices, SHAPES[0]))
        keys = {"input": dtype, "output": f"from_{dtype}"}
        steps += [{kind: keys | {"element": heights}} for kind in ("dilate", "erode", "closing")]
    # Beside a face, this window is empty.
    aside = {"element": {"footprint": [[[1, 0, 0]]]}, "boundary": "ignore"}
    steps += [
        {kind: {"input": name, "output": f"from_{name}", **aside}} for name in fields for kind in ("dilate", "erode")
    ]
    assert_portable_equals_default(driver, fields, steps)


def test_filters_and_formulas(driver, rng):
    fields, steps = {}, []
    faces = [*COPYING, {"dirichlet": 2}, {"neumann": -1}, {"robin": {"a": 2, "b": 3, "value": 1}}]
    for number, (dtype, shape) in enumerate(zip(TYPES * 2, itertools.cycle(SHAPES))):
        u, rank = f"u{number}", len(shape)
        data = (100 * rng.random(shape)).astype(dtype) if dtype != "bool" else rng.random(shape) < 0.5
        fields[u] = driver.array(u, data, boundary=mixed_faces(rng, rank, faces), spacing=[2, 0.5, 1.5][-rank:])
        keys, corner = {"input": u, "output": f"v{number}"}, [1, -2, 1][-rank:]
        steps += [
            {"correlate": keys | {"weights": rng.standard_normal((3, 3, 3)[-rank:])}},
            {"convolve": keys | {"weights": rng.standard_normal((2, 5, 4)[-rank:])}},
            {"gaussian": keys | {"sigma": [0.6, 0, 1.7][-rank:]}},
            {"update": {f"w{number}": f"{u} + 0.1 * laplacian({u}, 4)"}},
            {"update": {f"w{number}": f"where({u} > 0, sqrt({u}), x) * {u}{corner} + ix * d_dx({u}) + random(1)"}},
        ]
        if dtype in FLOATS:
            steps += [{"repeat": {"times": 5, "steps": [{"update": {u: f"{u} + 0.01 * laplacian({u})"}}]}}]
            steps += [{"update": {f"w{number}": u}}]
    assert_portable_equals_default(driver, fields, steps)


def test_distances_and_paraboloids(driver, rng):
    fields, steps = {}, []
    for number, (shape, faces) in enumerate(itertools.product(SHAPES, ["reflect", "periodic", {"constant": 0}])):
        holes, heights, rank = f"holes{number}", f"heights{number}", len(shape)
        spacing = [1.5, 1, 0.7][-rank:] if number % 2 else 1
        fields[holes] = driver.array(holes, rng.random(shape) > 0.03, spacing=spacing, boundary=faces)
        dtype = ["float32", "int16", "float64", "uint8"][number % 4]
        fields[heights] = driver.array(heights, (90 * rng.random(shape)).astype(dtype), boundary=faces)
        out = {"output": f"out{number}"}
        steps += [
            {"distance": out | {"input": holes}},
            {"distance": out | {"input": heights}},
            {"local_thickness": out | {"input": holes}},
            {"dilate": out | {"input": heights, "element": {"paraboloid": 0.3}}},
            {"erode": out | {"input": heights, "element": {"paraboloid": [2, 0.1, 0.5][-rank:]}}},
            {"black_tophat": out | {"input": heights, "element": {"paraboloid": 0.1}}},
        ]
    fields["solid"] = {"shape": [4, 5, 6], "type": "bool", "init": 1}
    steps += [{kind: {"input": "solid", "output": "endless"}} for kind in ("distance", "local_thickness")]
    assert_portable_equals_default(driver, fields, steps)


def arrays_of_each_type(driver, rng):
    """The fields and their cells, with the shapes in turn, and a volume with gaps."""
    arrays = {
        f"{dtype}_{number}": random_array(rng, shape, dtype)
        for number, (dtype, shape) in enumerate(zip(TYPES * 2, itertools.cycle([(35, 6, 41), *SHAPES[1:]])))
    }
    arrays["gaps"] = with_gaps(rng, random_array(rng, SHAPES[0], "float64"))
    return {name: driver.array(name, data) for name, data in arrays.items()}, arrays


def test_array_steps(driver, rng):
    fields, arrays = arrays_of_each_type(driver, rng)
    steps = []
    for name, data in arrays.items():
        keys = {"input": name, "output": f"from_{name}"}
        steps += [{"permute": keys | {"axes": axes}} for axes in itertools.permutations(range(data.ndim))]
        box = {"from": [side // 3 for side in data.shape], "to": [side - side // 4 for side in data.shape]}
        steps.append({"crop": keys | box})
        if data.ndim > 1:
            steps += [
                {"project": keys | {"axis": axis, "with": pick(rng, ["max", "min"])}} for axis in "zyx"[-data.ndim :]
            ]
    assert_portable_equals_default(driver, fields, steps)


def test_sums_and_histograms(driver, rng):
    fields, arrays = arrays_of_each_type(driver, rng)
    steps = []
    for name, data in arrays.items():
        keys = {"input": name, "output": f"from_{name}"}
        if data.ndim > 1:
            steps += [
                {"project": keys | {"axis": axis, "with": pick(rng, ["sum", "mean"])}} for axis in "zyx"[-data.ndim :]
            ]
        for turn, where in enumerate([{}, {"where": f"d_dx({name}) >= 0"}]):
            # Sums that cancel have no relative accuracy.
            formulas = {"sum": f"abs({name})", "mean": f"abs({name}) * x"} | dict.fromkeys(
                ("min", "max", "norm2", "count"), name
            )
            steps += [
                {"reduce": {"name": f"{kind}{turn}_{name}", kind: formula, **where}}
                for kind, formula in formulas.items()
            ]
            bins = {"bins": [-20, -1, 0, 0.5, 100]} if turn or name == "gaps" else {"bins": 7}
            steps.append({"histogram": {"name": f"bins{turn}_{name}", "input": name, **bins, **where}})
    assert_portable_equals_default(driver, fields, steps, tolerance=1e-12)
