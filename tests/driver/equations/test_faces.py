"""Values on faces that vary with the position, the time and results."""

import numpy as np
import pytest
from equations.ghosts import Padded
from equations.test_expressions import on_all_paths
from harness import assert_same, save_step
from reference import mixed_faces

VALUES = {
    "1 + z - 2 * y + x * y": lambda z, y, x: 1 + z - 2 * y + x * y,
    "sqrt(50 + x + y * z)": lambda z, y, x: np.sqrt(50 + x + y * z),
}
KINDS = ("constant", "dirichlet", "neumann", "robin")


def face(kind, value):
    return {kind: {"a": 1, "b": 2, "value": value} if kind == "robin" else value}


def with_functions(boundary):
    if isinstance(boundary, dict):
        return {key: with_functions(value) for key, value in boundary.items()}
    return list(map(with_functions, boundary)) if isinstance(boundary, list) else VALUES.get(boundary, boundary)


def test_ghosts_and_corners(batch, rng):
    """The last shape is large enough for the cells beside the faces to be computed apart."""
    spacing = [0.125, 0.25, 0.5]
    choices = ["reflect", "mirror", {"dirichlet": 2}, *(face(kind, text) for kind in KINDS for text in VALUES)]
    for shape in [(4, 5, 19)] * 3 + [(20, 24, 48)]:
        grid, cells, faces = Padded(shape, spacing, 1, width=3), rng.random(shape), mixed_faces(rng, 3, choices)
        u = batch.field(cells, boundary=faces, spacing=spacing, origin=1)
        padded = grid.pad(cells, with_functions(faces))
        expected = grid.laplacian(padded) + grid.at(padded, -2, 1, 3) * grid.at(padded, 1, -1, -2)
        batch.expect(batch.update(f"laplacian({u}) + {u}[-2, 1, 3] * {u}[1, -1, -2]"), grid.inside(expected), 1e-13)
    on_all_paths(batch)


def test_a_face_follows_a_result_in_every_kind_of_step(driver, ranks):
    steps = [
        {"compute": {"wall": "10 * (step + 1)"}},
        {"reduce": {"name": "formula", "max": "u[-1]"}},
        {"dilate": {"input": "u", "output": "wide", "element": {"box": 3}}},
        {"correlate": {"input": "u", "output": "shifted", "weights": [1, 0, 0]}},
        {"update": {"v": "u"}},
        {"solve": {"unknown": "v", "tolerance": 1e-12}},
        *({"reduce": {"name": f"top_{name}", "max": name}} for name in ("wide", "shifted", "v")),
        {"probe": {"name": "on_face", "field": "u", "points": [-0.5]}},
    ]
    fields = {"u": {"shape": [7], "boundary": {"x": [{"constant": "wall + x + 0.5"}, "reflect"]}}}
    results = driver.run({"fields": fields, "steps": [{"repeat": {"times": 2, "steps": steps}}]}).results
    for name in ("formula", "top_wide", "top_shifted", "top_v"):
        assert results[name] == pytest.approx([10, 20], rel=1e-10), name
    assert results["on_face"] == [5, 10]


@pytest.mark.parametrize("layout", ["right", "left"])
def test_a_solve_between_faces_that_vary(driver, ranks, layout):
    """Finite volumes are exact for this harmonic function."""
    faces = {
        "z": {"dirichlet": "exact"},
        "y": [{"neumann": "-d_dy(exact)"}, {"robin": {"a": 2, "b": 3, "value": "2 * exact + 3 * d_dy(exact)"}}],
        "x": [{"dirichlet": "exact"}, {"neumann": "y * z + 1"}],
    }
    results = driver.run(
        {
            "grid": {"shape": [8, 10, 12], "spacing": [0.5, 0.2, 0.25], "origin": [0.25, 0.1, 0.125]},
            "define": {"exact": "1000 + x * y * z + x"},
            "fields": {"u": {"boundary": faces}},
            "steps": [
                {"solve": {"unknown": "u", "name": "s", "tolerance": 1e-11}},
                {"reduce": {"name": "error", "max": "abs(u - exact)"}},
            ],
        },
        "--layout",
        layout,
    ).results
    assert results["error"] < 1e-8
    fluxes = [results[f"s_{axis}_{side}"] for axis in "zyx" for side in ("low", "high")]
    assert fluxes == pytest.approx([9, -9, 36, -36, 24, -24], rel=1e-8)


def test_a_copy_keeps_the_face_and_a_multiple_does_not(driver):
    def reading(formula):
        fields = {"u": {"shape": [2, 3], "boundary": {"dirichlet": "y"}}}
        return {"fields": fields, "steps": [{"update": {"v": formula}}, {"update": {"r": "v[0, -1]"}}, save_step("r")]}

    assert_same(driver.run(reading("u")).field("r"), np.array([[0.0, 0, 0], [2, 0, 0]]))
    assert "has no boundary" in driver.run(reading("2 * u"), status=2).stderr


@pytest.mark.parametrize(
    ("value", "step", "cause"),
    [
        ("v", {"update": {"r": "u[0, 1]"}}, "not the field 'v'"),
        ("v", {"update": {"r": "u"}}, "not the field 'v'"),
        ("typo", {"update": {"r": "u"}}, "unknown name 'typo'"),
        ("sin(t)", {"update": {"r": "u[0, 1]"}}, "only in a problem with an evolve"),
        ("random(1) * y", {"update": {"r": "u[0, 1]"}}, "cannot use random"),
        ("y", {"update": {"r": "u[0, 4]"}}, "cannot pass the whole axis"),
        ("y", {"gaussian": {"input": "u", "output": "r", "sigma": 1}}, "give the step a 'boundary'"),
    ],
)
def test_refusals(driver, value, step, cause):
    fields = {"u": {"boundary": {"x": {"dirichlet": value}}}, "v": {}}
    assert cause in driver.run({"grid": {"shape": [3, 3]}, "fields": fields, "steps": [step]}, status=2).stderr


@pytest.mark.parametrize(
    ("faces", "cause"),
    [
        ([{"constant": "t"}, "mirror"], "cannot pass the whole axis"),
        ({"robin": {"a": "1 + t", "b": 1, "value": 0}}, "only numbers and parameters"),
    ],
)
def test_a_face_that_could_not_follow_the_time_is_refused(driver, faces, cause):
    steps = [{"evolve": {"rates": {"u": "u[2]"}, "dt": 1, "to": 1}}]
    assert (
        cause
        in driver.run({"fields": {"u": {"shape": [2], "boundary": {"x": faces}}}, "steps": steps}, status=2).stderr
    )
