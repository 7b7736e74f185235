#!/usr/bin/env python3
"""Measures the solver: iterations, time with set-up, and memory.

A time is the median of the report's over several launches. Memory is the report's peak, with the fields. The real scans
are TauFactor's: electrode.tiff from its notebooks, and its paper's cube as taufactor_cube.tiff.zip.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import tifffile
from through_driver import add_driver_option

ACROSS_Z = {"z": [{"dirichlet": 1}, {"dirichlet": 0}]}
CUBE = "TF-500x500x500-1x2x6-v3.tiff"
COLUMNS = "{:44}{:>12}{:>10}{:>10}{:>14}  {}"


def solve(shape, boundary, spacing=1, **keys):
    fields = {"u": {"shape": shape, "spacing": spacing, "boundary": boundary}}
    return shape, {"fields": fields, "steps": [{"solve": {"unknown": "u", "name": "s", **keys}}]}


def made_up_cases():
    cases = {f"Poisson, {side}^3": solve([side] * 3, {"dirichlet": 0}, source=1) for side in (32, 64, 128, 256)}
    cases["Poisson, a line of 50,000"] = solve([50_000], {"dirichlet": 0}, source=1)
    cases["Poisson, 128^3, spacing (1/16, 1, 1)"] = solve([128] * 3, {"dirichlet": 0}, [1 / 16, 1, 1], source=1)
    cases["Contrast 1e9 cell by cell, 128^3"] = solve([128] * 3, ACROSS_Z, conductivity="1 + 1e9 * (random(1) < 0.3)")
    return cases


def real_cases(data, folder):
    np.save(folder / "electrode.npy", tifffile.imread(data / "electrode.tiff")[:128, :128, :128])
    with zipfile.ZipFile(data / "taufactor_cube.tiff.zip") as archive:
        archive.extract(CUBE, folder)
    cases = {}
    for name, file, side, pores in [("Electrode", "electrode.npy", 128, "scan == 0"), ("Cube", CUBE, 500, "scan")]:
        shape, problem = solve([side] * 3, ACROSS_Z, conductivity=pores)
        scan = {"scan": {"file": file, "spacing": 1}}
        cases[f"{name}, {side}^3, solve along z"] = shape, problem | {"fields": problem["fields"] | scan}
        step = {"tortuosity": {"input": pores, "name": "t", "axes": "z"}}
        cases[f"{name}, {side}^3, tortuosity along z"] = shape, {"fields": scan, "steps": [step]}
    return cases


def report_of(options, folder, problem):
    (folder / "problem.yaml").write_text(json.dumps(problem), encoding="utf-8")
    flags = ["--report", "report.json", "--quiet", "--space", options.space]
    subprocess.run([options.driver.resolve(), "run", "problem.yaml", *flags], cwd=folder, check=True)
    return json.loads((folder / "report.json").read_text(encoding="utf-8"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_driver_option(parser)
    parser.add_argument("--space", default="auto")
    parser.add_argument("--data", type=Path, help="the folder of the real scans; without it, they are left out")
    parser.add_argument("--only", default="", help="a part of the cases' names")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(COLUMNS.format("case", "iterations", "seconds", "GiB", "bytes a cell", "factor"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = made_up_cases() | (real_cases(options.data, folder) if options.data else {})
        for title, (shape, problem) in cases.items():
            if options.only not in title:
                continue
            reports = [report_of(options, folder, problem) for _ in range(options.repeats)]
            seconds = statistics.median(report["steps"][0]["seconds"] for report in reports)
            results, peak = reports[0]["results"], reports[0]["peak_bytes"]
            figures = f"{seconds:.3f}", f"{peak / 2**30:.2f}", f"{peak / math.prod(shape):.1f}"
            print(COLUMNS.format(title, results.get("s_iterations", ""), *figures, results.get("t_z", "")), flush=True)


if __name__ == "__main__":
    main()
