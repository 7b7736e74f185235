"""A run destroys nothing that it did not make, leaves nothing behind, and knows when its output is lost."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from background import ENDLESS, PATIENCE, running, wait_for
from harness import STORED, assert_same, save_step
from PIL import Image

DATA = np.arange(12, dtype=np.uint8).reshape(3, 4)
CHECKPOINT = {"checkpoint": {"file": "state.h5"}}


def write(file, **keys):
    return {"write": {"field": "u", "file": file, **keys}}


def contents(driver):
    files = (path for path in driver.folder.rglob("*") if path.is_file() and driver.cache not in path.parents)
    return {path: path.read_bytes() for path in files}


def run_here(driver, problem, *flags, status=0):
    return driver.call("run", driver.problem(problem), *flags, status=status)


def refused(driver, problem, *flags, status=2):
    """Runs among the inputs, and insists that no file changes or appears."""
    path = driver.problem(problem)
    before = contents(driver)
    message = run_here(driver, path, *flags, status=status).stderr
    assert contents(driver) == before
    return message


def reading(file, *steps):
    return {"fields": {"u": {"file": file, "type": "uint8"}}, "steps": [{"update": {"u": "u + 1"}}, *steps]}


@pytest.fixture
def inputs(driver):
    folder = driver.folder
    np.save(folder / "scan.npy", DATA)
    np.save(folder / "locked.npy", DATA)
    (folder / "locked.npy").chmod(0o444)
    (folder / "link.npy").symlink_to("scan.npy")
    (folder / "here").symlink_to(".")
    Image.fromarray(DATA).save(folder / "scan.png")
    (folder / "slices").mkdir()
    for z in range(3):
        tifffile.imwrite(folder / "slices" / f"s{z}.tif", DATA)
    DATA.tofile(folder / "cells.raw")
    header = "NRRD0004\ntype: uint8\ndimension: 2\nsizes: 4 3\nencoding: raw\ndata file: cells.raw\n"
    (folder / "pair.nhdr").write_text(header)
    with h5py.File(folder / "scan.h5", "w") as file:
        file["u"] = DATA
    with h5py.File(folder / "external.h5", "w") as file:
        file.create_dataset("u", DATA.shape, DATA.dtype, external=[("cells.raw", 0, DATA.nbytes)])
    with h5py.File(folder / "virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(DATA.shape, DATA.dtype)
        layout[:] = h5py.VirtualSource("scan.h5", "u", DATA.shape)
        file.create_virtual_dataset("u", layout)


# The field's file, and a step that must not run.
GUARDED = {
    "input": ("scan.npy", write("scan.npy")),
    "another spelling": ("scan.npy", write("here/slices/../scan.npy")),
    "link to an input": ("scan.npy", write("link.npy")),
    "input behind a link": ("link.npy", write("scan.npy")),
    "preview": ("scan.png", {"preview": {"field": "u", "file": "scan.png"}}),
    "checkpoint": ("scan.h5", {"checkpoint": {"file": "scan.h5"}}),
    "problem": ("scan.npy", write("problem.yaml", format="csv")),
    "read-only": ("scan.npy", write("locked.npy")),
    "slice": ("slices", write("slices/s1.tif")),
    "new in a folder": ("slices", write("slices/s3.tif")),
    "new under a pattern": ("slices/s*.tif", write("slices/smooth.tif")),
    "data of a header": ("pair.nhdr", write("cells.raw")),
    "external data": ("external.h5", write("cells.raw")),
    "virtual source": ("virtual.h5", write("scan.h5")),
}


@pytest.mark.parametrize(("file", "step"), GUARDED.values(), ids=GUARDED)
def test_an_output_onto_an_input_is_refused(driver, inputs, file, step):
    [keys] = step.values()
    assert Path(keys["file"]).name in refused(driver, reading(file, write("early.npy"), step))


@pytest.mark.parametrize("name", ["scan.npy", "problem.yaml", "locked.npy"])
def test_a_report_onto_an_input_is_refused(driver, inputs, name):
    assert name in refused(driver, reading("scan.npy", write("early.npy")), "--report", name)


def test_a_name_that_a_result_makes_fails_at_its_write(driver, ranks):
    np.save(driver.folder / "scan12.npy", DATA)
    problem = reading("scan12.npy", {"reduce": {"name": "top", "max": "u"}}, write("scan{top}.npy"))
    assert "scan12.npy" in refused(driver, problem, status=1)


def test_overwrite_replaces_an_input(driver, inputs, ranks):
    assert "overwrite" in refused(driver, reading("scan.npy", write("scan.npy")))
    run_here(driver, reading("scan.npy", write("scan.npy", overwrite=True)))
    assert_same(np.load(driver.folder / "scan.npy"), DATA + 1)


def test_an_ordinary_problem_runs_twice_without_new_keys(driver, inputs):
    files = ["a.npy", "a.npz", "a.h5", "a.vtkhdf", "a.nhdr", "slices/other.tif", "slices/below/s3.tif"]
    steps = [*map(write, files), {"repeat": {"times": 2, "steps": [write("series.vtkhdf"), write("b.h5"), CHECKPOINT]}}]
    for _ in range(2):
        assert run_here(driver, reading("slices/s*.tif", *steps), "--report", "report.json").stderr == ""
        assert_same(np.load(driver.folder / "a.npy"), np.stack([DATA + 1] * 3))


@pytest.mark.parametrize("name", ["a.h5", "a.npz"])
def test_other_datasets_are_not_lost(driver, inputs, name):
    np.savez(driver.folder / "a.npz", u=DATA, notes=DATA)
    with h5py.File(driver.folder / "a.h5", "w") as file:
        file["u"], file["group/notes"] = DATA, "text"
    assert "notes" in refused(driver, reading("scan.npy", write(name)))
    run_here(driver, reading("scan.npy", write(name, overwrite=True)))
    with (np.load if name == "a.npz" else h5py.File)(driver.folder / name) as file:
        assert_same(file["u"][...], DATA + 1)


def test_attributes_of_an_hdf5_file_are_not_lost(driver, inputs):
    with h5py.File(driver.folder / "a.h5", "w") as file:
        file["u"], file.attrs["sample"] = DATA, "basalt"
    assert "sample" in refused(driver, reading("scan.npy", write("a.h5")))


def counting(*last):
    loop = {"repeat": {"times": 3, "steps": [{"update": {"u": "u + 1"}}, CHECKPOINT]}}
    return {"fields": {"u": {"values": [0, 1, 2]}}, "steps": [loop, *last]}


def test_an_unfinished_checkpoint_is_not_replaced(driver, ranks):
    failing = counting({"check": {"that": "1 > 2"}})
    run_here(driver, failing, status=1)
    message = refused(driver, counting())
    assert "--restart" in message
    assert "--fresh" in message
    run_here(driver, counting(), "--fresh")
    run_here(driver, counting())


def test_a_killed_runs_checkpoint_and_one_of_version_1_are_unfinished(driver):
    with running(driver, counting({"repeat": {"times": ENDLESS, "steps": [save_step("u")]}}), driver.folder) as process:
        wait_for(process, (driver.folder / "u.npy").exists)
    assert "--restart" in refused(driver, counting())
    shutil.copy(STORED / "checkpoint_1.h5", driver.folder / "state.h5")
    problem = STORED / "nested.yaml"
    assert "--restart" in refused(driver, problem)
    run_here(driver, problem, "--restart", "state.h5", "--set", "n=3")
    run_here(driver, problem)


def test_a_checkpoint_replaces_no_other_file(driver, inputs):
    (driver.folder / "scan.h5").rename(driver.folder / "state.h5")
    assert "state.h5" in refused(driver, counting())
    run_here(driver, counting(), "--fresh")


def test_the_restart_file_is_an_input(driver):
    problem = counting(write("kept.raw"))
    run_here(driver, problem)
    assert "state.h5" in refused(driver, problem, "--restart", "state.h5", "--report", "state.h5")
    (driver.folder / "state.h5").replace(driver.folder / "kept.raw")
    assert "kept.raw" in refused(driver, problem, "--restart", "kept.raw")


def always_writing(driver, step):
    driver.ranks = 1
    fields = {"u": {"shape": [8, 256, 256], "type": "float32", "init": "random(1)"}}
    return {"fields": fields, "steps": [{"repeat": {"times": ENDLESS, "steps": [step]}}]}


@pytest.mark.parametrize("name", ["a.tif", "a.h5"])
def test_a_replaced_file_has_its_mode_and_group_from_the_start(driver, name):
    path = driver.folder / "out" / name
    path.parent.mkdir()
    path.touch()
    path.chmod(0o640)
    for group in {*os.getgroups(), 1} - {path.stat().st_gid}:
        with suppress(OSError):  # without another group, the mode is still tested
            os.chown(path, -1, group)
    group, seen = path.stat().st_gid, set()

    def is_replaced():
        for file in path.parent.iterdir():
            with suppress(FileNotFoundError):
                facts = file.stat()
                seen.add((facts.st_mode & 0o777, facts.st_gid))
        return path.stat().st_size > 0

    with running(driver, always_writing(driver, write(name, compress=True)), path.parent, umask=0) as process:
        wait_for(process, is_replaced)
    assert (path.stat().st_mode & 0o777, path.stat().st_gid) == (0o640, group)
    assert {(mode, owners) for mode, owners in seen if mode & 0o077} == {(0o640, group)}


@pytest.mark.parametrize(
    ("name", "number"),
    [("a.tif", signal.SIGINT), ("a.h5", signal.SIGINT), ("a.nhdr", signal.SIGINT), ("a.nrrd", signal.SIGTERM)],
)
def test_an_interrupted_write_leaves_no_hidden_file(driver, name, number):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    folder, problem = driver.folder / "out", always_writing(driver, write(name, compress=True))
    with running(driver, problem, folder, preexec_fn=as_in_a_terminal) as process:
        wait_for(process, (folder / name).exists)
        time.sleep(0.02)  # into the next write
        process.send_signal(number)
        assert process.wait(PATIENCE) in (-number, 128 + number)
    assert [path.name for path in folder.iterdir() if not path.name.startswith(name)] == []


@pytest.fixture(params=["full", "closed pipe"])
def dead_end(driver, request):
    """A descriptor that takes no byte."""
    driver.ranks = 1
    if request.param == "full":
        descriptor = os.open("/dev/full", os.O_WRONLY)
    else:
        reader, descriptor = os.pipe()
        os.close(reader)
    yield descriptor
    os.close(descriptor)


def status_of(driver, steps, *flags, **streams):
    problem = {"fields": {"u": {"values": [1, 2, 4]}}, "steps": steps}
    with running(driver, problem, driver.folder, *flags, **({"stderr": subprocess.DEVNULL} | streams)) as process:
        return process.wait(PATIENCE)


def test_lost_standard_output_fails_a_run_only_if_results_are_lost(driver, dead_end):
    total = {"reduce": {"name": "total", "sum": "u"}}
    assert status_of(driver, [total, save_step("u")], stdout=dead_end) == 1
    assert np.load(driver.folder / "u.npy").tolist() == [1, 2, 4]
    assert status_of(driver, [save_step("u")], stdout=dead_end) == 0
    assert status_of(driver, [total], "--report", "report.json", stdout=dead_end) == 0
    assert json.loads((driver.folder / "report.json").read_text())["results"] == {"total": 7}


def test_lost_standard_error_changes_nothing(driver, dead_end):
    warned = {"repeat": {"times": 2, "may_diverge": True, "steps": [{"update": {"u": "u / 0"}}]}}
    assert status_of(driver, [warned, save_step("u")], stderr=dead_end) == 0
    assert np.isinf(np.load(driver.folder / "u.npy")).all()
    assert status_of(driver, [{"check": {"that": "1 > 2"}}], "--report", "report.json", stderr=dead_end) == 1
    assert "1 > 2" in json.loads((driver.folder / "report.json").read_text())["error"]
    assert status_of(driver, [save_step("absent")], stderr=dead_end) == 2


def test_lost_standard_output_fails_the_other_commands(driver, inputs):
    driver.wrapper = ["sh", "-c", 'exec "$@" > /dev/full', "sh"]
    for arguments in (["check", driver.problem(counting())], ["info", "scan.npy"], ["schema"], ["--version"]):
        driver.call(*arguments, status=1)
