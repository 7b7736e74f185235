"""Steps that rearrange and measure arrays, loops, and what outputs inherit."""

import itertools

import numpy as np
import pytest
from harness import LAYOUTS, save_step
from reference import TYPES, positions, random_array, shifted

SPACING = [2, 0.5, 0.25]
ORIGIN = [10, -3, 0.75]


def expect_positions(batch, name, expected):
    for axis, values in zip("zyx"[-len(expected) :], expected, strict=True):
        batch.expect(batch.update(f"0 * {name} + {axis}"), values)


def test_permute(batch, rng):
    for dtype in TYPES:
        for shape in [(7,), (37, 70), (5, 35, 67)]:
            data = random_array(rng, shape, dtype)
            source = batch.field(data)
            for axes in itertools.permutations(range(len(shape))):
                batch.expect(batch.step("permute", source, axes=axes), data.transpose(axes))
            axes = np.roll(range(len(shape)), 1)
            batch.expect(batch.step("permute", source, in_place=True, axes=axes), data.transpose(axes))
    batch.verify_layouts()


def test_crop(batch, rng):
    for dtype in TYPES:
        for shape in [(90,), (9, 40), (5, 7, 33)]:
            data = random_array(rng, shape, dtype)
            begin = rng.integers(0, shape)
            end = rng.integers(begin, shape) + 1
            output = batch.step("crop", data, rng.random() < 0.5, **{"from": begin, "to": end})
            batch.expect(output, data[tuple(map(slice, begin, end))])
    batch.verify_layouts()


def test_project(batch, rng):
    for dtype in TYPES:
        for shape in [(9, 70), (5, 11, 37)]:
            data = random_array(rng, shape, dtype)
            source = batch.field(data)
            for axis, name in enumerate("zyx"[-len(shape) :]):
                for way in ("max", "min"):
                    batch.expect(batch.step("project", source, axis=name, **{"with": way}), getattr(data, way)(axis))
                for way in ("sum", "mean"):
                    expected = getattr(data.astype(float), way)(axis).astype(dtype if dtype == "float32" else float)
                    output = batch.step("project", source, axis=name, **{"with": way})
                    batch.expect(output, expected, 1e-6 if dtype == "float32" else 1e-14)
    batch.verify_layouts()


def test_outputs_keep_their_positions(batch, rng):
    shape = (5, 6, 9)
    source = batch.field(rng.random(shape), spacing=SPACING, origin=ORIGIN)
    z, y, x = places = positions(shape, SPACING, ORIGIN)
    expect_positions(batch, source, places)
    expect_positions(batch, batch.field(like=source), places)
    expect_positions(batch, batch.step("dilate", source, element={"box": 3}), places)
    cropped = batch.step("crop", source, **{"from": [1, 0, 4], "to": [4, 5, 9]})
    expect_positions(batch, cropped, [p[1:4, :5, 4:] for p in places])
    eroded = batch.step("erode", source, element={"box": [3, 1, 4]}, extent="valid")
    expect_positions(batch, eroded, [p[1:-1, :, 2:-1] for p in places])
    dilated = batch.step("dilate", source, element={"box": [3, 1, 4]}, extent="valid")
    expect_positions(batch, dilated, [p[1:-1, :, 1:-2] for p in places])
    expect_positions(batch, batch.step("permute", source, axes=[2, 0, 1]), [p.transpose(2, 0, 1) for p in (x, z, y)])
    expect_positions(batch, batch.step("project", source, axis="y", **{"with": "max"}), [z[:, 0], x[:, 0]])
    batch.verify_layouts()


def test_boundaries_follow_their_axes(batch, rng):
    data = rng.random((4, 5, 6))
    z, y, x = "periodic", {"constant": 3}, "mirror"
    source = batch.field(data, boundary={"z": z, "y": y, "x": x})
    output = batch.step("permute", source, axes=[2, 0, 1])
    expected = shifted(data.transpose(2, 0, 1), [2, 2, 2], {"z": x, "y": z, "x": y})
    batch.expect(batch.update(f"{output}[2, 2, 2]"), expected)
    output = batch.step("project", source, axis="x", **{"with": "min"})
    batch.expect(batch.update(f"{output}[2, 2]"), shifted(data.min(2), [2, 2], {"y": z, "x": y}))
    output = batch.step("dilate", source, element={"box": 1}, boundary="nearest")
    batch.expect(batch.update(f"{output}[2, 2, 2]"), shifted(data, [2, 2, 2], {"z": z, "y": y, "x": x}))
    batch.verify_layouts()


def test_a_declared_type_is_kept(batch):
    data = np.array([-4.0, 0.5, 1.5, 300])
    declared, undeclared = batch.field(type="uint8", shape=[4]), batch.field(np.zeros(4, np.uint8))
    for name in (declared, undeclared):
        batch.steps.append({"dilate": {"input": batch.field(data), "output": name, "element": {"box": 1}}})
    batch.expect(declared, np.array([0, 0, 2, 255], np.uint8))
    batch.expect(undeclared, data)
    batch.verify()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reduce_and_probe(driver, rng, layout):
    fields, steps, expected = {}, [], {}
    for dtype, shape in zip(TYPES, itertools.cycle([(301,), (13, 41), (5, 7, 19)])):
        data, mask = random_array(rng, shape, dtype), rng.random(shape) < 0.4
        fields |= {f"a_{dtype}": driver.array(dtype, data), f"m_{dtype}": driver.array(f"m_{dtype}", mask)}
        for part, keys, values in [("all", {}, data.ravel()), ("some", {"where": f"m_{dtype}"}, data[mask])]:
            wide = values.astype(float)
            answers = {
                "sum": pytest.approx(wide.sum(), abs=1e-9) if data.dtype.kind == "f" else sum(values.tolist()),
                "mean": pytest.approx(wide.mean(), rel=1e-11),
                "norm2": pytest.approx(np.linalg.norm(wide), rel=1e-7 if dtype == "float32" else 1e-12),
                "min": wide.min(),
                "max": wide.max(),
                "count": np.count_nonzero(values),
            }
            for way, answer in answers.items():
                steps.append({"reduce": {"name": f"{way}_{part}_{dtype}", way: f"a_{dtype}", **keys}})
                expected[f"{way}_{part}_{dtype}"] = answer
        at = rng.integers(0, shape)
        steps.append({"probe": {"name": f"cell_{dtype}", "field": f"a_{dtype}", "at": at}})
        expected[f"cell_{dtype}"] = data[tuple(at)].item()
    assert driver.run({"fields": fields, "steps": steps}, "--layout", layout).results == expected


def test_reduce_is_exact_and_propagates_nan(driver):
    fields = {
        "big": driver.array("big", np.array([2**53 + 1, 2, 4], np.int64)),
        "long": {"type": "float32", "shape": [2**20], "init": 0.1},
        "gap": driver.array("gap", np.array([1, np.nan, 3])),
    }
    reductions = {
        "total": ({"sum": "big"}, 2**53 + 7),
        "largest": ({"max": "big"}, 2**53 + 1),
        "in_double": ({"sum": "long"}, pytest.approx(2**20 * float(np.float32(0.1)), rel=1e-10)),
        "formula": ({"sum": "gap^2 + ix", "where": "not isnan(gap)"}, 12),
        "gaps": ({"count": "isnan(gap)"}, 1),
    } | {f"nan_{way}": ({way: "gap"}, "nan") for way in ("sum", "mean", "min", "max", "norm2")}
    steps = [{"reduce": {"name": name, **keys}} for name, (keys, _) in reductions.items()]
    results = driver.run({"fields": fields, "steps": steps}).results
    assert results == {name: answer for name, (_, answer) in reductions.items()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_histogram(driver, rng, layout):
    mask = rng.random((5, 9, 31)) < 0.5
    cases = {
        "bytes": (random_array(rng, mask.shape, "uint8"), 256, [0, 256]),
        "closed": (rng.integers(-3, 14, mask.shape).astype(np.int32), 5, [0, 10]),
        "singles": (random_array(rng, mask.shape, "float32"), 16, [-8, 24]),
        "on_edges": (rng.integers(-1, 12, mask.shape) / 10, 10, [0, 1]),
        "many": (rng.random(mask.shape), 20000, [0, 1]),
    }
    fields, steps = {"mask": driver.array("mask", mask)}, []
    for name, (data, bins, limits) in cases.items():
        fields[name] = driver.array(name, data)
        keys = {"input": name, "bins": bins, "range": limits}
        steps.append({"histogram": {"name": f"all_{name}", **keys}})
        steps.append({"histogram": {"name": f"some_{name}", "where": "mask", **keys}})
    steps.append({"write": {"results": ["all_bytes"], "file": "bins.csv"}})
    outcome = driver.run({"fields": fields, "steps": steps}, "--layout", layout)
    for name, (data, bins, limits) in cases.items():
        for part, values in [("all", data), ("some", data[mask])]:
            counts, edges = np.histogram(values.astype(float), bins, limits)
            assert outcome.results[f"{part}_{name}"]["counts"] == counts.tolist(), (part, name)
            np.testing.assert_allclose(outcome.results[f"{part}_{name}"]["edges"], edges, rtol=0, atol=1e-12)
            outside = [outcome.results[f"{part}_{name}"][key] for key in ("below", "above", "nan")]
            assert outside == [(values < limits[0]).sum(), (values > limits[1]).sum(), 0], (part, name)
    counts = outcome.results["all_bytes"]["counts"]
    table = outcome.table("bins.csv")
    np.testing.assert_allclose(table.pop("fraction"), np.divide(counts, sum(counts)))
    np.testing.assert_allclose(table.pop("cumulative"), np.cumsum(counts) / sum(counts))
    assert table == {"low": [*range(256)], "high": [*range(1, 257)], "count": counts}


def test_a_histogram_accounts_for_every_cell(driver, ranks):
    data = np.array([-np.inf, -1, 0, 1, 2, 2.5, 7, np.inf, np.nan, np.nan, np.nan, np.nan])
    fields = {"a": driver.array("a", data), "b": driver.array("b", data.astype(np.float32).reshape(3, 2, 2))}
    steps = [
        {"histogram": {"name": "even", "input": "a", "bins": 2, "range": [0, 2]}},
        {"histogram": {"name": "listed", "input": "b", "bins": [0, 1, 2]}},
        {"histogram": {"name": "some", "input": "a", "bins": [0, 1, 2], "where": "ix % 2 == 0"}},
        {"write": {"results": ["even"], "file": "even.csv"}},
    ]
    outcome = driver.run({"fields": fields, "steps": steps})
    whole = {"counts": [1, 2], "edges": [0, 1, 2], "below": 2, "above": 3, "nan": 4}
    some = whole | {"counts": [1, 1], "below": 1, "above": 1, "nan": 2}
    assert outcome.results == {"even": whole, "listed": whole, "some": some}
    first_row = [(title, column[0]) for title, column in outcome.table("even.csv").items()]
    shares = [("fraction", 1 / 3), ("cumulative", 1 / 3)]
    assert first_row == [("low", 0), ("high", 1), ("count", 1), *shares, ("below", 2), ("above", 3), ("nan", 4)]


def test_norms_and_means_neither_overflow_nor_underflow(driver, ranks):
    cases = [
        ("norm2", np.array([1e200, 1e200]), 2**0.5 * 1e200),
        ("norm2", np.array([3e-200, 4e-200]), 5e-200),
        ("norm2", np.array([[3e-200, 0], [1, -4e200], [3e200, 0]]), 5e200),
        ("norm2", np.full((4, 5, 20), 1e-170), 2e-169),
        ("norm2", np.full((4, 5, 20), 2.0**127, np.float32), 20 * 2.0**127),
        ("norm2", np.full(400, 2.0**-120, np.float32), 20 * 2.0**-120),
        ("mean", np.array([1.5e308, 1.7e308]), 1.6e308),
        ("mean", np.full((4, 5, 20), -1e308), -1e308),
        ("mean", np.full(400, 1e-305), 1e-305),
    ]
    fields, steps, expected = {}, [], {}
    for number, (way, data, answer) in enumerate(cases):
        a = f"a{number}"
        fields[a] = driver.array(a, data)
        steps += [
            {"reduce": {"name": f"bare_{a}", way: a}},
            {"reduce": {"name": f"formula_{a}", way: f"1 * {a}", "where": "ix >= 0"}},
            {"update": {f"copy_{a}": f"1 * {a}"}},
            {"reduce": {"name": f"fused_{a}", way: f"copy_{a}"}},
        ]
        expected |= {f"{how}_{a}": pytest.approx(answer, rel=1e-12, abs=0) for how in ("bare", "formula", "fused")}
    assert driver.run({"fields": fields, "steps": steps}).results == expected


def test_results_feed_later_formulas(driver):
    steps = [
        {"reduce": {"name": "average", "mean": "a"}},
        {"compute": {"twice": "scale * average", "above": "1 / 0", "below": "-1 / 0"}},
        {"update": {"a": "a - twice"}},
        {"check": {"that": "twice == 6 and average < twice"}},
        save_step("a"),
    ]
    outcome = driver.run({"parameters": {"scale": 2}, "fields": {"a": {"values": [1, 2, 6]}}, "steps": steps})
    assert outcome.results == {"average": 3, "twice": 6, "above": "inf", "below": "-inf"}
    assert outcome.field("a").tolist() == [-5, -4, 0]


def test_a_false_check_stops_the_run(driver):
    steps = [{"reduce": {"name": "total", "sum": "a"}}, {"check": {"that": "total > 100"}}, save_step("a")]
    outcome = driver.run({"fields": {"a": {"values": [1, 2]}}, "steps": steps}, status=1)
    assert "total > 100" in outcome.stderr
    assert outcome.files() == []


def test_repeat_with_every(driver):
    body = [
        {"update": {"a": "a + step"}},
        {"probe": {"name": "first", "field": "a", "at": [0]}},
        {"reduce": {"name": "total", "sum": "a", "every": 3}},
        {"write": {"field": "a", "file": "a_{step}.npy", "every": 4}},
    ]
    steps = [{"repeat": {"times": 9, "steps": body}}, {"write": {"results": ["total"], "file": "total.csv"}}]
    outcome = driver.run({"fields": {"a": {"values": [0, 1]}}, "steps": steps})
    assert outcome.results == {"first": [0, 1, 3, 6, 10, 15, 21, 28, 36], "total": [7, 31, 73]}
    assert outcome.files() == ["a_3.npy", "a_7.npy", "total.csv"]
    assert outcome.field("a_3").tolist() == [6, 7]
    assert outcome.field("a_7").tolist() == [28, 29]
    assert outcome.table("total.csv") == {"step": [2, 5, 8], "total": [7, 31, 73]}


def test_step_counts_the_innermost_repeat(batch):
    name = batch.field(values=[0])
    inner = {"repeat": {"times": 3, "steps": [{"update": {name: f"{name} + step"}}]}}
    batch.steps.append({"repeat": {"times": 2, "steps": [inner, {"update": {name: f"{name} + 100 * step"}}]}})
    batch.expect(name, np.array([106.0]))
    batch.verify()


def halving(times, every):
    body = [{"update": {"a": "a / 2"}}, {"reduce": {"name": "largest", "max": "a", "every": every}}]
    loop = {"repeat": {"times": times, "until": "largest < 3", "steps": body}}
    return {"fields": {"a": {"values": [64, 1]}}, "steps": [loop]}


@pytest.mark.parametrize(("times", "every", "seen"), [(50, 1, [32, 16, 8, 4, 2]), (6, 3, [8, 1])])
def test_until_ends_a_repeat(driver, times, every, seen):
    assert driver.run(halving(times, every)).results["largest"] == seen


def test_an_until_that_stays_false_fails(driver):
    assert "largest < 3" in driver.run(halving(4, 1), status=1).stderr


def test_for_sweeps_an_element(driver):
    body = [
        {"dilate": {"input": "seed", "output": "grown", "element": {"box": "2 * r + 1"}}},
        {"reduce": {"name": "cells", "count": "grown"}},
        {"compute": {"share": "cells / r"}},
        {"write": {"field": "grown", "file": "grown_{r}.npy"}},
    ]
    steps = [
        {"for": {"each": "r", "in": [1, 4, 2], "steps": body}},
        {"write": {"results": ["cells", "share"], "file": "sweep.csv"}},
    ]
    seed = {"type": "bool", "shape": [11, 13], "init": "iy == 5 and ix == 6"}
    outcome = driver.run({"fields": {"seed": seed}, "steps": steps})
    assert outcome.results == {"cells": [9, 81, 25], "share": [9, 20.25, 12.5]}
    assert [outcome.field(f"grown_{r}").sum() for r in (1, 4, 2)] == [9, 81, 25]
    assert outcome.table("sweep.csv") == {"r": [1, 4, 2], **outcome.results}
