"""A kill or a full disk leaves each file as it was or as it should be, and never in between."""

import gzip
import resource
import subprocess
import time

import h5py
import numpy as np
import pytest
import tifffile
from background import ENDLESS, PATIENCE, running, wait_for
from harness import assert_same
from PIL import Image

SHAPE = (96, 128)


def from_hdf5(dataset):
    def read(path):
        with h5py.File(path) as file:
            return file[dataset][...]

    return read


def from_bytes(content):
    return np.frombuffer(content, "<u2")


def nrrd_body(path):
    return path.read_bytes().partition(b"\n\n")[2]


def write(file, **keys):
    return {"write": {"field": "u", "file": file, **keys}}


# Each file's step, and how to get the field back without tessella.
FILES = {
    "a.npy": (write("a.npy"), np.load),
    "a.npz": (write("a.npz"), lambda path: np.load(path)["u"]),
    "a.raw": (write("a.raw"), lambda path: from_bytes(path.read_bytes())),
    "a.tif": (write("a.tif"), tifffile.imread),
    "packed.tif": (write("packed.tif", compress=True), tifffile.imread),
    "a.h5": (write("a.h5"), from_hdf5("u")),
    "packed.h5": (write("packed.h5", compress=True), from_hdf5("u")),
    "a.nrrd": (write("a.nrrd"), lambda path: from_bytes(nrrd_body(path))),
    "packed.nrrd": (write("packed.nrrd", compress=True), lambda path: from_bytes(gzip.decompress(nrrd_body(path)))),
    "pair.nhdr": (write("pair.nhdr"), lambda path: from_bytes(path.with_suffix(".nhdr.raw").read_bytes())),
    "a.png": (write("a.png"), lambda path: np.asarray(Image.open(path))),
    "a.csv": (write("a.csv"), lambda path: np.loadtxt(path, delimiter=",")),
    "a.vtkhdf": (write("a.vtkhdf"), from_hdf5("VTKHDF/PointData/u")),
    "state.h5": ({"checkpoint": {"file": "state.h5"}}, from_hdf5("fields/u")),
}
STEPS = {name: step for name, (step, _) in FILES.items()} | {
    "view.png": {"preview": {"field": "u", "file": "view.png"}}
}


@pytest.fixture
def base(rng):
    return rng.integers(0, 30000, SHAPE, np.uint16)


def passes_in(path, base):
    """The number of the pass that wrote each whole copy of the field in the file."""
    added = FILES[path.name][1](path).reshape(-1, *SHAPE).astype(np.int64) - base
    assert (added == added[:, :1, :1]).all(), f"{path.name} is not whole"
    return added[:, 0, 0].tolist()


def repeated(driver, base, steps):
    loop = {"repeat": {"times": "n", "steps": [{"update": {"u": "base + step"}}, *steps]}}
    fields = {"base": driver.array("base", base), "u": {"like": "base", "type": "uint16"}}
    return {"parameters": {"n": 1}, "fields": fields, "steps": [loop]}


def identity(path):
    facts = path.stat()
    return facts.st_ino, facts.st_mtime_ns


def test_fifty_kills_leave_every_file_whole(driver, base, rng):
    """Each run restarts from the one before, and is killed soon after it has replaced one of the files."""
    problem = repeated(driver, base, [step for step, _ in FILES.values()])
    folder = driver.run(problem).folder
    names = sorted(path.name for path in folder.iterdir())
    for kill in range(50):
        watched = folder / list(FILES)[kill % len(FILES)]
        old = identity(watched)
        with running(driver, problem, folder, "--restart", folder / "state.h5", "--set", f"n={ENDLESS}") as process:
            wait_for(process, lambda watched=watched, old=old: identity(watched) != old)
            time.sleep(rng.uniform(0, 0.004))
        (saved,) = passes_in(folder / "state.h5", base)
        for name in FILES:
            passes = passes_in(folder / name, base)
            assert passes[-1] in (saved, saved + 1), f"{name} after kill {kill}"
            assert passes == (list(range(passes[-1] + 1)) if name == "a.vtkhdf" else passes[-1:]), name
        assert sorted(path.name for path in folder.iterdir() if not path.name.startswith(".")) == names
    assert saved > 0


def run_out_of_room(driver, problem, folder, room, *flags):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with running(driver, problem, folder, *flags, preexec_fn=limit, stderr=subprocess.PIPE) as process:
        message = process.communicate(timeout=PATIENCE)[1].decode()
        assert process.returncode == 1, f"with room for {room} bytes: {message}"
    return message


@pytest.mark.parametrize("name", STEPS)
def test_a_full_disk_leaves_the_old_file(driver, base, name):
    problem = {"fields": {"u": driver.array("u", base)}, "steps": [STEPS[name]]}
    folder = driver.run(problem).folder
    size = max(path.stat().st_size for path in folder.iterdir())
    old = {path: b"an older " + path.name.encode() for path in folder.iterdir()}
    for path, content in old.items():
        path.write_bytes(content)
    flags = ["--fresh"] if name == "state.h5" else []
    # The last bytes are often written only when a library closes the file.
    for room in (50, size // 2, size - 4):
        assert name.partition(".")[0] + "." in run_out_of_room(driver, problem, folder, room, *flags)
        assert {path: path.read_bytes() for path in folder.iterdir()} == old


def test_a_series_that_fills_the_disk_keeps_its_earlier_steps(driver, base):
    problem = repeated(driver, base, [STEPS["a.vtkhdf"]])
    path = driver.run(problem, "--set", "n=4").folder / "a.vtkhdf"
    room = path.stat().st_size + base.nbytes // 2
    path.unlink()
    run_out_of_room(driver, problem, path.parent, room, "--set", "n=100")
    assert list(path.parent.iterdir()) == [path]
    passes = passes_in(path, base)
    assert len(passes) >= 4
    assert passes == list(range(len(passes)))
    assert_same(from_hdf5("VTKHDF/Steps/Values")(path).astype(int), np.array(passes))


@pytest.mark.parametrize("name", ["a.h5", "state.h5", "view.png"])
def test_an_unwritable_place_is_found_before_the_run(driver, base, name):
    (driver.folder / "out" / name).mkdir(parents=True)
    problem = {"fields": {"u": driver.array("u", base)}, "steps": [STEPS["a.npy"], STEPS[name]]}
    assert name in driver.call("run", driver.problem(problem), "--output-dir", "out", status=2).stderr
    assert not (driver.folder / "out" / "a.npy").exists()
