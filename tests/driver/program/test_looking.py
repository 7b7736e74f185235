"""What a user sees and edits: previews, the schema, progress, and problem files from other systems."""

import json
import os
import pty
import re
import select

import jsonschema
import numpy as np
import pytest
import yaml
from background import ENDLESS, running, wait_for
from harness import CHECKOUT, Driver, assert_same
from PIL import Image
from reference import TYPES, random_array


def previews(driver, arrays, *flags, **keys):
    """The pixels of each array's preview. All are drawn from one field, so that only the cells differ."""
    fields = {f"a{i}": driver.array(f"a{i}", data) for i, data in enumerate(arrays)}
    steps = []
    for name in fields:
        steps += [{"crop": {"input": name, "output": "u"}}, {"preview": {"field": "u", "file": f"{name}.png", **keys}}]
    folder = driver.run({"fields": fields, "steps": steps}, *flags).folder
    images = [Image.open(folder / f"{name}.png") for name in fields]
    assert {(image.format, image.mode) for image in images} == {("PNG", "RGB")}
    return [np.asarray(image) for image in images]


def test_previews_of_every_type_and_rank(driver, rng):
    arrays = [random_array(rng, shape, dtype) for dtype in TYPES for shape in [(40,), (9, 14), (5, 9, 14)]]
    right, left = (previews(driver, arrays, "--layout", layout) for layout in ("right", "left"))
    for one, other in zip(right, left, strict=True):
        assert one.min() < one.max()
        assert_same(one, other)


def test_previews_of_fields_without_a_range(driver):
    shapes = [(1,), (7,), (1, 1), (4, 6), (1, 1, 1), (3, 4, 6)]
    previews(driver, [np.full(shape, value) for shape in shapes for value in (3.0, np.nan, np.inf)])


def test_lines_and_images_show_their_cells(driver, rng):
    line, image = rng.random(30), rng.random((9, 14))
    pictures = previews(driver, [line, line[::-1], image, image[::-1], image[:, ::-1]])
    assert len({picture.tobytes() for picture in pictures}) == 5


def test_a_volume_shows_its_three_middle_slices(driver):
    volumes = np.zeros((5, 5, 7, 9))
    volumes[:, 0, 0, 0] = 1
    for volume, cell in zip(volumes[1:], [(1, 1, 1), (2, 1, 1), (1, 3, 1), (1, 1, 4)], strict=True):
        volume[cell] = 1
    plain, *marked = previews(driver, volumes, range=[0, 1])
    assert [np.array_equal(picture, plain) for picture in marked] == [True, False, False, False]


def test_range_sets_the_colours(driver, rng):
    data = rng.random((9, 14))
    (narrow,), (wide,) = (previews(driver, [data], range=[0, top]) for top in (1, 4))
    assert not np.array_equal(narrow, wide)
    step = {"preview": {"field": "u", "file": "u.png", "range": [1]}}
    assert "range" in driver.run({"fields": {"u": {"shape": [4, 5]}}, "steps": [step]}, status=2).stderr


def test_nan_is_grey(driver, rng):
    data = rng.random((20, 30))
    pictures = previews(driver, [data, np.where(np.arange(30) < 15, np.nan, data)], range=[0, 1])
    without, half = (((np.ptp(p, axis=2) < 10) & (p[..., 0] > 40) & (p[..., 0] < 235)).mean() for p in pictures)
    assert half > without + 0.05


def test_preview_takes_every(driver):
    body = [{"preview": {"field": "u", "file": "u_{step}.png", "every": 3}}]
    outcome = driver.run({"fields": {"u": {"shape": [4, 5]}}, "steps": [{"repeat": {"times": 7, "steps": body}}]})
    assert outcome.files() == ["u_2.png", "u_5.png"]


@pytest.fixture(scope="module")
def validator(tmp_path_factory):
    schema = json.loads(Driver(tmp_path_factory.mktemp("schema")).call("schema").stdout)
    kind = jsonschema.validators.validator_for(schema)
    kind.check_schema(schema)
    return kind(schema)


@pytest.mark.parametrize("path", sorted((CHECKOUT / "inputs").glob("*.yaml")), ids=lambda path: path.stem)
def test_the_schema_accepts_the_examples(validator, path):
    validator.validate(yaml.safe_load(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("KEY: []", "steps", "stpes"),
        ("grid: {KEY: [4, 5]}", "shape", "shpae"),
        ("fields: {u: {file: a.h5, KEY: scan}}", "dataset", "datset"),
        ("fields: {u: {file: [a.tif, b.tif], KEY: um}}", "length_unit", "lenght_unit"),
        ("fields: {u: {file: a.tif, series: 1, KEY: raw}}", "calibration", "calibrated"),
        ("steps: [KEY: {input: u, output: v, element: {box: 3}}]", "dilate", "dilute"),
        ("steps: [dilate: {input: u, output: v, element: {box: 3}, KEY: 2}]", "iterations", "iteration"),
        ("steps: [repeat: {times: 2, steps: [KEY: {file: a.h5}]}]", "checkpoint", "chekpoint"),
        ("steps: [repeat: {times: 2, steps: [preview: {field: u, file: a.png, KEY: 2}]}]", "every", "evry"),
    ],
)
def test_the_schema_rejects_unknown_steps_and_keys(validator, text, right, wrong):
    validator.validate(yaml.safe_load(text.replace("KEY", right)))
    assert not validator.is_valid(yaml.safe_load(text.replace("KEY", wrong)))


def counting(times):
    loop = {"repeat": {"times": times, "steps": [{"update": {"u": "u + 1"}}]}}
    return {"fields": {"u": {"shape": [64, 64]}}, "steps": [loop]}


def test_a_log_gets_plain_lines_of_progress(driver):
    driver.environment["TESSELLA_PROGRESS_SECONDS"] = "0.02"
    log = driver.folder / "log"
    with open(log, "wb") as stderr, running(driver, counting(ENDLESS), driver.folder, stderr=stderr) as process:
        wait_for(process, lambda: sum(b"%" in line and b"left" in line for line in log.read_bytes().split(b"\n")) >= 2)
    assert not re.search(b"[\r\x1b]", log.read_bytes())


def test_a_terminal_gets_a_bar(driver):
    screen, terminal = pty.openpty()
    shown = bytearray()

    def redrawn():
        if select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return len(re.findall(b"\r[^\r\n]*%", shown)) >= 2

    try:
        with running(driver, counting(ENDLESS), driver.folder, stderr=terminal) as process:
            wait_for(process, redrawn)
    finally:
        os.close(screen)
        os.close(terminal)


def test_quiet_shows_no_progress(driver):
    driver.environment["TESSELLA_PROGRESS_SECONDS"] = "0.001"
    assert "%" not in driver.run(counting(5000), "--quiet").stderr


WINDOWS_PROBLEM = """fields:
  a: {file: größe 測定.npy}  # µm
steps:
  - update:
      a: >-
        a +
        1
  - write:
      field: a
      file: résultat.npy
"""


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
def test_problems_from_windows_under_a_non_ascii_path(driver, mark, newline):
    folder = driver.folder / "Données été"
    folder.mkdir()
    np.save(folder / "größe 測定.npy", np.arange(3.0))
    path = folder / "задача.yaml"
    path.write_bytes((mark + WINDOWS_PROBLEM.replace("\n", newline)).encode())
    assert_same(driver.run(path).field("résultat"), np.arange(3.0) + 1)
    path.write_bytes(path.read_bytes().replace(b"steps", b"stpes"))
    assert "задача.yaml:3:1" in driver.run(path, status=2).stderr


def test_help_and_schema_of_equations(driver):
    assert "boundary" in driver.call("help", "define").stdout
    assert all(key in driver.call("help", "evolve").stdout for key in ("rates", "dt", "method"))
    assert all(key in driver.call("help", "probe").stdout for key in ("points", "interval"))
    schema = json.loads(driver.call("schema").stdout)
    for wrong in ({"define": {"a": {"formla": 1}}}, {"steps": [{"evolve": {"rates": ["u"], "dt": 1, "to": 1}}]}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, schema)
