"""Whole problems."""

import gc
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
import tessella
from support import CHECKOUT, assert_same

POROSITY = """
parameters: {level: 100}
fields:
  scan: {file: scan.tif, channel: 1, spacing: 0.5}
steps:
  - update: {pores: "scan < level"}
  - reduce: {name: porosity, mean: pores}
  - distance: {input: pores, output: radius}
"""


@pytest.fixture
def scan(rng):
    return rng.integers(0, 256, (12, 14, 16), np.uint8)


def test_an_array_takes_the_place_of_a_file(kind, scan):
    Path("porosity.yaml").write_text(POROSITY)
    given = kind.put(scan)
    report = tessella.run("porosity.yaml", fields={"scan": given}, parameters={"level": np.uint8(90)})
    assert report.results == {"porosity": (scan < 90).mean()}
    assert report.fields["scan"] is given
    assert report.space == ("Cuda" if kind.is_on_gpu else "OpenMP")
    assert [step["kind"] for step in report.steps] == ["update", "reduce", "distance"]
    radius = report.fields["radius"]
    del report
    gc.collect()
    radius += 1
    np.testing.assert_allclose(kind.get(radius), scipy.ndimage.distance_transform_edt(scan < 90, 0.5) + 1, rtol=1e-6)


def test_the_callers_array_is_never_written(kind, scan):
    given = kind.put(scan)
    steps = [{"update": {"old": "scan"}}, {"crop": {"input": "scan", "output": "scan", "to": 4}}]
    steps += [{"repeat": {"times": 3, "steps": [{"update": {"scan": "scan / 2", "old": "old + 1"}}]}}]
    fields = tessella.run({"steps": steps}, fields={"scan": given}).fields
    assert_same(kind.get(given), scan)
    np.testing.assert_array_equal(kind.get(fields["scan"]), scan[:4, :4, :4] / 8)


def test_a_field_that_copies_another_has_its_own_cells():
    given = np.ones(4)
    steps = [{"update": {"a": "u", "b": "2 * u"}}, {"update": {"c": "b"}}]
    fields = tessella.run({"steps": steps}, fields={"u": given}).fields
    fields["a"] += 1
    fields["b"] += 1
    assert (given.tolist(), fields["c"].tolist()) == ([1] * 4, [2] * 4)


def test_an_array_is_still_like_its_model():
    declared = {"a": {"shape": [4], "spacing": 0.5, "boundary": "periodic"}, "m": {"like": "a"}}
    problem = {"fields": declared, "steps": [{"distance": {"input": "m", "output": "d"}}]}
    assert tessella.run(problem, fields={"m": [0, 1, 1, 1]}).fields["d"].tolist() == [0, 0.5, 1, 0.5]
    with pytest.raises(tessella.InputError, match="^fields.m.like: this gives the shape"):
        tessella.run(problem, fields={"m": [0, 1]})


def test_a_declared_type_holds_the_array_or_refuses_it(scan):
    def run(declared):
        return tessella.run({"fields": {"u": {"type": declared, "shape": [2], "init": 1}}}, fields={"u": scan})

    assert_same(run(np.float32).fields["u"], scan.astype(np.float32))
    with pytest.raises(tessella.InputError, match="^fields.u.type: 'u' is declared int8, which may not hold"):
        run("int8")


def test_keep_names_the_fields(scan):
    Path("porosity.yaml").write_text(POROSITY)
    assert list(tessella.run(Path("porosity.yaml"), fields={"scan": scan}, keep="radius").fields) == ["radius"]
    assert tessella.run("porosity.yaml", fields={"scan": scan}, keep=[]).fields == {}
    with pytest.raises(tessella.InputError, match="did you mean 'radius'"):
        tessella.run("porosity.yaml", fields={"scan": scan}, keep=["radios"])


def test_results_keep_their_types():
    steps = [
        {"reduce": {"name": "total", "sum": "big"}},
        {"histogram": {"name": "counts", "input": "labels", "bins": np.array([0.5, 1.5, 9])}},
        {"for": {"each": "k", "in": range(3), "steps": [{"compute": {"twice": "2 * k"}}]}},
        {"measure": {"name": "regions", "labels": "labels", "columns": ("cells",)}},
    ]
    fields = {"big": np.int64([-(2**63), -(2**63), 1]), "labels": np.uint8([0, 1, 4, 4])}
    report = pickle.loads(pickle.dumps(tessella.run({"steps": steps}, fields=fields, report="report.json")))
    assert report.results["total"] == 1 - 2**64
    np.testing.assert_equal(
        report.results["counts"], {"counts": [1, 2], "edges": [0.5, 1.5, 9], "below": 1, "above": 0, "nan": 0}
    )
    assert (report.results["twice"], report.history["twice"].tolist()) == (4, [0, 2, 4])
    np.testing.assert_equal(report.results["regions"], {"label": [1, 4], "cells": [1, 2]})
    assert json.loads(Path("report.json").read_text())["results"]["twice"] == [0, 2, 4]


def test_a_problem_without_arrays_gives_numpys():
    for layout in ("right", "left"):
        settings = {"execution.layout": layout, "grid.shape": (16, 32, 48), "steps.3.check.that": "cells > 0"}
        report = tessella.run(CHECKOUT / "inputs" / "quick_start.yaml", output_dir="out", settings=settings)
        assert report.fields["balls"][8, 8, 5:12].all()
        assert report.fields["balls"].sum() == report.results["cells"] == 6 * 123
    assert Path("out/balls.tif").exists()


def test_text_stays_text():
    name = 'a "b": [c], #d \\ é.npy'
    tessella.run({"fields": {"u": {"values": [1, 2]}}, "steps": [{"write": {"field": "u", "file": Path(name)}}]})
    problem = {"fields": {"u": {"file": "other.npy"}}}
    assert tessella.run(problem, settings={"fields.u.file": name}).fields["u"].tolist() == [1, 2]


def test_a_restart_goes_on():
    steps = [{"update": {"u": "u + v"}}, {"checkpoint": {"file": "state.h5"}}]
    problem = {"parameters": {"n": 2}, "steps": [{"repeat": {"times": "n", "steps": steps}}]}
    fields = {"u": np.zeros(3), "v": np.arange(3.0)}
    tessella.run(problem, fields=fields)
    report = tessella.run(problem, fields=fields | {"v": np.ones(3)}, parameters={"n": 5}, restart="state.h5")
    assert (report.fields["u"].tolist(), report.steps[1]["calls"]) == ([0, 5, 10], 3)


def test_a_failed_run_has_its_report():
    steps = [{"reduce": {"name": "top", "max": "u"}}, {"check": {"that": "top < 1"}}]
    with pytest.raises(tessella.RunError, match="^steps.1.check.that: check failed") as failed:
        tessella.run({"steps": steps}, fields={"u": [1, 2]})
    assert pickle.loads(pickle.dumps(failed.value)).report.results == {"top": 2}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"fields": {"scan": [1], "scam": [1]}}, "given for 'scam'.*did you mean 'scan'"),
        ({"fields": {"scan": [1]}, "parameters": {"levels": 1}}, "did you mean 'level'"),
        ({}, r"^porosity.yaml:4:\d+: .*scan.tif"),
    ],
)
def test_a_mistake_is_named(keys, message):
    Path("porosity.yaml").write_text(POROSITY)
    with pytest.raises(tessella.InputError, match=message):
        tessella.run("porosity.yaml", **keys)


def test_warnings_are_pythons():
    step = {"select": {"labels": "u", "output": "v", "keep": "cells > volume"}}
    with pytest.warns(UserWarning, match="^steps.0.select.keep: .*hides the column"):
        tessella.run({"parameters": {"volume": 1}, "steps": [step]}, fields={"u": [1, 1]})
