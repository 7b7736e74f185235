#!/usr/bin/env python3
"""Times the installed Python package beside the same calls in C++, and checks that they agree.

Build the C++ side first: ./dev test -N && ./dev build cpp_calls. The two take turns, and each figure is the median of
the turns. Calls follow each other without waiting for a GPU. The exit status is 1 if answers differ.
"""

import argparse
import importlib
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import tessella
from tessella import ndimage

CASES = {
    "dilate": ("uint8", partial(tessella.dilate, element={"ball": 3})),
    "dilate_bool": ("bool", partial(tessella.dilate, element={"ball": 3})),
    "median": ("uint16", partial(tessella.median, element={"box": 3})),
    "gaussian": ("float32", partial(tessella.gaussian, sigma=2)),
    "distance": ("bool", tessella.distance),
    "label": ("bool", tessella.label),
}
AS_IN_SCIPY = {
    "dilate_bool": partial(ndimage.binary_dilation, structure=(np.square(np.indices([7] * 3) - 3).sum(axis=0) <= 9)),
    "median": partial(ndimage.median_filter, size=3),
    "gaussian": partial(ndimage.gaussian_filter, sigma=2),
    "label": ndimage.label,
}
SMALL_SIDE = 8
COLUMNS = "{:14}" + "{:>14}" * 6


class Arrays:
    def __init__(self, name):
        self.name = name
        self.module = importlib.import_module(name)

    def put(self, array):
        return self.module.asarray(array, device="cuda") if self.name == "torch" else self.module.asarray(array)

    def get(self, array):
        return array if self.name == "numpy" else (array.get() if self.name == "cupy" else array.cpu().numpy())

    def wait(self):
        if self.name != "numpy":
            self.module.cuda.synchronize() if self.name == "torch" else self.module.cuda.Device().synchronize()

    def seconds_each(self, call, calls):
        call()
        self.wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        self.wait()
        return (time.perf_counter() - start) / calls


def volume(side, dtype):
    """Noise, or blobs for `bool`."""
    noise = np.random.default_rng(1).random([side] * 3, np.float32)
    if dtype != "bool":
        return (noise * 255).astype(dtype)
    blurred = tessella.gaussian(noise, side / 64)
    return blurred > np.quantile(blurred[::4], 0.4)


def times_of(options, arrays, name, side, calls):
    """Of C++ by a plan, in one shot and into a new View; of Python into an array, a new one, and by ndimage."""
    dtype, function = CASES[name]
    cells = volume(side, dtype)
    given = arrays.put(cells)
    out = function(given)
    variants = [partial(function, given, out=out), partial(function, given)]
    variants += [partial(AS_IN_SCIPY[name], given)] if name in AS_IN_SCIPY else []
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/in.npy", cells)
        space = "host" if arrays.name == "numpy" else "gpu"
        command = [options.program, name, space, f"{folder}/in.npy", f"{folder}/out.npy", str(calls)]
        turns = []
        for _ in range(options.turns):
            printed = subprocess.run([*command, "--kokkos-disable-warnings"], stdout=subprocess.PIPE, check=True).stdout
            turns.append([*map(float, printed.split()), *(arrays.seconds_each(call, calls) for call in variants)])
        if not np.array_equal(np.load(f"{folder}/out.npy"), arrays.get(out)):
            sys.exit(f"{name}: the answers differ")
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def print_table(options, arrays, side, calls, unit, scale):
    print(COLUMNS.format(f"{side}^3, {unit}", "C++, plan", "C++", "C++, new View", "Python, out=", "Python", "ndimage"))
    for name in CASES:
        times = [f"{seconds * scale:.3f}" for seconds in times_of(options, arrays, name, side, calls)]
        print(COLUMNS.format(name, *times, ""), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arrays", choices=["numpy", "cupy", "torch"], default="numpy", help="the last two: on a GPU")
    parser.add_argument("--program", default=Path(__file__).parents[2] / "build" / "bin" / "cpp_calls")
    parser.add_argument("--size", type=int, default=256)
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    arrays = Arrays(options.arrays)
    print_table(options, arrays, options.size, 10 if options.arrays == "numpy" else 100, "ms", 1e3)
    print_table(options, arrays, SMALL_SIDE, 1000, "us", 1e6)


if __name__ == "__main__":
    main()
