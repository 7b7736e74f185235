"""Outputs and checkpoints of the first release still open, with their spacing. stored/*.yaml made them."""

import shutil

import numpy as np
import pytest
import tifffile
from files.test_calibration import assert_calibrations
from files.test_vtkhdf import series
from harness import STORED, assert_same
from reference import positions
from scipy import ndimage

OUTPUTS = {path.name: path for path in STORED.glob("outputs/*/*")}
CELLS = np.arange(24).reshape(2, 3, 4)
SPACING, ORIGIN = [3, 0.5, 0.3], [-6, 1.5, 10]
PLAIN = {
    "volume.tif volume.npy volume.npz": CELLS.astype(np.uint16),
    "image.tif image_packed.tif image.png": CELLS[0].astype(np.uint8),
    "mask.tif mask.h5": CELLS % 4 % 3 == 0,
    "column.csv": np.array([1.5, -2, 1000]),
    "pairs.csv": np.array([[1.5, 2], [3, 4.25]]),
    "whole_pairs.csv": np.array([[1.0, 5], [2, 5]]),
    "triples.csv": np.array([[1.0, 200, 300], [4, 500, 600]]),
    "row.csv": np.array([1.0, 2, 3]),
    "results.csv": np.array([[0.0, 24], [1, 25]]),
}
CALIBRATED = {
    "scan.tif scan_packed.tif scan.h5 scan.nrrd scan.vtkhdf": CELLS.astype(np.float32),
    "slice.tif slice.nhdr slice.vtkhdf": CELLS[0].astype(np.int16),
    "solid.tif": CELLS % 4 % 3 == 0,
}


def each(files):
    return [({"file": OUTPUTS[name]}, data) for names, data in files.items() for name in names.split()]


def test_outputs_keep_their_cells_and_positions(batch):
    frames = [({"file": OUTPUTS["series.vtkhdf"], "frame": i}, (CELLS + 1 + i).astype(np.float32)) for i in (0, 1)]
    for keys, data in each(PLAIN) + each(CALIBRATED) + frames:
        batch.expect(batch.field(**keys), data)
    for keys, data in each(CALIBRATED) + frames:
        name, last = batch.field(**keys, type="float64"), slice(-data.ndim, None)
        for axis, expected in zip("zyx"[last], positions(data.shape, SPACING[last], ORIGIN[last]), strict=True):
            batch.expect(batch.update(f"0 * {name} + {axis}"), expected.astype(np.float64), 1e-14)
    batch.expect(batch.field(file=OUTPUTS["results.csv"], column="top"), np.array([24.0, 25]))
    batch.verify_layouts()


def test_outputs_have_a_spacing_but_no_unit(driver):
    cases = [(keys, SPACING[-data.ndim :], None) for keys, data in each(CALIBRATED)]
    assert_calibrations(driver, cases + [(keys, [1] * data.ndim, None) for keys, data in each(PLAIN)])


@pytest.mark.parametrize("checkpoint", ["rounds_1.h5", "rounds_2.h5"])
def test_until_sees_only_its_own_round(driver, checkpoint):
    results = driver.run(STORED / "rounds.yaml", "--restart", STORED / checkpoint).results
    assert results["last"] == pytest.approx([0.9**50] * 2)
    assert results["top"] == pytest.approx([0.9**passes for passes in range(10, 60, 10)] * 2)


def test_a_series_goes_on(driver):
    for name in ("film.h5", "film.vtkhdf"):
        shutil.copyfile(STORED / name, driver.folder / name)
    driver.call("run", STORED / "film.yaml", "--restart", "film.h5", "--set", "n=5")
    times, frames = series(driver.folder / "film.vtkhdf")
    assert times == [0, 1, 2, 3, 4]
    assert_same(frames, np.stack([np.arange(2.0, 8).reshape(2, 3) + step for step in times]))


def test_a_stack_without_a_z_spacing_goes_on_once_it_has_one(driver):
    restart = [STORED / "depth.yaml", "--restart", STORED / "depth.h5"]
    assert "spacing:" in driver.run(*restart, status=2).stderr
    for spacing in ([1, 0.5, 0.25], [2, 0.5, 0.25]):
        depth = ndimage.distance_transform_edt(tifffile.imread(STORED / "depth.tif"), spacing).astype(np.float32)
        assert_same(driver.run(*restart, "--set", f"fields.scan.spacing={spacing}").field("depth"), depth, "", 1e-6)
