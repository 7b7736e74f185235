"""The memory and the messages of the region steps, on shapes that could make them grow faster than the cells."""

import numpy as np
import pytest
from harness import HAS_MPI
from regions.definitions import spiral

STEPS = {
    "label": ({"input": "a", "output": "b"}, "bool", 4 + 8),
    "label by value": ({"input": "a", "output": "b", "by_value": True}, "uint8", 4 + 8),
    "fill_holes": ({"input": "a", "output": "b"}, "bool", 1 + 8),
    "reconstruct": ({"input": "a", "mask": "a", "output": "b"}, "float64", 8 + 8),
    "maxima": ({"input": "a", "output": "b", "height": 1}, "float64", 1 + 8),
    "watershed": ({"input": "a", "markers": "m", "output": "b"}, "float64", 1 + 4 + 12),
    "select": ({"labels": "a", "output": "b", "keep": "surface > 1"}, "int32", 4 + 8),
}


@pytest.mark.parametrize("name", STEPS)
def test_bytes_for_each_cell(driver, name):
    driver.environment["OMP_NUM_THREADS"] = "2"  # each has room for a tile
    keys, dtype, beside_input = STEPS[name]
    fields = {"a": {"type": dtype, "init": "(iz + iy + ix) % 2"}}
    fields |= {"m": {"type": "bool", "init": "ix == 0"}} if "markers" in keys else {}
    problem = {"grid": {"shape": [160] * 3}, "fields": fields, "steps": [{name.split()[0]: keys}]}
    assert driver.run(problem).report["peak_bytes"] < (np.dtype(dtype).itemsize + beside_input + 0.3) * 160**3


@pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI")
def test_a_spiral_through_many_blocks_takes_few_rounds(driver):
    driver.ranks, driver.environment["OMP_NUM_THREADS"] = 4, "1"
    calls = []
    for side in (64, 1024):
        fields = {"a": driver.array("a", spiral(side))}
        outcome = driver.run(
            {"fields": fields, "steps": [{"label": {"input": "a", "output": "b", "name": "n"}}]},
            "--decomposition",
            "2,2",
        )
        assert outcome.results["n"] == 1
        calls.append(outcome.report["collective_calls"])
    assert calls[1] < 2 * calls[0]


@pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI")
def test_a_flood_wraps_within_its_block_without_messages(driver):
    driver.ranks, driver.environment["OMP_NUM_THREADS"] = 2, "1"
    fields = {
        "helix": {"type": "uint8", "init": "(iy - ix) % 8 < 2"},
        "start": {"type": "uint8", "init": "iy + ix == 0"},
    }
    steps = [
        {
            "watershed": {
                "input": "helix",
                "markers": "start",
                "mask": "helix",
                "output": "b",
                "boundary": {"x": "periodic"},
            }
        }
    ]
    problems = [{"grid": {"shape": [turns * 8, 8]}, "fields": fields, "steps": steps} for turns in (10, 1000)]
    few, many = (driver.run(problem, "--decomposition", "2,1").report["collective_calls"] for problem in problems)
    assert many == few
