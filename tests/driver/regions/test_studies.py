"""The two examples that go from a file to a table, beside the same studies in scikit-image."""

import numpy as np
import pytest
import tifffile
import yaml
from harness import CHECKOUT
from scipy import ndimage
from skimage import filters, measure, morphology, segmentation


def made_up(driver, example, field):
    """The example's own input as a file, and the answer that it expects."""
    problem = yaml.safe_load((CHECKOUT / "inputs" / f"{example}.yaml").read_text())
    problem["steps"] = [{"write": {"field": field, "file": "input.tif"}}]
    return driver.run(problem).folder / "input.tif", problem["parameters"]["expected"]


def on_file(driver, example, field, path, spacing):
    settings = [f"fields.{field}.file={path}", f"fields.{field}.spacing={spacing}", "expected=0"]
    return driver.run(CHECKOUT / "inputs" / f"{example}.yaml", *(word for item in settings for word in ("--set", item)))


@pytest.mark.parametrize("name", ["made up", "100_fiberform.tif", "electrode.tiff"])
def test_pore_space(driver, real_file, name):
    path, expected = made_up(driver, "pore_space", "scan") if name == "made up" else (real_file(name), None)
    outcome = on_file(driver, "pore_space", "scan", path, 1.3)

    denoised = ndimage.median_filter(tifffile.imread(path), 3)
    level = filters.threshold_otsu(denoised)
    parts = measure.label(denoised > level, connectivity=1)
    pores = measure.label((parts == 0) | (np.bincount(parts.ravel())[parts] < 27), connectivity=1)
    connected = (pores > 0) & np.isin(pores, np.intersect1d(pores[0], pores[-1]))
    summary = {key: value for key, [value] in outcome.table("summary.csv").items()}
    assert (summary["level"], outcome.results["pore_count"]) == (level, pores.max())
    assert [summary["porosity"], summary["connected_porosity"]] == pytest.approx([(pores > 0).mean(), connected.mean()])
    assert expected in (None, pytest.approx(connected.mean()))
    assert outcome.table("pores.csv")["volume"] == pytest.approx(1.3**3 * np.bincount(pores.ravel())[1:])

    # Marching cubes on a mask overestimates a smooth surface by about 8%.
    mesh = measure.marching_cubes(connected.astype(np.float32), 0.5, spacing=(1.3,) * 3)[:2]
    assert summary["specific_surface"] == pytest.approx(
        measure.mesh_surface_area(*mesh) / 1.08 / (1.3**3 * pores.size), rel=0.04
    )
    sizes = outcome.table("pore_sizes.csv")
    assert sum(sizes["count"]) == connected.sum()
    assert sizes["high"][-1] == pytest.approx(2 * 1.3 * ndimage.distance_transform_edt(connected).max())


def test_nuclei(driver, ranks):
    path, expected = made_up(driver, "nuclei", "image")
    outcome = on_file(driver, "nuclei", "image", path, 1)

    image = tifffile.imread(path)
    smooth = ndimage.gaussian_filter(image.astype(np.float32), 1)
    bright = ndimage.binary_fill_holes(smooth > filters.threshold_otsu(smooth))
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(bright), 1)
    depth, faces = np.where(bright, depth + 2, 0), ndimage.generate_binary_structure(2, 1)
    markers = measure.label(
        morphology.local_maxima(morphology.reconstruction(depth - 1, depth, "dilation", faces), faces)
    )
    labels = segmentation.watershed(-depth, markers, mask=bright)
    assert labels.max() == expected == 2 * ndimage.label(bright)[1]
    np.testing.assert_array_equal(tifffile.imread(outcome.folder / "nuclei_labels.tif"), labels)

    names = {"label": "label", "volume": "area", "length_1": "axis_major_length", "length_2": "axis_minor_length"}
    names |= {"diameter": "equivalent_diameter_area", "mean": "intensity_mean"}
    theirs = measure.regionprops_table(labels, image, [*names.values(), "centroid"])
    for ours, name in (names | {"centroid_y": "centroid-0", "centroid_x": "centroid-1"}).items():
        assert outcome.table("nuclei.csv")[ours] == pytest.approx(theirs[name])


def test_a_nucleus_smaller_than_the_neck_is_counted(driver):
    z, y, x = np.ogrid[:30, :30, :60]
    balls = ((z - 15) ** 2 + (y - 15) ** 2 + (x - 15) ** 2 < 144) | ((z - 8) ** 2 + (y - 9) ** 2 + (x - 45) ** 2 < 16)
    np.save(driver.folder / "balls.npy", balls * np.uint8(200))
    table = on_file(driver, "nuclei", "image", driver.folder / "balls.npy", 0.05).table("nuclei.csv")
    assert sorted(table["centroid_z"]) == pytest.approx([8 * 0.05, 15 * 0.05])
