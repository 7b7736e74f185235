"""A checkpoint of format 1 goes on after the edits that a refusal asks of its problem, and after no others."""

import h5py
import numpy as np
import pytest
import yaml
from harness import STORED, assert_same
from reference import convert, random_field
from scipy import ndimage


def stored(name):
    """The problem, one pass longer than it was, and the fields of its checkpoint."""
    problem = yaml.safe_load((STORED / f"{name}.yaml").read_text(encoding="utf-8"))
    problem["parameters"]["n"] += 1
    with h5py.File(STORED / f"{name}.h5") as file:
        assert file.attrs["tessella_checkpoint"] == 1
        return problem, {field: cells[...] for field, cells in file["fields"].items()}


def restart(driver, problem, name, status=0):
    return driver.run(problem, "--restart", STORED / f"{name}.h5", status=status)


def test_a_flux_goes_on_once_it_is_declared(driver):
    problem, saved = stored("flux")
    assert "has no boundary" in restart(driver, problem, "flux", status=2).stderr
    problem["fields"]["F"] = {"like": "u", "boundary": {"constant": -1 / 16}}
    u = saved["u"]
    expected = u + 0.2 * np.diff(np.diff(u, append=-u[-1]), prepend=-1 / 16)
    assert_same(restart(driver, problem, "flux").field("u"), expected, tolerance=1e-14)


@pytest.fixture
def mended(driver):
    """mends.yaml with the edits that it needs to run at all."""
    (driver.folder / "depth.tif").write_bytes((STORED / "depth.tif").read_bytes())
    problem, saved = stored("mends")
    loop = problem["steps"][0]["repeat"]
    loop["steps"][0]["update"]["walk"] = "walk + random(step) - 0.5"
    loop["may_diverge"] = True
    problem["fields"]["b"]["origin"] = 0
    problem["steps"][-1]["write"]["file"] = "moment.npy"
    return problem, saved


def test_a_new_seed_origin_output_name_and_may_diverge(driver, mended):
    problem, saved = mended
    outcome = restart(driver, problem, "mends")
    assert_same(outcome.field("walk"), saved["walk"] + random_field(60, (4, 6)) - 0.5, tolerance=1e-14)
    assert_same(outcome.field("heat"), saved["heat"] + 0.3 * ndimage.laplace(saved["heat"]), tolerance=1e-13)
    assert_same(outcome.field("moment"), 6.0 * np.indices((4, 6))[1])
    assert_same(outcome.field("scan"), saved["scan"].astype(np.float32) + 1.25)


def test_a_type_and_the_grids_boundary(driver, mended):
    problem, saved = mended
    problem["fields"]["scan"]["type"] = "uint8"
    problem["grid"]["boundary"] = "periodic"
    outcome = restart(driver, problem, "mends")
    assert_same(outcome.field("scan"), convert(saved["scan"] + 1.25, "uint8"))
    expected = saved["heat"] + 0.3 * ndimage.laplace(saved["heat"], mode="wrap")
    assert_same(outcome.field("heat"), expected, tolerance=1e-13)


def test_a_boundary_on_a_declared_field(driver, mended):
    problem, saved = mended
    problem["fields"]["heat"]["boundary"] = "mirror"
    expected = saved["heat"] + 0.3 * ndimage.laplace(saved["heat"], mode="mirror")
    assert_same(restart(driver, problem, "mends").field("heat"), expected, tolerance=1e-13)


def test_another_formula_is_still_a_different_problem(driver, mended):
    problem, _ = mended
    problem["steps"][0]["repeat"]["steps"][2]["update"]["scan"] = "scan + 2"
    outcome = restart(driver, problem, "mends", status=2)
    assert "steps.0.repeat.steps.2.update.scan" in outcome.stderr
    assert outcome.files() == []
