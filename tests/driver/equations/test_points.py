"""Probes and sources between cells."""

import os

import numpy as np
import pytest
from equations.ghosts import Padded
from equations.test_expressions import on_all_paths
from equations.test_faces import with_functions
from harness import assert_same, save_step
from scipy import ndimage

SHAPE, SPACING, ORIGIN = np.array([4, 5, 6]), np.array([2, 1, 0.5]), np.array([1, -2, 3])
GRID = {"shape": SHAPE, "spacing": SPACING, "origin": ORIGIN}


def probe(points, name="p"):
    return {"probe": {"name": name, "field": "u", "points": points}}


def test_interpolation_up_to_the_faces(driver, rng, ranks):
    faces = {
        "z": [{"dirichlet": "1 + z - 2 * y + x * y"}, {"neumann": 2}],
        "y": "periodic",
        "x": ["mirror", {"constant": 3}],
    }
    cells = rng.random(SHAPE)
    places = np.vstack([rng.random((200, 3)) * SHAPE - 0.5, [-0.5] * 3, SHAPE - 0.5])
    fields = {"u": driver.array("u", cells, boundary=faces)}
    steps = [probe(ORIGIN + places * SPACING), {"reduce": {"name": "top", "max": "p.value"}}]
    results = driver.run({"grid": GRID, "fields": fields, "steps": steps}).results
    padded = Padded(SHAPE, SPACING, ORIGIN, 1).pad(cells, with_functions(faces))
    assert results["p"] == pytest.approx(ndimage.map_coordinates(padded, places.T + 1, order=1), abs=1e-13)
    assert results["top"] == max(results["p"])


def test_a_point_on_a_cell_reads_no_other(driver):
    fields = {"u": {"values": [".nan", 5, ".nan", 7], "spacing": 0.1, "origin": 0.2}}
    assert driver.run({"fields": fields, "steps": [probe([0.3, 0.5])]}).results["p"] == [5, 7]


def on_a_ramp(*steps):
    return {"fields": {"u": {"shape": [30, 40], "init": "100 * y + x"}}, "steps": list(steps)}


def test_a_column_for_each_point(driver):
    line = probe({"from": [1, 2], "to": [2, "3 + step"], "count": 3})
    line["probe"]["every"] = 2
    body = [{"reduce": {"name": "top", "max": "u"}}, line]
    outcome = driver.run(
        on_a_ramp({"repeat": {"times": 4, "steps": body}}, {"write": {"results": ["p", "top"], "file": "p.csv"}})
    )
    assert outcome.results["p"] == [[102, 153, 204], [102, 154, 206]]
    expected = "step,p_0,p_1,p_2,top\n0,,,,2939\n1,102,153,204,2939\n2,,,,2939\n3,102,154,206,2939\n"
    assert (outcome.folder / "p.csv").read_text() == expected


@pytest.mark.parametrize(
    "text",
    [
        "1,2\n10,20\n",
        "# receivers\n1 2\n10 20\n",
        "x,y\n2,1\n20,10\n",
        "\ufeffStation;X (m);Y (m)\r\nA;2,0;1,0\r\nB;20,0;10,0\r\n",
        ",y,x\n0,1,2\n1,10,20\n",
    ],
)
def test_points_in_a_file(driver, text):
    (driver.folder / "points.csv").write_text(text, encoding="utf-8", newline="")
    assert driver.run(on_a_ramp(probe("points.csv"))).results["p"] == [102, 1020]


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([[1, 40]], "x = 40 lies outside the grid, whose faces are at -0.5 and 39.5"),
        ([["nan", 1]], "outside"),
        ([1, 2, 3], "2 axes"),
        ({"from": [1, 2], "to": [3, 4]}, "needs 'count'"),
        ("depth,offset\n1,2\n", "under those names"),
        ("1,2,3\n4,5,6\n", "a column for each axis"),
        ("y,x\n1,2\n3,\n", "line 3"),
    ],
)
def test_bad_points(driver, points, cause):
    if isinstance(points, str):
        (driver.folder / "points.csv").write_text(points)
    assert cause in driver.run(on_a_ramp(probe("points.csv" if isinstance(points, str) else points)), status=2).stderr


def test_the_file_of_points_is_spared(driver):
    (driver.folder / "points.csv").write_text("1,2\n3,4\n")
    problem = driver.problem(on_a_ramp(probe("points.csv"), {"write": {"results": ["p"], "file": "points.csv"}}))
    assert "probe's points" in driver.call("run", problem, status=2).stderr


@pytest.mark.parametrize("place", [[1.25, 2, 3.5], [-0.25, -0.5, 5.25], [3.5, 4.25, -0.125]])
def test_a_source_has_the_weights_of_a_probe(driver, rng, place):
    position = ORIGIN + np.array(place) * SPACING
    source = "delta({}, {}, {})".format(*position)
    fields = {"u": driver.array("u", rng.random(SHAPE), boundary={"y": "periodic", "x": "mirror"})}
    steps = [
        probe(position),
        {"reduce": {"name": "weighed", "sum": f"u * {source} * hx * hy * hz"}},
        {"reduce": {"name": "total", "sum": f"0 * u + {source} * hx * hy * hz"}},
    ]
    results = driver.run({"grid": GRID, "fields": fields, "steps": steps}).results
    assert (results["weighed"], results["total"]) == pytest.approx((results["p"], 1), abs=1e-14)


def test_a_moving_source(batch):
    ring, line = batch.field(shape=[4], boundary="periodic"), batch.field(shape=[4])
    moves = {"update": {name: f"{name} + 2^step * delta(2.25 + step)" for name in (ring, line)}}
    batch.steps.append({"repeat": {"times": 3, "steps": [moves]}})
    batch.expect(ring, np.array([3.5, 1, 0.75, 1.75]))
    batch.expect(line, np.array([0, 0, 0.75, 2.25]))
    batch.verify_layouts_and_ranks()


def test_the_planes_of_sources_are_computed_apart(batch, rng):
    """On a grid that is large enough for that, with one source that moves through a periodic face."""
    shape = (160, 160, 168) if os.environ.get("TESSELLA_TEST_SPACE") == "cuda" else (40, 42, 48)
    cells = rng.random(shape, np.float32)
    u = batch.field(cells, boundary="periodic")
    moves = f"{u}[1, 0, 0] + 8 * delta(step - 1.5, 7.5, 0.5 - step) + delta(20, 21, 22)"
    batch.steps.append({"repeat": {"times": 3, "steps": [{"update": {u: moves}}]}})
    for step in range(3):
        cells = np.roll(cells, -1, 0)
        cells[np.ix_([step - 2, step - 1], [7, 8], [-step, 1 - step])] += 1
        cells[20, 21, 22] += 1
    batch.expect(u, cells)
    on_all_paths(batch)


def test_a_source_outside_is_refused(driver):
    assert "outside the grid" in driver.run(on_a_ramp({"update": {"u": "delta(30, 1)"}}), status=2).stderr
    assert "as in delta(y0, x0)" in driver.run(on_a_ramp({"update": {"u": "delta(1)"}}), status=2).stderr
    outcome = driver.run(on_a_ramp({"update": {"u": "delta(29, 1)"}}, save_step("u")))
    assert_same(np.argwhere(outcome.field("u")), np.array([[29, 1]]))
