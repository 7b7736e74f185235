"""Reactions, fixed cells, Robin faces and a step's own boundary."""

import numpy as np
import pytest
from direct import ACROSS_Z, direct_solve
from harness import assert_same, save_step
from reference import pick, positions

SHAPES = [(900,), (41, 37), (13, 14, 17), (1, 30, 21), (2, 3, 2), (20, 1, 25)]


def random_boundary(rng, axes):
    def face():
        robin = {"a": pick(rng, [0, 0.3, 5]), "b": pick(rng, [0.1, 2]), "value": rng.normal()}
        return pick(rng, ["reflect", {"constant": 2}, {"dirichlet": -1}, {"neumann": 0.5}, *[{"robin": robin}] * 3])

    return {axis: "periodic" if rng.random() < 0.3 else [face(), face()] for axis in axes}


@pytest.mark.parametrize("method", ["multigrid", "jacobi"])
def test_random_problems(batch, rng, method):
    expected = {}
    for case, shape in enumerate(SHAPES * 2):
        boundary, spacing = random_boundary(rng, "zyx"[-len(shape) :]), 10 ** rng.uniform(-0.5, 0.5, len(shape))
        arrays = {
            "conductivity": 10 ** rng.uniform(-1, 1, shape),
            "source": rng.standard_normal(shape),
            "fixed": rng.random(shape) < 0.02,
            "reaction": rng.random(shape) * (rng.random(shape) < 0.1),
        }
        arrays["fixed"].flat[3] = True
        if case >= len(SHAPES):  # with solids, and a reaction in each pore, so that none floats
            arrays["conductivity"] *= rng.random(shape) < 0.7
            arrays["reaction"] += 0.01 * (arrays["conductivity"] > 0)
        start = rng.random(shape)
        u = batch.field(start, spacing=spacing, boundary="mirror")
        keys = {key: batch.field(cells, spacing=spacing) for key, cells in arrays.items()}
        step = {"unknown": u, "boundary": boundary, "method": method, "tolerance": 1e-11, "name": f"s{case}"}
        batch.steps.append({"solve": step | keys})
        k, source, fixed, reaction = arrays.values()
        answer, fluxes = direct_solve(k, source, boundary, spacing, reaction, fixed, start)
        batch.expect(u, answer, 1e-7)
        expected |= {f"s{case}_{face}": pytest.approx(flux, rel=1e-6, abs=1e-6) for face, flux in fluxes.items()}
    for outcome in batch.verify_everywhere():
        assert {name: outcome.results[name] for name in expected} == expected


def test_an_electrode_holds_its_value_at_its_centre_or_if_it_has_no_conductivity_on_its_faces(batch):
    for k, inner in [("1", np.arange(1, 5) / 5), ("ix % 5 != 0", (np.arange(4) + 0.5) / 4)]:
        u = batch.field(shape=[6], init="ix == 5")
        batch.steps.append({"solve": {"unknown": u, "fixed": "ix % 5 == 0", "conductivity": k}})
        batch.expect(u, np.concatenate([[0], inner, [1]]), 1e-7)
    batch.verify_layouts_and_ranks()


@pytest.mark.parametrize("method", ["multigrid", "jacobi"])
def test_a_huge_reaction_pins_its_cells(batch, method):
    y, x = np.indices((32, 32))
    plates, values = ((x == 4) | (x == 27)) & (abs(y - 16) < 8), np.where(x < 16, 0.3, -1)
    answer = direct_solve(1.0 + 0 * x, 0.0 * x, "reflect", [1, 1], fixed=plates, start=values)[0]
    for k, c in [(1, 1e12), (1, 1e30), (8.85e-12, 1e10)]:
        u, reaction = batch.field(shape=x.shape), batch.field(c * plates)
        keys = {"conductivity": k, "reaction": reaction, "source": f"{reaction} * {batch.field(values)}"}
        batch.steps.append({"solve": {"unknown": u, "method": method, **keys}})
        batch.expect(u, answer, 1e-7)
    batch.verify()


@pytest.mark.parametrize(
    ("field", "keys", "words"),
    [
        ({"init": "where(ix == 3, 0 / 0, 1)"}, {"source": "x - 3.5"}, "first guess"),
        ({"type": "float32", "boundary": {"dirichlet": 0}}, {"source": 1e39}, "too large for float32"),
        ({"boundary": {"dirichlet": 0}}, {"source": "1 / (ix - 5)"}, "the source is not finite in the cell (5"),
        ({"init": "1 / (ix - 2)"}, {"fixed": "ix < 4"}, "fixed at the cell (2"),
        ({}, {"conductivity": "ix != 5", "source": "where(ix > 5, 3 - 4 * (ix == 7), 0)"}, "the cell (6"),
    ],
)
def test_what_cannot_be_solved_fails_with_its_cell(driver, field, keys, words):
    problem = {"fields": {"u": {"shape": [8], **field}}, "steps": [{"solve": {"unknown": "u", **keys}}]}
    assert words in driver.run(problem, status=1).stderr


def test_a_robin_face_cools_a_wall_and_formulas_see_the_same_face(driver):
    """u = 100 - g x, with 5 (u - 20) + du/dn = 0 at x = 1."""
    faces = [{"dirichlet": 100}, {"robin": {"a": 5, "b": 1, "value": 100}}]
    fields = {"u": {"shape": [10], "spacing": 0.1, "origin": 0.05, "boundary": {"x": faces}}}
    steps = [{"solve": {"unknown": "u", "name": "s", "tolerance": 1e-12}}, save_step("u")]
    steps.append({"reduce": {"name": "bend", "max": "abs(laplacian(u)) + abs(u[3] - 2 * u + u[-3])"}})
    outcome, slope = driver.run({"fields": fields, "steps": steps}), 80 / 1.2
    assert_same(outcome.field("u"), 100 - slope * positions((10,), 0.1, 0.05)[0], tolerance=1e-10)
    assert outcome.results["s_x_high"] == pytest.approx(slope)
    assert outcome.results["bend"] < 1e-7


@pytest.mark.parametrize("dt", [1e-9, 0.01, 1, 1e9])
def test_an_implicit_step_is_as_exact_at_any_offset(batch, dt):
    shape = (24, 30)
    wave = np.cos(np.pi * (np.indices(shape)[1] + 0.5) / 30)
    for offset in (0, 101325):
        u = batch.field(offset + wave)
        old = batch.update(u)
        batch.steps.append({"solve": {"unknown": u, "reaction": f"1 / {dt}", "source": f"{old} / {dt}"}})
        batch.expect(batch.update(f"{u} - {offset} + 1"), 1 + wave / (1 + dt * 4 * np.sin(np.pi / 60) ** 2), 1e-7)
        batch.expect(old, offset + wave)
    batch.verify_layouts_and_ranks()


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("conductivity", "-2", "the conductivity is -2"),
        ("conductivity", "0 / 0", "the conductivity is nan"),
        ("reaction", "-0.5", "the reaction is -0.5"),
        ("reaction", "1 / 0", "the reaction is inf"),
        ("fixed", "0 / 0", "'fixed' is nan"),
    ],
)
def test_a_bad_coefficient_is_refused_with_its_first_cell(driver, key, value, words, ranks):
    step = {"unknown": "u", key: f"where(iz >= 4 and iy >= 2 and ix >= 3, {value}, 1)"}
    problem = {"fields": {"u": {"shape": [6, 5, 7], "boundary": ACROSS_Z}}, "steps": [{"solve": step}, save_step("u")]}
    outcome = driver.run(problem, "--layout", "left", status=1)
    assert f"{words} in the cell (4, 2, 3)" in outcome.stderr.replace("-nan", "nan")
    assert outcome.files() == []


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"boundary": {"robin": {"a": 1, "b": -1, "value": 0}}}, "outward"),
        ({"boundary": {"robin": {"a": 0, "b": 0, "value": 1}}}, "both 0"),
        ({"boundary": {"robin": {"a": 1, "value": 1}}}, "needs 'b'"),
        ({"boundary": "robin"}, "{robin: {a: 1"),
        ({"boundary": "ignore"}, "reflect"),
        ({"method": "multigird"}, "multigrid"),
        ({"source": "1 - 2 * u"}, "reaction"),
        ({"fixed": "u > 0"}, "update"),
    ],
)
def test_a_bad_key_is_refused_before_the_run(driver, keys, words):
    problem = {"fields": {"u": {"shape": [6]}}, "steps": [{"solve": {"unknown": "u", **keys}}]}
    assert words in driver.run(problem, status=2).stderr


def test_a_robin_face_survives_a_checkpoint(driver):
    fields = {"u": {"shape": [5, 6], "boundary": {"robin": {"a": 0.1, "b": 3, "value": 7}}}}
    body = [{"update": {"u": "u + 0.1 * laplacian(u)"}}, {"checkpoint": {"file": "state.h5"}}]
    steps = [{"repeat": {"times": "n", "steps": body}}, save_step("u")]
    problem = {"parameters": {"n": 2}, "fields": fields, "steps": steps}
    saved = driver.run(problem).folder / "state.h5"
    whole = driver.run(problem, "--set", "n=5").field("u")
    assert whole.min() > 0
    assert_same(driver.run(problem, "--set", "n=5", "--restart", saved).field("u"), whole)
