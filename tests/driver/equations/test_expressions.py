"""Offsets and derivatives of expressions, whether they are expanded or stored, and div_grad."""

import numpy as np
import pytest
from equations.ghosts import Padded
from harness import assert_same, save_step
from reference import mixed_faces, random_field

COPYING = ["reflect", "mirror", "nearest"]
VALUED = [{"constant": 0.5}, {"dirichlet": -1}, {"neumann": 0.25}, {"robin": {"a": 1, "b": 2, "value": 3}}]
SHAPE, SPACING = (7, 9, 34), [1, 0.5, 2]


def on_all_paths(batch, **sections):
    outcomes = batch.verify_everywhere(**sections)
    batch.driver.ranks = 1
    batch.driver.environment["TESSELLA_FORMULA_PATH"] = "generated"
    outcomes.append(batch.verify(**sections))
    for file, *_ in batch.expected:
        for other in outcomes[1:]:
            assert_same(other.field(file), outcomes[0].field(file), file)
    return outcomes[0]


def test_each_field_inside_follows_its_own_boundary(batch, rng):
    grid = Padded(SHAPE, SPACING, origin=1)
    z, _, x = grid.positions
    for _ in range(2):
        cells = rng.random((2, *SHAPE))
        faces = [mixed_faces(rng, 3, COPYING + VALUED) for _ in cells]
        a, b = (
            batch.field(*pair[:1], boundary=pair[1], spacing=SPACING, origin=1)
            for pair in zip(cells, faces, strict=True)
        )
        u, k = (grid.pad(*pair) for pair in zip(cells, faces, strict=True))
        for formula, expected in {
            f"laplacian({a}^3)": grid.laplacian(u**3),
            f"({b} * {a} + x)[1, -2, 1] + ({a}[0, 1, 0] * z)[-1, 0, 0]": grid.at(k * u + x, 1, -2, 1)
            + grid.at(grid.at(u, 0, 1, 0) * z, -1, 0, 0),
            f"d_dx({b} * d_dy({a})) + d_dz(d_dz({a}))": grid.d(k * grid.d(u, 1), 2) + grid.d(grid.d(u, 0), 0),
        }.items():
            batch.expect(batch.update(formula), grid.inside(expected), 1e-13)
    on_all_paths(batch)


def test_a_costly_part_is_stored_where_that_gives_the_same_values(batch, rng):
    grid = Padded(SHAPE, SPACING)
    cells = rng.random(SHAPE)
    cases = [
        ("periodic", "", True),
        ({"z": "mirror", "y": "periodic"}, "", True),
        ("reflect", " * x", False),
        ("periodic", " * x", False),
        ("nearest", "", False),
    ]
    for boundary, factor, _ in cases:
        u, padded = batch.field(cells, boundary=boundary, spacing=SPACING), grid.pad(cells, boundary)
        inner = np.tanh(grid.laplacian(np.exp(padded))) * (grid.positions[2] if factor else 1)
        batch.expect(
            batch.update(f"laplacian(tanh(laplacian(exp({u}))){factor})"), grid.inside(grid.laplacian(inner)), 1e-13
        )
    updates = [step for step in on_all_paths(batch).report["steps"] if step["kind"] == "update"]
    assert ["2 parts stored" in step["algorithm"] for step in updates] == [stored for *_, stored in cases]


def test_an_odd_part_is_stored_with_its_sign(batch, rng):
    grid, cells = Padded((9, 20), 1), rng.random((9, 20))
    expected = grid.laplacian(np.sinh(np.sin(grid.d(grid.pad(cells, "reflect"), 1))))
    batch.expect(batch.update(f"laplacian(sinh(sin(d_dx({batch.field(cells)}))))"), grid.inside(expected), 1e-13)
    assert "stored" in batch.verify().report["steps"][0]["algorithm"]


def test_a_part_without_a_symmetry_is_not_stored(batch, rng):
    grid, cells = Padded((9, 20), 1), rng.standard_normal((9, 20))
    odd, ring = batch.field(cells, boundary={"dirichlet": 0}), batch.field(cells, boundary="periodic")
    u = grid.pad(cells, {"dirichlet": 0})
    batch.expect(
        batch.update(f"laplacian(max({odd}, 0) * exp({odd}^2))"),
        grid.inside(grid.laplacian(np.maximum(u, 0) * np.exp(u**2))),
        1e-13,
    )
    noisy = np.exp(grid.pad(cells, "periodic")) * grid.pad(random_field(3, cells.shape), "reflect")
    batch.expect(
        batch.update(f"laplacian(exp({ring}) * random(3))", batch.field(cells)),
        grid.inside(grid.laplacian(noisy)),
        1e-13,
    )
    batch.verify()


def test_parts_are_stored_once_and_within_a_kernels_inputs(driver):
    define = {"a0": "u", "a1": "u^2"} | {
        f"a{n}": {"formula": f"a{n - 1}[1] + a{n - 2}[-1]", "boundary": "nearest"} for n in range(2, 40)
    }
    many = "sum(laplacian(exp(u / (q + 1))) for q in range(60))"
    steps = [{"update": {"chain": "a39"}}, {"update": {"r": many}}, save_step("r")]
    outcome = driver.run({"define": define, "fields": {"u": {"values": [0, 1]}}, "steps": steps})
    assert "(37 parts stored)" in outcome.report["steps"][0]["algorithm"]
    assert outcome.field("r")[0] == pytest.approx(np.expm1(1 / np.arange(1, 61)).sum())


def test_an_axis_that_a_definitions_boundary_leaves_out(batch, rng):
    grid, cells = Padded((5, 6), 1), rng.random((5, 6))
    c = batch.field(cells, boundary={"dirichlet": 1})
    batch.expect(
        batch.update("laplacian(mu)"), grid.inside(grid.laplacian(grid.pad(cells, {"y": {"dirichlet": 1}}) ** 2)), 1e-14
    )
    batch.verify(define={"mu": {"formula": f"{c}^2", "boundary": {"x": "reflect"}}})


def test_a_definition_with_a_boundary_acts_as_a_field(batch, rng):
    grid, cells = Padded(SHAPE, SPACING), rng.random(SHAPE)
    faces = {"z": {"neumann": 0.1}, "y": "periodic", "x": {"dirichlet": 1}}
    c, padded = batch.field(cells, boundary=faces, spacing=SPACING), grid.pad(cells, faces)
    define = {}
    for text, inner in {f"{c}^3": padded**3, f"{c}^3 - laplacian({c})": padded**3 - grid.laplacian(padded)}.items():
        for own in ({"z": "reflect", "x": "mirror"}, {"z": VALUED[1], "x": VALUED[3]}):
            name = f"mu{len(define)}"
            define[name] = {"formula": text, "boundary": own}
            mu = grid.pad(grid.inside(inner), own | {"y": "periodic"})
            expected = grid.inside(grid.laplacian(mu) + grid.at(mu * padded, -2, 1, 2))
            batch.expect(batch.update(f"laplacian({name}) + ({name} * {c})[-2, 1, 2]"), expected, 1e-13)
    on_all_paths(batch, define=define)


def cahn_hilliard(mu, boundary):
    return {
        "grid": {"shape": [12, 16]},
        "define": {"mu": mu},
        "fields": {"c": {"init": 0.5, "boundary": boundary}},
        "steps": [
            {"evolve": {"rates": {"c": "laplacian(mu)"}, "dt": 0.01, "to": 2}},
            {"reduce": {"name": "mean", "mean": "c"}},
            {"reduce": {"name": "spread", "std": "c"}},
        ],
    }


MU = "c^3 - c - laplacian(c)"


def test_cahn_hilliard_keeps_its_mean_beside_a_wetting_wall(driver, ranks):
    results = driver.run(cahn_hilliard({"formula": MU, "boundary": "reflect"}, {"neumann": 0.01})).results
    assert results["mean"] == pytest.approx(0.5, abs=1e-14)
    assert results["spread"] > 1e-3


@pytest.mark.parametrize("face", VALUED)
def test_a_fourth_order_equation_needs_a_second_condition(driver, face):
    assert "needs two conditions" in driver.run(cahn_hilliard(MU, {"x": face}), status=2).stderr
    partly = {"formula": MU, "boundary": {"y": "reflect"}}
    assert "along x" in driver.run(cahn_hilliard(partly, {"x": face}), status=2).stderr


def test_a_closed_face_implies_the_second_condition(driver):
    assert driver.run(cahn_hilliard(MU, {"x": {"neumann": 0}, "y": "periodic"})).results["spread"] == 0


def test_noise_has_neighbours(batch):
    u = batch.field(shape=[6, 8], boundary={"x": "periodic"})
    noise = np.pad(np.pad(random_field(3, (6, 8)), [(1, 0), (0, 0)], "symmetric"), [(0, 0), (0, 1)], "wrap")
    batch.expect(batch.update(f"{u} + (2 * random(3))[-1, 1]"), 2 * noise[:-1, 1:])
    batch.verify_everywhere()


@pytest.mark.parametrize("conductivity", ["k", "k * (1 + x)", "k[0, 1, 0]", "2"])
def test_div_grad_is_the_solvers_operator(driver, rng, conductivity):
    k = rng.random(SHAPE) * (rng.random(SHAPE) > 0.1)
    faces = {"z": [VALUED[1], "mirror"], "y": "periodic", "x": VALUED[2:]}
    outcome = driver.run(
        {
            "grid": {"shape": SHAPE, "spacing": SPACING},
            "fields": {"u": {"boundary": faces}, "k": driver.array("k", k, boundary={"constant": 7})},
            "steps": [
                {
                    "solve": {
                        "unknown": "u",
                        "conductivity": conductivity,
                        "reaction": 1,
                        "source": "z",
                        "tolerance": 1e-13,
                    }
                },
                {"reduce": {"name": "residual", "max": f"abs(div_grad({conductivity}, u) - u + z)"}},
            ],
        }
    )
    assert outcome.results["residual"] < 1e-9


def test_div_grad_of_tiny_conductivities(driver):
    fields = {
        "u": {"type": "float32", "values": [0, 1, 4, 9]},
        "k": {"type": "float32", "values": [1e-30, 3e-30, 0, 0]},
    }
    outcome = driver.run({"fields": fields, "steps": [{"update": {"r": "div_grad(k, u)"}}, save_step("r")]})
    assert_same(outcome.field("r"), np.float32([1.5e-30, -1.5e-30, 0, 0]), tolerance=1e-6)
