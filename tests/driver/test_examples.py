"""Every problem in inputs/ runs and passes its own check. These hold the known answers of Gray-Scott and Life."""

import re

import numpy as np
import pytest
import tifffile
from harness import CHECKOUT, LAYOUTS
from scipy import ndimage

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


def test_porosity_of_a_real_scan(driver, real_file):
    flags = ["--set", f"fields.scan.file={real_file('100_fiberform.tif')}", "--set", "expected=0"]
    assert driver.run(INPUTS / "porosity.yaml", *flags).results["porosity"] == pytest.approx(0.83286, abs=1e-12)
