"""Neighbours, boundaries, derivatives, linear filters and the care taken over time loops."""

import os
import re

import numpy as np
import pytest
from harness import save_step
from reference import COPYING_BOUNDARIES, FLOATS, pick, positions, random_array, random_shape, scipy_mode, shifted
from scipy import ndimage

ROBIN = {"robin": {"a": 1.5, "b": 0.5, "value": -2}}
FACES = ("reflect", "mirror", "nearest", {"constant": 2.5}, {"dirichlet": -1.5}, {"neumann": 0.75}, ROBIN)
ROUNDING = {"float32": 1e-5, "float64": 1e-13}


def random_boundary(rng, rank):
    return {axis: "periodic" if rng.random() < 0.2 else [pick(rng, FACES), pick(rng, FACES)] for axis in "zyx"[-rank:]}


def neighbour(name, offsets):
    return f"{name}[{', '.join(map(str, offsets))}]"


def central_weights(derivative, order):
    """By offset: the derivatives at 0 of the Lagrange polynomials through those offsets."""
    offsets = range(-order // 2, order // 2 + 1)
    weights = {}
    for k in offsets:
        others = [float(j) for j in offsets if j != k]
        weights[k] = np.polyder(np.poly(others), derivative)[-1] / np.prod([k - j for j in others])
    return weights


def test_each_boundary_on_a_row(batch):
    for boundary, below, above in [
        ("reflect", [2, 1], [8, 4]),
        ("mirror", [4, 2], [4, 2]),
        ("nearest", [1, 1], [8, 8]),
        ("periodic", [4, 8], [1, 2]),
        ("wrap", [4, 8], [1, 2]),
        ({"constant": 7}, [7, 7], [7, 7]),
        ({"dirichlet": 5}, [8, 9], [2, 6]),
        ({"neumann": 2}, [5, 2], [9, 7]),
    ]:
        row = batch.field(values=[1, 2, 4, 8], spacing=0.5, boundary=boundary)
        batch.expect(batch.update(f"{row}[-2]"), np.array([*below, 1, 2], float))
        batch.expect(batch.update(f"{row}[2]"), np.array([4, 8, *above], float))
    batch.expect(batch.update(f"{batch.field(values=[1, 2, 4, 8])}[-2]"), np.array([2.0, 1, 1, 2]))
    batch.verify()


@pytest.mark.parametrize("dtype", FLOATS)
def test_neighbours_under_random_boundaries(batch, rng, dtype):
    """Diagonal offsets read corners, and short axes are crossed more than once."""
    for case in range(30):
        rank = 1 + case % 3
        data = random_array(rng, random_shape(rng, rank), dtype)
        keys = {"boundary": random_boundary(rng, rank), "spacing": rng.uniform(0.5, 2, rank)}
        name = batch.field(data, **keys)
        offsets = rng.integers(-5, 6, (3, rank))
        p, q, r = (neighbour(name, offset) for offset in offsets)
        a, b, c = (shifted(data.astype(float), offset, **keys) for offset in offsets)
        tolerance = 10 * ROUNDING[dtype]
        batch.expect(batch.update(f"0.5 * {p} - 2 * {q} + {r}"), (0.5 * a - 2 * b + c).astype(dtype), tolerance)
        batch.expect(batch.update(f"max({p}, {q}) * {r}", name), (np.maximum(a, b) * c).astype(dtype), tolerance)
    batch.verify_layouts()


def test_each_field_is_read_under_its_own_boundary(batch, rng):
    first, second = rng.integers(0, 99, (2, 5, 9)).astype(np.uint8)
    a, b = batch.field(first, boundary="periodic"), batch.field(second, boundary={"constant": 200})
    expected = shifted(first, [1, -2], "periodic").astype(np.float32) - shifted(second, [1, -2], {"constant": 200})
    batch.expect(batch.update(f"{a}[1, -2] - {b}[1, -2]"), expected)
    batch.verify_layouts()


@pytest.mark.parametrize("tile", [(), ("--tile", "1"), ("--tile", "4"), ("--tile", "128")])
def test_periodic_rows_in_place(batch, tile):
    a = batch.field(values=list(range(1, 7)), boundary="periodic")
    batch.expect(batch.update(f"{a}[-1] + {a}[1]", a), np.array([8.0, 4, 6, 8, 10, 6]))
    b = batch.field(values=list(range(1, 11)), boundary="periodic")
    wide = " + ".join(f"{b}[{k}]" for k in range(-4, 5))
    batch.expect(batch.update(wide, b), np.array([49.0, 48, 47, 46, 45, 54, 53, 52, 51, 50]))
    batch.verify(*tile)


def test_derivatives(batch, rng):
    for order, dtype, rank in [
        (2, "float32", 3),
        (2, "float64", 1),
        (4, "float64", 2),
        (8, "float32", 3),
        (16, "float64", 3),
    ]:
        data = random_array(rng, random_shape(rng, rank, least=3), dtype)
        keys = {"boundary": random_boundary(rng, rank), "spacing": rng.uniform(0.5, 2, rank)}
        arguments = batch.field(data, **keys) + ("" if order == 2 else f", {order}")
        laplacian = 0
        for letter, unit, h in zip("zyx"[-rank:], np.eye(rank, dtype=int), keys["spacing"], strict=True):
            for degree, function in [(1, f"d_d{letter}"), (2, f"d2_d{letter}2")]:
                weights = central_weights(degree, order).items()
                expected = sum(w * shifted(data.astype(float), k * unit, **keys) for k, w in weights) / h**degree
                batch.expect(batch.update(f"{function}({arguments})"), expected.astype(dtype), 10 * ROUNDING[dtype])
            laplacian += expected
        batch.expect(batch.update(f"laplacian({arguments})"), laplacian.astype(dtype), 10 * ROUNDING[dtype])
    batch.verify_layouts()


def test_order_of_accuracy(driver):
    fields, steps = {}, []
    orders = range(2, 18, 2)
    for cells in (10, 20):
        u = f"u{cells}"
        fields[u] = {"shape": [cells], "spacing": 2 * np.pi / cells, "init": "sin(x)", "boundary": "periodic"}
        for order in orders:
            steps.append({"reduce": {"name": f"first{order}_{cells}", "max": f"abs(d_dx({u}, {order}) - cos(x))"}})
            steps.append({"reduce": {"name": f"second{order}_{cells}", "max": f"abs(d2_dx2({u}, {order}) + {u})"}})
    errors = driver.run({"fields": fields, "steps": steps}).results
    for name in ("first", "second"):
        for order in orders:
            coarse, fine = errors[f"{name}{order}_10"], errors[f"{name}{order}_20"]
            if order <= 12:
                assert np.log2(coarse / fine) == pytest.approx(order, abs=0.3), (name, order)
            else:  # the fine grid's error is rounding
                assert coarse < errors[f"{name}{order - 2}_10"] / 8, (name, order)


@pytest.mark.parametrize("kind", ["correlate", "convolve"])
def test_weights_against_scipy(batch, rng, kind):
    for dtype in ("bool", "uint8", "int16", "int32", *FLOATS):
        result = "float64" if dtype in ("int32", "float64") else "float32"
        for rank in (1, 2, 3):
            data = random_array(rng, random_shape(rng, rank, least=2), dtype)
            sides = rng.integers(1, 7, rank)
            dense = rng.integers(1, 9, sides) / 4
            sparse = np.where(rng.random(sides) < 0.4, -dense, 0)
            separable = np.prod(np.meshgrid(*(rng.integers(1, 5, n) / 2 for n in sides), indexing="ij"), axis=0)
            for weights in (dense, sparse, separable):
                boundary = pick(rng, [*COPYING_BOUNDARIES, {"constant": 1}])
                given = batch.field(weights.astype(result)) if rng.random() < 0.3 else weights
                expected = getattr(ndimage, kind)(data.astype(float), weights, **scipy_mode(boundary))
                output = batch.step(kind, data, weights=given, boundary=boundary)
                batch.expect(output, expected.astype(result), ROUNDING[result])
    batch.verify_layouts()


def test_gaussian_against_scipy(batch, rng):
    for dtype in ("bool", "uint16", "int64", *FLOATS):
        result = "float64" if dtype in ("int64", "float64") else "float32"
        for rank, sigma in [(1, 6.3), (2, 1), (2, [0, 2.2]), (3, 0.6), (3, [0.9, 0.1, 1.7])]:
            data = random_array(rng, random_shape(rng, rank, least=8), dtype)
            boundary = pick(rng, [*COPYING_BOUNDARIES, {"constant": 1}])
            expected = ndimage.gaussian_filter(data.astype(float), sigma, **scipy_mode(boundary))
            source = batch.field(data, spacing=0.3)
            output = batch.step("gaussian", source, dtype in FLOATS, sigma=sigma, boundary=boundary)
            batch.expect(output, expected.astype(result), ROUNDING[result])
    batch.verify_layouts()


def test_layouts_tiles_and_threads_agree_value_for_value(driver):
    body = [{"update": {"u": "u + 0.02 * laplacian(u, 4)", "v": "v * (1 - 0.1 * u[1, -1, 2]) + 0.01 * d_dy(v)"}}]
    keys = {"type": "float32", "boundary": {"z": {"neumann": 0.5}, "y": "periodic", "x": {"dirichlet": 1}}}
    problem = {
        "grid": {"shape": [11, 14, 75], "spacing": [1.1, 0.9, 1.3]},
        "fields": {"u": {"init": "random(1)", **keys}, "v": {"init": "random(2)", **keys}},
        "steps": [
            {"repeat": {"times": 5, "steps": body}},
            {"gaussian": {"input": "v", "output": "w", "sigma": 1.2, "boundary": "mirror"}},
            *map(save_step, "uvw"),
        ],
    }
    plain = driver.run(problem)
    others = [driver.run(problem, *flags) for flags in (["--layout", "left"], ["--tile", "2,5,9"])]
    driver.environment["OMP_NUM_THREADS"] = "1"
    for other in [*others, driver.run(problem)]:
        for name in "uvw":
            np.testing.assert_array_equal(other.field(name), plain.field(name))


def test_a_two_level_wave(batch, rng):
    now, before = rng.random((2, 9, 14))
    u, old = batch.field(now, boundary="periodic"), batch.field(before)
    update = {"update": {u: f"2 * {u} - {old} + 0.2 * laplacian({u})", old: u}}
    batch.steps.append({"repeat": {"times": 7, "steps": [update]}})
    for _ in range(7):
        now, before = 2 * now - before + 0.2 * ndimage.laplace(now, mode="wrap"), now
    batch.expect(u, now, 1e-12)
    batch.expect(old, before, 1e-12)
    assert "unstable" not in batch.verify().stderr


def test_heat_decays_at_the_discrete_rate(batch):
    grid = {"shape": [31, 31, 31], "spacing": 1 / 32, "origin": 1 / 32}
    u = batch.field(init="sin(pi * x) * sin(pi * y) * sin(pi * z)", boundary={"constant": 0})
    batch.steps.append({"repeat": {"times": 100, "steps": [{"update": {u: f"{u} + hx^2 / 8 * laplacian({u})"}}]}})
    batch.expect(u, 0.6964221923830112 * np.prod(np.sin(np.pi * np.array(positions(**grid))), axis=0), 1e-12)
    batch.verify_layouts(grid=grid)


def diffusion(factor, times=3, **field):
    loop = {"repeat": {"times": times, "steps": [{"update": {"heat": f"heat + {factor} * laplacian(heat)"}}]}}
    return {"fields": {"heat": {"shape": [6, 7, 9], "init": "random(1)"} | field}, "steps": [loop, save_step("heat")]}


def test_an_unstable_scheme_is_refused(driver):
    message = driver.run(diffusion(0.17, times=1000), status=2).stderr
    assert "unstable" in message
    assert "1.04" in message  # the growth factor, |1 - 12 * 0.17|
    assert re.search(r"0\.166|0\.167|1/6|0\.98", message)  # the limit, itself or as a share of 0.17
    assert "unstable" not in driver.run(diffusion(0.16, times=1000)).stderr


def test_a_field_that_turns_non_finite_is_named(driver):
    loop = {"repeat": {"times": 300, "may_diverge": True, "steps": [{"update": {"runaway": "runaway * runaway"}}]}}
    warning = driver.run({"fields": {"runaway": {"values": [0.5, 2]}}, "steps": [loop]}).stderr
    lines = [line for line in warning.splitlines() if "not finite" in line]
    assert len(lines) == 1, warning
    assert "runaway" in lines[0]
    assert re.search(r"step\D*\d+", lines[0])
    assert "not finite" not in driver.run(diffusion(0.1, times=300)).stderr


def test_subnormals_are_kept_unless_flushed(driver):
    problem = diffusion(0.1, type="float32", init=1e-40)
    np.testing.assert_allclose(driver.run(problem).field("heat").astype(float), 1e-40, rtol=1e-3)
    flushed = driver.run({"execution": {"flush_subnormals": True}, **problem}).field("heat")
    # A GPU computes with subnormal numbers at full speed, and keeps them.
    assert flushed.any() == (os.environ.get("TESSELLA_TEST_SPACE") == "cuda")
