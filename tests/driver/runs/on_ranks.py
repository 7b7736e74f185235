"""Runs a problem on many ranks, and compares what it makes with a run on one."""

import math

import h5py
import numpy as np
import pytest
import tifffile
from harness import assert_same


def commas(counts):
    return ",".join(map(str, counts))


def on(driver, ranks, problem, *flags, status=0):
    """`ranks` is a count, or a tuple of the ranks along each axis of the problem's largest field."""
    cuts = isinstance(ranks, tuple)
    driver.ranks = math.prod(ranks) if cuts else ranks
    driver.environment["OMP_NUM_THREADS"] = "1" if driver.ranks > 1 else "2"
    outcome = driver.run(problem, *flags, *(["--decomposition", commas(ranks)] if cuts else []), status=status)
    if status == 0:
        assert outcome.report["ranks"] == driver.ranks
        assert not cuts or outcome.report["decomposition"][-len(ranks) :] == list(ranks)
    return outcome


def contents(path):
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".tif":
        return tifffile.imread(path)
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return next(iter(file.values()))[...]
    return np.frombuffer(path.read_bytes(), np.uint8)


def assert_same_run(many, one, tolerance=0, labels=None):
    assert many.files() == one.files()
    where = f"on {many.report.get('decomposition', 'one rank')} in layout {many.report['layout']}"
    for name in one.files():
        label = f"{name} {where}: {(labels or {}).get(name)}"
        assert_same(contents(many.folder / name), contents(one.folder / name), label, tolerance)
    assert many.results.keys() == one.results.keys()
    for name, value in one.results.items():
        close = value if isinstance(value, dict) else pytest.approx(value, rel=tolerance or 1e-12, abs=tolerance)
        assert name.endswith(("_iterations", "_residual")) or many.results[name] == close, f"{name} {where}"


def saving_each_step(fields, steps):
    """A problem that saves what each step makes, and a label for each of its files."""
    saved, labels = [], {}
    for number, step in enumerate(steps):
        [(kind, keys)] = step.items()
        name = keys.get("output") or keys.get("unknown") or (kind == "update" and next(iter(keys)))
        saved += [step, {"write": {"field": name, "file": f"{number}.npy"}}] if name else [step]
        labels[f"{number}.npy"] = f"{step} of {fields.get(keys.get('input'))}"
    return {"fields": fields, "steps": saved}, labels


def compare(driver, fields, steps, cases, *flags, tolerance=0):
    """Compares what each step makes for each pair of ranks and layout, run with `flags`, with a plain run on one rank.

    Returns the plain run and then the others.
    """
    problem, labels = saving_each_step(fields, steps)
    outcomes = [on(driver, 1, problem)]
    for ranks, layout in cases:
        outcomes.append(on(driver, ranks, problem, "--layout", layout, *flags))
        assert_same_run(outcomes[-1], outcomes[0], tolerance, labels)
    return outcomes
