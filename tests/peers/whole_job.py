#!/usr/bin/env python3
"""Times a whole job, from TIFF to TIFF, in tessella and in SciPy (cpu) or CuPy (gpu), and checks that they agree.

The job reads a uint8 volume, takes the median under a box of side 3, thresholds it, opens the pores by a ball of
radius 3, and writes their exact distances as float32. Each run is a process of its own, so its wall time includes
start-up, files and transfers. The exit status is 1 if answers differ or anything fails. Threads follow
OMP_NUM_THREADS. The files take 9 bytes a cell in TMPDIR, and SciPy needs about 50 bytes a cell of memory.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from cases import ball
from compare import SMALLEST_SIDE, agreement
from through_driver import add_driver_option

LEVEL = 110
RADIUS = 3
PORE_CELLS = 16
TOLERANCE = 1e-6
COLUMNS = "{:10}{:>12}{:>10}{:>10}{:>18}"

PROBLEM = {
    "fields": {"scan": {"file": "scan.tif"}},
    "steps": [
        {"median": {"input": "scan", "output": "scan", "element": {"box": 3}}},
        {"update": {"pores": f"scan < {LEVEL}"}},
        {"opening": {"input": "pores", "output": "pores", "element": {"ball": RADIUS}}},
        {"distance": {"input": "pores", "output": "distances"}},
        {"write": {"field": "distances", "file": "tessella.tif"}},
    ],
}

# Binary morphology is each peer's fastest. With these border values, cells outside take no part, which for a ball is
# the same as tessella's reflection.
PEER_JOB = """
import numpy, tifffile
import {arrays} as xp
from {package} import ndimage

ball = xp.asarray(numpy.load("ball.npy"))
pores = ndimage.median_filter(xp.asarray(tifffile.imread("scan.tif")), size=3) < {level}
pores = ndimage.binary_erosion(pores, structure=ball, border_value=1)
pores = ndimage.binary_dilation(pores, structure=ball, border_value=0)
tifffile.imwrite("peer.tif", {distances}, photometric="minisblack")
"""
SCIPY_JOB = PEER_JOB.format(
    arrays="numpy", package="scipy", level=LEVEL, distances="ndimage.distance_transform_edt(pores).astype('float32')"
)
CUPY_JOB = PEER_JOB.format(
    arrays="cupy",
    package="cupyx.scipy",
    level=LEVEL,
    distances="xp.asnumpy(ndimage.distance_transform_edt(pores, float64_distances=False))",
)


def porous_volume(side):
    """Coarse random values, interpolated, with noise for the median to remove."""
    rng = np.random.default_rng(1)
    knots = np.arange(side // PORE_CELLS + 2)
    weights = np.maximum(0, 1 - abs(np.arange(side)[:, None] / PORE_CELLS - knots)).astype(np.float32)
    coarse = 224 * rng.random((len(knots),) * 3, np.float32)
    volume = rng.integers(0, 32, (side,) * 3, np.uint8)
    for plane, row in zip(volume, weights, strict=True):
        plane += (weights @ np.tensordot(row, coarse, 1) @ weights.T).astype(np.uint8)
    return volume


def wall_seconds(name, command, answer):
    answer.unlink(missing_ok=True)
    os.sync()  # or one run's fsync waits for the files of the run before
    start = time.perf_counter()
    done = subprocess.run(command, cwd=answer.parent, capture_output=True, text=True, errors="replace", check=False)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"{name} failed with status {done.returncode}: {done.stderr.strip()}")
    return seconds


def read_command_line():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("machine", choices=("cpu", "gpu"))
    add_driver_option(parser)
    parser.add_argument("--size", type=int, default=512, metavar="N", help="the volume's side; default: 512")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="timed runs of each program; default: 3")
    options = parser.parse_args()
    if options.size < SMALLEST_SIDE or options.repeats < 1:
        parser.error(f"--size must be at least {SMALLEST_SIDE}, and --repeats at least 1")
    return options


def main():
    options = read_command_line()
    space, peer, job = ("cuda", "CuPy", CUPY_JOB) if options.machine == "gpu" else ("openmp", "SciPy", SCIPY_JOB)
    with tempfile.TemporaryDirectory(prefix="tessella-job-") as name:
        folder = Path(name)
        tifffile.imwrite(folder / "scan.tif", porous_volume(options.size), photometric="minisblack")
        np.save(folder / "ball.npy", ball(RADIUS))
        (folder / "job.yaml").write_text(json.dumps(PROBLEM, indent=1), encoding="utf-8")
        driver = [options.driver.resolve(), "run", "job.yaml", "--quiet", "--space", space]
        runs = {"tessella": (driver, folder / "tessella.tif"), peer: ([sys.executable, "-c", job], folder / "peer.tif")}

        for program, run in runs.items():
            if program != "SciPy":  # which has no kernel cache to fill
                wall_seconds(program, *run)
        seconds = {program: [] for program in runs}
        for _ in range(options.repeats):
            for program, run in runs.items():
                seconds[program].append(wall_seconds(program, *run))
        ours, theirs = (tifffile.imread(answer) for _, answer in runs.values())
    agrees, check = agreement(ours, theirs, TOLERANCE)

    print(COLUMNS.format("program", "median, s", "least", "most", "over tessella's"))
    for program, times in seconds.items():
        median = statistics.median(times)
        figures = (f"{figure:.3f}" for figure in (median, min(times), max(times)))
        print(COLUMNS.format(program, *figures, f"{median / statistics.median(seconds['tessella']):.2f}"))
    pores = np.count_nonzero(theirs) / theirs.size
    print(f"\n{options.size}^3, {pores:.0%} pores, space {space}, repeats {options.repeats}, answers {check}")
    print(f"tessella's time includes an fsync of its output; {peer}'s does not. Both read from the page cache.")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
