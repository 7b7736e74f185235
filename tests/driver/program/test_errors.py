"""Bad problem files: status 2, the place, the cause, and nothing run or written."""

import re

import numpy as np
import pytest

# Its first step writes, so a mistake that is found only when its own step runs leaves a file behind.
TEMPLATE = """\
fields:
  scan: {{type: uint8, values: [[1, 2, 3], [4, 5, 6]]}}
  row: {{values: [1, 2, 3, 4]}}
  {field}
steps:
  - write: {{field: scan, file: early.npy}}
  - {step}
"""
FIELD_LINE, STEP_LINE = 4, 7

BAD_FIELDS = {
    "value too large": ("b: {type: uint8, values: [1, 256]}", "256"),
    "value negative": ("b: {type: uint16, values: [1, -7]}", "-7"),
    "ragged values": ("b: {values: [[1, 2], [3]]}", "values|list|row|length"),
    "misspelt key": ("b: {shape: [3], spaceing: 2}", "spacing"),
    "unknown type": ("b: {shape: [3], type: flaot32}", "float32"),
    "unknown boundary": ("b: {shape: [3], boundary: periodc}", "periodic"),
    "four axes": ("b: {shape: [2, 2, 2, 2]}", "shape|axes"),
    "negative length": ("b: {shape: [-3]}", "-3"),
    "no shape": ("b: {init: 1}", "shape"),
    "spacing of another rank": ("b: {shape: [3, 4], spacing: [1, 2, 3]}", "3 axes.*rank 2"),
    "like an unknown field": ("b: {like: scna}", "scna"),
    "values without a comma": ("b: {values: [1 -1]}", "comma"),
    "missing file": ("b: {file: absent.npy}", r"absent\.npy"),
}

BAD_STEPS = {
    "unknown step": ("dilat: {input: scan, output: b, element: {box: 3}}", "dilate"),
    "misspelt key": ("dilate: {input: scan, output: b, element: {box: 3}, iteratons: 2}", "iterations"),
    "missing key": ("dilate: {input: scan, output: b}", "element"),
    "unknown input": ("dilate: {input: scna, output: b, element: {box: 3}}", "scna"),
    "wrong kind of value": ("dilate: {input: [scan], output: b, element: {box: 3}}", "input|name"),
    "negative radius": ("erode: {input: scan, output: b, element: {ball: -1}}", "negative"),
    "element of another rank": ("erode: {input: scan, output: b, element: {footprint: [1, 1]}}", "rank|axes"),
    "fractional heights": ("dilate: {input: scan, output: b, element: {heights: [[0.5, 1]]}}", "float"),
    "no valid window": ("dilate: {input: row, output: b, element: {box: 9}, extent: valid}", "window|valid"),
    "percentile beyond 100": ("percentile: {input: row, output: b, element: {box: 3}, q: 101}", "100"),
    "percentile without q": ("percentile: {input: row, output: b, element: {box: 3}}", "'q'"),
    "median with heights": ("median: {input: row, output: b, element: {heights: [1, 2, 1]}}", "flat"),
    "ignore outside morphology": ("gaussian: {input: row, output: b, sigma: 1, boundary: ignore}", "ignore"),
    "unknown name": ('update: {b: "scna + 1"}', "scna"),
    "unknown function": ('update: {b: "sqr(scan)"}', "sqrt"),
    "unclosed bracket": ('update: {b: "(scan + 1"}', r"\)"),
    "shapes disagree": ('update: {b: "scan + row"}', "shape"),
    "too few offsets": ('update: {b: "scan[1]"}', "offset"),
    "odd order": ('update: {b: "laplacian(row, 3)"}', "order"),
    "missing axis": ('update: {b: "row + z"}', "z"),
    "step outside a repeat": ('update: {b: "row + step"}', "step"),
    "result named as a field": ("reduce: {name: row, sum: scan}", "row"),
    "field in a check": ('check: {that: "scan > 0"}', "scan"),
    "fractional times": ("repeat: {times: 2.5, steps: [{update: {row: row + 1}}]}", r"2\.5"),
    "times in words": ("repeat: {times: ten, steps: [{update: {row: row + 1}}]}", "ten"),
    "every outside a repeat": ("reduce: {name: total, sum: scan, every: 2}", "every"),
    "axis twice": ("permute: {input: scan, output: b, axes: [0, 0]}", "ax[ei]s"),
    "crop outside": ("crop: {input: row, output: b, from: [1], to: [9]}", "9"),
    "probe outside": ("probe: {name: cell, field: row, at: [17]}", "17"),
    "weights without a comma": ("correlate: {input: row, output: b, weights: [1 -1]}", "comma"),
    "one comma missing": ("convolve: {input: scan, output: b, weights: [[1, -2 +1]]}", "comma"),
    "heights without commas": ("dilate: {input: row, output: b, element: {heights: [-1 -0.5 -1]}}", "comma"),
    "a sweep without a comma": ("for: {each: r, in: [2 -1], steps: [{update: {row: row + r}}]}", "comma"),
    "nearly whole times": ("repeat: {times: 3.000001, steps: [{update: {row: row + 1}}]}", "whole"),
    "unknown extension": ("write: {field: scan, file: scan.xyz}", r"\.xyz|extension"),
}


def refused(driver, text, line=None):
    outcome = driver.run(text, status=2)
    assert re.search(rf"problem\.yaml:{line or '[0-9]+'}:[0-9]+: \S", outcome.stderr), outcome.stderr
    assert outcome.files() == []
    return outcome.stderr


@pytest.mark.parametrize(("field", "pattern"), BAD_FIELDS.values(), ids=BAD_FIELDS)
def test_bad_field(driver, field, pattern):
    message = refused(driver, TEMPLATE.format(field=field, step="update: {row: row + 1}"), FIELD_LINE)
    assert re.search(pattern, message.splitlines()[0]), message


@pytest.mark.parametrize(("step", "pattern"), BAD_STEPS.values(), ids=BAD_STEPS)
def test_bad_step(driver, step, pattern):
    message = refused(driver, TEMPLATE.format(field="", step=step), STEP_LINE)
    assert re.search(pattern, message.splitlines()[0]), message


def test_a_misspelt_section_gets_a_suggestion(driver):
    message = refused(driver, "fields:\n  a: {values: [1]}\nstpes:\n  - update: {a: a + 1}\n", 3)
    assert "problem.yaml:3:1:" in message
    assert "stpes" in message
    assert "steps" in message


def test_a_repeated_key_names_both_lines(driver):
    text = "#\n" * 10 + "parameters:\n  level: 1\n  other: 2\n  level: 3\nsteps:\n  - check: {that: level > 0}\n"
    message = refused(driver, text, 14)
    assert "level" in message
    assert re.search(r"\b12\b", message)


def test_a_later_version_is_refused_by_name(driver):
    message = refused(driver, "version: 27\nsteps:\n  - check: {that: 1 > 0}\n", 1)
    assert "version" in message
    assert "27" in message


def test_a_name_has_one_meaning(driver):
    text = "parameters: {level: 1}\nfields:\n  level: {values: [1]}\nsteps:\n  - check: {that: 1 > 0}\n"
    assert "level" in refused(driver, text)


def test_spacings_must_agree(driver):
    fields = "fine: {shape: [4], spacing: 0.5}\n  coarse: {shape: [4], spacing: 1}"
    assert "spacing" in refused(driver, TEMPLATE.format(field=fields, step="update: {b: coarse + fine}"), STEP_LINE + 1)


def test_a_result_cannot_decide_a_reach(driver):
    steps = "reduce: {name: top, max: row}\n  - dilate: {input: row, output: b, element: {box: top}}"
    assert "top" in refused(driver, TEMPLATE.format(field="", step=steps), STEP_LINE + 1)


def test_a_caret_points_at_a_mistake_in_a_formula(driver):
    lines = refused(driver, TEMPLATE.format(field="", step='update: {b: "row + 2 * rwo"}'), STEP_LINE).splitlines()
    caret = next(i for i, line in enumerate(lines) if line.strip(" |~") == "^")
    assert lines[caret - 1][lines[caret].index("^") :].startswith("rwo")


def test_a_grid_too_large_names_the_memory_needed_and_available(driver):
    text = TEMPLATE.format(field="huge: {shape: [100000, 100000, 100000]}", step="update: {huge: huge + 1}")
    assert len(re.findall(r"\d ?(?:[kKMGTPE]i?B|bytes)", refused(driver, text))) >= 2


@pytest.mark.parametrize(
    "text",
    ["steps: [\n", "steps:\n\t- a\n", "- 1\n- 2\n", "steps: 3\n", "steps:\n  - dilate\n", "steps: *nowhere\n"],
    ids=["unclosed", "tab", "list", "number for steps", "step without keys", "unknown alias"],
)
def test_malformed_yaml(driver, text):
    assert "terminate" not in refused(driver, text)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("fields:\n\ta: {values: [1]}\n", r"\btabs?\b"),
        ("fields:\n  a:\n  \tvalues: [1]\n", r"\btabs?\b"),
        ("fields:\n\u00a0\u00a0a: {values: [1]}\n", "no-break"),
        ("fields:\n  a:\u00a0{values: [1]}\n", "no-break"),
    ],
    ids=["tab", "tab after spaces", "no-break indent", "no-break after a colon"],
)
def test_invisible_characters_are_named(driver, text, pattern):
    assert re.search(pattern, refused(driver, text))


def test_invisible_characters_do_no_harm_in_a_comment(driver):
    assert driver.run("# 5\u00a0mm\tby\nsteps:\n  - compute: {a: 1}\t# one\n").results == {"a": 1}


def test_differences_in_lists_and_whole_numbers_from_rounding(driver):
    text = """\
parameters: {n: 3}
fields: {a: {shape: [0.7 / 0.1]}}
steps:
  - repeat: {times: 0.3/0.1, steps: [{update: {a: a + 1}}, {reduce: {name: total, sum: a, every: 0.1 * 3 * 10}}]}
  - for: {each: r, in: [n - 1, n-2, 1 - 1, 2 * -1, 1e-1], steps: [{compute: {seen: r}}]}
"""
    assert driver.run(text).results == {"total": [21], "seen": [2, 1, 0, -2, 0.1]}


def test_check_refuses_what_run_refuses(driver):
    path = driver.problem(TEMPLATE.format(field="", step=BAD_STEPS["shapes disagree"][0]))
    assert f"problem.yaml:{STEP_LINE}:" in driver.call("check", path, status=2).stderr


def test_numbers_are_decimal_and_may_have_exponents(driver):
    text = """\
parameters: {n: 3}
fields: {a: {values: [0]}, b: {values: [0]}, c: {values: [0]}}
steps:
  - repeat: {times: 5e2, steps: [{update: {a: a + 1}}]}
  - repeat: {times: 0010, steps: [{update: {b: b + 1}}]}
  - repeat: {times: 2 * n, steps: [{update: {c: c + 1}}]}
  - reduce: {name: exponent, sum: a}
  - reduce: {name: zeros, sum: b}
  - reduce: {name: formula, sum: c}
"""
    assert driver.run(text).results == {"exponent": 500, "zeros": 10, "formula": 6}


def test_a_merged_key_may_be_overridden(driver):
    text = """\
version: 1
fields:
  a: &common {type: uint8, shape: [5], init: 7 * (ix == 2)}
  b: {<<: *common, type: int16}
steps:
  - dilate: {input: a, output: a, element: &three {box: 3}}
  - dilate: {input: b, output: b, element: *three}
  - write: {field: b, file: b.npy}
"""
    written = driver.run(text).field("b")
    assert written.dtype == np.int16
    assert written.tolist() == [0, 7, 7, 7, 0]


def test_a_result_that_was_never_due_is_not_called_unknown(driver):
    loop = {"repeat": {"times": 1, "steps": [{"reduce": {"name": "top", "max": "u", "every": 2}}]}}
    for use in (
        {"update": {"u": "u + top"}},
        {"check": {"that": "top > 0"}},
        {"write": {"field": "u", "file": "{top}.npy"}},
    ):
        outcome = driver.run({"fields": {"u": {"values": [1, 2]}}, "steps": [loop, use]}, status=1)
        assert "'top' has no value yet" in outcome.stderr
