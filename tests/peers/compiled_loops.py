"""The stencils of compiled_loops.cpp, built for this processor with OpenMP and fast maths."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from cases import CHECKED_STEPS, DIFFUSION, RELAXATION, WAVE_DT, WAVE_ORDER, Trial, clocked


@functools.cache
def library():
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder) / "loops.so"
        flags = ["-O3", "-march=native", "-ffast-math", "-fopenmp", "-fPIC"]
        subprocess.run(["c++", *flags, "-c", Path(__file__).with_suffix(".cpp"), "-o", f"{built}.o"], check=True)
        # Linking with fast maths would flush subnormal numbers for the other peers too.
        subprocess.run(["c++", "-fopenmp", "-shared", f"{built}.o", "-o", built], check=True)
        return ctypes.CDLL(str(built))


def trial(name, number, halo, state, other, *constant):
    """Each step stores the next state in `other`, and swaps the two. The last three axes of an array are the grid's."""
    arrays = [np.pad(array, [(0, 0)] * (array.ndim - 3) + [(halo, halo)] * 3) for array in (state, other, *constant)]
    side = arrays[0].shape[-1]

    def step():
        getattr(library(), name)(ctypes.c_long(side), ctypes.c_float(number), *(array.ctypes for array in arrays))
        arrays[:2] = arrays[1::-1]

    for _ in range(CHECKED_STEPS):
        step()
    return Trial(arrays[0].reshape(-1, side, side, side)[(0, *[slice(halo, -halo)] * 3)].copy(), clocked(step))


def heat(start):
    return trial("heat", DIFFUSION, 1, start, start)


def wave(start, before, velocity):
    return trial("wave", WAVE_DT, WAVE_ORDER // 2, start, before, velocity)


def lattice(solid, *populations):
    return trial("lattice", RELAXATION, 1, np.stack(populations), np.stack(populations), solid)
