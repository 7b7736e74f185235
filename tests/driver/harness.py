"""Runs the driver as a user does, and compares what it writes with expected arrays."""

import csv
import json
import mmap
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("TESSELLA_DRIVER") or CHECKOUT / "build" / "bin" / "tessella").resolve()
STORED = CHECKOUT / "tests" / "driver" / "stored"
LAYOUTS = ("right", "left")
MPIRUN = [CHECKOUT / "tests" / "support" / "mpirun.sh"]
_INFO = subprocess.run([PROGRAM, "info"], capture_output=True, text=True, check=True).stdout
HAS_MPI = not re.search("MPI +none", _INFO)
needs_compiler = pytest.mark.skipif(bool(re.search("compiler +none", _INFO)), reason="no formula can be compiled here")
with open(PROGRAM, "rb") as _file, mmap.mmap(_file.fileno(), 0, access=mmap.ACCESS_READ) as _code:
    needs_plain_memory = pytest.mark.skipif(
        os.environ.get("TESSELLA_TEST_SPACE") == "cuda" or _code.find(b"__asan_init") >= 0,
        reason="Cuda and the sanitizers take memory of their own",
    )


def one_rank_each(*commands):
    """A launch with a command for each rank. Debian 13's mpirun crashes on its own syntax for that, the colon."""
    cases = "".join(f"{rank}) exec {shlex.join(map(str, command))};; " for rank, command in enumerate(commands))
    return [*MPIRUN, "-n", str(len(commands)), "sh", "-c", f"case ${{PMIX_RANK:-$PMI_RANK}} in {cases}esac"]


def as_json(value):
    """JSON is YAML, so a problem needs no YAML writer."""

    def plain(item):
        if isinstance(item, Path):
            return str(item)
        return (item.astype(int) if isinstance(item, np.ndarray) and item.dtype == bool else item).tolist()

    return json.dumps(value, default=plain, allow_nan=False)


def save_step(name):
    return {"write": {"field": name, "file": f"{name}.npy"}}


def assert_same(actual, expected, label="", tolerance=0):
    """Shape, type and values. `tolerance` is relative to the largest finite expected value; 0 means equal."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), label
    if tolerance == 0:
        np.testing.assert_array_equal(actual, expected, err_msg=label)
    else:
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, err_msg=label)


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    folder: Path | None = None
    report: dict | None = None

    @property
    def results(self):
        return self.report["results"]

    def field(self, name):
        return np.load(self.folder / f"{name}.npy")

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def table(self, name):
        """A CSV file's columns, by their headers. An empty cell is NaN."""
        with open(self.folder / name, newline="", encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        return {title: [float(row[i] or "nan") for row in rows] for i, title in enumerate(header)}


class Driver:
    """The driver, with `folder` as its current folder and as the home of its problems, outputs and cache."""

    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "cache"
        self.environment = {}
        self.runs = 0
        self.wrapper = []
        self.ranks = int(os.environ.get("TESSELLA_TEST_RANKS", "1"))

    def launcher(self):
        return [*MPIRUN, "-n", str(self.ranks)] if self.ranks > 1 else []

    def pretend_free_memory(self, size):
        """Later calls see a /proc/meminfo of their own. Skips the test where a user may not make a mount namespace."""
        facts = self.folder / "meminfo"
        facts.write_text(f"MemAvailable: {size >> 10} kB\n")
        self.pretend({"/proc/meminfo": facts})

    def pretend(self, mounts):
        """Later calls see each value of `mounts` in place of its key, in which $$ is the driver's process."""
        script = "".join(f"mount --bind {shlex.quote(str(own))} {place} && " for place, own in mounts.items())
        self.wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script + 'exec "$@"', "sh"]
        if subprocess.run([*self.wrapper, "true"], capture_output=True, check=False).returncode != 0:
            pytest.skip("this system allows no mount namespace")

    def call(self, *arguments, status=0):
        """`status` is the exit status to insist on, or None for any."""
        arguments = [str(argument) for argument in arguments]
        space = os.environ.get("TESSELLA_TEST_SPACE")
        if space and arguments[:1] == ["run"] and "--space" not in arguments:
            arguments += ["--space", space]
        launcher = self.launcher() if arguments[:1] == ["run"] else []
        done = subprocess.run(
            [*self.wrapper, *launcher, PROGRAM, *arguments],
            cwd=self.folder,
            env=os.environ | {"TESSELLA_CACHE_DIR": str(self.cache)} | self.environment,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=900,
            check=False,
        )
        assert status in (None, done.returncode), f"status {done.returncode} from {arguments}:\n{done.stderr}"
        # The folder is named after the test, and its name must not pass for a word of a message.
        return Outcome(done.returncode, *(text.replace(str(self.folder), "") for text in (done.stdout, done.stderr)))

    def problem(self, problem, name="problem.yaml"):
        """The path of a problem that is given as a path, as text or as a dict. Each field and step gets a line."""
        if isinstance(problem, Path):
            return problem
        if isinstance(problem, dict):
            lines = []
            for key, value in problem.items():
                if key == "steps":
                    lines += ["steps:", *(f"  - {as_json(step)}" for step in value)]
                elif key == "fields" and value:
                    lines += ["fields:", *(f"  {field}: {as_json(keys)}" for field, keys in value.items())]
                else:
                    lines.append(f"{key}: {as_json(value)}")
            problem = "\n".join(lines) + "\n"
        path = self.folder / name
        path.write_text(problem, encoding="utf-8")
        return path

    def array(self, name, data, **keys):
        """A field's entry that reads `data`."""
        np.save(self.folder / f"{name}.npy", data)
        return {"file": f"{name}.npy", **keys}

    def run(self, problem, *flags, status=0):
        """Runs into an empty output folder."""
        self.runs += 1
        folder = self.folder / f"run{self.runs}"
        report = self.folder / f"run{self.runs}.json"
        folder.mkdir()
        path = self.problem(problem)
        outcome = self.call("run", path, "--output-dir", folder, "--report", report, *flags, status=status)
        outcome.folder = folder
        if report.exists():
            outcome.report = json.loads(report.read_text(encoding="utf-8"))
        return outcome


class Batch:
    """Many cases in one problem file, because starting the driver on a GPU takes a second."""

    def __init__(self, driver):
        self.driver = driver
        self.fields = {}
        self.steps = []
        self.expected = []
        self.names = 0

    def name(self):
        self.names += 1
        return f"f{self.names}"

    def field(self, data=None, **keys):
        """Declares a field that holds `data`, or that `keys` describe. Returns its name."""
        name = self.name()
        self.fields[name] = keys if data is None else self.driver.array(name, data, **keys)
        return name

    def step(self, kind, source, in_place=False, **keys):
        """Adds a step on `source`, an array or a field's name. Returns the output's name."""
        source = source if isinstance(source, str) else self.field(source)
        output = source if in_place else self.name()
        self.steps.append({kind: {"input": source, "output": output, **keys}})
        return output

    def update(self, formula, name=None):
        name = name or self.name()
        self.steps.append({"update": {name: formula}})
        return name

    def expect(self, name, expected, tolerance=0):
        """Expects that the field holds `expected` after the steps so far."""
        last = next((step for step in reversed(self.steps) if "write" not in step), None)
        file = f"case{len(self.expected)}"
        label = f"{name}, {expected.dtype} {expected.shape}, after {as_json(last)[:600]}"
        self.steps.append({"write": {"field": name, "file": f"{file}.npy"}})
        self.expected.append((file, expected, label, tolerance))

    def verify(self, *flags, **sections):
        """Runs the problem and compares every expected field."""
        assert self.expected
        outcome = self.driver.run({**sections, "fields": self.fields, "steps": self.steps}, *flags)
        failures = []
        for file, expected, label, tolerance in self.expected:
            try:
                assert_same(outcome.field(file), expected, label, tolerance)
            except AssertionError as failure:
                failures.append(f"{file} is {outcome.field(file).dtype} {outcome.field(file).shape}: {failure}")
        summary = f"{len(failures)} of {len(self.expected)} cases differ in {outcome.folder} with {flags}"
        assert not failures, "\n\n".join([summary, *failures[:4]])
        return outcome

    def verify_layouts(self, **sections):
        return [self.verify("--layout", layout, **sections) for layout in LAYOUTS]

    def verify_layouts_and_ranks(self):
        """Two runs: one as it comes, and one in the other layout and, with MPI, on three ranks."""
        first = self.verify()
        if HAS_MPI:
            self.driver.ranks, self.driver.environment["OMP_NUM_THREADS"] = 3, "1"
        return [first, self.verify("--layout", "left")]

    def verify_everywhere(self, **sections):
        """In both layouts and, with MPI, on ranks that between them cut every axis."""
        self.expect(self.field(shape=[2, 2, 2]), np.zeros((2, 2, 2)))  # a decomposition needs a field of its rank
        outcomes = self.verify_layouts(**sections)
        self.driver.environment["OMP_NUM_THREADS"] = "1"
        for ranks, layout, cuts in (
            [(3, "left", "auto"), (4, "right", "2,2,1"), (4, "left", "2,1,2")] if HAS_MPI else []
        ):
            self.driver.ranks = ranks
            outcomes.append(self.verify("--layout", layout, "--decomposition", cuts, **sections))
        return outcomes
