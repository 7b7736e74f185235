"""Numbers may name the grid's spacings and lengths, and a field may be like one that a step makes."""

import numpy as np
import pytest
from harness import assert_same, save_step
from rules.problems import refused, repeat, update

GRID = {"shape": [3, 8], "spacing": [2, 0.5]}


def test_numbers_may_use_the_grid(driver):
    steps = [
        {"compute": {"dt": "0.4 * hx", "area": "nx * hx * ny * hy"}},
        {"check": {"that": "dt < hx and ny == 3"}},
        repeat("2 * nx", {"compute": {"counted": "step"}}),
        repeat(100, {"compute": {"way": "step * hx"}}, until="way >= hy"),
    ]
    results = driver.run({"grid": GRID, "steps": steps}).results
    assert results == {"dt": 0.2, "area": 24, "counted": [*range(16)], "way": [0, 0.5, 1, 1.5, 2]}


def test_a_users_name_hides_the_grids(driver):
    problem = {"grid": GRID, "parameters": {"hx": 7}, "steps": [{"compute": {"a": "hx + hy"}}]}
    assert driver.run(problem).results == {"a": 9}


@pytest.mark.parametrize(("sections", "name"), [({}, "hx"), ({"grid": GRID}, "hz"), ({"grid": GRID}, "ix")])
def test_what_the_grid_does_not_tell_is_refused(driver, sections, name):
    refused(driver, sections | {"fields": {"u": {"shape": [4]}}, "steps": [{"compute": {"a": f"2 * {name}"}}]}, name)


def test_a_field_may_be_like_a_steps_output(driver):
    fields = {
        "scan": {"shape": [9], "spacing": 0.5, "origin": 10, "init": "ix"},
        "place": {"like": "part", "init": "x"},
        "u": {"like": "part", "boundary": {"x": [{"dirichlet": 1}, {"dirichlet": 0}]}},
    }
    steps = [
        {"crop": {"input": "scan", "output": "part", "from": [2], "to": [6]}},
        {"solve": {"unknown": "u", "conductivity": "1 + 0 * part"}},
        update(moment="part * place"),
        save_step("u"),
        save_step("moment"),
    ]
    outcome = driver.run({"fields": fields, "steps": steps})
    assert_same(outcome.field("u"), np.array([7, 5, 3, 1]) / 8, tolerance=1e-7)
    assert_same(outcome.field("moment"), np.arange(2, 6) * (10 + 0.5 * np.arange(2, 6)))
