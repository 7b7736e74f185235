"""Fields whose origins differ may meet in a formula, but then a cell has no one position."""

import numpy as np
import pytest
from harness import assert_same, save_step
from rules.problems import refused, update

A, B = np.array([1.0, 2, 3, 4]), np.array([2.0, 2, 1, 1])


def two_origins(*steps):
    return {"fields": {"a": {"values": A, "origin": 0}, "b": {"values": B, "origin": 100}}, "steps": steps}


@pytest.mark.parametrize(
    "steps",
    [[update(c="a * b * x")], [update(c="b * a * x")], [update(ab="a * b"), update(c="ab * x")]],
    ids=["a first", "b first", "later"],
)
def test_positions_are_refused_until_the_origins_agree(driver, steps):
    problem = two_origins(*steps, save_step("c"))
    refused(driver, problem, "origin")
    problem["fields"]["a"]["origin"] = 100
    assert_same(driver.run(problem).field("c"), A * B * (100 + np.arange(4)))


def test_a_reduction_with_positions_is_refused(driver):
    refused(driver, two_origins({"reduce": {"name": "moment", "sum": "a * b * x"}}), "origin")


def test_formulas_without_positions_run(driver):
    steps = [update(ab="a * b"), update(c="ab * ix + hx", own="b * x"), save_step("c"), save_step("own")]
    outcome = driver.run(two_origins(*steps))
    assert_same(outcome.field("c"), A * B * np.arange(4) + 1)
    assert_same(outcome.field("own"), B * (100 + np.arange(4)))
