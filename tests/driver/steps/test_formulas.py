"""The pointwise formula language: operators, functions, precision, types and random()."""

import numpy as np
import pytest
from reference import FLOATS, INTEGERS, TYPES, convert, positions, random_array, random_field, split_mix

# Python's own value for each is the expected one.
PRECEDENCE = {
    "a + b * c": lambda a, b, c: a + b * c,
    "a - b - c": lambda a, b, c: a - b - c,
    "a / b / c": lambda a, b, c: a / b / c,
    "-b^c": lambda a, b, c: -(b**c),
    "b^c^b": lambda a, b, c: b**c**b,
    "b^-c": lambda a, b, c: b**-c,
    "-a % c": lambda a, b, c: -a % c,
    "a % -c": lambda a, b, c: a % -c,
    "a * b % c": lambda a, b, c: a * b % c,
    "a - -b": lambda a, b, c: a + b,
    "b < c < a": lambda a, b, c: b < c < a,
    "a > c > b": lambda a, b, c: a > c > b,
    "b < a == 1": lambda a, b, c: b < a == 1,
    "not a == b": lambda a, b, c: True,
    "not a > b or c >= 3 and b != 2": lambda a, b, c: not a > b or (c >= 3 and b != 2),
    "a > b or c > b and b > a": lambda a, b, c: a > b or (c > b and b > a),
    "(a > b) + (c <= 3)": lambda a, b, c: (a > b) + (c <= 3),
    "5e2 + 010 + .5 + a": lambda a, b, c: 510.5 + a,
}

FUNCTIONS = {
    "abs(a)": lambda a, b: np.abs(a),
    "sqrt(b)": lambda a, b: np.sqrt(b),
    "exp(a)": lambda a, b: np.exp(a),
    "log(b)": lambda a, b: np.log(b),
    "floor(5 * a)": lambda a, b: np.floor(5 * a),
    "sin(pi * a)": lambda a, b: np.sin(np.pi * a),
    "cos(a)": lambda a, b: np.cos(a),
    "tan(a)": lambda a, b: np.tan(a),
    "asin(a)": lambda a, b: np.arcsin(a),
    "acos(a)": lambda a, b: np.arccos(a),
    "atan(a)": lambda a, b: np.arctan(a),
    "sinh(a)": lambda a, b: np.sinh(a),
    "cosh(a)": lambda a, b: np.cosh(a),
    "tanh(a)": lambda a, b: np.tanh(a),
    "min(a, b - 1)": lambda a, b: np.minimum(a, b - 1),
    "max(a, b - 1)": lambda a, b: np.maximum(a, b - 1),
    "where(a > 0, a, -b)": lambda a, b: np.where(a > 0, a, -b),
    "where(floor(a), 2, b)": lambda a, b: np.where(np.floor(a) != 0, 2, b),
    "b^a": lambda a, b: b**a,
    "a^2 - a^3": lambda a, b: a**2 - a**3,
    "a % b": lambda a, b: a % b,
    "(a + b) * (a + b) / (1 + b)": lambda a, b: (a + b) ** 2 / (1 + b),
}


def test_precedence_is_pythons(driver):
    values = {"a": 7, "b": 2, "c": 3}
    formulas = {f"r{i}": formula for i, formula in enumerate(PRECEDENCE)}
    expected = {name: pytest.approx(float(PRECEDENCE[text](**values)), rel=1e-14) for name, text in formulas.items()}
    of_parameters = driver.run({"parameters": values, "steps": [{"compute": formulas}]})
    assert of_parameters.results == expected
    fields = {name: {"shape": [3], "init": value} for name, value in values.items()}
    steps = [{"reduce": {"name": name, "max": text}} for name, text in formulas.items()]
    assert driver.run({"fields": fields, "steps": steps}).results == expected


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions(batch, rng, dtype):
    a, b = rng.uniform(-1, 1, (3, 5, 37)).astype(dtype), rng.uniform(0.1, 2, (3, 5, 37)).astype(dtype)
    batch.fields |= {"a": batch.driver.array("a", a), "b": batch.driver.array("b", b)}
    for formula, judge in FUNCTIONS.items():
        batch.expect(batch.update(formula), judge(a, b).astype(dtype), 16 * np.finfo(dtype).eps)
    batch.verify_layouts()


def test_nan_and_infinity(batch):
    for dtype in FLOATS:
        a = batch.field(np.array([1, np.nan, -1, 0], dtype))
        for formula, expected in {
            f"min({a}, 0)": [0, np.nan, -1, 0],
            f"min(0, {a})": [0, np.nan, -1, 0],
            f"max({a}, 0)": [1, np.nan, 0, 0],
            f"max(0, {a})": [1, np.nan, 0, 0],
            f"{a} / 0": [np.inf, np.nan, -np.inf, np.nan],
            f"{a} * 0": [0, np.nan, 0, 0],
            f"{a} - {a}": [0, np.nan, 0, 0],
            f"sqrt({a})": [1, np.nan, np.nan, 0],
            f"where(isnan({a}), inf, where({a} < 0, nan, {a}))": [1, np.inf, np.nan, 0],
        }.items():
            batch.expect(batch.update(formula), np.array(expected, dtype))
        batch.expect(batch.update(f"{a} == {a}"), np.array([True, False, True, True]))
        batch.expect(batch.update(f"isnan({a})"), np.array([False, True, False, False]))
    batch.verify()


def test_positions_indices_spacings_and_lengths(batch):
    shape, spacing, origin = (3, 4, 9), (2, 0.5, 0.25), (-1, 5, 0.125)
    for rank in (1, 2, 3):
        keys = {"shape": shape[-rank:], "spacing": spacing[-rank:], "origin": origin[-rank:]}
        for axis, name in enumerate("zyx"[-rank:]):
            batch.expect(batch.field(init=name, **keys), positions(**keys)[axis])
            expected = np.indices(keys["shape"])[axis] + 100 * keys["shape"][axis] + keys["spacing"][axis] / 4
            batch.expect(batch.field(init=f"i{name} + 100 * n{name} + h{name} / 4", **keys), expected)
    z, y, x = positions(shape, spacing, origin)
    batch.expect(batch.update("z + y * x"), z + y * x)
    batch.expect(batch.field(), np.zeros(shape))
    batch.verify_layouts(grid={"shape": shape, "spacing": spacing, "origin": origin})


def test_the_fields_decide_the_precision(batch):
    """2^24 + 1 is the first whole number that float32 does not hold."""
    for dtype in TYPES:
        narrow = dtype in ("bool", "int8", "uint8", "int16", "uint16", "float32")
        one, big = batch.field(np.ones(3, dtype)), batch.field(np.full(3, 2**24, np.float32))
        batch.expect(batch.update(f"{big} + {one}"), np.full(3, 2**24 + 1).astype("float32" if narrow else "float64"))
        batch.expect(batch.update(f"{one} / 4"), np.full(3, 0.25, "float32" if narrow else "float64"))
    one, big = batch.field(np.ones(3, np.float32)), batch.field(np.full(3, 2**24, np.float32))
    batch.expect(batch.update(f"{big} + {one}", batch.field(np.zeros(3))), np.full(3, 2.0**24 + 1))
    batch.verify()


def test_parts_without_a_field_are_computed_in_float64(batch):
    far = batch.field(type="float32", shape=[5], origin=1e9, init="x - 1e9")
    batch.expect(far, np.arange(5, dtype=np.float32))
    batch.expect(batch.update(f"{far} + (x - 1e9)"), 2 * np.arange(5, dtype=np.float32))
    batch.expect(batch.update(f"{far} * (big + 1 - big)"), np.arange(5, dtype=np.float32))
    batch.verify(parameters={"big": 1e12})


def test_conversion_rounds_to_even_and_saturates(batch):
    values = np.array([0.5, 1.5, 2.5, -0.5, -1.5, 2.6, 127.5, 254.5, 7e4, -7e4, 1e30, -1e30, np.inf, -np.inf, np.nan])
    for dtype in INTEGERS:
        for source in (values, values.astype(np.float32)):
            target = batch.field(np.zeros(values.size, dtype), type=dtype)
            batch.expect(batch.update(f"1 * {batch.field(source)}", target), convert(source, dtype))
        batch.expect(batch.field(type=dtype, shape=[9], init="ix / 2 - 1"), convert(np.arange(9) / 2 - 1, dtype))
    batch.verify()


def test_conditions_make_bool_fields(batch, rng):
    data = random_array(rng, (7, 19), "uint8")
    a = batch.field(data)
    low, odd = batch.update(f"{a} < 90"), batch.update(f"{a} % 2 == 1")
    batch.expect(low, data < 90)
    batch.expect(batch.update(f"not {low} and {odd}"), (data >= 90) & (data % 2 == 1))
    batch.expect(batch.update(f"{a} % 3 or {low}"), (data % 3 != 0) | (data < 90))
    batch.expect(batch.update(f"20 <= {a} < 200"), (data >= 20) & (data < 200))
    batch.expect(batch.update(f"{low} + {odd}"), (data < 90).astype(np.float32) + data % 2)
    batch.expect(batch.update(f"{a} < 90", a), (data < 90).astype(np.uint8))
    batch.verify_layouts()


def test_an_update_reads_before_it_writes(batch, rng):
    first, second = rng.random((2, 5, 9))
    a, b = batch.field(first), batch.field(second)
    batch.steps.append({"update": {a: b, b: f"{a} - {b}", "both": f"{a} * {b}"}})
    batch.expect(a, second)
    batch.expect(b, first - second)
    batch.expect("both", first * second)
    batch.verify_layouts()


def test_a_users_name_hides_a_built_in_one(batch):
    batch.fields["x"] = {"values": [5, 6]}
    batch.expect(batch.update("x * pi + nx + ix"), np.array([115.0, 119.0]))
    batch.verify(parameters={"pi": 3, "nx": 100})


def test_random(batch):
    assert split_mix(0, 2).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]  # SplitMix64's first two outputs
    for seed, shape in [(0, (100,)), (7, (9, 31)), (2**40 + 1, (3, 5, 21))]:
        for dtype in FLOATS:
            name = batch.field(type=dtype, shape=shape, init=f"random({seed})")
            batch.expect(name, random_field(seed, shape).astype(dtype))
    total = batch.field(shape=[4, 11])
    batch.steps.append({"repeat": {"times": 3, "steps": [{"update": {total: f"{total} + random(seed + step)"}}]}})
    batch.expect(total, sum(random_field(20 + step, (4, 11)) for step in range(3)))
    batch.verify_layouts(parameters={"seed": 20})
