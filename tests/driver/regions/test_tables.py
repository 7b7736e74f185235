"""`measure`, `select` and `surface`, and what other steps do with a table."""

import numpy as np
import pytest
from reference import INTEGERS, TYPES, pick, random_array
from regions.definitions import random_shape, relief
from scipy import ndimage
from skimage import measure


def random_labels(rng, shape, dtype):
    """Sparse labels of blobs, some of which have several parts."""
    parts, count = ndimage.label(relief(rng, shape, bool))
    limits = np.iinfo(dtype)
    names = rng.integers(limits.min, limits.max, 1 + count // 2, dtype=dtype, endpoint=True)
    return np.append(np.zeros(1, dtype), rng.choice(names, count))[parts]


def expected_table(labels, intensity, spacing, origin):
    names = np.unique(labels[labels != 0])
    rows = np.where(labels != 0, np.searchsorted(names, labels) + 1, 0)
    table = {"label": names.tolist(), "cells": np.bincount(rows.ravel())[1:].tolist()}
    table["volume"] = np.multiply(table["cells"], np.prod(spacing))
    cells = [np.nonzero(rows == row + 1) for row in range(len(names))]
    axes = list(enumerate("zyx"[-labels.ndim :]))
    table |= {f"centroid_{name}": [origin[a] + spacing[a] * at[a].mean() for at in cells] for a, name in axes}
    table |= {f"from_{name}": [at[a].min() for at in cells] for a, name in axes}
    table |= {f"to_{name}": [at[a].max() + 1 for at in cells] for a, name in axes}
    for name in ("sum", "mean", "min", "max", "std"):
        table[name] = [getattr(np, name)(intensity[at].astype(float)) for at in cells]
    return table


def assert_table(actual, expected):
    assert list(actual) == list(expected)
    assert actual["label"] == list(expected["label"])
    for name, values in expected.items():
        scale = np.nanmax(np.abs(np.append(np.array(values, float), 1)))
        np.testing.assert_allclose(
            np.array(actual[name], float), np.array(values, float), 0, 1e-7 * scale, err_msg=name
        )


def verify_tables(batch, expected):
    for outcome in batch.verify_everywhere():
        for name, table in expected.items():
            assert_table(outcome.results[name], table)


def test_the_usual_columns(batch, rng):
    expected = {}
    for number in range(33):
        rank = 1 + number % 3
        shape, spacing, origin = random_shape(rng, rank), rng.uniform(0.5, 2, rank), rng.uniform(-5, 5, rank)
        labels = random_labels(rng, shape, INTEGERS[number % len(INTEGERS)])
        intensity = random_array(rng, shape, TYPES[number // 3])
        if intensity.dtype.kind == "f":
            intensity[rng.random(shape) < 0.002] = np.nan
        keys = {"labels": batch.field(labels), "intensity": batch.field(intensity, spacing=spacing, origin=origin)}
        batch.steps.append({"measure": {**keys, "name": f"t{number}"}})
        expected[f"t{number}"] = expected_table(labels, intensity, spacing, origin)
    verify_tables(batch, expected)


def test_shapes_as_scikit_image(batch, rng):
    expected = {}
    for number, shape in enumerate([(40, 70), (31, 45), (12, 20, 40), (17, 9, 35)]):
        rank = len(shape)
        smooth = ndimage.gaussian_filter(rng.standard_normal(shape), 1)
        labels = measure.label(np.pad(smooth > 0.1, 1 - number % 2), connectivity=1)
        regions = measure.regionprops(labels)
        table = {"label": [region.label for region in regions], "euler": [region.euler_number for region in regions]}
        table["diameter"] = [region.equivalent_diameter_area for region in regions]
        spreads = [np.linalg.eigvalsh(np.cov(region.coords.T, bias=True))[::-1] for region in regions]
        table |= {f"length_{k + 1}": 2 * np.sqrt((rank + 2) * np.abs(spreads)[:, k]) for k in range(rank)}
        assert rank == 3 or table["length_1"] == pytest.approx([region.axis_major_length for region in regions])
        for axis, name in enumerate("zyx"[-rank:]):
            table[f"touches_{name}_low"] = [region.bbox[axis] == 0 for region in regions]
            table[f"touches_{name}_high"] = [region.bbox[rank + axis] == labels.shape[axis] for region in regions]
        if number == 0:
            table["surface"] = [region.perimeter_crofton for region in regions]
        table["size_rank"] = np.argsort(np.argsort([-region.area for region in regions], kind="stable")) + 1
        batch.steps.append(
            {"measure": {"labels": batch.field(labels), "name": f"t{number}", "columns": list(table)[1:]}}
        )
        expected[f"t{number}"] = table
    verify_tables(batch, expected)


def test_no_digits_are_lost(batch, rng):
    small = {"labels": batch.field(np.array([1, 1, 3])), "intensity": batch.field(np.array([100, 120, 7], np.int8))}
    noise = rng.integers(0, 9, 999)
    offset = {"labels": batch.field(np.ones(999, bool)), "intensity": batch.field(1e15 + noise)}
    batch.steps.append({"measure": {**small, "name": "small", "columns": "mean"}})
    batch.steps.append({"measure": {**offset, "name": "offset", "columns": "std"}})
    verify_tables(batch, {"small": {"label": [1, 3], "mean": [110, 7]}, "offset": {"label": [1], "std": [noise.std()]}})


def test_select(batch, rng):
    for number in range(16):
        shape = random_shape(rng, 3)
        labels, intensity = random_labels(rng, shape, INTEGERS[number % 8]), rng.integers(0, 9, shape)
        table = {key: np.array(values) for key, values in expected_table(labels, intensity, [1] * 3, [0] * 3).items()}
        ranks = np.argsort(np.argsort(-table["cells"], kind="stable")) + 1
        keep, kept = pick(
            rng,
            [
                ("size_rank <= 3", ranks <= 3),
                ("touches_z_low and not touches_x_high", (table["from_z"] == 0) & (table["to_x"] < shape[2])),
                ("mean > 4 or cells == 2", (table["mean"] > 4) | (table["cells"] == 2)),
            ],
        )
        name = batch.field(labels)
        batch.steps.append(
            {"select": {"labels": name, "output": name, "keep": keep, "intensity": batch.field(intensity)}}
        )
        batch.expect(name, labels * np.isin(labels, np.unique(labels[labels != 0])[kept]))
    batch.verify_everywhere()


def test_many_regions(batch):
    labels = np.arange(300 * 400, dtype=np.int64).reshape(300, 400) * 2971215073  # a Fibonacci number
    name = batch.field(labels)
    batch.steps.append({"measure": {"labels": name, "name": "all", "columns": "cells"}})
    batch.steps.append({"select": {"labels": name, "output": "odd", "keep": "size_rank % 2"}})
    batch.expect("odd", labels * (labels % 2))
    verify_tables(batch, {"all": {"label": labels.ravel()[1:].tolist(), "cells": np.ones(labels.size - 1)}})


def test_surfaces(driver, ranks):
    ball = "(z - 20.5)^2 + (y - 19.6)^2 + (x - 20)^2 <= 15^2"
    fields = {
        "ball": {"type": "bool", "shape": [41, 41, 41], "init": ball},
        "half": {"type": "bool", "shape": [41, 41, 41], "init": "z > 20.5"},
        "flat": {"type": "uint8", "shape": [28, 82, 60], "spacing": [1.5, 0.5, 0.7], "init": ball},
        "split": {
            "type": "bool",
            "shape": [41] * 3,
            "boundary": "periodic",
            "init": ball.replace("x -", "(x + 17) % 41 -"),
        },
        "disc": {"type": "bool", "shape": [41, 41], "init": "(y - 19.6)^2 + (x - 20.3)^2 <= 15^2"},
        "rod": {
            "type": "bool",
            "shape": [1, 41, 41],
            "spacing": [3, 1, 1],
            "init": "(y - 19.6)^2 + (x - 20.3)^2 <= 15^2",
        },
        "pipe": {"type": "bool", "shape": [3, 41, 41], "init": "(y - 19.6)^2 + (x - 20.3)^2 <= 15^2"},
        "line": {"values": [1, 0, 1, 1, 0]},
        "full": {"shape": [5, 6, 7], "init": 1},
    }
    steps = [{"surface": {"input": name, "name": f"of_{name}"}} for name in fields]
    steps += [{"surface": {"input": "ball", "against": "half", "name": "cap"}}]
    steps += [{"measure": {"labels": "split", "name": "t", "columns": ["surface", "euler"]}}]
    results = driver.run({"fields": fields, "steps": steps}, "--layout", "left" if ranks > 1 else "right").results
    area = 4 * np.pi * 15**2
    assert [results["of_ball"], results["of_flat"], 2 * results["cap"]] == pytest.approx([area] * 3, rel=0.02)
    assert results["of_split"] == pytest.approx(results["of_ball"], rel=1e-12)
    assert results["t"] == {"label": [1], "surface": [results["of_split"]], "euler": [1]}
    assert [results["of_disc"], results["of_rod"] / 3] == pytest.approx([2 * np.pi * 15] * 2, rel=0.02)
    assert results["of_pipe"] / 3 == pytest.approx(2 * np.pi * 15, rel=0.02)
    assert results["of_half"] == pytest.approx(0.93 * 41**2, rel=0.01)
    assert (results["of_line"], results["of_full"]) == (3, 0)


SIZES = """
fields:
  parts: {type: int16, values: [-7, 0, 2, 2, 2, 0, 9, 9, 0, 5], spacing: 0.5}
steps:
  - measure: {labels: parts, name: t, columns: [cells, volume]}
"""


def test_reductions_and_histograms_of_columns(driver, ranks):
    outcome = driver.run(
        SIZES
        + """
  - reduce: {name: regions, count: t.label}
  - reduce: {name: least, min: t.label}
  - reduce: {name: weighted, sum: "t.volume * t.cells / regions", where: "t.label > 0"}
  - reduce: {name: middle, median: t.volume}
  - reduce: {name: none, mean: t.cells, where: "t.cells > 5"}
  - histogram: {name: sizes, input: t.cells, bins: [0, 1.5, 2.5, 4]}
  - write: {results: [t], file: t.csv}
  - write: {results: [sizes], file: sizes.csv}
"""
    )
    numbers = {name: outcome.results[name] for name in ("regions", "least", "weighted", "middle", "none")}
    assert numbers == {"regions": 4, "least": -7, "weighted": 1.75, "middle": 0.75, "none": "nan"}
    assert (outcome.folder / "t.csv").read_text() == "label,cells,volume\n-7,1,0.5\n2,3,1.5\n5,1,0.5\n9,2,1\n"
    assert outcome.table("sizes.csv")["fraction"] == [0.5, 0.25, 0.25]
    assert outcome.table("sizes.csv")["cumulative"] == [0.5, 0.75, 1]
    assert "a table of 4 regions" in outcome.stdout


def test_a_loop_keeps_every_table_through_a_restart(driver, ranks):
    problem = """
parameters: {passes: 4}
fields:
  u: {values: [3, 0, 1, 2, 0, 3, 3]}
steps:
  - repeat:
      times: passes
      steps:
        - update: {high: "u > step"}
        - label: {input: high, output: parts}
        - measure: {labels: parts, name: t, columns: cells}
        - checkpoint: {file: state.h5}
        - reduce: {name: total, sum: t.cells}
        - write: {results: [t], file: t.csv}
"""
    whole = driver.run(problem)
    assert whole.table("t.csv") == {
        "step": [0, 0, 0, 1, 1, 1, 2, 2],
        "label": [1, 2, 3, 1, 2, 3, 1, 2],
        "cells": [1, 2, 2, 1, 1, 2, 1, 2],
    }
    assert (whole.results["t"][3], whole.results["total"]) == ({"label": [], "cells": []}, [5, 4, 3, 0])
    first = driver.run(problem, "--set", "passes=2")
    rest = driver.run(problem, "--restart", first.folder / "state.h5")
    assert (rest.results, rest.table("t.csv")) == (whole.results, whole.table("t.csv"))


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("measure: {labels: real, name: m}", "labels are whole numbers, but 'real' is float64"),
        ("measure: {labels: parts, name: m, columns: [centroid_z]}", "'centroid_z' is no column"),
        ("measure: {labels: parts, name: m, columns: [mean]}", "needs an 'intensity'"),
        ("measure: {labels: parts, name: t}", "already a table with other columns"),
        ("select: {labels: parts, output: o, keep: cels > 2}", "did you mean 'cells'"),
        ("select: {labels: parts, output: o, keep: real > 2}", "'real' is a field"),
        ("select: {labels: parts, output: o, keep: t.cells > 2}", "the bare column, 'cells'"),
        (
            "for: {each: cells, in: [1], steps: [select: {labels: parts, output: o, keep: cells > 2}]}",
            "hides the column",
        ),
        ("for: {each: label, in: [1], steps: [measure: {labels: parts, name: m}]}", "has a column 'label' too"),
        ("measure: {labels: parts, name: m, columns: [area]}", "an area is 'volume'"),
        ("threshold: {input: real, name: r, where: t.cells > 1}", "cannot name a table's columns"),
        ("label: {input: real > 3, output: o}", "not the formula 'real > 3'"),
        ("reduce: {name: r, max: t.euler}", "no column 'euler'"),
        ("reduce: {name: r, max: parts.cells}", "has no columns"),
        ("reduce: {name: r, max: t}", "is a table"),
        ("update: {o: parts * t.cells}", "only reduce and histogram"),
        ("write: {results: [t, t], file: t.csv}", "a table needs a file of its own"),
        ("watershed: {input: parts, markers: real, output: o}", "markers are whole numbers"),
        ("watershed: {input: real, markers: short, output: o}", "'short' has shape (3), but 'real' has shape (10)"),
        ("label: {input: parts, output: o, connectivity: 2}", "from 1 to the rank"),
        ("maxima: {input: parts, output: o, height: -1}", "not negative"),
        ("fill_holes: {input: parts, output: o, boundary: periodic}", "every axis is periodic"),
    ],
)
def test_refusals(driver, step, words):
    fields = "fields:\n  real: {shape: [10]}\n  short: {type: uint8, shape: [3]}\n"
    assert words in driver.run(SIZES.replace("fields:\n", fields) + f"  - {step}\n", status=2).stderr


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("label: {input: gaps, output: o}", "has gaps (NaN)"),
        ("surface: {input: wide, against: gaps, name: s}", "'gaps' has gaps (NaN)"),
        ("fill_holes: {input: gaps, output: o}", "cut some cells off"),
        ("select: {labels: wide, output: narrow, keep: cells > 0}", "uint8, which cannot hold the label 300"),
    ],
)
def test_failures(driver, step, words):
    problem = f"""
fields:
  gaps: {{values: [1, nan, 0, nan]}}
  wide: {{type: int16, values: [300, 0, 0, 0]}}
  narrow: {{type: uint8, shape: [4]}}
steps:
  - {step}
"""
    assert words in driver.run(problem, status=1).stderr
