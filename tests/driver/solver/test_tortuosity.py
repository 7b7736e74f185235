"""The tortuosity step, judged by direct solves and by published factors."""

import math
import zipfile

import numpy as np
import pytest
import tifffile
from direct import direct_solve
from scipy import ndimage


def diffusivity(pores, axis, spacing, others="reflect"):
    """A faint reaction holds the closed pores."""
    names = "zyx"[-pores.ndim :]
    boundary = dict.fromkeys(names, others) | {names[axis]: [{"dirichlet": 1}, {"dirichlet": 0}]}
    flux = direct_solve(1.0 * pores, 0.0 * pores, boundary, spacing, 1e-13 * pores)[1][f"{names[axis]}_high"]
    return flux * (pores.shape[axis] * spacing[axis]) ** 2 / (pores.size * np.prod(spacing))


@pytest.mark.parametrize("others", ["reflect", "periodic"])
def test_random_pores(batch, rng, others):
    expected = {}
    for shape, spacing in [((17, 22, 19), [2, 1, 0.7]), ((60, 45), [1, 3])]:
        pores = ndimage.gaussian_filter(rng.standard_normal(shape), 1) > -0.17
        scan = batch.field(-7 * pores.astype(np.int16), spacing=np.multiply(spacing, 1e-7), boundary=others)
        batch.steps.append({"tortuosity": {"input": scan, "name": f"t{scan}"}})
        expected[f"t{scan}_porosity"] = pores.mean()
        for axis, name in enumerate("zyx"[-len(shape) :]):
            relative = diffusivity(pores, axis, spacing, others)
            expected |= {f"t{scan}_{name}": pores.mean() / relative, f"t{scan}_diffusivity_{name}": relative}
    for outcome in batch.verify_everywhere():
        assert outcome.results == pytest.approx(expected, rel=1e-7)


def test_blocked_axes_give_infinity_and_closed_pores_count(driver, ranks):
    channel, closed = "iy == 0 and ix < 2", "iy == 2 and ix == 2 and iz == 3"
    steps = [
        {"tortuosity": {"input": f"({channel}) or ({closed})", "name": "t", "axes": ["x", 0]}},
        {"tortuosity": {"input": "0", "name": "solid", "axes": "y"}},
    ]
    results = driver.run({"grid": {"shape": [6, 4, 5]}, "steps": steps}).results
    assert {name: float(value) for name, value in results.items()} == pytest.approx(
        {"t_porosity": 13 / 120, "t_z": 13 / 12, "t_diffusivity_z": 0.1, "t_x": math.inf, "t_diffusivity_x": 0}
        | {"solid_porosity": 0, "solid_y": math.inf, "solid_diffusivity_y": 0}
    )


@pytest.mark.parametrize(
    ("keys", "status", "words"),
    [
        ({"axes": ["z"]}, 2, "rank 2"),
        ({"axes": ["x", "x"]}, 2, "repeated"),
        ({"tolerance": 2}, 2, "between 0 and 1"),
        ({"input": "where(ix + iy == 3, 0 / 0, a)"}, 1, "in the cell (0, 3)"),
    ],
)
def test_bad_input(driver, keys, status, words):
    steps = [{"tortuosity": {"input": "a", "name": "t"} | keys}]
    assert words in driver.run({"fields": {"a": {"shape": [4, 5], "init": 1}}, "steps": steps}, status=status).stderr


def test_a_real_electrode_takes_few_iterations_and_little_memory(driver, real_file):
    part = tifffile.imread(real_file("electrode.tiff"), key=range(128))[:, :128, :128]
    fields = {"scan": driver.array("scan", part), "u": {"like": "scan", "type": "float64"}}
    faces = {"z": [{"dirichlet": 1}, {"dirichlet": 0}]}
    steps = [
        {"tortuosity": {"input": "scan == 0", "name": "t", "axes": "z"}},
        {"solve": {"unknown": "u", "conductivity": "scan == 0", "boundary": faces, "name": "s"}},
    ]
    outcome = driver.run({"fields": fields, "steps": steps})
    assert outcome.results["t_z"] == pytest.approx(2.089612, abs=1e-6)
    assert outcome.results["s_iterations"] <= 30
    assert outcome.report["peak_bytes"] <= 45 * part.size


def test_the_published_factors_of_taufactors_cube(driver, real_file):
    with zipfile.ZipFile(real_file("taufactor_cube.tiff.zip")) as archive:
        cube = archive.extract("TF-500x500x500-1x2x6-v3.tiff", driver.folder)
    problem = {
        "fields": {"cube": {"file": cube, "spacing": 1}},
        "steps": [{"tortuosity": {"input": "cube", "name": "t"}}],
    }
    results = driver.run(problem).results
    assert [results[f"t_{axis}"] for axis in "zyx"] == pytest.approx([4.2431, 1.1513, 1.3905], abs=5e-5)
