"""A run that is stopped and restarted ends as one that was never stopped."""

import re
import signal

import h5py
import numpy as np
import pytest
from background import ENDLESS, PATIENCE, running, wait_for
from harness import STORED, assert_same, save_step
from reference import TYPES, random_array

CHECKPOINT = {"checkpoint": {"file": "state.h5"}}
DIFFUSE = {"update": {"u": "u + 0.1 * laplacian(u)"}}


def wave(times="n", speed=0.1):
    body = [
        {"update": {"u": f"2 * u - before + {speed} * c * laplacian(u)", "before": "u"}},
        {"probe": {"name": "height", "field": "u", "at": [2, 3, 4]}},
        CHECKPOINT,
    ]
    return {
        "grid": {"shape": [6, 9, 20], "spacing": [2, 1.5, 1], "origin": [1, 2, 3]},
        "parameters": {"n": 3, "c": 1},
        "fields": {"u": {"init": "random(1)", "boundary": "periodic"}, "before": {"init": "random(2)"}},
        "steps": [
            {"repeat": {"times": times, "steps": body}},
            {"write": {"results": ["height"], "file": "heights.csv"}},
            save_step("u"),
            save_step("before"),
        ],
    }


def restart(driver, problem, first, *flags, status=0):
    return driver.run(problem, "--restart", first.folder / "state.h5", *flags, status=status)


def assert_same_ending(resumed, whole):
    assert resumed.results == whole.results
    names = [name for name in whole.files() if name != "state.h5"]
    assert names
    for name in names:
        assert (resumed.folder / name).read_bytes() == (whole.folder / name).read_bytes(), name


def calls(outcome, kind):
    return [step["calls"] for step in outcome.report["steps"] if step["kind"] == kind]


def saved_fields(folder):
    with h5py.File(folder / "state.h5") as file:
        assert file.attrs["tessella_checkpoint"] == 2
        return {name: dataset[...] for name, dataset in file["fields"].items()}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([], []),
        (["--layout", "right"], ["--layout", "left"]),
        (["--layout", "left"], ["--layout", "right", "--tile", "2,4,8"]),
        (["--kokkos-num-threads=1"], ["--kokkos-num-threads=2"]),
    ],
    ids=["same", "layout", "tile", "threads"],
)
def test_a_two_level_wave_in_seven_steps_or_three_and_four(driver, before, after):
    whole = driver.run(wave(), "--set", "n=7")
    resumed = restart(driver, wave(), driver.run(wave(), *before), "--set", "n=7", *after)
    assert_same_ending(resumed, whole)
    assert calls(resumed, "update") == [4]
    assert resumed.table("heights.csv")["step"] == list(range(7))


def test_a_larger_times_in_the_file_and_a_second_restart(driver):
    second = restart(driver, wave(5), driver.run(wave(3)))
    assert_same_ending(restart(driver, wave(7), second), driver.run(wave(7)))


def test_comments_and_spelling_are_no_difference(driver):
    first = driver.run(wave())
    text = "# A comment.\n\n" + driver.problem(wave()).read_text().replace('"file"', "file")
    resumed = restart(driver, driver.problem(text, "renamed.yaml"), first)
    assert_same_ending(resumed, first)
    assert calls(resumed, "update") == [0]


@pytest.mark.parametrize("rounds", [2, 3])
def test_restart_inside_nested_loops(driver, rounds):
    """The last checkpoint of two rounds is in the middle of a pass: the second round, r = 5, step 2."""
    inner = [
        {"update": {"u": "u + 0.1 * laplacian(u) + r * random(step + 10 * round_number)"}},
        {"reduce": {"name": "top", "max": "u"}},
        {"checkpoint": {"file": "state.h5", "every": 3}},
        {"update": {"u": "u / top"}},
        {"reduce": {"name": "low", "min": "u", "every": 2}},
        {"write": {"results": ["top"], "file": "inner.csv"}},
    ]
    sweep = [{"repeat": {"times": "r", "steps": inner}}, {"probe": {"name": "corner", "field": "u", "at": [0, 0]}}]
    outer = [{"compute": {"round_number": "step"}}, {"for": {"each": "r", "in": [4, 5, 2], "steps": sweep}}]
    steps = [
        {"histogram": {"name": "spread", "input": "u", "bins": 4}},
        {"repeat": {"times": "n", "steps": outer}},
        {"write": {"results": ["corner"], "file": "corners.csv"}},
        {"write": {"results": ["spread"], "file": "spread.csv"}},
        save_step("u"),
    ]
    problem = {"parameters": {"n": 2}, "fields": {"u": {"shape": [7, 12], "init": "random(5)"}}, "steps": steps}
    resumed = restart(driver, problem, driver.run(problem), "--set", f"n={rounds}")
    assert_same_ending(resumed, driver.run(problem, "--set", f"n={rounds}"))
    assert calls(resumed, "update") == [4 + 11 * (rounds - 2), 5 + 11 * (rounds - 2)]


def test_results_agree_to_the_last_bit_after_a_restart(driver):
    """The first sum is fused into the update, and so taken in another order than the second."""
    body = [
        {"update": {"u": "sqrt(u)"}},
        {"reduce": {"name": "first", "sum": "u"}},
        {"compute": {"zero": "-0.0 * first"}},
        CHECKPOINT,
        {"reduce": {"name": "second", "sum": "u"}},
        {"compute": {"angle": "atan2(zero, -1)"}},
    ]
    fields = {"u": {"shape": [1000], "init": "random(1)"}}
    problem = {"fields": fields, "steps": [{"repeat": {"times": 1, "steps": body}}]}
    whole = driver.run(problem)
    assert whole.results["angle"] == [-np.pi]
    assert restart(driver, problem, whole).results == whole.results


def test_until_sees_the_results_from_before(driver):
    body = [DIFFUSE, {"reduce": {"name": "top", "max": "u", "every": 2}}, CHECKPOINT]
    steps = [{"repeat": {"times": 500, "until": "top < 0.6", "steps": body}}, save_step("u")]
    problem = {"fields": {"u": {"shape": [9, 12], "init": "random(1)"}}, "steps": steps}
    whole = driver.run(problem)
    assert_same_ending(restart(driver, problem, whole), whole)


def test_fields_that_steps_made_keep_their_type_positions_and_boundary(driver, rng):
    arrays = {f"a_{dtype}": random_array(rng, (4, 6, 9), dtype) for dtype in TYPES}
    keys = {"spacing": [3, 0.5, 2], "origin": [1, 2, 3], "boundary": {"z": "periodic", "x": {"constant": 1}}}
    steps = [{"crop": {"input": name, "output": name, "from": [1, 0, 2]}} for name in arrays]
    steps += [{"permute": {"input": "a_float64", "output": "made"}}, {"reduce": {"name": "exact", "sum": "a_int64"}}]
    steps += [CHECKPOINT, {"update": {"made": "made[1, 1, 1] + x + y * z"}}, *map(save_step, [*arrays, "made"])]
    problem = {"fields": {name: driver.array(name, data, **keys) for name, data in arrays.items()}, "steps": steps}
    whole = driver.run(problem)
    saved = saved_fields(whole.folder)
    for name, data in arrays.items():
        assert_same(saved[name], data[1:, :, 2:], name)
    resumed = restart(driver, problem, whole, "--layout", "left")
    assert_same_ending(resumed, whole)
    assert calls(resumed, "permute") == [0]


@pytest.mark.parametrize(
    ("problem", "setting", "path"),
    [
        (wave(), "c=2", "parameters.c"),
        (wave(), "fields.u.boundary=mirror", "fields.u.boundary"),
        (wave(), "grid.spacing=1", "grid.spacing"),
        (wave(speed=0.05), "n=3", "steps.0.repeat.steps.0.update.u"),
    ],
)
def test_a_different_problem_is_refused_with_the_difference(driver, problem, setting, path):
    outcome = restart(driver, problem, driver.run(wave()), "--set", setting, status=2)
    assert path in outcome.stderr
    assert outcome.files() == []


def test_permissions_that_are_added_are_no_difference(driver):
    solve, write = {"unknown": "u"}, {"field": "u", "file": "u.npy"}
    loop = {"times": 2, "steps": [{"solve": solve}, CHECKPOINT]}
    fields = {"u": {"shape": [5], "boundary": {"dirichlet": 1}}}
    problem = {"fields": fields, "steps": [{"repeat": loop}, {"write": write}]}
    first = driver.run(problem)
    solve["net_source"], write["overwrite"], loop["may_diverge"] = "drop", True, True
    solve |= {"tolerance": 1e-6, "max_iterations": 50, "method": "jacobi"}
    assert_same_ending(restart(driver, problem, first), first)


def test_times_may_only_grow_and_only_in_an_open_loop(driver):
    assert "times" in restart(driver, wave(2), driver.run(wave(3)), status=2).stderr
    restart(driver, wave(), driver.run(wave()), "--set", "n=2", status=2)
    shared = wave(speed="0.01 * n")
    assert "parameters.n" in restart(driver, shared, driver.run(shared), "--set", "n=4", status=2).stderr
    three, four = (wave() | {"steps": [{"repeat": {"times": n, "steps": [DIFFUSE]}}, CHECKPOINT]} for n in (3, 4))
    assert "times" in restart(driver, four, driver.run(three), status=2).stderr


def test_other_files_are_refused(driver):
    first = driver.run(wave())
    path = first.folder / "state.h5"
    whole = path.read_bytes()

    def message():
        outcome = restart(driver, wave(), first, status=2)
        assert outcome.files() == []
        return outcome.stderr

    with h5py.File(path, "r+") as file:
        file.attrs.modify("tessella_checkpoint", 3)
    assert "version" in message()
    path.write_bytes(whole[: len(whole) // 2])
    assert re.search("cut off|damaged", message())
    with h5py.File(path, "w") as file:
        file["fields/u"] = np.zeros((6, 9, 20))
    assert "checkpoint" in message()
    path.unlink()
    assert "state.h5" in message()


def endless(place):
    """`begun` and `ended` count the two halves of a pass. `place` says where the checkpoint step stands."""
    body = [{"update": {"begun": "begun + 1"}}, save_step("begun"), DIFFUSE, {"update": {"ended": "step + 1"}}]
    if place == "inside":
        body.insert(2, {"checkpoint": {"file": "state.h5", "every": ENDLESS}})
    loop = {"for": {"each": "r", "in": [1], "steps": [{"repeat": {"times": "n", "steps": body}}]}}
    return {
        "grid": {"shape": [9, 12]},
        "parameters": {"n": ENDLESS},
        "fields": {"u": {"init": "random(1)"}, "begun": {}, "ended": {}},
        "steps": [CHECKPOINT] * (place == "before") + [loop, save_step("u")] + [CHECKPOINT] * (place == "after"),
    }


def interrupt(driver, problem, folder, number, *flags):
    with running(driver, problem, folder, *flags) as process:
        wait_for(process, (folder / "begun.npy").exists)
        process.send_signal(number)
        return process.wait(PATIENCE)


@pytest.mark.parametrize("place", ["before", "inside", "after"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1], ids=lambda number: number.name)
def test_a_signal_finishes_the_pass_and_leaves_a_checkpoint(driver, place, number):
    problem, passes, flags = endless(place), 0, []
    for folder in (driver.folder / "first", driver.folder / "second"):
        assert interrupt(driver, problem, folder, number, *flags) == 75
        assert not (folder / "u.npy").exists()
        saved = saved_fields(folder)
        assert saved["begun"][0, 0] == saved["ended"][0, 0] > passes
        passes, flags = int(saved["ended"][0, 0]), ["--restart", folder / "state.h5"]
    plain = problem | {"steps": [{"repeat": {"times": passes, "steps": [DIFFUSE]}}, save_step("u")]}
    assert_same(saved["u"], driver.run(plain).field("u"))


def test_without_a_checkpoint_step_a_signal_ends_the_run(driver):
    assert interrupt(driver, endless("nowhere"), driver.folder, signal.SIGTERM) not in (0, 75)


def test_a_stored_checkpoint_of_version_1_goes_on(driver):
    resumed = driver.run(STORED / "nested.yaml", "--restart", STORED / "checkpoint_1.h5", "--set", "n=3")
    assert_same_ending(resumed, driver.run(STORED / "nested.yaml", "--set", "n=3"))
    assert calls(resumed, "update") == [2]
