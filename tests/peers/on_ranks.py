#!/usr/bin/env python3
"""Measures what MPI ranks cost in time on one machine, and what they save in memory.

Time: one rank of two threads beside two ranks of one thread, in turns. A figure is the median over the launches of the
report's time a call, in a second loop, whose buffers the first has touched. Memory: the peak resident size of one rank
and of each of four, which read a float32 npy file, dilate, take a stencil step, reduce and write. That needs twice the
field's size in TMPDIR. One rank runs without the launcher, which might bind both threads to one core.
"""

import argparse
import json
import math
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from cases import DIFFUSION
from compare import SMALLEST_SIDE
from through_driver import add_driver_option, repeat

HEAT = {"update": {"u": f"u + {DIFFUSION} * laplacian(u)"}}
DILATE = {"dilate": {"input": "u", "output": "u", "element": {"ball": 3}}}
FLOATS = {"type": "float32", "init": "random(1)"}
BYTES = {"type": "uint8", "init": "255 * random(2)"}
WORK = {
    "7-point step, float32, block_steps 1": (FLOATS, HEAT, 1),
    "7-point step, float32, block_steps auto": (FLOATS, HEAT, "auto"),
    "ball r=3, uint8": (BYTES, DILATE, "auto"),
}
TIME_COLUMNS = "{:42}{:>16}{:>16}{:>8}  {}"
MEMORY_COLUMNS = "{:8}{:>28}{:>22}"

# Stands between the launcher and a rank, whose descriptors it passes on, and leaves the rank's peak in a file.
WATCHER = """
import os, pathlib, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
pathlib.Path(f"{os.getpid()}.kib").write_text(str(usage.ru_maxrss))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run(options, folder, problem, ranks, threads, prefix=()):
    """The run's report."""
    (folder / "problem.yaml").write_text(json.dumps(problem, indent=1), encoding="utf-8")
    launcher = [*options.launcher, "-n", str(ranks)] if ranks > 1 else []
    flags = ["--report", "report.json", "--quiet", "--space", "openmp"]
    done = subprocess.run(
        [*launcher, *prefix, options.driver.resolve(), "run", "problem.yaml", *flags],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": str(threads)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"{shlex.join(map(str, done.args))}\nfailed with status {done.returncode}: {done.stderr.strip()}")
    report = json.loads((folder / "report.json").read_text(encoding="utf-8"))
    if (report["ranks"], report["threads"]) != (ranks, threads):
        sys.exit(f"asked for {ranks} ranks of {threads} threads, but {report['ranks']} of {report['threads']} ran")
    return report


def print_times(options, folder):
    print(TIME_COLUMNS.format(f"work, {options.size}^3", "1 x 2 threads", "2 x 1 thread", "speed", "fused"), flush=True)
    for title, (field, step, block_steps) in WORK.items():
        problem = {
            "execution": {"block_steps": block_steps},
            "fields": {"u": field | {"shape": [options.size] * 3}},
            "steps": [repeat(options.calls, step)] * 2,
        }
        records = {1: [], 2: []}
        for _ in range(options.repeats):
            for ranks, own in records.items():
                own.append(run(options, folder, problem, ranks, 2 // ranks)["steps"][-1])
        one, two = (statistics.median(each["seconds"] / each["calls"] for each in own) for own in records.values())
        fused = " / ".join(dict.fromkeys(own[-1].get("fused", "-") for own in records.values()))
        times = (f"{1e3 * seconds:.3f} ms" for seconds in (one, two))
        print(TIME_COLUMNS.format(title, *times, f"{one / two:.0%}", fused), flush=True)


def save_field(path, mebibytes):
    """Nearly a cube, written a plane at a time. Returns its shape."""
    cells = mebibytes << 18
    side = 2 ** round(math.log2(cells) / 3)
    shape = (cells // side**2, side, side)
    plane = np.random.default_rng(1).random(shape[1:], np.float32)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": plane.dtype.str, "fortran_order": False, "shape": shape})
        for z in range(shape[0]):
            file.write(plane + np.float32(z % 7))
    return shape


def print_memory(options, folder):
    shape = save_field(folder / "in.npy", options.field_mib)
    ending = [{"reduce": {"name": "mean", "mean": "u"}}, {"write": {"field": "u", "file": "out.npy"}}]
    problem = {"fields": {"u": {"file": "in.npy"}}, "steps": [DILATE, HEAT, *ending]}
    print(f"a float32 field of {options.field_mib} MiB, {' x '.join(map(str, shape))}")
    print(MEMORY_COLUMNS.format("ranks", "peak of each, MiB", "most, of one rank's"), flush=True)
    peaks, means = {}, []
    for ranks in (1, 4):
        means.append(run(options, folder, problem, ranks, 1, [sys.executable, "-S", "-c", WATCHER])["results"]["mean"])
        files = list(folder.glob("*.kib"))
        peaks[ranks] = sorted(int(file.read_text(encoding="utf-8")) / 1024 for file in files)
        for file in (*files, folder / "out.npy"):
            file.unlink()
        each = " ".join(f"{peak:.0f}" for peak in peaks[ranks])
        print(MEMORY_COLUMNS.format(str(ranks), each, f"{peaks[ranks][-1] / peaks[1][0]:.1%}"), flush=True)
    if not math.isclose(*means, rel_tol=1e-9):
        sys.exit(f"the means DIFFER: {means}")


def read_command_line():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_driver_option(parser)
    parser.add_argument(
        "--launcher", type=shlex.split, default="mpirun", metavar="WORDS", help="it is given -n N; default: mpirun"
    )
    parser.add_argument("--only", choices=("time", "memory"))
    parser.add_argument("--size", type=int, default=512, metavar="N", help="the timed arrays' side; default: 512")
    parser.add_argument("--calls", type=int, default=25, metavar="N", help="calls in a timed loop; default: 25")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="launches for each time; default: 3")
    parser.add_argument("--field-mib", type=int, default=2048, metavar="N", help="for the memory; default: 2048")
    options = parser.parse_args()
    if options.size < SMALLEST_SIDE or min(options.calls, options.repeats, options.field_mib) < 1:
        parser.error(f"--size must be at least {SMALLEST_SIDE}, and the other numbers at least 1")
    if not (options.launcher and (program := shutil.which(options.launcher[0]))):
        parser.error("--launcher names no program")
    options.launcher[0] = Path(program).absolute()
    return options


def main():
    options = read_command_line()
    with tempfile.TemporaryDirectory(prefix="tessella-ranks-") as folder:
        if options.only != "memory":
            print_times(options, Path(folder))
        if options.only is None:
            print()
        if options.only != "time":
            print_memory(options, Path(folder))


if __name__ == "__main__":
    main()
