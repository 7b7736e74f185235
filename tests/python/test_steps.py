"""The functions that are made from the steps."""

import inspect
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tessella
from support import assert_same
from tessella import _stubs

BALL = {"element": {"ball": 2}}
KEYS = dict.fromkeys(["dilate", "erode", "opening", "closing", "gradient", "white_tophat", "black_tophat"], BALL)
KEYS |= dict.fromkeys(["median", "local_mean", "local_std"], BALL)
KEYS |= dict.fromkeys(["correlate", "convolve"], {"weights": "kernel"})
KEYS |= dict.fromkeys(["distance", "local_thickness", "label"], {"input": "mask"})
KEYS |= dict.fromkeys(["fill_holes", "maxima", "minima", "permute"], {})
KEYS |= {
    "percentile": {"element": {"footprint": "kernel"}, "q": 30},
    "gaussian": {"sigma": [1, 2], "order": [0, 1], "boundary": "periodic"},
    "select": {"labels": "labels", "keep": "mean > 0.5", "intensity": "image"},
    "reconstruct": {"mask": "mask"},
    "watershed": {"markers": "labels", "mask": "mask"},
    "threshold": {"where": "mask", "classes": 3},
    "solve": {"unknown": "image", "source": "mask", "reaction": 2},
    "crop": {"from": [1, 2], "to": [50, 60]},
    "resize": {"factor": 0.5, "with": "mean"},
    "project": {"axis": "y", "with": "max"},
}
WITH_RESULTS_ALONE = {
    "measure": {"labels": "labels", "intensity": "mask"},
    "surface": {"input": "mask"},
    "histogram": {"bins": [0, 0.2, 1], "where": "mask"},
    "probe": {"field": "image", "points": [[1.5, 2], [3, 4.25]]},
}


@pytest.fixture
def fields(rng):
    image = rng.random((70, 90)).astype(np.float32)
    labels = rng.integers(0, 40, image.shape, np.int32) * (image > 0.9)
    return {"image": image, "mask": rng.random(image.shape) < 0.7, "labels": labels, "kernel": np.tri(3, 4) * 2}


def called(kind, name, keys, fields):
    """The function's answer, and the report of a problem with that step."""
    parameters = inspect.signature(getattr(tessella, name)).parameters
    keys = ({"input": "image"} if "input" in parameters else {}) | keys
    placed = {field: kind.put(cells) for field, cells in fields.items()}

    def with_arrays(value):
        if isinstance(value, dict):
            return {key: with_arrays(item) for key, item in value.items()}
        return placed.get(value, value) if isinstance(value, str) else value

    found = getattr(tessella, name)(**{key if key in parameters else key + "_": with_arrays(keys[key]) for key in keys})
    made = {"name": "made"} if name in WITH_RESULTS_ALONE else ({} if name == "solve" else {"output": "made"})
    problem = {"fields": dict.fromkeys(fields, {}), "steps": [{name: keys | made}]}
    return found, tessella.run(problem, fields=placed)


def test_every_function_is_tested():
    assert set(tessella.steps.__all__) == {*KEYS, *WITH_RESULTS_ALONE, "update", "tortuosity"}


@pytest.mark.parametrize("name", KEYS)
def test_a_function_gives_what_its_step_does(kind, fields, name):
    for _ in range(2):  # the second call has the plan, and other cells
        fields["image"] = fields["image"][::-1].copy()
        found, report = called(kind, name, KEYS[name], fields)
        expected = kind.get(report.fields["image" if name == "solve" else "made"])
        assert kind.get(found).dtype == expected.dtype
        np.testing.assert_allclose(kind.get(found), expected, rtol=1e-6 if name == "solve" else 0)


@pytest.mark.parametrize("name", WITH_RESULTS_ALONE)
def test_a_step_without_an_output_returns_its_result(kind, fields, name):
    for _ in range(2):
        fields["image"] = fields["image"] / 2
        found, report = called(kind, name, WITH_RESULTS_ALONE[name], fields)
        np.testing.assert_equal(found, report.results["made"])


def test_known_answers(kind):
    seeds = np.zeros((9, 9, 9), np.uint8)
    seeds[4, 4, 4] = 1
    assert kind.get(tessella.dilate(kind.put(seeds), {"ball": 3})).sum() == 123
    assert tessella.label(kind.put(np.eye(4)), return_result=True)[1] == 4
    assert tessella.tortuosity(kind.put(np.ones((6, 5), bool)), axes="x")["x"] == pytest.approx(1)
    assert kind.get(tessella.distance(kind.put(np.int8([0, 1, 1])), spacing=0.5)).tolist() == [0, 0.5, 1]
    table = tessella.measure(kind.put(np.int8([1, 1, 3])), intensity=kind.put(np.int8([100, 120, 7])), origin=10)
    assert [table[name].tolist() for name in ("label", "mean", "centroid_x")] == [[1, 3], [110, 7], [10.5, 12]]


def test_a_solve_is_for_this_calls_cells(kind):
    for conductivity in (1.0, 4.0):
        guess, k = kind.put(np.zeros(50)), kind.put(np.full(50, conductivity))
        faces = {"x": [{"dirichlet": 1}, {"dirichlet": 0}]}
        _, found = tessella.solve(guess, conductivity=k, boundary=faces, return_result=True)
        assert found["x_high"] == pytest.approx(conductivity / 50)
        assert not kind.get(guess).any()


def test_update_takes_arrays_and_numbers(kind, rng):
    u, v = rng.random((2, 30, 20))
    for dt in (0.1, np.float64(0.2)):
        found = tessella.update("u + dt * v[0, 1]", u=kind.put(u), v=kind.put(v), dt=dt, boundary="periodic")
        np.testing.assert_allclose(kind.get(found), u + dt * np.roll(v, -1, axis=1), rtol=1e-15)
    given = kind.put(u)
    with pytest.raises(TypeError, match="'spacng', which is no keyword"):
        tessella.update("laplacian(u)", u=given, spacng=2)
    copy = tessella.update("u", u=given)
    copy += 1
    assert_same(kind.get(given), u)


def test_a_plan_follows_its_element(rng):
    image, footprint = rng.random((9, 9)), np.zeros((3, 3), bool)
    for cell in [(1, 1), (1, 2)]:
        footprint[:] = False
        footprint[cell] = True
        found = tessella.erode(image, {"footprint": footprint}, boundary="wrap")
        assert_same(found, np.roll(image, 1 - cell[1], axis=1))


def test_more_shapes_than_plans_are_kept():
    for length in [*range(1, 200), 1]:
        assert tessella.dilate(np.arange(length), {"box": 3})[-1] == length - 1


def test_a_plan_may_go_while_its_work_is_queued(kind):
    cells = kind.put(np.zeros((100, 100)))
    for number in range(150):
        cells = tessella.update("u + number", u=cells, number=number)
    assert (kind.get(cells) == sum(range(150))).all()


def test_the_output_is_converted():
    cells = np.float32([-3, 0.5, 1.5, 300])
    assert_same(tessella.dilate(cells, {"box": 1}, dtype="uint8"), np.uint8([0, 0, 2, 255]))
    assert_same(tessella.distance([[0, 1], [1, 1]], dtype=float), np.sqrt([[0, 1], [1, 2]]))
    with pytest.raises(tessella.Error, match="65536|65535"):
        tessella.label(np.kron(np.ones((256, 256), bool), [[1, 0], [0, 0]]), dtype=np.uint16)


@pytest.mark.parametrize(
    ("keys", "exception", "message"),
    [
        ({"element": {"bal": 1}}, tessella.InputError, "^dilate.element.bal: .*did you mean 'ball'"),
        ({"element": {"footprint": np.ones((2, 2, 2))}}, ValueError, "^dilate.element: the element has rank 3"),
        (BALL | {"boundary": "warp"}, ValueError, "^dilate.boundary: 'warp' is not a boundary"),
        (BALL | {"spacing": [1, 2, 3]}, ValueError, "^spacing: this lists 3 axes"),
        (BALL | {"nan": "skip}\n,x: ["}, ValueError, "^dilate.nan: "),
        ({"element": {"box": {1}}}, TypeError, "numbers, text, lists and dicts"),
        ({"element": np.ones((3, 3))}, TypeError, "'footprint': array"),
        (BALL | {"origin": 1}, TypeError, "unexpected keyword argument 'origin'"),
        (BALL | {"radius": 1}, TypeError, "unexpected keyword argument 'radius'"),
        (BALL | {"input": [1]}, TypeError, "multiple values"),
        (BALL | {"dtype": "int8", "out": np.ones((4, 5))}, ValueError, "dtype is int8, but out is float64"),
        ({}, TypeError, "needs the argument 'element'"),
    ],
)
def test_a_mistake_is_named(keys, exception, message):
    with pytest.raises(exception, match=message):
        tessella.dilate(np.ones((4, 5)), **keys)


def test_a_step_that_fails_raises_and_leaves_its_plan_usable():
    with pytest.raises(tessella.Error, match="NaN"):
        tessella.distance(np.array([0, np.nan]))
    assert tessella.distance(np.array([0.0, 1])).tolist() == [0, 1]


def test_the_docstring_is_the_steps_help():
    driver = Path(tessella.__file__).parent / "bin" / "tessella"
    helped = subprocess.run([driver, "help", "gaussian"], capture_output=True, text=True, check=True)
    for line in helped.stdout.splitlines()[1:]:
        assert line.split()[0] == "output" or line.strip().removesuffix(" (required)") in tessella.gaussian.__doc__
    assert tessella.gaussian.__doc__.startswith("Blur by a Gaussian")


def test_functions_can_be_sent_to_other_processes():
    for function in (tessella.dilate, tessella.ndimage.grey_opening):
        assert pickle.loads(pickle.dumps(function)) is function


def test_the_stubs_are_current():
    stored = Path(tessella.__file__).with_name("steps.pyi").read_text(encoding="utf-8")
    assert stored == _stubs.text(), "python -m tessella._stubs > python/tessella/steps.pyi"


def test_a_type_checker_knows_the_keys():
    api = pytest.importorskip("mypy.api")
    Path("user.py").write_text(
        "import numpy as np, tessella\n"
        "labels, count = tessella.label(np.ones(3), return_result=True)\n"
        "tessella.dilate(labels, {'ball': 1}).ravel()\n"
        "tessella.dilate(labels, radius=1)\n"
        "mask: np.typing.NDArray[np.bool] = tessella.threshold(np.ones(3))\n"
        "tessella.ndimage.gaussian_filter(tessella.label([1, 0]), np.ones(1))\n"
    )
    complaints = [line for line in api.run(["--strict", "user.py"])[0].splitlines() if "error:" in line]
    assert complaints
    assert all(line.startswith("user.py:4:") for line in complaints), complaints
