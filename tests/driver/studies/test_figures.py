"""What a preview shows, found again among its pixels."""

import numpy as np
import pytest
from files.test_formats import new_path, save_nrrd
from harness import assert_same
from PIL import Image
from scipy import ndimage

BLUE, ORANGE, RED = (0, 114, 178), (213, 94, 0), (255, 60, 40)


def draw(driver, fields, *previews, before=()):
    steps = [{"preview": {"file": f"{number}.png", **keys}} for number, keys in enumerate(previews)]
    folder = driver.run({"fields": fields, "steps": [*before, *steps]}).folder
    return [np.asarray(Image.open(folder / f"{number}.png")) for number in range(len(previews))]


def panels(picture):
    """What lies inside each frame, from left to right. The colour bar is the last."""
    parts, _ = ndimage.label((picture < 255).any(axis=2))
    boxes = [box for box in ndimage.find_objects(parts) if min(picture[box].shape[:2]) > 40]
    boxes.sort(key=lambda box: box[1].start)
    return [picture[box][2:-2, 2:-2] for box in boxes]


def cells_of(panel, shape):
    """The colour in the middle of each cell."""
    rows, columns = (
        ((np.arange(cells) + 0.5) * pixels / cells).astype(int)
        for cells, pixels in zip(shape, panel.shape, strict=False)
    )
    return panel[np.ix_(rows, columns)].astype(int)


def test_grey_range_and_contrast(driver, rng):
    data = rng.uniform(10, 20, (9, 12))
    data[0, 0] = 1000
    cases = {"range": [12, 18], "contrast": [5, 95]}
    pictures = draw(
        driver,
        {"u": driver.array("u", data)},
        *({"field": "u", "colours": "grey", key: value} for key, value in cases.items()),
    )
    for picture, (low, high) in zip(pictures, [(12, 18), np.percentile(data, [5, 95])], strict=True):
        assert np.ptp(picture, axis=2).max() == 0
        expected = 255 * np.clip((data - low) / (high - low), 0, 1)
        np.testing.assert_allclose(cells_of(panels(picture)[0], data.shape)[..., 0], expected, atol=1.5)


def test_chosen_slices_have_true_proportions(driver, rng, ranks):
    data = rng.random((4, 6, 10))
    grey = {"field": "u", "colours": "grey", "range": [0, 1]}
    fields = {"u": driver.array("u", data, spacing=[2, 1, 1])}
    three, one, two = draw(
        driver, fields, grey | {"at": [3, 0, 7]}, grey | {"across": "y", "at": 5}, grey | {"across": "z", "at": [2, 0]}
    )
    for panel, cells in zip(panels(two)[:2], data[[2, 0]], strict=True):
        np.testing.assert_allclose(cells_of(panel, cells.shape)[..., 0], 255 * cells, atol=1.5)
    shown = [*panels(three)[:3], panels(one)[0]]
    assert [panel.shape[:2] for panel in shown] == [(336, 560), (448, 560), (448, 336), (720, 900)]
    for panel, cells in zip(shown, [data[3], data[:, 0], data[..., 7], data[:, 5]], strict=True):
        np.testing.assert_allclose(cells_of(panel, cells.shape)[..., 0], 255 * cells, atol=1.5)


@pytest.mark.parametrize(("spacing", "length"), [(0.65, 10), (3e-7, 5e-6), (None, 20)])
def test_the_scale_bar_has_a_round_length(driver, spacing, length):
    (picture,) = draw(driver, {"u": {"shape": [20, 60], **({"spacing": spacing} if spacing else {})}}, {"field": "u"})
    parts, _ = ndimage.label((picture == 0).all(axis=2))
    bars = [box for box in ndimage.find_objects(parts) if picture[box].shape[0] == 10 and not picture[box].any()]
    assert max(picture[box].shape[1] for box in bars) == round(900 * length / (60 * (spacing or 1)))


def test_labels_outlines_and_masks(driver, ranks):
    labels = np.array([[0, 1, 2, 2**60], [3, 3, 0, 2**60 + 1]], np.uint64)
    scan = np.arange(8.0).reshape(2, 4)
    previews = [{"field": "labels", "colours": "labels"}, {"field": "scan", "colours": "grey", "outline": "labels"}]
    previews += [{"field": "scan", "where": "scan > 4", **keys} for keys in ({}, {"over": "scan"})]
    pictures = draw(driver, {"labels": driver.array("labels", labels), "scan": driver.array("scan", scan)}, *previews)
    coloured, _, masked, over = (cells_of(panels(picture)[0], scan.shape) for picture in pictures)
    colours = {(label, tuple(colour)) for label, colour in zip(labels.flat, coloured.reshape(-1, 3), strict=True)}
    assert len(colours) == len({colour for _, colour in colours}) == 6 and (0, (0, 0, 0)) in colours
    pixels = labels.repeat(225, 0).repeat(225, 1)
    borders = np.zeros(pixels.shape, bool)
    for axis, shift in [(0, 1), (0, -1), (1, 1), (1, -1)]:
        borders |= pixels != np.take(pixels, np.arange(pixels.shape[axis]) + shift, axis, mode="clip")
    assert_same((panels(pictures[1])[0] == RED).all(axis=2), borders)
    for cells in (masked, over):
        assert_same(np.ptp(cells, axis=2) > 0, scan > 4)
        assert (tuple(cells[1, 1]), tuple(cells[1, 3])) == ((68, 1, 84), (253, 231, 37))
    assert np.ptp(masked[0]) == 0 and (np.diff(over[0, :, 0]) > 0).all()


def test_a_body_is_drawn_upright(batch, rng):
    data = rng.random((4, 5, 6)).astype(np.float32)
    lps = save_nrrd(new_path(batch, "nrrd"), data, "space: LPS", "space directions: (1,0,0) (0,1,0) (0,0,1)")
    ras = save_nrrd(
        new_path(batch, "nrrd"), data[:, ::-1, ::-1], "space: RAS", "space directions: (1,0,0) (0,1,0) (0,0,1)"
    )
    grey = {"colours": "grey", "range": [0, 1], "across": "y"}
    pictures = draw(
        batch.driver, {"u": {"file": lps}, "v": {"file": ras}}, grey | {"field": "u"}, grey | {"field": "v"}
    )
    for picture in pictures:
        np.testing.assert_allclose(cells_of(panels(picture)[0], (4, 6))[..., 0], 255 * data[::-1, 2], atol=1.5)


def heights(picture, colour, places):
    """Of a curve, from 0 at the bottom of the axes to 1 at their top, at these parts of the width that curves span."""
    dark = (picture == 0).all(axis=2)
    top, left = np.flatnonzero(dark.sum(axis=1) > 900)[1] + 1, np.flatnonzero(dark.sum(axis=0) > 600)[1] + 1
    curve = (picture[top : top + 600, left:] == colour).all(axis=2)
    return [1 - np.flatnonzero(curve[:, round(900 * (place + 0.03) / 1.06)]).mean() / 600 for place in places]


def test_histories(driver, ranks):
    loop = {"repeat": {"times": 101, "steps": [{"compute": {"a": "step^2", "b": "10^(step / 25)"}}]}}
    previews = [{"results": ["a", "b"], "range": [0, 10000]}, {"results": "b", "range": [1, 10000], "log": True}]
    linear, logarithmic = draw(driver, {}, *previews, before=[loop])
    places = np.array([0.3, 0.5, 0.8])
    np.testing.assert_allclose(heights(linear, BLUE, places), places**2, atol=0.015)
    np.testing.assert_allclose(heights(linear, ORANGE, places[1:]), 10 ** (4 * places[1:] - 4), atol=0.015)
    np.testing.assert_allclose(heights(logarithmic, BLUE, places), places, atol=0.015)


def test_a_histogram(driver):
    counting = {"histogram": {"name": "h", "input": "u", "bins": 3}}
    (picture,) = draw(
        driver, {"u": {"values": [0, 0, 0, 1, 2, 2]}}, {"results": ["h"], "range": [0, 4]}, before=[counting]
    )
    np.testing.assert_allclose(heights(picture, BLUE, [1 / 6, 1 / 2, 5 / 6]), [0.75, 0.25, 0.5], atol=0.01)


def test_a_figure_in_a_sweep_shows_its_own_pass(driver):
    counting = {"histogram": {"name": "h", "input": "u * k", "range": [0, 9]}}
    history = {"repeat": {"times": 3, "steps": [{"compute": {"a": "k * step"}}]}}
    steps = [counting, history, *({"preview": {"results": [name], "file": name + "{k}.png"}} for name in "ha")]
    folders = [
        driver.run(
            {"fields": {"u": {"values": [1, 2]}}, "steps": [{"for": {"each": "k", "in": values, "steps": steps}}]}
        ).folder
        for values in ([1, 2], [2])
    ]
    for name in ("h2.png", "a2.png"):
        assert (folders[0] / name).read_bytes() == (folders[1] / name).read_bytes()


def test_a_plot_inside_an_evolve_has_all_times_so_far(driver):
    steps = [{"compute": {"a": "t^2"}}, {"preview": {"results": ["a"], "file": "inside.png", "interval": 1}}]
    behind = {"preview": {"results": ["a"], "file": "behind.png"}}
    evolve = {"evolve": {"rates": {"u": 1}, "dt": 0.1, "to": 1, "steps": steps}}
    folder = driver.run({"fields": {"u": {"shape": [2]}}, "steps": [evolve, behind]}).folder
    assert (folder / "inside.png").read_bytes() == (folder / "behind.png").read_bytes()


def test_files_of_one_name_keep_their_own_curves(driver):
    for folder, cells in [("a", 1), ("b", 3)]:
        (driver.folder / folder).mkdir()
        for name in "xy":
            np.save(driver.folder / folder / f"{name}.npy", np.ones(cells + (name == "y")))
    steps = [{"read": {"output": "u", "file": "{f}"}}, {"histogram": {"name": "h", "input": "u", "bins": 1}}]
    loop = {"for": {"each": "f", "files": "?/*.npy", "steps": steps}}
    (picture,) = draw(driver, {}, {"results": ["h"], "range": [0, 5]}, before=[loop])
    found = [heights(picture, colour, [0.5])[0] for colour in (BLUE, ORANGE, (0, 158, 115), (204, 121, 167))]
    np.testing.assert_allclose(found, [0.2, 0.4, 0.6, 0.8], atol=0.01)


def test_a_peak_among_many_cells_is_drawn(driver):
    (picture,) = draw(driver, {"u": {"shape": [100001], "init": "ix == 50000"}}, {"field": "u"})
    assert np.ptp(np.nonzero((picture == BLUE).all(axis=2))[0]) > 540


def test_extreme_values_and_texts(driver):
    values = [[1e308, -1e308], [5e-324, 0], [1, 1 + 2e-16], [-1, -2], [np.nan, np.inf]]
    fields = {f"u{i}": driver.array(f"u{i}", np.array(pair)) for i, pair in enumerate(values)}
    fields |= {
        f"v{i}": driver.array(f"v{i}", np.array([pair]), spacing=10.0 ** (150 * i - 300))
        for i, pair in enumerate(values)
    }
    previews = [{"field": name, "title": "größe 測定 %s \x01" * 999} for name in fields]
    previews += [{"field": name, "log": True} for name in fields if name.startswith("u")]
    assert all(max(picture.shape) < 2000 for picture in draw(driver, fields, *previews))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"field": "u", "at": [1, 2, 4]}, "at most 3"),
        ({"field": "u", "contrast": [1, 101]}, "0 to 100"),
        ({"field": "u", "outline": "line"}, "shape"),
        ({"field": "line", "colours": "grey"}, "no use"),
        ({"field": "u", "results": ["h"]}, "either"),
        ({"results": ["h", "n"]}, "not both"),
        ({"results": ["a", "b"]}, "one horizontal axis"),
        ({"results": ["n"], "log": True, "range": [0, 1]}, "above 0"),
    ],
)
def test_a_preview_that_is_refused(driver, keys, cause):
    steps = [
        {"repeat": {"times": 2, "steps": [{"compute": {"a": 1}}]}},
        {"for": {"each": "k", "in": [1], "steps": [{"compute": {"b": 1}}]}},
    ]
    steps += [{"histogram": {"name": "h", "input": "u"}}, {"compute": {"n": 1}}, {"preview": {"file": "a.png", **keys}}]
    assert (
        cause
        in driver.run({"fields": {"u": {"shape": [2, 3, 4]}, "line": {"shape": [4]}}, "steps": steps}, status=2).stderr
    )
