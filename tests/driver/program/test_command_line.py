"""The subcommands, their flags, the report and the cache of tuned tiles."""

import re

import numpy as np
import pytest
from harness import save_step

PROBLEM = {
    "parameters": {"side": 3, "passes": 4},
    "fields": {"seed": {"type": "uint8", "shape": [17, 23, 41], "init": "iz == 8 and iy == 11 and ix == 20"}},
    "steps": [
        {"dilate": {"input": "seed", "output": "grown", "element": {"box": "side"}}},
        {"reduce": {"name": "cells", "count": "grown"}},
        {"repeat": {"times": "passes", "steps": [{"update": {"grown": "2 * grown"}}]}},
        {"reduce": {"name": "top", "max": "grown"}},
        save_step("grown"),
    ],
}
RESULTS = {"cells": 27, "top": 16}
STEP_KINDS = (
    *("dilate", "erode", "opening", "closing", "gradient", "white_tophat", "black_tophat", "median", "percentile"),
    "distance",
    *("local_thickness", "correlate", "convolve", "gaussian", "update", "compute", "solve", "permute", "crop"),
    *("project", "reduce", "probe", "histogram", "check", "write", "repeat", "for", "tortuosity"),
)


def test_report(driver):
    report = driver.run(PROBLEM).report
    assert report["space"] in ("OpenMP", "Cuda", "Serial")
    assert report["threads"] >= 1
    assert report["ranks"] == 1
    assert report["results"] == RESULTS
    calls = [(step["kind"], step["calls"]) for step in report["steps"]]
    assert calls == [("dilate", 1), ("reduce", 1), ("repeat", 1), ("update", 4), ("reduce", 1), ("write", 1)]
    assert all(step["seconds"] >= 0 for step in report["steps"])
    assert report["steps"][0]["algorithm"]


def test_threads_follow_the_environment(driver):
    driver.environment["OMP_NUM_THREADS"] = "1"
    report = driver.run(PROBLEM).report
    assert report["results"] == RESULTS
    assert report["threads"] == 1 or report["space"] == "Cuda"


@pytest.mark.parametrize("space", ["openmp", "cuda", "serial"])
def test_a_space_is_used_or_refused(driver, space):
    outcome = driver.run(PROBLEM, "--space", space, status=None)
    if outcome.status == 0:
        assert outcome.report["space"].lower() == space
        assert outcome.results == RESULTS
    else:
        assert outcome.status == 2
        assert space in outcome.stderr.lower()
        assert outcome.files() == []


def test_the_execution_section(driver):
    for tile in ([128, 1, 1], [1, 1, 128], "auto"):
        assert driver.run({"execution": {"layout": "left", "tile": tile}, **PROBLEM}).results == RESULTS


def test_quiet(driver):
    assert "cells" in driver.run(PROBLEM).stdout
    assert driver.run(PROBLEM, "--quiet").stdout == ""


def test_set_parameters_and_paths(driver):
    assert driver.run(PROBLEM, "--set", "side=5", "--set", "passes=1").results == {"cells": 125, "top": 2}
    assert driver.run(PROBLEM, "--set", "parameters.side=1").results["cells"] == 1
    outcome = driver.run(PROBLEM, "--set", "fields.seed.type=float32", "--set", "fields.seed.shape=[9, 12, 21]")
    assert (outcome.field("grown").dtype, outcome.field("grown").shape) == (np.float32, (9, 12, 21))
    assert outcome.results["cells"] == 8


def test_set_file_replaces_a_made_up_field(driver):
    driver.array("theirs", np.array([0, 0, 3, 0, 0], np.uint8))
    outcome = driver.run(PROBLEM, "--set", "fields.seed.file=theirs.npy")
    assert outcome.field("grown").tolist() == [0, 48, 48, 48, 0]


def test_inputs_lie_beside_the_problem_and_outputs_in_the_current_folder(driver):
    (driver.folder / "study").mkdir()
    np.save(driver.folder / "study" / "given.npy", np.arange(3))
    driver.problem({"fields": {"a": {"file": "given.npy"}}, "steps": [save_step("a")]}, "study/copy.yaml")
    driver.call("run", "study/copy.yaml")
    assert np.load(driver.folder / "a.npy").tolist() == [0, 1, 2]
    driver.call("run", "study/copy.yaml", "--output-dir", "new/folder")
    assert [path.name for path in (driver.folder / "new" / "folder").iterdir()] == ["a.npy"]


def test_a_tilde_is_the_home_folder(driver):
    home = driver.folder / "home"
    home.mkdir()
    np.save(home / "given.npy", np.arange(3))
    driver.environment["HOME"] = str(home)
    steps = [{"checkpoint": {"file": "~/state.h5"}}, save_step("a"), {"write": {"field": "a", "file": "~/b.npy"}}]
    path = driver.problem({"fields": {"a": {"file": "~/given.npy"}}, "steps": steps})
    driver.call("run", path, "--output-dir", "~/first", "--report", "~/report.json")
    driver.call("run", path, "--output-dir", "~/second", "--restart", "~/state.h5")
    for name in ("first/a.npy", "second/a.npy", "b.npy"):
        assert np.load(home / name).tolist() == [0, 1, 2]
    assert (home / "report.json").exists()
    assert not list(driver.folder.rglob("~"))


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["--frobnicate"], "frobnicate"),
        (["--space", "abacus"], "abacus"),
        (["--layout", "diagonal"], "diagonal"),
        (["--tile", "8,many,8"], "tile"),
        (["--tile", "0,8,8"], "tile"),
        (["--set", "sied=5"], "sied"),
        (["--set", "side"], "side"),
        (["--set", "fields.seed.tpye=uint8"], "tpye"),
    ],
)
def test_bad_flags(driver, flags, word):
    outcome = driver.run(PROBLEM, *flags, status=2)
    assert word in outcome.stderr
    assert outcome.files() == []


@pytest.mark.parametrize(
    "arguments",
    [["frobnicate"], ["run", "absent.yaml"], ["check", "absent.yaml"], ["info", "absent.npy"], ["help", "dilat"]],
)
def test_bad_arguments_are_named(driver, arguments):
    assert arguments[-1] in driver.call(*arguments, status=2).stderr


def test_check_describes_and_runs_nothing(driver):
    failing = PROBLEM | {"steps": [*PROBLEM["steps"], {"check": {"that": "cells == 0"}}]}
    text = driver.call("check", driver.problem(failing)).stdout
    assert re.search(r"17\D+23\D+41", text)
    for word in ("grown", "uint8", "dilate", "memory"):
        assert word in text.lower()
    assert not list(driver.folder.rglob("*.npy"))


def test_info(driver):
    text = driver.call("info").stdout
    assert "Kokkos" in text
    assert re.search("openmp|cuda|serial", text.lower())


def test_info_on_an_array_file(driver):
    data = np.zeros((3, 7, 11), np.int16)
    data[0, 0, :2] = -321, 4567
    driver.array("a", data)
    text = driver.call("info", "a.npy").stdout
    assert re.search(r"3\D+7\D+11", text)
    for word in ("int16", "-321", "4567"):
        assert word in text


def test_version(driver):
    assert re.search(r"\d+\.\d+\.\d+", driver.call("--version").stdout)


@pytest.mark.parametrize("argument", ["help", "--help"])
def test_help_names_the_subcommands(driver, argument):
    text = driver.call(argument).stdout
    for word in ("run", "check", "tune", "bench", "info"):
        assert word in text


def test_help_on_every_step(driver):
    overview = driver.call("help").stdout
    for kind in STEP_KINDS:
        assert kind in overview
        assert kind in driver.call("help", kind).stdout
    text = driver.call("help", "dilate").stdout
    for key in ("input", "output", "element", "boundary", "iterations", "nan", "extent", "reflect_element"):
        assert key in text


def tuned_steps(driver):
    """Runs on the space that `tune` takes by default."""
    outcome = driver.run(PROBLEM, "--space", "auto")
    assert outcome.results == RESULTS
    return [step for step in outcome.report["steps"] if step.get("tuned")]


def test_tuned_tiles_are_remembered_until_the_cache_is_damaged(driver):
    assert tuned_steps(driver) == []
    assert "dilate" in driver.call("tune", driver.problem(PROBLEM)).stdout
    steps = tuned_steps(driver)
    assert "dilate" in [step["kind"] for step in steps]
    assert all(len(step["tile"]) == 3 and min(step["tile"]) >= 1 for step in steps if "tile" in step)

    entries = {path: path.read_bytes() for path in driver.cache.rglob("*") if path.is_file()}
    assert entries
    for damage in (lambda old: old[: len(old) // 2], lambda old: b"\xff\x00{" * 40, lambda old: b""):
        for path, content in entries.items():
            path.write_bytes(damage(content))
        assert tuned_steps(driver) == []
    driver.call("tune", driver.problem(PROBLEM))
    assert tuned_steps(driver)


def test_the_cache_is_private(driver):
    driver.wrapper = ["sh", "-c", 'umask 002 && exec "$@"', "sh"]
    driver.call("tune", driver.problem(PROBLEM))
    paths = [driver.cache, *driver.cache.rglob("*")]
    assert {(path.is_dir(), path.stat().st_mode & 0o777) for path in paths} == {(True, 0o700), (False, 0o600)}
    assert tuned_steps(driver)
    for path in paths:
        if path.is_file():
            path.chmod(0o620)
    assert tuned_steps(driver) == []


def test_an_unwritable_cache_fails_no_run(driver):
    """No folder can be made below a plain file, even by root, who ignores permissions."""
    (driver.folder / "plain").touch()
    driver.cache = driver.folder / "plain" / "cache"
    tuning = driver.call("tune", driver.problem(PROBLEM), status=None)
    assert tuning.status in (0, 1)
    assert "dilate" in tuning.stdout
    assert tuned_steps(driver) == []
