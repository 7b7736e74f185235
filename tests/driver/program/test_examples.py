"""Every problem in inputs/ runs and passes its own check. These hold the known answers of Gray-Scott and Life."""

import re

import nibabel
import numpy as np
import pytest
import tifffile
from files.test_calibration import save_map
from files.test_placement import assert_same_map_keys, places
from harness import CHECKOUT, LAYOUTS, assert_same
from scipy import ndimage
from skimage import filters, morphology

INPUTS = CHECKOUT / "inputs"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("path", sorted(INPUTS.glob("*.yaml")), ids=lambda path: path.stem)
def test_example(driver, path, layout):
    outcome = driver.run(path, "--layout", layout)
    last = outcome.report["steps"][-1]
    assert (last["kind"], last["calls"]) == ("check", 1)
    assert not re.search("unstable|not finite", outcome.stderr)


@pytest.mark.parametrize(
    ("example", "field", "shape"),
    [
        ("porosity", "scan", (12, 17, 22)),
        ("pore_space", "scan", (12, 17, 22)),
        ("nuclei", "image", (50, 70)),
        ("tortuosity", "scan", (12, 17, 22)),
        ("background", "stack", (7, 40, 50)),
        ("terrain", "surface", (50, 70)),
        ("probe_tip", "surface", (50, 70)),
        ("baseline", "signal", (900,)),
    ],
)
def test_example_on_a_users_file(driver, rng, example, field, shape):
    smooth = ndimage.gaussian_filter(rng.standard_normal(shape), 1.5)
    data = np.clip(80 + 40 * smooth / smooth.std(), 0, None).astype(np.uint16)
    path = driver.folder / ("theirs.npy" if len(shape) == 1 else "theirs.tif")
    (np.save if len(shape) == 1 else tifffile.imwrite)(path, data)
    flags = ["--set", f"fields.{field}.file={path}"]
    assert driver.run(INPUTS / f"{example}.yaml", *flags, "--set", "expected=0").files()
    assert "expected" in driver.run(INPUTS / f"{example}.yaml", *flags, status=1).stderr


def test_the_study_counts_the_grains_that_scikit_image_does(driver):
    outcome = driver.run(INPUTS / "study.yaml")
    assert outcome.files() == ["grains.csv", "sample_1.png", "sample_10.png", "sample_2.png", "sizes.png"]
    scan = np.asarray(nibabel.load(INPUTS / "made_up_scans" / "sample_1.nii.gz").dataobj).T
    solid = scan > filters.threshold_otsu(scan)
    depth = ndimage.distance_transform_edt(solid, 2.5).astype(np.float32)
    peaks = morphology.local_maxima(morphology.reconstruction(depth - 1, depth))
    assert outcome.results["count"][0] == ndimage.label(peaks, np.ones((3, 3, 3)))[1]


def test_the_studys_scans_are_made_again(driver):
    setting = f"steps.0.for.files={driver.run(INPUTS / 'made_up_scans' / 'make.yaml').folder}/*"
    assert driver.run(INPUTS / "study.yaml", "--set", setting).results["count"] == [98, 59, 138]


def on_file(driver, example, field, path, *settings):
    settings = [f"fields.{field}.file={path}", "expected=0", *settings]
    return driver.run(INPUTS / f"{example}.yaml", *(word for item in settings for word in ("--set", item)))


@pytest.mark.parametrize("example", ["porosity", "tortuosity"])
def test_a_real_scan_without_a_z_spacing_is_refused(driver, real_file, example):
    setting = f"fields.scan.file={real_file('100_fiberform.tif')}"
    assert "spacing:" in driver.call("check", INPUTS / f"{example}.yaml", "--set", setting, status=2).stderr


def test_porosity_of_a_real_scan(driver, real_file):
    outcome = on_file(driver, "porosity", "scan", real_file("100_fiberform.tif"), "fields.scan.spacing=1")
    assert outcome.results["porosity"] == pytest.approx(0.83286, abs=1e-12)
    assert outcome.results["mean_radius"] == pytest.approx(30.9, abs=0.05)
    assert sum(outcome.table("pore_sizes.csv")["count"]) == 832860


def test_tortuosity_of_a_real_scan(driver, real_file):
    outcome = on_file(driver, "tortuosity", "scan", real_file("100_fiberform.tif"), "fields.scan.spacing=0.01")
    assert outcome.results["tortuosity_z"] == pytest.approx(1.182935, rel=1e-4)  # from SciPy's conjugate gradients


@pytest.mark.parametrize("spacing", [None, 4e-7])
def test_a_part_of_a_real_electrode(driver, real_file, spacing):
    """The mean radius is from SciPy's distance transforms, and the tortuosity from PyAMG."""
    part = tifffile.imread(real_file("electrode.tiff"), key=range(64))[:, :64, :64]
    tifffile.imwrite(path := driver.folder / "part.tif", part)
    settings = ["level=1", *([f"fields.scan.spacing={spacing}"] if spacing else [])]
    outcome = on_file(driver, "porosity", "scan", path, *settings)
    assert outcome.results["porosity"] == pytest.approx((part == 0).mean(), abs=1e-12)
    assert outcome.results["mean_radius"] / (spacing or 1) == pytest.approx(5.154636, rel=1e-5)
    counts = outcome.table("pore_sizes.csv")["count"]
    assert max(counts) < sum(counts) == (part == 0).sum()
    tortuosity = on_file(driver, "tortuosity", "scan", path, *settings).results["tortuosity_z"]
    assert tortuosity == pytest.approx(2.146389, rel=1e-4)


def test_terrain_of_a_map_with_gaps(batch, rng):
    y, x = np.indices((60, 80))
    houses = (abs(y % 30 - 15) < 4) & (abs(x % 40 - 20) < 6)
    gaps = (rng.random(x.shape) < 0.03) | (np.hypot(y - 30, x - 40) < 5)
    surface = np.where(gaps, -32768, 100 + x // 25 + 8 * houses).astype(np.int16)
    path = batch.driver.folder / save_map(batch, surface, "-32768", compression="zlib", tile=(32, 32))
    outcome = on_file(batch.driver, "terrain", "surface", path)
    assert outcome.results["gaps_before"] == gaps.sum()
    assert_same(tifffile.imread(outcome.folder / "objects.tif"), (houses & ~gaps).astype(np.uint8))
    ground = ndimage.grey_opening(np.where(gaps, np.inf, surface), 21, mode="nearest").astype(np.float32)
    assert_same(tifffile.imread(outcome.folder / "ground.tif")[~gaps], ground[~gaps])
    for name in ("ground.tif", "objects.tif"):
        np.testing.assert_allclose(places(outcome.folder / name)[1], places(path)[1], rtol=1e-12)
        assert_same_map_keys(outcome.folder / name, path)
