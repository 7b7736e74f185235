"""Times tessella as a user runs it: a problem file in, a report out."""

import argparse
import json
import os
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cases import CHECKED_STEPS

SAMPLES = 3
BUILT_DRIVER = Path(__file__).resolve().parents[2] / "build" / "bin" / "tessella"


class DriverError(Exception):
    pass


@dataclass
class Timing:
    seconds: float | None = None
    algorithm: str | None = None
    answer: Path | None = None
    error: str | None = None

    def cells(self):
        if self.answer.suffix == ".npy":
            return np.load(self.answer, mmap_mode="r")
        passes = np.loadtxt(self.answer, delimiter=",", skiprows=1, ndmin=2)
        return passes[passes[:, 0] == 0, 1:]


def add_driver_option(parser):
    def program(text):
        if not (Path(text).is_file() and os.access(text, os.X_OK)):
            raise argparse.ArgumentTypeError(f"no program at {text}: build it, or name another")
        return Path(text)

    parser.add_argument(
        "--driver",
        type=program,
        metavar="PATH",
        default=os.environ.get("TESSELLA_DRIVER") or str(BUILT_DRIVER),
        help="default: TESSELLA_DRIVER, or build/bin/tessella",
    )


def repeat(times, step):
    return {"repeat": {"times": times, "steps": [step]}}


def seconds_per_call(records):
    """`records` alternate between short loops and long ones. Each loop plans once, so planning cancels."""
    short, long = (statistics.median(record["seconds"] for record in records[i::2]) for i in (0, 1))
    calls = records[1]["calls"]
    # Noise can swamp the difference on a tiny array. The mean, which includes planning, is then the better figure.
    return (long - short) / (calls - records[0]["calls"]) if long > short else long / calls


class Driver:
    """Runs cases in `folder`, with `calls` more calls in a long timed loop than in a short one."""

    def __init__(self, program, folder, space, layout, calls):
        self.program = program
        self.folder = folder
        self.flags = ["--space", space, "--layout", layout]
        self.calls = calls
        self.answers = 0
        self.facts = {}

    def time(self, cases):
        """A timing for each case, from one launch. If that fails, each case gets a launch of its own."""
        try:
            return self.time_together(cases)
        except DriverError as error:
            if len(cases) == 1:
                return [Timing(error=str(error))]
        return [self.time([case])[0] for case in cases]

    def time_together(self, cases):
        fields, steps, answers = {}, [], []
        for case in cases:
            fields |= {name: {"file": self.saved(source), **case.field_keys} for name, source in case.fields.items()}
            self.answers += 1
            answers.append(self.folder / f"answer{self.answers}.{'csv' if case.is_table else 'npy'}")
            written = {"results": [case.output]} if case.is_table else {"field": case.output}
            # The loop that gives the answer also allocates and touches the buffers that the timed loops reuse.
            steps += [repeat(CHECKED_STEPS, case.step), {"write": {**written, "file": answers[-1].name}}]
            longer = case.fewest_calls + max(self.calls, case.fewest_calls)
            steps += [repeat(case.fewest_calls, case.step), repeat(longer, case.step)] * SAMPLES
        # The peers take one step a pass.
        report = self.run({"execution": {"block_steps": 1}, "fields": fields, "steps": steps})
        self.facts = {key: report[key] for key in ("space", "device", "threads") if key in report}

        records = [record for record in report["steps"] if record["kind"] not in ("repeat", "write")]
        loops = 1 + 2 * SAMPLES
        timings = []
        for i, answer in enumerate(answers):
            _, *timed = records[i * loops : (i + 1) * loops]
            timings.append(Timing(seconds_per_call(timed), timed[-1].get("algorithm"), answer))
        return timings

    def saved(self, source):
        path = self.folder / f"{source.name}.npy"
        if not path.exists():
            np.save(path, source.array())
        return path.name

    def run(self, problem):
        # JSON is YAML.
        (self.folder / "problem.yaml").write_text(json.dumps(problem, indent=1), encoding="utf-8")
        done = subprocess.run(
            [self.program, "run", "problem.yaml", "--report", "report.json", "--quiet", *self.flags],
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode != 0:
            raise DriverError(f"status {done.returncode}: {done.stderr.strip()}")
        return json.loads((self.folder / "report.json").read_text(encoding="utf-8"))
