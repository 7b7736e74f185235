"""When a loop ends, when it fails because a field has run away, and the rows that its results make."""

import h5py
import numpy as np
import pytest
from harness import assert_same, save_step

DECAY = [{"update": {"u": "0.9 * u"}}, {"reduce": {"name": "top", "max": "u", "every": 10}}]
TOPS = [0.9**passes for passes in (10, 20, 30, 40, 50)]


def repeat(times, *steps, **keys):
    return {"repeat": {"times": times, "steps": steps, **keys}}


def sweep(values, *steps, **keys):
    return {"for": {"each": "r", "in": values, "steps": steps, **keys}}


def write(results, file, **keys):
    return {"write": {"results": results, "file": file, **keys}}


def two_rounds(*more):
    body = [{"update": {"u": "1"}}, repeat(500, *DECAY, *more, until="top < 0.01")]
    return {"fields": {"u": {"shape": [12, 13]}}, "steps": [sweep([1, 2], *body), repeat(2, *body)]}


@pytest.mark.parametrize("block", [1, 4])
def test_until_does_not_see_an_earlier_round(driver, ranks, block):
    driver.environment["TESSELLA_FORMULA_PATH"] = "generated"
    outcome = driver.run(two_rounds() | {"execution": {"block_steps": block}})
    assert outcome.results["top"] == pytest.approx(4 * TOPS)


def test_until_does_not_see_an_earlier_round_after_a_restart(driver):
    problem = two_rounds({"checkpoint": {"file": "state_{r}_{step}.h5", "every": 5}})
    del problem["steps"][1]
    whole = driver.run(problem)
    assert whole.results["top"] == pytest.approx(2 * TOPS)
    # In the pass that ends the first round, before the second round's first result, and after it.
    for place in ("1_49", "2_4", "2_14"):
        assert driver.run(problem, "--restart", whole.folder / f"state_{place}.h5").results == whole.results, place


def test_until_sees_results_that_its_loop_does_not_make(driver):
    steps = [{"reduce": {"name": "first", "max": "u"}}, repeat(500, *DECAY, until="top < 0.01 * first")]
    outcome = driver.run({"fields": {"u": {"values": [1]}}, "steps": steps})
    assert outcome.results["top"] == pytest.approx(TOPS)


def runaway(driver, step, shape, dtype="float32", loop=repeat, **keys):
    """Only the last cell is not 0. The step spoils it in the fourth pass."""
    data = np.zeros(shape, dtype)
    data.flat[-1] = 1
    time = "step" if loop is repeat else "r"
    body = [step, {"write": {"field": "u", "file": f"u{{{time}}}.npy"}}, {"checkpoint": {"file": "state.h5"}}]
    steps = [loop(6 if loop is repeat else [*range(6)], *body, **keys), save_step("u")]
    return {"fields": {"u": driver.array("u", data)}, "steps": steps}


@pytest.mark.parametrize(
    ("step", "shape", "dtype", "loop", "ranks"),
    [
        ({"update": {"u": "1e10 * u"}}, (7, 5, 33), "float32", repeat, 1),
        ({"update": {"u": "-1e100 * u"}}, (7, 9), "float64", sweep, 3),
        ({"update": {"u": "u * sqrt(2.5 - step)"}}, (9,), "float64", repeat, 1),
        ({"correlate": {"input": "u", "output": "u", "weights": [1e10]}}, (9,), "float32", repeat, 3),
        ({"convolve": {"input": "u", "output": "u", "weights": [[1e100]]}}, (4, 9), "float64", sweep, 1),
    ],
    ids=["overflow", "for", "nan", "correlate", "convolve"],
    indirect=["ranks"],
)
def test_a_field_that_runs_away_fails_before_it_is_written(driver, step, shape, dtype, loop, ranks):
    outcome = driver.run(runaway(driver, step, shape, dtype, loop), status=1)
    assert outcome.stderr.count("is not finite") == 1
    assert outcome.files() == ["state.h5", "u0.npy", "u1.npy", "u2.npy"]
    with h5py.File(outcome.folder / "state.h5") as file:
        assert_same(file["fields/u"][...], outcome.field("u2"))


@pytest.mark.parametrize("outer", [repeat, sweep])
def test_may_diverge_covers_inner_loops_and_no_later_one(driver, outer):
    grow = repeat(6, {"update": {"u": "1e100 * u"}})
    steps = [outer(1 if outer is repeat else [1], grow, may_diverge=True), save_step("u")]
    steps += [repeat(6, {"update": {"v": "1e100 * v"}}), save_step("v")]
    outcome = driver.run({"fields": {"u": {"values": [0, 1]}, "v": {"values": [1]}}, "steps": steps}, status=1)
    assert outcome.stderr.count("is not finite") == 2
    assert outcome.files() == ["u.npy"]
    assert outcome.field("u").tolist() == [0, np.inf]


def test_gaps_on_purpose_are_no_alarm(driver, ranks):
    gaps = np.ones((9, 12))
    gaps[0, 0] = np.nan
    fields = {name: driver.array(name, gaps) for name in ("spreads", "blurred", "gaps")}
    fields |= {name: {"like": "gaps", "init": 1} for name in ("masked", "capped", "full")}
    fields["far"] = driver.array("far", np.array([1, np.inf]))
    body = [
        {"update": {"spreads": "spreads + 0.1 * laplacian(spreads)", "copy": "2 * gaps"}},
        {"gaussian": {"input": "blurred", "output": "blurred", "sigma": 0.3}},
        {"update": {"masked": "where(ix == step, nan, masked)", "capped": "where(ix > 2, inf, capped)"}},
        {"update": {"later": "masked + 1"}},
        {"update": {"far": "far + 1"}},
        {"distance": {"input": "full", "output": "depth"}},
        {"update": {"twice": "2 * depth"}},
    ]
    names = ("spreads", "blurred", "copy", "later")
    counts = [{"reduce": {"name": f"in_{name}", "count": f"isnan({name})"}} for name in names]
    outcome = driver.run({"fields": fields, "steps": [repeat(3, *body), *counts]})
    assert "finite" not in outcome.stderr
    assert outcome.results == {"in_spreads": 10, "in_blurred": 16, "in_copy": 1, "in_later": 27}


@pytest.mark.parametrize("formula", ["1e100 * u", "u + 0.1 * laplacian(u)"], ids=["overflows", "swallowed"])
def test_a_field_with_gaps_can_still_run_away(driver, formula):
    fields = {"u": driver.array("u", np.array([np.nan, 1, 1, 1]))}
    outcome = driver.run({"fields": fields, "steps": [repeat(6, {"update": {"u": formula}}), save_step("u")]}, status=1)
    assert "is not finite" in outcome.stderr
    assert outcome.files() == []


@pytest.mark.parametrize(
    "formula",
    [
        "where(isnan(k), 0, sqrt(u) - 0.5)",
        "where(isnan(k), 0, k * sqrt(u) - 0.5)",
        "where(not isnan(k), k * sqrt(u) - 0.5, 0)",
        "(k > 0) * sqrt(u - 0.5)",
        "min(1e100 * u * u, inf)",
        "1e100 * u * u + depth",
    ],
)
def test_gaps_that_cannot_reach_a_field_hide_no_divergence(driver, formula):
    fields = {"k": driver.array("k", np.array([np.nan, 1, 1])), "u": {"values": [0, 1, 1]}, "m": {"values": [0, 1, 1]}}
    body = [{"distance": {"input": "m", "output": "depth"}}, {"update": {"u": formula}}]
    outcome = driver.run({"fields": fields, "steps": [repeat(6, *body), save_step("u")]}, status=1)
    assert "'u' is not finite" in outcome.stderr
    assert outcome.files() == []


def test_a_named_gap_hides_no_infinity_in_a_sweep(driver):
    steps = [sweep([1, 2, 3], {"update": {"u": "where(ix < 2, u * u, nan)"}}), save_step("u")]
    assert driver.run({"fields": {"u": {"values": [1e100, 2, 3]}}, "steps": steps}, status=1).files() == []


def test_a_selection_that_nothing_reads_again_may_be_all_gaps(driver):
    hot = [{"update": {"hot": "where(u > 3, u, nan)"}}, {"write": {"field": "hot", "file": "hot{step}.npy"}}]
    outcome = driver.run({"fields": {"u": {"values": [0, 1]}}, "steps": [repeat(3, {"update": {"u": "u + 1"}}, *hot)]})
    assert_same(outcome.field("hot2"), np.array([np.nan, 4]))


def test_results_around_an_inner_loop_share_a_row(driver):
    a, b = {"compute": {"a": "step"}}, {"compute": {"b": "10 * a + 1"}}
    inner = [repeat(2, {"compute": {"c": "step"}}), sweep([5], {"compute": {"d": "r"}})]
    steps = [repeat(3, a, *inner, {"checkpoint": {"file": "state.h5", "every": 2}}, b), write(["a", "b"], "rows.csv")]
    whole = driver.run({"steps": steps})
    for outcome in (whole, driver.run({"steps": steps}, "--restart", whole.folder / "state.h5")):
        assert outcome.table("rows.csv") == {"step": [0, 1, 2], "a": [0, 1, 2], "b": [1, 11, 21]}


def test_a_table_that_is_written_often_equals_one_written_once(driver, ranks):
    """Between two writes, old rows gain cells, and the header gains columns."""
    tables = {"inner": ["c", "d"], "all": ["first", "a", "b", "c", "d"], "late": ["a", "e"], "bins": ["bins"]}
    often = [write(results, f"{name}.csv", overwrite=True) for name, results in tables.items()]
    some = [write(tables[name], f"{name}.csv", every=2, overwrite=True) for name in ("inner", "all", "bins")]
    inner = [
        {"compute": {"c": "r + step / 8"}},
        {"histogram": {"name": "bins", "input": "u", "bins": 2, "range": [0, 9]}},
        *some,
        {"compute": {"d": "-c"}},
        {"checkpoint": {"file": "state.h5", "every": 3}},
        {"update": {"u": "u + 1"}},
    ]
    a, b, e = ({"compute": {name: formula}} for name, formula in [("a", "r"), ("b", "2 * r"), ("e", "step")])
    before = [{"compute": {"first": 7}}, repeat(1, {"histogram": inner[1]["histogram"]})]
    before += [sweep([0], a, b, repeat(1, e, inner[0], inner[-3]))]
    loops = repeat(2, sweep([3, 1], a, repeat(5, *inner), b, *often), e, *often)
    once = [write(results, f"once_{name}.csv") for name, results in tables.items()]
    problem = {"fields": {"u": {"values": [0, 1, 2]}}, "steps": [*before, loops, *once]}
    folder = driver.run(problem).folder
    expected = {name: (folder / f"once_{name}.csv").read_text() for name in tables}
    assert len(expected["inner"].splitlines()) == 2 + 2 * 2 * 5
    assert {name: (folder / f"{name}.csv").read_text() for name in tables} == expected
    # The files now hold rows from after the checkpoint.
    driver.call("run", driver.problem(problem), "--output-dir", folder, "--restart", folder / "state.h5")
    assert {name: (folder / f"{name}.csv").read_text() for name in tables} == expected
