"""tessella.ndimage beside scipy.ndimage, on random cases and on each difference that docs/from-scipy.md lists."""

import inspect
import os

import numpy as np
import pytest
import scipy.ndimage
import tessella
from support import assert_same
from tessella import ndimage

CASES = int(os.environ.get("TESSELLA_TEST_CASES", "40"))
MODES = ["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"]
NUMBERS = ["uint8", "int8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]


class Case:
    """A random input, and SciPy's arguments for it."""

    def __init__(self, rng, kind, types, has_axes=True):
        self.rng, self.kind = rng, kind
        rank = rng.integers(1, 4)
        self.input = rng.uniform(20, 100, rng.integers(5, [200, 90, 22][rank - 1], rank)).astype(self.pick(types))
        if self.input.dtype == bool:
            self.input = rng.random(self.input.shape) < rng.uniform(0.1, 0.9)
        self.keys = {}
        self.rank = rank
        if has_axes and self.sometimes():
            self.rank = rng.integers(1, rank + 1)
            self.keys["axes"] = tuple(int(axis) - rank for axis in np.sort(rng.choice(rank, self.rank, replace=False)))
        self.sides = tuple(int(side) for side in rng.integers(1, 6, self.rank))

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def sometimes(self):
        return self.rng.random() < 0.35

    def footprint(self):
        cells = self.rng.random(self.sides) < 0.6
        cells.flat[self.rng.integers(cells.size)] = True
        return cells

    def with_origin(self):
        if self.sometimes():
            self.keys["origin"] = [int(self.rng.integers(side)) - side // 2 for side in self.sides]
        return self

    def with_mode(self, may_vary=False):
        if self.rng.random() < 0.8:
            self.keys["mode"] = self.pick(MODES)
            self.keys["cval"] = float(self.rng.integers(2 if self.input.dtype == bool else 100))
        if may_vary and self.sometimes():
            self.keys["mode"] = [self.pick(MODES) for _ in self.sides]
        return self

    def with_window(self):
        """SciPy's rank filters fill the holes of a footprint on one axis."""
        is_full = self.sometimes() or self.input.ndim == 1
        self.keys |= {"size": self.sides} if is_full else {"footprint": self.footprint()}
        return self.with_origin().with_mode()

    def both(self, name, *arguments, **more):
        keys = self.keys | more
        placed = {key: self.kind.put(value) if key in ("mask", "labels") else value for key, value in keys.items()}
        found = getattr(ndimage, name)(self.kind.put(self.input), *arguments, **placed)
        return found, getattr(scipy.ndimage, name)(self.input, *arguments, **keys)

    def check(self, name, *arguments, tolerance=0, **more):
        found, expected = self.both(name, *arguments, **more)
        found = self.kind.get(found)
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance, err_msg=f"{arguments} {self.keys} {more}")


@pytest.fixture
def cases(rng, kind):
    def make(types, **keys):
        known = [name for name in types if not kind.name.startswith("torch") or hasattr(kind.module, name)]
        return (Case(rng, kind, known, **keys) for _ in range(CASES))

    return make


@pytest.mark.parametrize("name", ndimage.__all__)
def test_signature_is_scipys(name):
    def described(module):
        return [
            (one.name, one.kind, one.default) for one in inspect.signature(getattr(module, name)).parameters.values()
        ]

    assert described(ndimage) == described(scipy.ndimage)


@pytest.mark.parametrize("name", ["grey_dilation", "grey_erosion", "minimum_filter", "maximum_filter", "median_filter"])
def test_flat_windows(cases, name):
    for case in cases([*NUMBERS, "bool"]):
        # On one axis, SciPy's rank filters write their input's type into any output.
        case.with_window().check(name, output=case.pick([None, np.float64]) if case.input.ndim > 1 else None)


@pytest.mark.parametrize("name", ["minimum_filter", "maximum_filter"])
def test_a_mode_for_each_axis(cases, name):
    for case in cases(NUMBERS):
        case.with_origin().with_mode(may_vary=True).check(name, case.sides)


def test_ranks_and_percentiles(cases):
    for case in cases(NUMBERS):
        count = np.sum(case.with_window().keys.get("footprint", np.ones(case.sides, bool)))
        case.check("rank_filter", case.rng.integers(-count, count))
        case.check("percentile_filter", case.pick([0, 100, 50, -25, case.rng.uniform(-100, 100)]))


@pytest.mark.parametrize("name", ["grey_dilation", "grey_erosion"])
def test_heights(cases, name):
    for case in cases(["int16", "int32", "float64"], has_axes=False):
        heights = case.rng.uniform(-15, 15, case.sides).astype(case.input.dtype)
        footprint = case.footprint() if case.sometimes() else None
        case.with_origin().with_mode().check(name, structure=heights, footprint=footprint)
        found, _ = case.both(name, structure=heights + 0.25, output=np.float64)
        expected = getattr(scipy.ndimage, name)(case.input * 1.0, structure=heights + 0.25, **case.keys)
        assert_same(case.kind.get(found), expected)


@pytest.mark.parametrize("name", ["grey_opening", "grey_closing", "white_tophat", "black_tophat"])
def test_composed_windows_never_cross_the_input(cases, name):
    for case in cases(["int16", "int64", "float32"]):
        found, expected = case.with_window().both(name)
        clip = {"grey_opening": np.minimum, "grey_closing": np.maximum}.get(name)
        assert_same(case.kind.get(found), clip(expected, case.input) if clip else np.maximum(expected, 0))


def test_gradient(cases):
    for case in cases(["int16", "int64", "float32"]):
        case.with_window().check("morphological_gradient")


@pytest.mark.parametrize("name", ["binary_erosion", "binary_dilation", "binary_opening", "binary_closing"])
def test_binary_morphology(cases, name):
    for case in cases(["bool", "bool", "uint8", "float32"]):
        case.input = case.input * (case.rng.random(case.input.shape) < 0.8)
        keys = {"iterations": case.pick([1, 1, 2, 3]), "border_value": case.pick([0, 1]), "brute_force": True}
        if case.rng.random() < 0.6:
            keys["structure"] = case.with_origin().footprint()
        else:
            keys["iterations"] = case.pick([1, 2, 0, -1, 70])
        if case.sometimes():
            keys["mask"] = case.rng.random(case.input.shape) < 0.7
        case.check(name, **keys)


def neighbours(case):
    structure = scipy.ndimage.generate_binary_structure(case.rank, case.rng.integers(1, 4))
    return case.pick([None, structure, structure])


def test_floods(cases):
    for case in cases(["bool"]):
        other = case.rng.random([3] * case.rank) < 0.5
        other.flat[other.size // 2] = True
        structure = other if case.sometimes() else neighbours(case)
        case.check("binary_fill_holes", structure)
        mask, case.input = case.input, case.rng.random(case.input.shape) < 0.02
        case.check("binary_propagation", structure, mask=mask, border_value=case.pick([0, 0, 1]))


@pytest.mark.parametrize("shape", [(1, 5, 5), (5, 1, 5), (5, 1), (1,), (1, 1, 1)])
def test_axes_of_one_cell(shape):
    mask = np.ones(shape, bool)
    mask.flat[mask.size // 2] = False
    for name in ["binary_fill_holes", "binary_erosion", "binary_dilation", "distance_transform_edt"]:
        assert_same(getattr(ndimage, name)(mask), getattr(scipy.ndimage, name)(mask))
    for name in ["gaussian_filter", "uniform_filter"]:
        found, expected = (getattr(one, name)(mask * 1.0, 3, mode="constant") for one in (ndimage, scipy.ndimage))
        np.testing.assert_allclose(found, expected, atol=1e-14)


def test_distances(cases):
    for case in cases(["bool", "int16", "float32"], has_axes=False):
        case.input = case.input * (case.rng.random(case.input.shape) < 0.9)
        case.input.flat[0] = 0
        case.check("distance_transform_edt")
        case.check("distance_transform_edt", case.pick([0.3, case.rng.uniform(0.2, 3, case.rank)]), tolerance=1e-12)


def check_sums(case, name, *arguments, size=100, **keys):
    """An integer output is the rounded sum."""
    case.check(name, *arguments, output=np.float64, tolerance=size * 1e-12, **keys)
    found, usual = case.both(name, *arguments, **keys)
    found, exact = case.kind.get(found), case.both(name, *arguments, output=np.float64, **keys)[1]
    assert found.dtype == usual.dtype
    if found.dtype.kind != "f":
        exact = np.clip(exact, np.iinfo(found.dtype).min, np.iinfo(found.dtype).max)
    np.testing.assert_allclose(found, exact, rtol=0, atol=size * 2e-6 + 0.5 * (found.dtype.kind != "f"))


@pytest.mark.parametrize("name", ["correlate", "convolve"])
def test_weights(cases, name):
    for case in cases(NUMBERS):
        weights = case.rng.normal(size=case.sides) * case.footprint()
        check_sums(case.with_origin().with_mode(), name, weights, size=100 * np.abs(weights).sum())


def test_gaussian(cases):
    for case in cases(NUMBERS):
        sigma = case.pick([1.5, [case.pick([0, 0.1, 0.7, 2.3]) for _ in case.sides]])
        check_sums(case.with_mode(may_vary=True), "gaussian_filter", sigma)
        case.keys["cval"] = 0
        check_sums(
            case, "gaussian_filter", np.add(sigma, 0.6), order=[case.pick([0, 1, 2]) for _ in case.sides], size=2000
        )


def test_means_and_laplace(cases):
    for case in cases(NUMBERS):
        check_sums(case.with_mode(may_vary=True), "laplace", size=1200)
        check_sums(case.with_origin(), "uniform_filter", case.sides)


def test_filters_along_one_axis(cases):
    for case in cases(["float64"], has_axes=False):
        side, axis = case.sides[0], case.rng.integers(-case.rank, case.rank)
        case.with_mode().check("gaussian_filter1d", 1.2, axis, tolerance=1e-11)
        origin = int(case.rng.integers(side)) - side // 2
        for name in ["minimum_filter1d", "maximum_filter1d", "uniform_filter1d", "correlate1d", "convolve1d"]:
            window = side if "filter" in name else case.rng.normal(size=side)
            case.check(name, window, axis, origin=origin, tolerance=1e-11)


def test_zoom(cases):
    for case in cases(["float32", "float64", "uint8"], has_axes=False):
        keys = {"mode": "nearest", "grid_mode": True}
        check_sums(case, "zoom", case.rng.uniform(0.4, 2.5, case.rank), order=1, **keys)
        case.check("zoom", case.pick([1, 2, 3]), order=0, **keys)


def test_labels(cases):
    for case in cases(["bool", "uint8", "float64"], has_axes=False):
        case.input = case.input * (case.rng.random(case.input.shape) < 0.4)
        (labels, count), expected = case.both("label", neighbours(case), case.pick([None, np.int64]))
        assert_same(case.kind.get(labels), expected[0])
        assert (count, type(count)) == (expected[1], int)
        case.input = expected[0] * (expected[0] % 3 != 1)
        found, expected = case.both("find_objects", case.pick([0, 2, count + 3]))
        assert found == expected


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name", ["sum_labels", "mean", "variance", "standard_deviation", "minimum", "maximum", "center_of_mass"]
)
def test_measurements(cases, name):
    for case in cases(NUMBERS, has_axes=False):
        labels = case.rng.integers(0, 4, case.input.shape).astype(case.pick(["uint8", "int32"])) * 2
        labels.flat[:3] = [0, 2, 4]
        index = case.pick([None, 0, 2, [4, 2], range(9), np.array([6, 0, 77])])
        found, expected = case.both(name, **({} if case.sometimes() else {"labels": labels, "index": index}))
        assert type(found) is type(expected)
        assert np.asarray(found).dtype == np.asarray(expected).dtype
        np.testing.assert_allclose(found, expected, rtol=1e-5 if case.input.dtype == np.float32 else 1e-11, atol=1e-11)


@pytest.mark.parametrize("rank", range(5))
def test_structures(rank):
    for connectivity in range(-1, 5):
        found, expected = (one.generate_binary_structure(rank, connectivity) for one in (ndimage, scipy.ndimage))
        assert_same(found, expected)


def test_an_array_as_the_output(kind, rng):
    image = rng.integers(0, 3, (9, 8)).astype(np.int32)
    for name, arguments in [("median_filter", [3]), ("binary_dilation", []), ("binary_fill_holes", []), ("label", [])]:
        ours, theirs = kind.put(image), image.copy()
        found = getattr(ndimage, name)(ours, *arguments, output=ours)
        expected = getattr(scipy.ndimage, name)(image, *arguments, output=theirs)
        assert found is ours if expected is theirs else found == expected
        assert_same(kind.get(ours), theirs)
    distances = kind.put(np.zeros(image.shape))
    assert ndimage.distance_transform_edt(kind.put(image), distances=distances) is None
    assert_same(kind.get(distances), scipy.ndimage.distance_transform_edt(image))


def test_no_cells_give_no_cells(kind):
    empty = np.zeros((0, 4), np.float32)
    for name, arguments in [("median_filter", [3]), ("gaussian_filter", [1]), ("binary_opening", [])]:
        found = getattr(ndimage, name)(kind.put(empty), *arguments)
        assert_same(kind.get(found), getattr(scipy.ndimage, name)(empty, *arguments))
    assert ndimage.label(kind.put(empty))[1] == 0


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("gaussian_filter", {"sigma": 2, "truncate": 3}),
        ("gaussian_filter", {"sigma": 2, "radius": [8, 5]}),
        ("distance_transform_edt", {"return_indices": True}),
        ("label", {"structure": np.eye(3)}),
        ("zoom", {"zoom": 2}),
        ("zoom", {"zoom": 2, "order": 1, "mode": "nearest"}),
        ("correlate", {"weights": np.eye(3) * 1j}),
        ("median_filter", {"footprint": np.tri(3), "axes": (1, 0)}),
    ],
)
def test_what_is_not_supported_raises(name, keys):
    with pytest.raises(NotImplementedError, match="does not support"):
        getattr(ndimage, name)(np.ones((6, 7)), **keys)


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("median_filter", {}, "give a size"),
        ("median_filter", {"size": (3, 3, 3)}, "3 entries, for 2 axes"),
        ("median_filter", {"size": 3, "mode": "edge"}, "'edge' is not a mode"),
        ("median_filter", {"size": 3, "origin": 2}, "origin"),
        ("median_filter", {"size": 3, "axes": (0, -2)}, "must differ"),
        ("rank_filter", {"rank": 9, "size": 3}, "9 cells"),
        ("correlate", {"weights": np.eye(3), "origin": 2}, "origin"),
        ("correlate", {"weights": [1, 2]}, "needs 2 axes"),
        ("gaussian_filter", {"sigma": 1, "output": bool}, "bool output"),
        ("binary_dilation", {"mask": np.ones((6, 6))}, "mask has shape"),
        ("minimum", {"labels": np.zeros((6, 7), int)}, "no cell"),
    ],
)
def test_a_wrong_argument_is_named(name, keys, message):
    with pytest.raises(tessella.InputError, match=message):
        getattr(ndimage, name)(np.ones((6, 7)), **keys)


def test_sizes_as_people_write_them(rng):
    image = rng.random((20, 20, 3))
    np.testing.assert_allclose(ndimage.uniform_filter(image, (3, 3, 0)), scipy.ndimage.uniform_filter(image, (3, 3, 0)))
    found = ndimage.rank_filter(image, 200, (np.uint8(17), 17.0, 1))
    assert_same(found, scipy.ndimage.rank_filter(image, 200, (17, 17, 1)))


def test_a_size_beside_a_footprint_warns():
    with pytest.warns(UserWarning, match="size has no effect") as told:
        ndimage.minimum_filter(np.ones(5), 3, [1, 1])
    assert told[0].filename == __file__


def test_the_listed_differences():
    assert ndimage.grey_dilation(np.uint8([250]), structure=[10]) == 255
    assert ndimage.morphological_gradient(np.int8([-100, 100]), 3).tolist() == [127, 127]
    assert ndimage.correlate(np.uint8([1, 200]), [1.75]).tolist() == [2, 255]
    assert ndimage.correlate(np.uint16([65535]), [4097], output=np.int64) == 65535 * 4097
    assert ndimage.maximum_filter(np.int64([2**60 + 1]), 3).tolist() == [2**60 + 1]
    assert np.isnan(ndimage.maximum_filter([np.nan, 1, 2], 3)).tolist() == [True, True, False]
    assert ndimage.distance_transform_edt([1, 1]).tolist() == [np.inf, np.inf]
    assert ndimage.binary_dilation([0, 1], output=np.uint8).dtype == np.uint8
    assert ndimage.median_filter([1, 9, 2], footprint=[1, 0, 1]).tolist() == [9, 2, 9]
    assert ndimage.maximum(np.uint64([2**64 - 1, 0])) == 2**64 - 1
    assert ndimage.maximum_filter(np.uint8([1]), 3, mode="constant", cval=300) == 255
    assert np.isnan(ndimage.correlate([1, np.nan, 3], [1, 0, 1])).tolist() == [True, False, True]
    assert ndimage.label([np.nan, 0, 1])[1] == 2
