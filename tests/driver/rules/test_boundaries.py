"""A field that a formula makes has a boundary only where that is what the formula would give beyond the face."""

import re

import numpy as np
import pytest
from harness import assert_same, save_step
from reference import padded, shifted
from rules.problems import refused, repeat, update
from scipy import ndimage

ROW = np.array([1.0, 2, 4, 8, 3, 5])


def asks_for_a_boundary(driver, problem, name):
    message = refused(driver, problem, "has no boundary")
    assert re.search(rf"\b{name}: \{{like: \w+, boundary: ", message), message


def test_a_flux_needs_a_boundary_of_its_own(driver):
    ends = {"x": [{"dirichlet": 1}, {"dirichlet": 0}]}
    loop = repeat(3000, update(F="u[1] - u"), update(u="u + 0.2 * (F - F[-1])"))
    problem = {"fields": {"u": {"shape": [16], "boundary": ends}}, "steps": [loop, save_step("u")]}
    asks_for_a_boundary(driver, problem, "F")
    problem["fields"]["F"] = {"like": "u", "boundary": {"constant": -1 / 16}}
    u = np.zeros(16)
    for _ in range(3000):
        u = u + 0.2 * np.diff(np.diff(u, append=-u[-1]), prepend=-1 / 16)
    assert u[0] == pytest.approx(0.96875, abs=0.005)
    assert_same(driver.run(problem).field("u"), u, tolerance=1e-11)


@pytest.mark.parametrize("declared", [{}, {"theta": {"like": "T"}}], ids=["undeclared", "written first"])
def test_a_scaled_field_does_not_take_the_value_on_the_face(driver, declared):
    steps = [update(theta="T / 300"), update(curve="laplacian(theta)"), save_step("curve")]
    problem = {"fields": {"T": {"shape": [6], "init": 300, "boundary": {"dirichlet": 300}}, **declared}, "steps": steps}
    asks_for_a_boundary(driver, problem, "theta")
    problem["fields"]["theta"] = {"like": "T", "boundary": {"dirichlet": 1}}
    assert_same(driver.run(problem).field("curve"), np.zeros(6))


@pytest.mark.parametrize(
    ("formula", "made", "reader"),
    [
        ("u * x", ROW * np.arange(6), update(w="v[-1]")),
        ("d_dx(u)", ndimage.correlate1d(ROW, [-0.5, 0, 0.5]), {"reduce": {"name": "top", "max": "v[-1]"}}),
        ("u[1] - u", np.diff(ROW, append=5), {"solve": {"unknown": "p", "source": "v[-1]"}}),
    ],
    ids=["update", "reduce", "solve"],
)
def test_a_lopsided_formula_does_not_reflect(driver, formula, made, reader):
    fields = {"u": {"values": ROW}, "p": {"like": "u", "boundary": {"dirichlet": 0}}}
    problem = {"fields": fields, "steps": [update(v=formula), reader]}
    asks_for_a_boundary(driver, problem, "v")
    fields["v"] = {"like": "u", "boundary": {"constant": 99}}
    problem["steps"] += [update(balance="-laplacian(p)"), save_step("w" if "update" in reader else "balance")]
    outcome, expected = driver.run(problem), np.array([99, *made[:-1]])
    if "reduce" in reader:
        assert outcome.results == {"top": 99}
    else:
        assert_same(outcome.field("w" if "update" in reader else "balance"), expected, tolerance=1e-6)


def test_the_unknown_of_a_solve_needs_a_boundary(driver):
    steps = [update(theta="T / 300"), {"solve": {"unknown": "theta"}}, save_step("theta")]
    problem = {"fields": {"T": {"values": ROW, "boundary": {"dirichlet": 300}}}, "steps": steps}
    asks_for_a_boundary(driver, problem, "theta")
    problem["fields"]["theta"] = {"like": "T", "boundary": {"dirichlet": 1}}
    assert_same(driver.run(problem).field("theta"), np.ones(6), tolerance=1e-6)


def test_an_inherited_boundary_gives_what_the_formula_would(batch):
    def laplacian(u):
        return np.roll(u, 1) - 2 * u + np.roll(u, -1)

    for boundary, formula, judge in [
        ("periodic", "u[1] - u", lambda u: np.roll(u, -1) - u),
        ("periodic", "u * u[-2]", lambda u: u * np.roll(u, 2)),
        ("reflect", "u^2 / 300", lambda u: u**2 / 300),
        ("reflect", "u[1] + u[-1]", lambda u: np.roll(u, 1) + np.roll(u, -1)),
        ("reflect", "u^3 - laplacian(u)", lambda u: u**3 - laplacian(u)),
        ({"dirichlet": 7}, "u", lambda u: u),
        ({"dirichlet": 7}, "u + 0.1 * laplacian(u)", lambda u: u + 0.1 * laplacian(u)),
    ]:
        made = batch.update(formula.replace("u", batch.field(values=ROW, boundary=boundary)))
        beyond = judge(padded(ROW, [4], boundary))
        batch.expect(batch.update(f"{made}[-2]"), beyond[2:8], 1e-14)
        batch.expect(batch.update(f"{made}[2]"), beyond[6:12], 1e-14)
    batch.verify()


def test_a_field_without_a_boundary_serves_all_that_does_not_need_one(batch, rng):
    data = rng.random((5, 7))
    u = batch.field(data)
    rise, expected = batch.update(f"{u}[0, 1] - {u}"), shifted(data, [0, 1]) - data
    batch.expect(batch.update(f"2 * {rise}"), 2 * expected, 1e-14)
    batch.expect(batch.update(f"{rise}[-1, 0]"), shifted(expected, [-1, 0]), 1e-14)
    batch.expect(batch.step("dilate", rise, element={"box": 5}), ndimage.grey_dilation(expected, 5), 1e-14)
    batch.expect(batch.step("median", rise, element={"box": 3}), ndimage.median_filter(expected, 3), 1e-14)
    weights = np.arange(15.0).reshape(3, 5)
    batch.expect(batch.step("correlate", rise, weights=weights), ndimage.correlate(expected, weights), 1e-13)
    theta = batch.update(batch.field(data, boundary={"dirichlet": 300}) + " / 300")
    batch.expect(batch.step("gaussian", theta, sigma=1), ndimage.gaussian_filter(data / 300, 1), 1e-13)
    batch.verify()


@pytest.mark.parametrize(("boundary", "mode"), [("periodic", "wrap"), ("mirror", "mirror")])
def test_a_stated_boundary_wins_over_a_default_in_either_order(batch, boundary, mode):
    c, k = batch.field(values=ROW, boundary=boundary), batch.field(values=ROW + 1)
    for product in (f"{c} * {k}", f"{k} * {c}"):
        batch.expect(batch.update(f"laplacian({batch.update(product)})"), ndimage.laplace(ROW * (ROW + 1), mode=mode))
    batch.verify()


@pytest.mark.parametrize("product", ["c * k", "k * c"])
def test_two_stated_boundaries_that_differ_give_none(driver, product):
    fields = {"c": {"values": ROW, "boundary": "periodic"}, "k": {"values": ROW + 1, "boundary": "reflect"}}
    problem = {"fields": fields, "steps": [update(q=product), update(curve="laplacian(q)"), save_step("curve")]}
    asks_for_a_boundary(driver, problem, "q")
    fields["q"] = {"like": "c", "boundary": "periodic"}
    assert_same(driver.run(problem).field("curve"), ndimage.laplace(ROW * (ROW + 1), mode="wrap"))


def test_which_declared_fields_keep_their_boundary(batch):
    ring = batch.field(values=ROW, boundary="periodic")
    stated, read_first, written_first = (batch.field(shape=[6], **keys) for keys in ({"boundary": "mirror"}, {}, {}))
    for name, formula, boundary in [
        (stated, f"2 * {ring}", "mirror"),
        (read_first, f"{read_first} + 2 * {ring}", "reflect"),
        (written_first, f"2 * {ring}", "periodic"),
    ]:
        batch.expect(batch.update(f"{batch.update(formula, name)}[-2]"), shifted(2 * ROW, [-2], boundary))
    batch.verify()


def test_like_passes_on_periodic_axes_only(batch):
    model = batch.field(shape=[3, 4], boundary={"y": {"dirichlet": 5}, "x": "periodic"})
    cells = np.arange(12.0).reshape(3, 4)
    for keys, boundary in [({}, {"x": "periodic"}), ({"boundary": "mirror"}, "mirror")]:
        name = batch.field(like=model, init="4 * iy + ix", **keys)
        batch.expect(batch.update(f"{name}[-1, -1]"), shifted(cells, [-1, -1], boundary))
    batch.verify()


def test_the_grid_gives_a_boundary_to_fields_without_one(batch):
    cells = np.arange(6.0)
    for name, boundary in [
        (batch.field(init="ix"), "periodic"),
        (batch.field(cells), "periodic"),
        (batch.update("ix"), "periodic"),
        (batch.field(init="ix", boundary="mirror"), "mirror"),
    ]:
        batch.expect(batch.update(f"{name}[-2]"), shifted(cells, [-2], boundary))
    batch.verify(grid={"shape": [6], "boundary": "periodic"})


def test_check_shows_boundaries(driver):
    fields = {"ring": {"boundary": "periodic"}, "plain": {}, "hot": {"boundary": {"dirichlet": 300}}}
    steps = [update(theta="hot / 300"), save_step("theta")]
    problem = {"grid": {"shape": [6], "spacing": 0.5}, "fields": fields, "steps": steps}
    lines = driver.call("check", driver.problem(problem)).stdout.splitlines()
    for name, word in {"ring": "periodic", "plain": "reflect", "hot": "dirichlet", "theta": "none"}.items():
        assert any(re.search(rf"\b{name}\b.*\b{word}\b", line) for line in lines), (name, lines)
