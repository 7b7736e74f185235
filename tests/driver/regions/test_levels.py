"""`threshold`, and the reductions that follow from the distribution of the cells."""

import itertools

import numpy as np
import pytest
import tifffile
from reference import TYPES, random_array
from skimage import exposure, filters


def two_phases(rng, dtype, scale):
    bright = rng.random((30, 20, 25)) < rng.uniform(0.2, 0.8)
    values = np.where(bright, rng.normal(150, 18, bright.shape), rng.normal(70, 10, bright.shape)).clip(0, 250)
    return (scale * values - (0 if dtype.startswith("u") else 100)).astype(dtype)


def test_as_scikit_image(batch, rng):
    expected = {}
    kinds = [("uint8", 1), ("int16", 3), ("uint16", 2), ("float32", 0.01), ("float64", 7)]
    for (dtype, scale), method in itertools.product(kinds, ("otsu", "li", "yen", "triangle")):
        values, name = two_phases(rng, dtype, scale), f"{method}_{dtype}"
        level = getattr(filters, f"threshold_{method}")(values.astype(float) if name == "li_float32" else values.copy())
        if name == "otsu_float32":  # its sums would be in float32, which may pick a bin beside the best
            counts, centres = exposure.histogram(values.ravel())
            level = filters.threshold_otsu(hist=(counts, centres.astype(float)))
        expected[name] = pytest.approx(level, rel=1e-6)
        batch.expect(batch.step("threshold", values, name=name, method=method), values.astype(float) > level)
    coarse = two_phases(rng, "uint8", 1) / 255
    batch.step("threshold", coarse, name="coarse", method="li")
    batch.step("threshold", coarse, name="few", bins=16)
    expected["coarse"] = pytest.approx(filters.threshold_li(coarse.copy()))
    expected["few"] = pytest.approx(filters.threshold_otsu(coarse, 16))
    for outcome in batch.verify_layouts_and_ranks():
        assert outcome.results == expected


def test_several_classes(batch, rng):
    values = (rng.choice([40, 110, 200], (40, 50)) + rng.normal(0, 7, (40, 50))).astype(np.uint8)
    levels = filters.threshold_multiotsu(values, 3)
    batch.expect(
        batch.step("threshold", values, name="level", classes=3),
        np.digitize(values, levels, right=True).astype(np.uint8),
    )
    few = rng.integers(0, 14, 500) ** 2

    def variance_within(cuts):
        classes = np.digitize(few, cuts, right=True)
        return sum(few[classes == k].var() * (classes == k).sum() for k in range(5))

    batch.step("threshold", few, name="cut", classes=5)
    results = batch.verify().results
    assert [results["level_1"], results["level_2"]] == list(levels)
    best = min(itertools.combinations(np.unique(few)[:-1], 4), key=variance_within)
    assert tuple(results[f"cut_{k}"] for k in range(1, 5)) == best


def test_gaps_and_where_take_no_part(batch, rng):
    values = two_phases(rng, "float64", 1)
    level = filters.threshold_otsu(values[2:, :, :10])
    values[0], values[1] = np.nan, np.inf
    batch.expect(batch.step("threshold", values, name="level", where="ix < 10"), values > level)
    for outcome in batch.verify_layouts_and_ranks():
        assert outcome.results["level"] == pytest.approx(level)


def test_a_real_scan(batch, real_file):
    path = real_file("100_fiberform.tif")
    scan = tifffile.imread(path)
    level = filters.threshold_otsu(scan)
    batch.expect(batch.step("threshold", batch.field(file=path), name="level"), scan > level)
    assert batch.verify().results["level"] == level


@pytest.mark.parametrize(
    ("values", "keys", "status", "words"),
    [
        ([3, 3], {}, 1, "the cells are constant"),
        (["nan", "nan"], {}, 1, "all are NaN"),
        ([1, 2], {"classes": 3}, 1, "only 2 bins"),
        ([1, 2], {"classes": 3, "method": "yen"}, 2, "only the method otsu"),
        ([1, 2], {"bins": 8, "method": "li"}, 2, "takes no bins"),
    ],
)
def test_no_threshold(driver, values, keys, status, words):
    problem = {"fields": {"a": {"values": values}}, "steps": [{"threshold": {"input": "a", "name": "t", **keys}}]}
    assert words in driver.run(problem, status=status).stderr


def test_reductions_as_numpy(batch, rng):
    arrays = [random_array(rng, (7, 30, 41), dtype) for dtype in TYPES]
    arrays += [1e9 + rng.random(5000), np.full(9, 0.1), np.array([4.0]), rng.choice([1, np.nextafter(1, 2)], 99)]
    arrays += [rng.choice([-1, 0, 1], 3000) * 10.0 ** rng.uniform(-320, 140, 3000)]
    expected = {}
    for values in arrays:
        name, real = batch.field(values), values.astype(float)
        for kind, keys, value in [
            ("std", {}, real.std() if np.ptp(real) > 1e-9 else pytest.approx(0, abs=1e-15)),
            ("median", {}, np.median(real)),
            ("median", {"where": "ix % 3 == 0"}, np.median(real[..., ::3])),
            *(("percentile", {"q": q}, np.percentile(real, q)) for q in (0, 100, 34, rng.uniform(0, 100))),
        ]:
            batch.steps.append({"reduce": {"name": f"r{len(expected)}", kind: name, **keys}})
            expected[f"r{len(expected)}"] = pytest.approx(value, rel=1e-10, abs=0) if np.isscalar(value) else value
    special = [([1, np.nan], "nan"), ([-np.inf, 1, 3, np.inf], 2), ([1, np.inf], "inf"), ([-1.7e308, 5, 1.7e308], 5)]
    for values, median in special:
        batch.steps.append({"reduce": {"name": f"r{len(expected)}", "median": batch.field(np.array(values)) + " + 0"}})
        expected[f"r{len(expected)}"] = median
    batch.expect(name, arrays[-1])
    for outcome in batch.verify_layouts_and_ranks():
        assert outcome.results == expected
