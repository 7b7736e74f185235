"""What the preconditioner promises: few iterations whatever the grid, the medium and the ranks, and one set-up."""

import json
import math
import re

import h5py
import numpy as np
import pytest
from direct import ACROSS_Z, direct_solve
from harness import HAS_MPI, assert_same, save_step
from scipy import ndimage

needs_mpi = pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI")


def iterations(driver, cases, *flags):
    """Each case is the unknown's keys and the step's."""
    fields = {f"u{number}": field for number, (field, _) in enumerate(cases)}
    steps = [{"solve": {"unknown": u, "name": f"s{u}", **keys}} for u, (_, keys) in zip(fields, cases, strict=True)]
    results = driver.run({"fields": fields, "steps": steps}, *flags).results
    return [results[f"s{u}_iterations"] for u in fields]


def poisson(shape, spacing=1):
    return {"shape": shape, "spacing": spacing, "boundary": {"dirichlet": 0}}, {"source": 1}


def test_iterations_grow_neither_with_the_side_nor_with_stretching(driver):
    cases = [poisson([side] * 3) for side in (32, 51, 96)] + [poisson([50_000]), poisson([400, 300])]
    cases += [poisson([40] * 3, spacing) for spacing in ([1 / 16, 1, 1], [1, 1, 1 / 16], [1, 1 / 16, 1 / 16])]
    cases += [poisson([200, 200], [1 / 16, 1])]
    assert max(iterations(driver, cases)) <= 15


def test_a_singular_coarsest_level_is_no_failure(batch):
    for shape, factor in [((6, 5, 7), 5.0489173), ((31, 20, 63), 1 / (2 * np.sin(np.pi / 126)) ** 2)]:
        source = np.cos(np.pi * (np.indices(shape)[2] + 0.5) / shape[2])
        u = batch.field(shape=shape)
        batch.steps.append({"solve": {"unknown": u, "source": "cos(pi * (ix + 0.5) / nx)"}})
        batch.expect(u, factor * source, 1e-7)
    batch.verify_everywhere()


def test_hard_media_agree_with_a_direct_solve(batch, rng):
    expected = {}
    for shape in [(26, 25, 24), (130, 1, 120)]:
        noise = rng.random(shape)
        phases = np.digitize(ndimage.gaussian_filter(noise, 1.5), [0.485, 0.515])
        for k in (np.where(noise < 0.3, 1e9, 1), np.array([1, 1e-3, 1e3])[phases], 10 ** (6 * noise)):
            answer, fluxes = direct_solve(k, 0 * k, ACROSS_Z, [1, 1, 1])
            u = batch.field(shape=shape, boundary=ACROSS_Z)
            batch.steps.append({"solve": {"unknown": u, "conductivity": batch.field(k), "name": f"s{u}"}})
            batch.expect(u, answer, 1e-6)
            expected[f"s{u}_z_high"] = pytest.approx(fluxes["z_high"], rel=1e-7)
    for outcome in batch.verify_layouts_and_ranks():
        assert {name: outcome.results[name] for name in expected} == expected
        assert max(count for name, count in outcome.results.items() if name.endswith("_iterations")) <= 60


@needs_mpi
def test_iterations_hardly_grow_with_the_ranks(driver):
    pores = {"conductivity": "sin(x / 2) * cos(y / 3) + sin(y / 3) * cos(z / 2) + random(1) > 0.4"}
    ring = {"shape": [37, 35, 33], "boundary": "periodic"}, {"source": "random(1)", "net_source": "drop"}
    cases = [poisson([50] * 3), ({"shape": [48] * 3, "boundary": ACROSS_Z}, pores), ring]
    cases.append(poisson([40] * 3, [1 / 16, 1, 1]))
    alone = np.array(iterations(driver, cases))
    driver.environment["OMP_NUM_THREADS"] = "1"
    for cuts in [(2, 2, 2), (5, 1, 1)]:
        driver.ranks = math.prod(cuts)
        assert all(iterations(driver, cases, "--decomposition", ",".join(map(str, cuts))) <= alone + 3), cuts


def loop_of(keys, times=3):
    solve = {"unknown": "u", "source": "step", "boundary": {"x": [{"dirichlet": "step"}, "reflect"]}, "name": "s"}
    steps = [{"repeat": {"times": times, "steps": [{"solve": solve | keys}]}}, save_step("u")]
    return {"fields": {"u": {"shape": [30, 40]}}, "steps": steps}


@pytest.mark.parametrize(
    "keys",
    [
        {"conductivity": "1 + step"},
        {"conductivity": "1 + (step == 2 and ix + iy == 0)"},
        {"conductivity": "ix < 30 + step"},
        {"reaction": "step"},
        {"fixed": "step == 2 and ix == 39"},
        {"boundary": {"robin": {"a": "1 + step", "b": 1, "value": 1}}},
    ],
    ids=str,
)
def test_a_loop_sets_up_again_when_a_coefficient_changes(driver, keys):
    looped = loop_of(keys)
    [solve] = looped["steps"][0]["repeat"]["steps"]
    written_out = [json.loads(json.dumps(solve).replace("step", str(step))) for step in range(3)]
    apart = driver.run(looped | {"steps": [*written_out, save_step("u")]})
    assert_same(driver.run(looped).field("u"), apart.field("u"), tolerance=1e-7)


@needs_mpi
def test_a_loop_with_the_same_coefficients_sets_up_once(driver):
    """Nothing flows, so there is no iteration, and the ranks meet mostly to set up."""
    driver.ranks, driver.environment["OMP_NUM_THREADS"] = 2, "1"
    still = {"source": 0, "boundary": {"dirichlet": "step"}}
    kept, changed = (
        driver.run(loop_of(still | {"conductivity": k}, 20)).report["collective_calls"]
        for k in ("1 + ix", "1 + ix + step")
    )
    assert changed - kept > 19 * 15


def test_a_good_guess_is_kept_and_a_bad_one_costs_nothing(driver):
    solve = {"solve": {"unknown": "u", "source": 1, "method": "jacobi", "name": "s"}}
    rough = {"solve": solve["solve"] | {"tolerance": 1e-5}}
    counts = []
    for guess, before in [("0", []), ("1e30 * random(1)", []), ("0 / 0", []), ("0", [rough])]:
        fields = {"u": {"shape": [90, 80], "boundary": {"dirichlet": 0}, "init": guess}}
        counts.append(driver.run({"fields": fields, "steps": [*before, solve]}).results["s_iterations"])
    assert counts[0] == counts[2] > counts[3]
    assert counts[1] < 2 * counts[0]


def test_check_counts_each_solver_that_a_loop_keeps(driver):
    body = [{"solve": {"unknown": "u", "source": source}} for source in (1, 2, 3)]
    problem = {"fields": {"u": poisson([40] * 3)[0]}, "steps": [{"repeat": {"times": 2, "steps": body}}]}
    foreseen = re.search(r"(?i)peak.*?([\d.]+) MiB", driver.call("check", driver.problem(problem)).stdout)
    assert float(foreseen[1]) * 2**20 == pytest.approx(driver.run(problem).report["peak_bytes"], rel=0.2)


def test_a_long_solve_stops_at_a_checkpoint_and_goes_on(driver, ranks):
    """Jacobi's method carries news by one cell in an iteration, so this would take hours."""
    cells = 2_000_000
    solve = {"unknown": "u", "method": "jacobi", "name": "s", "max_iterations": 10 * cells}
    body = [{"update": {"before": "before + 1"}}, {"solve": solve}, {"checkpoint": {"file": "state.h5"}}]
    fields = {
        "u": {"shape": [cells], "boundary": {"x": [{"dirichlet": 1}, {"dirichlet": -1}]}},
        "before": {"shape": [3]},
    }
    problem = {"fields": fields, "steps": [{"for": {"each": "n", "in": [1, 2], "steps": body}}]}
    flags, reached = [], 0
    for _ in range(2):
        saved = driver.run(problem, "--stop-after", 1.5, *flags, status=75).folder / "state.h5"
        with h5py.File(saved) as file:
            assert list(file["fields/before"]) == [1] * 3
            assert np.count_nonzero(file["fields/u"]) > reached
            reached, flags = np.count_nonzero(file["fields/u"]), ["--restart", saved]
