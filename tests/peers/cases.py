"""The work to compare: random inputs, and the steps that tessella runs on them."""

import functools
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

# A stencil's answer is its state after this many steps, which puts every time level to use.
CHECKED_STEPS = 3
DIFFUSION = 0.1
WAVE_DT = 0.1
WAVE_ORDER = 8
ROUNDING = 1e-5


@dataclass
class Trial:
    """A peer that has run once, and so is compiled and warm."""

    answer: np.ndarray
    seconds: Callable[[int], float]  # makes that many calls, and returns their total time


@dataclass
class Case:
    """One piece of work. Each peer takes the arrays of `fields`, in order, and imports its own library."""

    name: str
    fields: dict[str, "Input"]
    step: dict
    peers: dict[str, Callable[..., Trial]]
    output: str = "out"
    tolerance: float = 0  # relative to the peer's largest value; 0 means equal
    field_keys: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Input:
    """A random array, made when it is first needed."""

    kind: str
    side: int
    rank: int = 3

    @property
    def name(self):
        return f"{self.kind}_{self.side}_{self.rank}"

    @property
    def size(self):
        return f"{self.side}^{self.rank}"

    def array(self):
        return random_array(self.kind, (self.side,) * self.rank)


@functools.cache
def random_array(kind, shape):
    if kind == "float32":
        return np.random.default_rng(1).random(shape, np.float32)
    if kind == "uint8":
        return np.random.default_rng(2).integers(0, 256, shape, np.uint8)
    if kind == "skewed":
        # Under thousands of taps, uniform bytes dilate to 255 everywhere, and any element would pass the check.
        return np.minimum(15 * np.random.default_rng(3).standard_exponential(shape, np.float32), 255).astype(np.uint8)
    if kind == "sparse":
        cells = random_array("float32", shape) > 0.999
        cells.flat[0] = True  # so that distances are finite at any size
        return cells
    if kind == "dense":
        return ~random_array("sparse", shape)
    if kind == "velocity":
        # Order 8 in three dimensions is stable while velocity * dt < 0.45.
        return 1.5 + 1.5 * np.random.default_rng(4).random(shape, np.float32)
    raise ValueError(f"no input of the kind {kind}")


def ball(radius, rank=3):
    """The footprint of tessella's `ball`, for a whole radius."""
    return ((np.indices((2 * radius + 1,) * rank) - radius) ** 2).sum(axis=0) <= radius**2


def threads():
    """The thread count that OpenMP picks, for the peers that must be told."""
    if given := os.environ.get("OMP_NUM_THREADS"):
        return int(given.split(",")[0])
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def clocked(call, wait=lambda: None):
    """A trial's `seconds`. Calls are queued back to back, as a `repeat` queues them."""

    def seconds(calls):
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return time.perf_counter() - start

    return seconds


def array_case(title, kind, source, peers, tolerance=0, **keys):
    step = {kind: {"input": source.name, "output": "out", **keys}}
    return Case(f"{title}, {source.size}", {source.name: source}, step, peers, tolerance=tolerance)


def dilation(shape, size, source, peers):
    """Each peer takes `size` before the array.

    Libraries differ in their default boundary. For boxes and balls that changes nothing: a reflected cell is nearer
    the centre than its image, so it is under the element already.
    """
    element = f"box {size}" if shape == "box" else f"{'ball' if source.rank == 3 else 'disk'} r={size}"
    cells = {"skewed": "uint8", "sparse": "bool"}.get(source.kind, source.kind)
    peers = {name: functools.partial(peer, size) for name, peer in peers.items()}
    return array_case(f"{element}, {cells}", "dilate", source, peers, element={shape: size})


def permute(side, peers):
    return array_case("permute (2, 1, 0), float32", "permute", Input("float32", side), peers, axes=[2, 1, 0])


def distance(side, peers):
    return array_case("distance, bool", "distance", Input("dense", side), peers, tolerance=1e-6)


def median(side, peers):
    return array_case("median 3, uint8", "median", Input("uint8", side), peers, element={"box": 3})


def gaussian(side, peers):
    return array_case("gaussian sigma 2, float32", "gaussian", Input("float32", side), peers, ROUNDING, sigma=2)


def stencil_case(title, fields, formulas, peers):
    """Zeros lie outside, as they do in the peers' halos."""
    output = next(iter(formulas))
    name = f"{title}, float32, {fields[output].size}"
    return Case(name, fields, {"update": formulas}, peers, output, ROUNDING, {"boundary": {"constant": 0}})


def heat(side, peers):
    formulas = {"heat": f"heat + {DIFFUSION} * laplacian(heat)"}
    return stencil_case("7-point heat step", {"heat": Input("float32", side)}, formulas, peers)


def wave(side, peers):
    start = Input("float32", side)
    fields = {"wave": start, "before": start, "velocity": Input("velocity", side)}
    formulas = {
        "wave": f"2 * wave - before + (velocity * {WAVE_DT})^2 * laplacian(wave, {WAVE_ORDER})",
        "before": "wave",
    }
    return stencil_case(f"order-{WAVE_ORDER} wave step", fields, formulas, peers)
