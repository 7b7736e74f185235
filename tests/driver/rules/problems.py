"""Short forms of steps, and what every refusal has in common."""

import re


def update(**formulas):
    return {"update": formulas}


def repeat(times, *steps, **keys):
    return {"repeat": {"times": times, "steps": steps, **keys}}


def sweep(values, *steps):
    return {"for": {"each": "k", "in": values, "steps": steps}}


def write(field, file, **keys):
    return {"write": {"field": field, "file": file, **keys}}


def refused(driver, problem, *words):
    """The message, which gives a place and holds `words`. Not even a write before all other steps leaves a file."""
    early = write(next(iter(problem["fields"])), "early.npy")
    outcome = driver.run(problem | {"steps": [early, *problem["steps"]]}, status=2)
    assert outcome.files() == []
    assert re.search(r"problem\.yaml:\d+:\d+: \S", outcome.stderr), outcome.stderr
    for word in words:
        assert word in outcome.stderr
    return outcome.stderr


def run_silently(driver, problem, *flags):
    outcome = driver.run(problem, *flags)
    assert not re.search("unstable|not finite|boundary", outcome.stderr), outcome.stderr
    return outcome
