"""A formula loses no digits to a type that nobody asked for."""

import numpy as np
import pytest
from harness import assert_same, save_step
from reference import convert
from rules.problems import repeat, update

SCAN = np.array([0, 1, 100, 200, 255], np.uint8)
MASK = np.array([True, False, True, True, False])


def assign(batch, data, formula, **keys):
    """Assigns to a field that holds `data`. The formula calls it `@`."""
    name = batch.field(data, **keys)
    return batch.update(formula.replace("@", name), name)


def test_an_undeclared_field_widens(batch):
    single, s = SCAN.astype(np.float32), batch.field(SCAN)
    batch.expect(assign(batch, SCAN, "@ / 255"), single / 255, 1e-7)
    batch.expect(assign(batch, SCAN, "@ * 2"), single * 2)
    batch.expect(assign(batch, SCAN, "@ - 1"), single - 1)
    batch.expect(assign(batch, SCAN.astype(np.int32), "@ / 2"), SCAN / 2)
    batch.expect(assign(batch, MASK, f"@ * {s}"), MASK * single)
    made = batch.update(f"{s} > 50")
    batch.expect(batch.update(f"{made} * {s}", made), (SCAN > 50) * single)
    batch.verify()


def test_a_field_widens_in_a_loop(batch):
    name = batch.field(SCAN)
    batch.steps.append(repeat(3, update(**{name: f"{name} * 1.5"})))
    batch.expect(name, SCAN.astype(np.float32) * 1.5**3)
    batch.verify()


def test_a_field_keeps_a_type_that_holds_all_the_formula_can_give(batch):
    m = batch.field(MASK)
    batch.expect(assign(batch, SCAN, f"where({m}, @, 0)"), SCAN * MASK)
    batch.expect(assign(batch, SCAN, "min(@, 100)"), np.minimum(SCAN, 100))
    batch.expect(assign(batch, SCAN, "@ > 50"), (SCAN > 50).astype(np.uint8))
    batch.expect(assign(batch, MASK, f"not @ or {batch.field(SCAN)} > 150"), ~MASK | (SCAN > 150))
    batch.expect(assign(batch, SCAN, f"where({m}, @, -1)"), np.where(MASK, SCAN.astype(np.float32), -1))
    batch.verify()


def test_a_declared_type_converts(batch):
    batch.expect(assign(batch, SCAN, "@ / 255", type="uint8"), convert(SCAN / 255, "uint8"))
    batch.expect(assign(batch, SCAN, "@ * 2", type="uint8"), convert(SCAN * 2.0, "uint8"))
    batch.expect(assign(batch, MASK, f"@ * {batch.field(SCAN)}", type="bool"), MASK & (SCAN > 0))
    batch.verify()


def test_a_reduction_computes_in_float64(driver, rng):
    s = rng.integers(29998, 30003, 1000).astype(np.uint16)
    steps = [{"reduce": {"name": name, "mean": formula}} for name, formula in [("first", "s"), ("second", "s^2")]]
    steps.append({"compute": {"variance": "second - first^2"}})
    results = driver.run({"fields": {"s": driver.array("s", s)}, "steps": steps}).results
    assert results["variance"] == pytest.approx(s.var(), abs=1e-5)


def test_whole_numbers_beyond_float32_stay_apart(batch):
    m = batch.field(MASK)
    batch.expect(batch.update(f"{m} * (16777216 + ix)"), MASK * (2.0**24 + np.arange(5)))
    batch.expect(batch.update(f"where({m}, 16777217, 0)"), MASK * (2.0**24 + 1))
    batch.expect(batch.update(f"{m} * (1000 + ix)"), (MASK * (1000 + np.arange(5))).astype(np.float32))
    batch.verify()


@pytest.mark.parametrize(
    ("dtype", "cell"), [("int64", 2**53 + 1), ("int64", -(2**53) - 1), ("uint64", 2**64 - 3)], ids=str
)
def test_a_whole_number_that_float64_would_change_fails_the_run(driver, dtype, cell):
    fields = {"big": driver.array("big", np.array([cell, 5, 7], dtype)), "m": driver.array("m", MASK[:3])}
    outcome = driver.run({"fields": fields, "steps": [update(big="where(m, big, 0)"), save_step("big")]}, status=1)
    assert "2^53" in outcome.stderr
    assert outcome.files() == []


def test_large_whole_numbers_run_where_nothing_is_lost(batch):
    cells = np.array([2**53 + 1, -(2**62), 0, 7, 2**60], np.int64)
    big = batch.field(cells)
    batch.expect(batch.update(f"{big} > 0"), cells > 0)
    batch.expect(batch.update(f"{big} * 1e-9"), cells * 1e-9, 1e-15)
    below = np.array([2**53 - 1, 3, 1 - 2**53, 7, 0], np.int64)
    batch.expect(assign(batch, below, f"where({batch.field(MASK)}, @, 0)"), below * MASK)
    batch.verify()


def test_a_number_is_compared_in_its_fields_type(driver):
    fields = {
        "a": driver.array("a", np.array([10, 20, -3.4e38], np.float32)),
        "tenths": driver.array("tenths", np.array([0.1, 0.2, 0.3], np.float32)),
        "labels": driver.array("labels", np.ones(3, np.int32)),
    }
    steps = [
        {"reduce": {"name": "average", "mean": "a", "where": "a != -3.4e38 and labels == 1"}},
        {"reduce": {"name": "equal", "count": "0.1 == tenths"}},
        {"reduce": {"name": "above", "count": "tenths > level"}},
        update(found="labels == 1 and tenths <= 0.2"),
        save_step("found"),
    ]
    outcome = driver.run({"parameters": {"level": 0.2}, "fields": fields, "steps": steps})
    assert outcome.results == {"average": 15, "equal": 1, "above": 1}
    assert_same(outcome.field("found"), np.array([True, True, False]))
