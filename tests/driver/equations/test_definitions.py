"""A definition means its text in brackets, and a field with components is a table of fields."""

import re

import numpy as np
import pytest
from harness import assert_same, save_step
from scipy import special


def problem(define, formula, **sections):
    return {
        "grid": {"shape": [5, 7]},
        "define": define,
        "fields": {"u": {"init": "random(1) - 0.5"}, "v": {"init": "random(2) - 0.5"}},
        "steps": [{"update": {"r": formula}}, save_step("r")],
    } | sections


def refusal(driver, *arguments, **sections):
    return driver.run(problem(*arguments, **sections), status=2).stderr


@pytest.mark.parametrize(
    ("define", "formula", "written_out"),
    [
        ({"a": "u + v", "b": "a * a"}, "2 * a - b", "2 * (u + v) - ((u + v) * (u + v))"),
        ({"f(u, v)": "u - 2 * v"}, "f(v, f(u, 1))", "v - 2 * (u - 2 * 1)"),
        ({"a": "u", "f(u)": "u + a"}, "f(v)", "v + u"),
        ({"sign(a)": "a + 1", "x": "3"}, "sign(u) * x", "(u + 1) * 3"),
        ({"rise(a)": "a[0, 1] - a"}, "rise(u * v) + rise(2)", "(u * v)[0, 1] - (u * v)"),
        ({"w": [[1, "v"], [3, 4]]}, "w(0, 1) * w(3 - 2, 0)", "v * 3"),
        ({"q": ["u", "v"], "norm(p)": "sqrt(sum(p(i)^2 for i in range(2)))"}, "norm(q)", "sqrt(u^2 + v^2)"),
        ({}, "max(u[0, i] for i in range(-1, 2))", "max(u[0, -1], u, u[0, 1])"),
        ({"c": [0, 2]}, "sum(c(i) * log(u * (2 * i - 1) * sign(u)) for i in range(2))", "2 * log(abs(u))"),
        ({"inside": "u > v"}, "inside[1, 0]", "u[1, 0] > v[1, 0]"),
    ],
)
def test_a_use_is_its_text_in_brackets(driver, define, formula, written_out):
    both = problem(define, formula)
    assert_same(driver.run(both).field("r"), driver.run(problem({}, written_out)).field("r"))


def test_definitions_serve_wherever_a_number_does(driver):
    outcome = driver.run(
        """
        define: {half(n): n / 2, area: hx * hx * cells, alias: u}
        parameters: {side: half(16)}
        grid: {shape: [side, half(side)], spacing: 3}
        fields: {u: {init: half(3), boundary: {constant: half(10)}}}
        steps:
          - repeat: {times: half(4), steps: [reduce: {name: cells, count: alias, every: half(2)}]}
          - compute: {all: area}
          - dilate: {input: alias, output: wide, element: {box: half(6)}}
          - reduce: {name: top, max: wide}
        """
    )
    assert outcome.results == {"cells": [32, 32], "all": 288, "top": 5}


def test_new_functions(batch, rng):
    a, b = rng.standard_normal((2, 6, 40)) * 3
    a[0, :4] = [0, np.nan, -1e200, 1e300]
    u, v = batch.field(a), batch.field(b)
    batch.expect(batch.update(f"sign({u})"), np.sign(a))
    batch.expect(batch.update(f"clip({u}, -1, {v})"), np.clip(a, -1, b))
    batch.expect(batch.update(f"hypot({u}, {v}) / max(1, abs({u}))"), np.hypot(a, b) / np.maximum(1, abs(a)), 1e-15)
    batch.expect(batch.update(f"erf({u})"), special.erf(a), 1e-15)
    for path in ("general", "generated"):
        batch.driver.environment["TESSELLA_FORMULA_PATH"] = path
        batch.verify()


def test_equal_parts_are_one(driver):
    """Written out, this has 2^60 terms."""
    define = {"a0": "u[0, 1]"} | {f"a{n + 1}": f"(a{n} + a{n}) / 2" for n in range(60)}
    assert_same(driver.run(problem(define, "a60")).field("r"), driver.run(problem({}, "u[0, 1]")).field("r"))


DOUBLING = {"f0(a)": "a"} | {f"f{n + 1}(a)": f"f{n}(sin(a)) + f{n}(cos(a))" for n in range(40)}


@pytest.mark.parametrize(
    ("define", "formula", "cause"),
    [
        ({"a": "u + a"}, "a", "uses itself"),
        ({"a": "b", "b": "a"}, "a", "stands below 'a'"),
        ({"f(a)": "f(a - 1)"}, "f(u)", "uses itself"),
        ({"call(g)": "g(g)"}, "call(call)", "nested more than 250 deep"),
        ({"f(a, b)": "a + b"}, "f(u)", r"takes 2 arguments, but has 1; write f\(a, b\)"),
        ({"f(a, b)": "a + b"}, "1 + f", "takes 2 arguments, but has 0"),
        ({"a": "u"}, "a(1)", "takes 0 arguments"),
        ({"a": "uu + 1"}, "a", "unknown name 'uu'"),
        ({"w": [1, 2]}, "w(2)", "has the indices 0 to 1, not 2"),
        ({"w": [1, 2], "a": "w(ix)"}, "a", "only numbers, parameters"),
        (DOUBLING, "f40(u)", "more than 100000 operations"),
        ({"a": "sum(0 * u for i in range(1e8))"}, "a", "more than 100000 operations"),
        ({"a0": "u"} | {f"a{n + 1}": f"laplacian(a{n}, 16)" for n in range(30)}, "a30", "more than 100000 operations"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_names_the_definition_and_its_use(driver, define, formula, cause):
    message = refusal(driver, define, formula)
    assert re.search(cause, message)
    assert {"2", "7"} <= set(re.findall(r"problem.yaml:(\d+):", message))


@pytest.mark.parametrize(
    ("define", "cause"),
    [
        ({"a": "1 + a"}, "uses itself"),
        ({"f(a)": "a", "b": "f(1, 2)"}, "takes 1 argument"),
        ({"u": "1"}, "'u' is already a definition"),
        ({"r": "1"}, "'r' is already a definition"),
        ({"f(a, a)": "a"}, "two arguments"),
        ({"f(1)": "2"}, "names of its arguments"),
        ({"f(a": "2"}, "in quotes"),
        ({"f": 1, "f(a)": "a"}, "is already a definition"),
        ({"w": [[1, 2], [3]]}, "the first has 2"),
        ({"a": {"boundary": "reflect"}}, "needs the key 'formula'"),
    ],
)
def test_an_unused_definition_is_checked_too(driver, define, cause):
    assert cause in refusal(driver, define, "v")


COMPONENTS = """
parameters: {n: 3}
grid: {shape: [4]}
define: {start: [1, x, 10], pair: [a, b]}
fields:
  g: {like: f}
  f(q): {components: n, type: float32, init: start(q), boundary: {constant: 100 * q}}
  s(i, j): {components: [2, 3], init: 10 * i + j}
steps:
  - update:
      f(q): f((q + 1) % n)[1]
      pair(i): s(i, 2) + g
  - update: {f(n - 1): f_2 + b}
  - write: {field: f(0), file: f_0.npy}
  - write: {field: f_1, file: f_1.npy}
  - write: {field: f_2, file: f_2.npy}
"""


def test_components(driver):
    outcome = driver.run(COMPONENTS)
    expected = np.float32([[1, 2, 3, 100], [10, 10, 10, 200], [13, 13, 13, 12]])
    assert_same(np.stack([outcome.field(f"f_{q}") for q in range(3)]), expected)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("field: f_1", "field: f", "name a component, such as f_0"),
        ("f(n - 1): f_2", "f: f_2", "for all components, write f(i)"),
        ("f(n - 1): f_2", "f(3): f_2", "has the indices 0 to 2"),
        ("f(n - 1): f_2", "f(i): 1, f_0: f_2", "assigns 'f_0' twice"),
        ("f(n - 1): f_2", "g(i): f_2", "declares 'components'"),
        ("f(n - 1): f_2", "start(i): f_2", "an item that is no name"),
        ("g: {like", "f_1: {like", "declared twice"),
        ("components: n, ", "", "needs 'components'"),
        ("n: 3", "n: 1e6", "at most 1000"),
    ],
)
def test_mistakes_with_components(driver, old, new, cause):
    assert cause in driver.run(COMPONENTS.replace(old, new), status=2).stderr
