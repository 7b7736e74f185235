"""Time integration: the methods' orders, landing on times, outputs, restarts and refusals."""

import re

import h5py
import numpy as np
import pytest
from harness import assert_same, save_step
from runs.test_checkpoints import assert_same_ending, calls, restart

ORDERS = {"euler": 1, "rk2": 2, "rk3": 3, "rk4": 4}


def evolve(rates, dt, to, *steps, **keys):
    return {"evolve": {"rates": rates, "dt": dt, "to": to, "steps": list(steps), **keys}}


def on_a_line(*steps, **keys):
    return {"fields": {"u": {"shape": [8], **keys}}, "steps": list(steps)}


def value(name="value", **keys):
    return {"probe": {"name": name, "field": "u", "at": [0], **keys}}


def results_file(*names):
    return {"write": {"results": names, "file": "results.csv"}}


def test_one_rk4_step_of_a_cubic(driver):
    assert driver.run(on_a_line(evolve({"u": "3 * t^2"}, 1, 1, method="rk4"), value())).results[
        "value"
    ] == pytest.approx(1, abs=1e-15)


@pytest.mark.parametrize("method", ORDERS)
def test_order_of_convergence(driver, method):
    """The differences in space are exact for this solution, so all of the error is the method's."""
    faces = {
        "y": [{"dirichlet": "exact"}, {"neumann": "x * sin(t)"}],
        "x": [
            {"robin": {"a": 1, "b": 2, "value": "exact - 2 * y * sin(t)"}},
            {"constant": "(x + hx / 2) * y * sin(t)"},
        ],
    }
    rates = {"u": "laplacian(u) / 20 + x * y * cos(t)", "p": "-q * t", "q": "p * t + (p^2 + q^2 - 1)"}
    body = [
        {"update": {"u": "exact", "p": "cos(t^2 / 2)", "q": "sin(t^2 / 2)"}},
        evolve(rates, "1 / n", 2, method=method, **{"from": 1}),
        {"reduce": {"name": "walls", "max": "abs(u - exact)"}},
        {"reduce": {"name": "circle", "max": "hypot(p - cos(t^2 / 2), q - sin(t^2 / 2))"}},
    ]
    results = driver.run(
        {
            "grid": {"shape": [4, 5]},
            "define": {"exact": "x * y * sin(t)"},
            "fields": {"u": {"boundary": faces}},
            "steps": [{"for": {"each": "n", "in": [64, 128], "steps": body}}],
        }
    ).results
    for coarse, fine in results.values():
        assert np.log2(coarse / fine) == pytest.approx(ORDERS[method], abs=0.1)


def test_the_default_is_the_method_of_shu_and_osher(driver, rng):
    u = rng.random(8)
    outcome = driver.run(
        on_a_line(
            evolve({"u": "u[1] * u - t"}, 0.25, 0.25), save_step("u"), **driver.array("u", u, boundary="periodic")
        )
    )

    def euler(s, t):
        return s + 0.25 * (np.roll(s, -1) * s - t)

    assert_same(
        outcome.field("u"), u / 3 + 2 / 3 * euler(0.75 * u + 0.25 * euler(euler(u, 0), 0.25), 0.125), tolerance=1e-15
    )


@pytest.mark.parametrize("method", ORDERS)
def test_a_steady_state_keeps_its_bits(driver, method):
    outcome = driver.run(
        on_a_line(evolve({"u": "laplacian(u)"}, 0.3, 300, method=method), value(), type="float32", init=0.1)
    )
    assert outcome.results["value"] == np.float32(0.1)


def test_steps_land_on_the_intervals_and_the_end(driver):
    steps = [
        {"compute": {"length": "dt"}},
        value("often", interval=0.1),
        value("seldom", interval=0.25),
        value("third", every=3),
    ]
    outcome = driver.run(
        on_a_line(
            evolve({"u": 1}, 0.07, 0.52, *steps), results_file("length", "often", "seldom"), {"compute": {"end": "t"}}
        )
    )
    table = outcome.table("results.csv")
    assert table["t"] == [0.07, 0.1, 0.17, 0.2, 0.25, 0.3, 0.37, 0.4, 0.47, 0.5, 0.52]
    assert table["step"] == list(range(11))
    assert np.cumsum(table["length"]) == pytest.approx(table["t"])
    for name, times in {"often": [0.1, 0.2, 0.3, 0.4, 0.5], "seldom": [0.25, 0.5], "third": [0.17, 0.3, 0.47]}.items():
        assert outcome.results[name] == pytest.approx(times)
    assert outcome.results["end"] == 0.52


def test_rounding_adds_no_step(driver):
    outcome = driver.run(
        on_a_line(evolve({"u": 1}, 0.001, 30.3, value(interval=0.3), method="euler", **{"from": -0.3}))
    )
    assert (calls(outcome, "rates"), calls(outcome, "probe")) == ([30600], [102])


def test_files_and_series_carry_the_time(driver):
    writes = [{"write": {"field": "u", "file": name, "interval": 0.1}} for name in ("u.vtkhdf", "u_{t}.npy")]
    outcome = driver.run(on_a_line(evolve({"u": 1}, 0.03, 0.35, *writes)))
    assert [name for name in outcome.files() if not name.startswith(".")] == [
        "u.vtkhdf",
        "u_0.1.npy",
        "u_0.2.npy",
        "u_0.3.npy",
    ]
    with h5py.File(outcome.folder / "u.vtkhdf") as file:
        assert list(file["VTKHDF/Steps/Values"]) == [0.1, 0.2, 0.3]


def test_an_evolve_goes_on_from_t(driver):
    film = {"write": {"field": "u", "file": "u.vtkhdf"}}
    again = {"repeat": {"times": 3, "steps": [evolve({"u": "2 * t"}, 1, "t + 2", film, **{"from": "t"})]}}
    outcome = driver.run(on_a_line(again, value()))
    assert outcome.results["value"] == pytest.approx(36)
    with h5py.File(outcome.folder / "u.vtkhdf") as file:
        assert list(file["VTKHDF/Steps/Values"]) == [1, 2, 3, 4, 5, 6]


def test_until_and_an_integer_image(driver):
    spread = {"reduce": {"name": "spread", "std": "u"}}
    image = driver.array("u", np.uint8([0, 0, 0, 0, 0, 0, 0, 255]))
    outcome = driver.run(
        on_a_line(evolve({"u": "laplacian(u)"}, 0.25, 1e4, spread, until="spread < 0.01"), save_step("u"), **image)
    )
    assert_same(outcome.field("u"), np.full(8, 255 / 8, np.float32), tolerance=1e-3)
    assert calls(outcome, "rates")[0] < 400


def test_a_field_named_t_hides_the_time(driver):
    fields = {"u": {"shape": [2]}, "t": {"like": "u", "init": 300}}
    assert driver.run({"fields": fields, "steps": [evolve({"u": "t"}, 1, 2), value()]}).results["value"] == 600


def test_many_fields(driver):
    fields = {"u(i)": {"components": 30, "shape": [3], "init": "i"}}
    outcome = driver.run(
        {"fields": fields, "steps": [evolve({"u(i)": "u((i + 1) % 30)"}, 1, 1, method="rk4"), save_step("u_27")]}
    )
    assert outcome.field("u_27") == pytest.approx(27 + 28 + 29 / 2 + 0 / 6 + 1 / 24)


def test_euler_is_blocked_in_time_and_equals_an_update(driver):
    def heat(loop):
        fields = {"u": {"shape": [9, 40], "init": "random(1)"}}
        return {"execution": {"block_steps": 4}, "fields": fields, "steps": [*loop, save_step("u")]}

    driver.environment["TESSELLA_FORMULA_PATH"] = "generated"
    steps = [{"update": {"u": f"u + {dt} * laplacian(u)"}} for dt in [0.125] * 10 + [0.0625]]
    blocked = driver.run(heat([evolve({"u": "laplacian(u)"}, 0.125, 1.3125, method="euler")]))
    assert blocked.report["steps"][1]["fused"] == "4 steps a pass"
    assert_same(blocked.field("u"), driver.run(heat(steps)).field("u"))


def shaken_burgers():
    fastest = {"reduce": {"name": "fastest", "max": "abs(u)"}}
    steps = [
        fastest,
        {"probe": {"name": "line", "field": "u", "points": [[0, -0.5], [2.5, 3.5]], "interval": 0.5}},
        {"checkpoint": {"file": "state.h5", "every": 7}},
    ]
    return {
        "grid": {"shape": [6, 9]},
        "parameters": {"end": 4},
        "define": {"flux": "u^2 / 2"},
        "fields": {"u": {"init": "random(1)", "boundary": {"x": {"dirichlet": "sin(t + y)"}}}},
        "steps": [
            fastest,
            evolve({"u": "laplacian(u) / 4 - d_dx(flux)"}, "0.1 / fastest", "end", *steps),
            {"reduce": {"name": "wall", "sum": "u[0, -1]"}},
            results_file("fastest", "line"),
            save_step("u"),
        ],
    }


def test_a_restart_inside_ends_as_an_unbroken_run(driver, ranks):
    problem = shaken_burgers()
    whole = driver.run(problem)
    driver.ranks = 1
    resumed = restart(driver, problem, whole, "--layout", "left")
    assert 0 < calls(resumed, "rates")[0] < 7
    assert resumed.results.pop("wall") == pytest.approx(whole.results.pop("wall"))
    assert_same_ending(resumed, whole)


def test_a_restart_may_go_further(driver):
    problem = shaken_burgers()
    short = driver.run(problem, "--set", "end=2")
    assert_same_ending(restart(driver, problem, short), driver.run(problem))
    assert "may only grow" in restart(driver, problem, short, "--set", "end=1", status=2).stderr
    assert "define.flux" in restart(driver, problem, short, "--set", "define.flux=u", status=2).stderr


def test_a_signal_stops_an_evolve_without_steps(driver):
    problem = on_a_line(evolve({"u": "cos(t)"}, 1e-4, 5), {"checkpoint": {"file": "state.h5"}}, value())
    stopped = driver.run(problem, "--stop-after", "0.01", status=75)
    assert restart(driver, problem, stopped).results == driver.run(problem).results


@pytest.mark.parametrize(("method", "limit"), [("euler", 0.5), ("rk2", 0.5), ("rk3", 0.6281), ("rk4", 0.6963)])
def test_an_unstable_time_step_is_refused_with_its_limit(driver, method, limit):
    def heat(dt):
        return on_a_line(evolve({"u": "laplacian(u)"}, dt, 50, method=method), init="random(1)")

    assert f"the limit for its dt 0.7 is {limit};" in driver.run(heat(0.7), status=2).stderr
    assert "unstable" not in driver.run(heat(limit)).stderr


def test_stability_of_waves_and_of_decay(driver):
    def outcome(rate, method, status):
        return driver.run(on_a_line(evolve({"u": rate}, 0.5, 50, method=method)), status=status).stderr

    assert "rk3 or rk4" in outcome("d_dx(u)", "euler", 2)
    assert "unstable" not in outcome("d_dx(u)", "rk3", 0) + outcome("u / 10", "rk4", 0)
    assert "is 0.2785" in outcome("-10 * u", "rk4", 2)


@pytest.mark.parametrize("bad", ["0", "-1", "nan", "inf", "1e-30"])
def test_a_bad_time_step_fails_with_the_time(driver, bad):
    message = driver.run(on_a_line(evolve({"u": 1}, f"where(t < 0.7, 0.25, {bad})", 2)), status=1).stderr
    assert re.search("'dt'.* at t = 0.75", message)
    assert re.search("'dt'.* at t = ", driver.run(on_a_line(evolve({"u": 1}, bad, 2)), status=2).stderr)


def test_an_interval_that_changes_fails(driver):
    assert "stays the same" in driver.run(on_a_line(evolve({"u": 1}, 1, 9, value(interval="0.1 + t"))), status=1).stderr


def test_until_ends_before_a_probe_leaves_the_grid(driver):
    rider = {"probe": {"name": "height", "field": "u", "points": ["t"]}}
    assert driver.run(on_a_line(evolve({"u": 1}, 1, 1000, rider, until="height > 2"))).results["height"] == [1, 2, 3]


def test_a_field_that_diverges_fails(driver):
    assert re.search(
        "'u' is not finite.* by t = ", driver.run(on_a_line(evolve({"u": "u^2"}, 0.1, 9), init=1), status=1).stderr
    )


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([evolve({"w": 1}, 1, 1)], "unknown field 'w'"),
        ([evolve({}, 1, 1)], "names with their formulas"),
        ([evolve({"u": 1}, 1, -1)], "time goes forwards"),
        ([evolve({"u": 1}, 1, "inf")], "finite"),
        ([evolve({"u": 1}, "dt", 1)], "name a parameter or a result"),
        ([evolve({"u": 1}, 1, 1, method="rk5")], "not a method"),
        ([evolve({"u": 1}, "1 / value", 1, value())], "before the evolve as well"),
        ([evolve({"u": 1}, 1, 1, value(interval=0))], "'interval' must be positive"),
        ([evolve({"u": 1}, 1, 1, value(interval=1, every=1))], "has both"),
        ([value(interval=1)], "this step is in none"),
        ([evolve({"u": 1}, 1, 1, evolve({"u": 1}, 1, 1))], "inside another"),
        ([evolve({"u": 1}, 1, 1), evolve({"u": 2}, 1, 2)], "write 'from: t'"),
        ([evolve({"u": 1}, 1, "t + 1")], "write 'from: t'"),
        ([{"for": {"each": "T", "in": [1, 2], "steps": [evolve({"u": 1}, 1, "T")]}}], "write 'from: t'"),
        ([evolve({"u": 1}, 1, 1, {"update": {"u": 0, "interval": 2}})], "takes no 'interval'"),
        ([{"update": {"v": "u"}}, evolve({"u": "v", "v": "-u"}, 3, 99)], "its dt 3 is 1.732"),
        ([evolve({"u": "random(1)"}, 1, 9)], "same numbers in every pass"),
        ([evolve({"u": "u[t]"}, 1, 9)], "cannot use the time"),
        (
            [
                {
                    "repeat": {
                        "times": 2,
                        "steps": [evolve({"u": 1}, 1, 2, {"write": {"field": "u", "file": "u.vtkhdf"}})],
                    }
                }
            ],
            "must rise",
        ),
    ],
)
def test_refusals(driver, steps, cause):
    assert cause in driver.run(on_a_line(*steps), status=2).stderr
