"""The equations in inputs/ give their known answers, on many ranks too."""

import h5py
import numpy as np
import pytest
from harness import CHECKOUT, HAS_MPI
from runs.on_ranks import on

EQUATIONS = [CHECKOUT / "inputs" / f"{name}.yaml" for name in ("spinodal", "sod", "receivers", "permeability")]
SPINODAL, SOD, RECEIVERS, PERMEABILITY = EQUATIONS


def test_pfhubs_free_energies(driver):
    outcome = driver.run(SPINODAL)
    table = outcome.table("energy.csv")
    energies = dict(zip(table["t"], table["energy"], strict=True))
    assert [energies[t] for t in (10, 50, 100)] == pytest.approx([298.1, 167.2, 136.5], abs=0.05)
    with h5py.File(outcome.folder / "spinodal.vtkhdf") as file:
        assert list(file["VTKHDF/Steps/Values"]) == table["t"]


def test_each_receiver_records_the_wavelet(driver):
    table = driver.run(RECEIVERS).table("traces.csv")
    for receiver, distance in enumerate(range(40, 101, 15)):
        phase = (np.pi * 15 * (np.array(table["t"]) - 0.08 - distance / 2000)) ** 2
        trace = np.array(table[f"trace_{receiver}"]) * 4 * np.pi * distance
        np.testing.assert_allclose(trace, (1 - 2 * phase) * np.exp(-phase), atol=0.02)


def test_permeability_of_a_duct_in_a_file(driver):
    """A square duct of side a has 0.035144 a^2 (the series of Boussinesq), times the porosity."""
    solid = np.ones((14, 14, 3), bool)
    solid[1:-1, 1:-1] = False
    np.save(driver.folder / "duct.npy", solid)
    outcome = driver.run(PERMEABILITY, "--set", "fields.solid.file=duct.npy", "--set", "expected=0")
    assert outcome.results["k"][-1] == pytest.approx(0.035144 * 12**2 * (12 / 14) ** 2, rel=0.005)


@pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI")
@pytest.mark.parametrize("path", EQUATIONS, ids=lambda path: path.stem)
def test_on_ranks(driver, path):
    shorter = ["--set", "steps.0.evolve.to=10", "--set", "steps.2.check.that=energy < 299"] if path == SPINODAL else []
    one, many = (on(driver, ranks, path, *shorter).results for ranks in (1, 3))
    assert many.keys() == one.keys()
    for name, values in one.items():
        np.testing.assert_allclose(many[name], values, rtol=1e-12, atol=1e-13 * (name == "change"), err_msg=name)
