"""Faults that users of other morphology programs have reported. Each row runs along every axis of every rank."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from reference import FLOATS, INTEGERS

NUMBERS = (*INTEGERS, *FLOATS)
NAN = np.nan
INF = np.inf


def expect_row(batch, kind, row, element, expected, dtypes=NUMBERS, result=None, **keys):
    for dtype in dtypes:
        for rank, axis in [(1, 0), (2, 0), (2, 1), (3, 0), (3, 1), (3, 2)]:
            line = [-1 if other == axis else 1 for other in range(rank)]
            shape = [len(row) if other == axis else 2 + other for other in range(rank)]
            turned = {}
            for key, value in element.items():
                if key in ("footprint", "heights"):
                    turned[key] = np.reshape(value, line)
                else:
                    turned[key] = [value if other == axis else int(key == "box") for other in range(rank)]
            data = np.broadcast_to(np.array(row, dtype).reshape(line), shape)
            answer = np.broadcast_to(np.array(expected, result or dtype).reshape(line), shape)
            batch.expect(batch.step(kind, data.copy(), element=turned, **keys), answer)


def test_opening_by_an_uneven_footprint_does_not_shift(batch):
    row = [0, 0, 6, 6, 0, 0, 0]
    expect_row(batch, "opening", row, {"footprint": [1, 1, 0]}, row, ("bool", *NUMBERS))
    batch.verify_layouts()


def test_even_sides_and_origins(batch):
    row = [0, 0, 0, 7, 0, 0, 0]
    expect_row(batch, "dilate", row, {"box": 4}, [0, 7, 7, 7, 7, 0, 0], ("bool", *NUMBERS))
    # c = 3 / 2 - 1 = 0, so dilate[x] = max f[x - k].
    expect_row(batch, "dilate", row, {"box": 3, "origin": -1}, [0, 0, 0, 7, 7, 7, 0], ("bool", *NUMBERS))
    batch.verify_layouts()


def test_64_bit_integers_stay_exact(batch):
    for dtype, big in [("int64", 2**53 + 1), ("int64", 2**63 - 3), ("uint64", 2**64 - 3)]:
        expect_row(batch, "dilate", [big, 5, 5, 5], {"box": 3}, [big, big, 5, 5], [dtype])
        expect_row(batch, "dilate", [big, 5, 5, 5], {"heights": [0, 1, 0]}, [big + 1, big, 6, 6], [dtype])
        output = batch.step("dilate", batch.field(type=dtype, values=[big, 5, 5, 5]), element={"box": 3})
        batch.expect(output, np.array([big, big, 5, 5], dtype))
    batch.verify_layouts()


def test_equal_heights_are_not_a_flat_element(batch):
    expect_row(batch, "erode", [8, 4, 6, 9], {"heights": [1, 1, 1]}, [3, 3, 3, 5])
    batch.verify_layouts()


def test_integer_sums_saturate(batch):
    for dtype in INTEGERS:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        element = {"heights": [0, 10, 0]}
        expect_row(batch, "dilate", [10, high - 5, 10], element, [high - 5, high, high - 5], [dtype])
        expect_row(batch, "erode", [99, low + 5, 99], element, [low + 5, low, low + 5], [dtype])
    batch.verify_layouts()


def test_reference_dilation_saturates(batch, rng):
    for outputs, taps in [(50, 3), (1000, 64), (5003, 1025)]:
        for dtype, top in [("uint16", 65535), ("uint16", 32767), ("uint16", 33500), ("uint8", 255), ("int16", 17000)]:
            signal, heights = (rng.integers(0, top, n, endpoint=True) for n in (outputs + taps - 1, taps))
            sums = (sliding_window_view(signal.astype(np.int32), taps) + heights.astype(np.int32)).max(axis=1)
            element = {"heights": batch.field(heights.astype(dtype))}
            output = batch.step("dilate", signal.astype(dtype), element=element, extent="valid", reflect_element=False)
            batch.expect(output, np.minimum(sums, np.iinfo(dtype).max).astype(dtype))
    batch.verify()


def test_opening_saturates_only_at_the_end(batch):
    for dtype in INTEGERS:
        low, high = [int(np.iinfo(dtype).min) + 3] * 4, [int(np.iinfo(dtype).max) - 3] * 4
        expect_row(batch, "opening", low, {"heights": [0, 10, 0]}, low, [dtype])
        expect_row(batch, "closing", high, {"heights": [0, 10, 0]}, high, [dtype])
    batch.verify_layouts()


def test_an_opening_is_never_above_its_input_nor_a_closing_below(batch):
    """Beyond a reflecting face, the diagonal meets cells of the other diagonal."""
    keys = {"element": {"footprint": np.eye(3, dtype=int)}}
    for dtype in ("bool", "uint8", "uint32", "uint64", *FLOATS):
        bright, dark = np.array([[[9, 0], [0, 9]], [[0, 9], [9, 0]]], dtype)
        for kind, data in [("opening", bright), ("closing", dark)]:
            batch.expect(batch.step(kind, data, **keys), data)
        for kind, data in [("white_tophat", bright), ("black_tophat", dark)]:
            batch.expect(batch.step(kind, data, **keys), np.zeros_like(data))
    expect_row(batch, "opening", [1, 2, 3], {"box": 3}, [1, 2, 3], boundary={"constant": 9})
    expect_row(batch, "closing", [3, 2, 1], {"box": 3}, [3, 2, 1], boundary={"constant": 0})
    batch.verify_layouts_and_ranks()


def test_an_undeclared_output_holds_a_difference(batch):
    expect_row(batch, "gradient", [-100, 100], {"box": 3}, [200, 200], ["int8"], "uint8")
    for dtype in ("int8", "int16", "int32", "int64"):
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        span, keys = high - low, {"dtypes": [dtype], "result": "u" + dtype}
        expect_row(batch, "gradient", [low, low, high], {"box": 3}, [0, span, span], **keys)
        expect_row(batch, "white_tophat", [low, high, low], {"box": 3}, [0, span, 0], **keys)
        expect_row(batch, "black_tophat", [high, low, high], {"box": 3}, [0, span, 0], in_place=True, **keys)
    # Without its centre, an element gives f[x + 1] - f[x - 1].
    for dtype, wider in [("uint8", "int16"), ("uint16", "int32"), ("uint32", "int64"), ("uint64", "float64")]:
        top = int(np.iinfo(dtype).max)
        expect_row(batch, "gradient", [0, top, 0], {"footprint": [1, 0, 0]}, [top, 0, -top], [dtype], wider)
    expect_row(batch, "gradient", [0, 255], {"heights": [5, 5, 5]}, [265, 265], ["uint8"], "int16")
    expect_row(batch, "gradient", [7, 7], {"heights": [-5, -5, -5]}, [-10, -10], ["uint8"], "int16")
    batch.verify_layouts_and_ranks()


def test_a_declared_output_converts_a_difference(batch):
    source = batch.field(np.array([-100, 100], np.int8))
    for dtype, difference in [("int8", 127), ("int16", 200), ("float32", 200)]:
        output = batch.field(type=dtype, shape=[2])
        batch.steps.append({"gradient": {"input": source, "output": output, "element": {"box": 3}}})
        batch.expect(output, np.full(2, difference, dtype))
    batch.verify()


def test_distances_on_a_ring_and_between_walls(batch):
    row = np.array([0, 1, 1, 1, 1, 1, 1, 1], float)
    for boundary, depths, radii in [
        ("periodic", [0, 1, 2, 3, 4, 3, 2, 1], [0, 4, 4, 4, 4, 4, 4, 4]),
        ({"constant": 0}, [0, 1, 2, 3, 4, 3, 2, 1], [0, 4, 4, 4, 4, 4, 4, 4]),
        ({"constant": 1}, [0, 1, 2, 3, 4, 5, 6, 7], [0, 7, 7, 7, 7, 7, 7, 7]),
    ]:
        source = batch.field(1000 * row, boundary=boundary)
        batch.expect(batch.step("distance", source), np.array(depths, np.float32))
        batch.expect(batch.step("local_thickness", source), np.array(radii, np.float32))
        if boundary != {"constant": 1}:
            batch.expect(batch.step("erode", source, element={"paraboloid": 1}), np.array(depths, float) ** 2)
    batch.verify()


def test_nan_propagates_or_is_skipped(batch):
    row = [1, NAN, 3, 2, 0]
    for element in ({"box": 3}, {"footprint": [0, 1, 1, 1, 0]}):
        expect_row(batch, "dilate", row, element, [NAN, NAN, NAN, 3, 2], FLOATS)
        expect_row(batch, "erode", row, element, [NAN, NAN, NAN, 0, 0], FLOATS)
        expect_row(batch, "dilate", row, element, [1, 3, 3, 3, 2], FLOATS, nan="skip")
        expect_row(batch, "erode", row, element, [1, 1, 2, 0, 0], FLOATS, nan="skip")
    expect_row(batch, "dilate", row, {"heights": [0, 1, 0]}, [NAN, NAN, NAN, 3, 2], FLOATS)
    expect_row(batch, "dilate", row, {"heights": [0, 1, 0]}, [2, 3, 4, 3, 2], FLOATS, nan="skip")
    batch.verify_layouts()


def test_windows_with_no_cell_left(batch):
    aside = {"footprint": [1, 0, 0]}
    for dtype in NUMBERS:
        low, high = (-INF, INF) if dtype in FLOATS else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
        expect_row(batch, "dilate", [1, 2, 3], aside, [2, 3, low], [dtype], boundary="ignore")
        expect_row(batch, "erode", [1, 2, 3], aside, [high, 1, 2], [dtype], boundary="ignore")
    expect_row(batch, "dilate", [NAN, NAN, NAN, -INF, 4], {"box": 3}, [NAN, NAN, -INF, 4, 4], FLOATS, nan="skip")
    batch.verify_layouts()


def test_in_place_reads_the_old_values(batch):
    expect_row(batch, "dilate", [9, 1, 1, 1, 1], {"box": 3}, [9, 9, 1, 1, 1], in_place=True)
    batch.verify_layouts()


@pytest.mark.parametrize(
    ("element", "word"), [({"footprint": [0, 0, 0]}, "empty"), ({"box": 3, "origin": 2}, "origin")]
)
def test_impossible_elements_are_refused(driver, element, word):
    steps = [{"dilate": {"input": "a", "output": "b", "element": element}}]
    assert word in driver.run({"fields": {"a": {"values": [1, 2, 3, 4]}}, "steps": steps}, status=2).stderr


def test_a_large_box_around_one_cell(batch):
    expected = np.zeros((64, 64, 64), bool)
    expected[17:48, 17:48, 17:48] = True
    assert expected.sum() == 29791
    for dtype in ("bool", "uint8", "float32"):
        seed = batch.field(type=dtype, shape=[64, 64, 64], init="iz == 32 and iy == 32 and ix == 32")
        batch.expect(batch.step("dilate", seed, element={"box": 31}), expected.astype(dtype))
    batch.verify_layouts()


def test_cells_of_a_ball(driver):
    cases = {
        "plain": (1, {"ball": 2}),
        "thick_slices": ([2, 1, 1], {"ball": 2, "units": "physical"}),
        "inexact_ratio": (0.1, {"ball": 0.3, "units": "physical"}),
    }
    fields, steps = {}, []
    for name, (spacing, element) in cases.items():
        init = "iz == 4 and iy == 5 and ix == 6"
        fields[f"seed_{name}"] = {"type": "bool", "shape": [9, 11, 13], "spacing": spacing, "init": init}
        steps.append({"dilate": {"input": f"seed_{name}", "output": f"ball_{name}", "element": element}})
        steps.append({"reduce": {"name": name, "count": f"ball_{name}"}})
    results = driver.run({"fields": fields, "steps": steps}).results
    assert results == {"plain": 33, "thick_slices": 15, "inexact_ratio": 123}
