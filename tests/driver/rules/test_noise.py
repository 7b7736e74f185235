"""A fixed seed gives the same noise in each pass, so a loop may not add it up unawares."""

import pytest
from harness import assert_same, save_step
from reference import random_field
from rules.problems import refused, repeat, sweep, update

SHAPE, PASSES = (20, 30), 100
WALKS = {
    "directly": lambda noise: [update(u=f"u + {noise} - 0.5")],
    "through another field": lambda noise: [update(kick=f"{noise} - 0.5"), update(u="u + kick")],
}


def problem(*steps, **fields):
    return {"grid": {"shape": SHAPE}, "fields": {"u": {}, **fields}, "steps": [*steps, save_step("u")]}


@pytest.mark.parametrize("walk", WALKS.values(), ids=WALKS)
def test_a_random_walk_needs_a_new_seed_in_each_pass(driver, walk):
    refused(driver, problem(repeat(PASSES, *walk("random(1)"))), "random(step)")
    u = driver.run(problem(repeat(PASSES, *walk("random(step)")))).field("u")
    assert_same(u, sum(random_field(step, SHAPE) - 0.5 for step in range(PASSES)), tolerance=1e-13)
    assert u.var() == pytest.approx(PASSES / 12, rel=0.2)


def test_a_seed_from_an_outer_sweep_is_fixed_too(driver):
    refused(driver, problem(sweep([1, 2], repeat(PASSES, update(u="u + random(k)")))), "random(", "step")


def test_a_field_of_frozen_noise_may_add_up(driver):
    outcome = driver.run(problem(repeat(PASSES, update(u="u + noise - 0.5")), noise={"init": "random(1)"}))
    assert_same(outcome.field("u"), PASSES * (random_field(1, SHAPE) - 0.5), tolerance=1e-13)


def test_noise_that_is_not_carried_over_runs(driver):
    outcome = driver.run(problem(repeat(5, update(level="level + 1"), update(u="level + random(1)")), level={}))
    assert_same(outcome.field("u"), 5 + random_field(1, SHAPE))


def test_noise_that_is_added_once_runs(driver):
    outcome = driver.run(problem(update(u="u + random(1)"), repeat(5, update(u="2 * u"))))
    assert_same(outcome.field("u"), 32 * random_field(1, SHAPE))
