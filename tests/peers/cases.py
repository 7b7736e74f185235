"""The work to compare: random inputs, and the steps that tessella runs on them."""

import functools
import itertools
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
RELAXATION = 1.07
# A CPU compiles a formula for a loop of this many cells times calls.
COMPILED_WORK = 2**28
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
    may_differ: float = 0  # the part of the cells that need not be equal
    is_table: bool = False  # whether the output is a table, not a field
    field_keys: dict = field(default_factory=dict)
    bench_row: str = ""  # the row of `tessella bench` that does such work
    fewest_calls: int = 1  # of a timed loop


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

    @property
    def cells(self):
        return {"skewed": "uint8", "sparse": "bool"}.get(self.kind, self.kind)

    def array(self):
        return random_array(self.kind, (self.side,) * self.rank)


@functools.cache
def random_array(kind, shape):
    if kind == "float32":
        return np.random.default_rng(1).random(shape, np.float32)
    if kind == "uint8":
        return np.random.default_rng(2).integers(0, 256, shape, np.uint8)
    if kind == "uint16":
        return np.random.default_rng(5).integers(0, 65536, shape, np.uint16)
    if kind == "solid":
        return (np.random.default_rng(6).random(shape) < 0.3).astype(np.float32)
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


def array_case(title, bench_row, kind, source, peers, tolerance=0, **keys):
    step = {kind: {"input": source.name, "output": "out", **keys}}
    return Case(f"{title}, {source.size}", {source.name: source}, step, peers, tolerance=tolerance, bench_row=bench_row)


def dilation(shape, size, source, peers):
    """Each peer takes `size` before the array.

    Libraries differ in their default boundary. For boxes and balls that changes nothing: a reflected cell is nearer
    the centre than its image, so it is under the element already.
    """
    title = f"{element_name(shape, size, source)}, {source.cells}"
    peers = {name: functools.partial(peer, size) for name, peer in peers.items()}
    return array_case(
        title, title + (", image" if source.rank == 2 else ""), "dilate", source, peers, element={shape: size}
    )


def element_name(shape, size, source):
    return f"{'disk' if shape == 'ball' and source.rank == 2 else shape} {size}"


def permute(side, peers):
    source = Input("float32", side)
    return array_case("permute (2, 1, 0), float32", "permute (2, 1, 0)", "permute", source, peers, axes=[2, 1, 0])


def distance(side, peers):
    return array_case("distance, bool", "distance", "distance", Input("dense", side), peers, tolerance=1e-6)


def median(shape, size, source, peers, boundary="reflect"):
    """Each peer takes the footprint before the array."""
    title = f"median, {element_name(shape, size, source)}, {source.cells}"
    footprint = np.ones([size] * source.rank, bool) if shape == "box" else ball(size, source.rank)
    peers = {name: functools.partial(peer, footprint) for name, peer in peers.items()}
    row = title + (", image" if source.rank == 2 else ("" if size == 3 else ", half side"))
    return array_case(title, row, "median", source, peers, element={shape: size}, boundary=boundary)


def gaussian(side, peers):
    source = Input("float32", side)
    return array_case("gaussian sigma 2, float32", "gaussian, sigma 2", "gaussian", source, peers, ROUNDING, sigma=2)


def stencil_case(title, bench_row, fields, formulas, peers):
    """Zeros lie outside, as they do in the peers' halos."""
    output = next(iter(formulas))
    name = f"{title}, float32, {fields[output].size}"
    calls = 1 + COMPILED_WORK // fields[output].side ** 3
    return Case(
        name,
        fields,
        {"update": formulas},
        peers,
        output,
        ROUNDING,
        field_keys={"boundary": {"constant": 0}},
        bench_row=bench_row,
        fewest_calls=calls,
    )


def heat(side, peers):
    formulas = {"heat": f"heat + {DIFFUSION} * laplacian(heat)"}
    return stencil_case(
        "7-point heat step", "7-point step by formula", {"heat": Input("float32", side)}, formulas, peers
    )


def wave(side, peers):
    start = Input("float32", side)
    fields = {"wave": start, "before": start, "velocity": Input("velocity", side)}
    formulas = {
        "wave": f"2 * wave - before + (velocity * {WAVE_DT})^2 * laplacian(wave, {WAVE_ORDER})",
        "before": "wave",
    }
    return stencil_case(f"order-{WAVE_ORDER} wave step", "order-8 wave step", fields, formulas, peers)


def lattice(side, peers):
    """D3Q19: pull streaming with halfway bounce-back, and a BGK collision towards the equilibrium of Stokes flow."""
    velocities = [c for c in itertools.product((-1, 0, 1), repeat=3) if np.dot(c, c) < 3]
    arriving = [
        f"where(solid{[-d for d in c]}, f{len(velocities) - 1 - q}, f{q}{[-d for d in c]})"
        for q, c in enumerate(velocities)
    ]

    def signed_sum(signs, terms):
        return (
            "(0" + "".join(f" {'-+'[sign > 0]} {term}" for sign, term in zip(signs, terms, strict=True) if sign) + ")"
        )

    density = signed_sum([1] * len(arriving), arriving)
    momentum = [signed_sum(signs, arriving) for signs in zip(*velocities, strict=True)]
    formulas = {}
    for q, (c, own) in enumerate(zip(velocities, arriving, strict=True)):
        equilibrium = f"({density} + 3 * {signed_sum(c, momentum)}) / {(3, 18, 36)[np.dot(c, c)]}"
        formulas[f"f{q}"] = f"{own} + {RELAXATION} * ({equilibrium} - {own})"
    fields = {"solid": Input("solid", side)} | {name: Input("float32", side) for name in formulas}
    return stencil_case("D3Q19 step", "D3Q19 step, half side", fields, formulas, peers)
