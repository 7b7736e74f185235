"""A linear scheme that would blow up is refused with a limit that works. Growth that is meant runs."""

import re

import numpy as np
import pytest
from harness import assert_same, save_step
from reference import random_field
from rules.problems import refused, repeat, run_silently, update
from scipy import ndimage

START = random_field(1, (12, 14))


def laplace(u):
    return ndimage.laplace(u, mode="wrap")


def on_a_torus(loop, names="u"):
    fields = {name: {"init": "random(1)", "boundary": "periodic"} for name in names}
    return {"grid": {"shape": START.shape}, "fields": fields, "steps": [loop, save_step("u")]}


def limit_of(driver, problem, factor):
    message = refused(driver, problem, "unstable")
    found = re.search(rf"the limit for its factor {factor} is (\d[\d.]*(?:e-?\d+)?)(?<!\.)", message)
    assert found, message
    return float(found[1])


def diffusion(factor, **keys):
    return on_a_torus(repeat(60, update(u=f"u + {factor} * laplacian(u)"), **keys))


def diffused(factor):
    u = START
    for _ in range(60):
        u = u + factor * laplace(u)
    return u


def test_diffusion_runs_at_the_limit_that_is_shown(driver):
    assert limit_of(driver, diffusion(0.3), 0.3) == 0.25
    assert_same(run_silently(driver, diffusion(0.25)).field("u"), diffused(0.25), tolerance=1e-12)


def test_check_refuses_it_too(driver):
    assert "unstable" in driver.call("check", driver.problem(diffusion(0.3)), status=2).stderr


def test_may_diverge_lets_it_run(driver):
    assert np.abs(diffused(0.3)).max() > 1e5
    assert_same(driver.run(diffusion(0.3, may_diverge=True)).field("u"), diffused(0.3), tolerance=1e-10)


def separation(dt):
    return on_a_torus(repeat(200, update(mu="-0.8 * u - 2 * laplacian(u)"), update(u=f"u + {dt} * laplacian(mu)")))


def separated(dt):
    u = START
    for _ in range(200):
        u = u + dt * laplace(-0.8 * u - 2 * laplace(u))
    return u


def test_the_limit_for_coupled_fields_works(driver):
    """The Laplacian multiplies the shortest wave by -8, so a pass multiplies it by 1 - 8 * 15.2 * dt."""
    limit, exact = limit_of(driver, separation(0.05), 0.05), 2 / (8 * 15.2)
    assert 0.9 * exact < limit <= exact
    assert_same(run_silently(driver, separation(limit)).field("u"), separated(limit), tolerance=1e-10)


def test_the_limit_for_two_time_levels_works(driver):
    def wave(factor):
        return on_a_torus(repeat(60, update(u=f"2 * u - v + {factor} * laplacian(u)", v="u")), "uv")

    limit = limit_of(driver, wave(0.6), 0.6)
    assert 0.45 < limit <= 0.5
    u = v = START
    for _ in range(60):
        u, v = 2 * u - v + limit * laplace(u), u
    assert_same(run_silently(driver, wave(limit)).field("u"), u, tolerance=1e-10)


def test_long_waves_may_grow_as_phases_separate(driver):
    assert_same(run_silently(driver, separation(0.005)).field("u"), separated(0.005), tolerance=1e-12)


def test_a_field_may_grow_as_a_whole(driver):
    u = START
    for _ in range(200):
        u = 1.05 * u + 0.1 * laplace(u)
    problem = on_a_torus(repeat(200, update(u="1.05 * u + 0.1 * laplacian(u)")))
    assert_same(run_silently(driver, problem).field("u"), u, tolerance=1e-12)


SHARPEN = {
    "formula": update(u="u - laplacian(u)"),
    "correlate": {"correlate": {"input": "u", "output": "u", "weights": [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]}},
}


@pytest.mark.parametrize("step", SHARPEN.values(), ids=SHARPEN)
@pytest.mark.parametrize("passes", [3, 10])
def test_a_few_passes_of_sharpening_run(driver, step, passes):
    u = START
    for _ in range(passes):
        u = u - laplace(u)
    assert_same(run_silently(driver, on_a_torus(repeat(passes, step))).field("u"), u, tolerance=1e-12)


@pytest.mark.parametrize("step", SHARPEN.values(), ids=SHARPEN)
def test_many_passes_of_sharpening_are_refused(driver, step):
    refused(driver, on_a_torus(repeat(60, step)), "unstable", "may_diverge")
