"""Everyday problems run as they are written, with no declaration that only a rule would need."""

import numpy as np
import pytest
from harness import assert_same, save_step
from reference import random_field, shifted
from rules.problems import repeat, run_silently, update
from scipy import ndimage


@pytest.mark.parametrize(
    ("keys", "mode"), [({}, "reflect"), ({"boundary": "periodic"}, "wrap")], ids=["closed", "periodic"]
)
@pytest.mark.parametrize("declared", [{}, {"mu": {}}], ids=["made", "declared"])
def test_cahn_hilliard(driver, keys, mode, declared):
    loop = repeat(300, update(mu="c^3 - c - laplacian(c)"), update(c="c + 0.01 * laplacian(mu)"))
    fields = {"c": {"init": "random(1) - 0.4", **keys}, **declared}
    outcome = run_silently(driver, {"grid": {"shape": [12, 15]}, "fields": fields, "steps": [loop, save_step("c")]})
    c = start = random_field(1, (12, 15)) - 0.4
    for _ in range(300):
        c = c + 0.01 * ndimage.laplace(c**3 - c - ndimage.laplace(c, mode=mode), mode=mode)
    assert_same(outcome.field("c"), c, tolerance=1e-11)
    assert outcome.field("c").sum() == pytest.approx(start.sum(), rel=1e-12)


def test_an_edge_image_that_is_then_blurred(driver, rng):
    scan = rng.integers(0, 256, (11, 14)).astype(np.uint8)
    steps = [
        update(edges="sqrt(d_dx(scan)^2 + d_dy(scan)^2)", rise="abs(scan[0, 1] - scan)"),
        *({"gaussian": {"input": name, "output": name, "sigma": 1.5}} for name in ("edges", "rise")),
        *map(save_step, ("edges", "rise")),
    ]
    outcome = run_silently(driver, {"fields": {"scan": driver.array("scan", scan)}, "steps": steps})
    cells = scan.astype(np.float32)
    edges = np.hypot(*(ndimage.correlate1d(cells, [-0.5, 0, 0.5], axis) for axis in (0, 1)))
    for name, expected in [("edges", edges), ("rise", np.abs(shifted(cells, [0, 1]) - cells))]:
        assert_same(outcome.field(name), ndimage.gaussian_filter(expected, 1.5), name, 1e-5)


@pytest.mark.parametrize("dtype", ["uint16", "int32", "uint64"])
def test_masked_labels(driver, rng, dtype):
    labels = rng.integers(0, min(np.iinfo(dtype).max, 2**50), (6, 9)).astype(dtype)
    depth = rng.random((6, 9)).astype(np.float32)
    fields = {"labels": driver.array("labels", labels), "depth": driver.array("depth", depth)}
    steps = [update(m="depth > 0.5"), update(labels="where(m, labels, 0)"), save_step("labels")]
    assert_same(run_silently(driver, {"fields": fields, "steps": steps}).field("labels"), labels * (depth > 0.5))


@pytest.mark.parametrize(
    ("declared", "body"),
    [
        ({}, [update(u="u - 0.5 * (u - u[-1])")]),
        ({"next": {}}, [update(next="u - 0.5 * (u - u[-1])"), update(u="next")]),
        ({"old": {}}, [update(old="u"), update(u="old - 0.5 * (old - old[-1])")]),
    ],
    ids=["in place", "into a second field", "from a second field"],
)
def test_upwind_advection(driver, declared, body):
    fields = {"u": {"init": "random(1)"}, **declared}
    problem = {"grid": {"shape": [40]}, "fields": fields, "steps": [repeat(30, *body), save_step("u")]}
    u = random_field(1, (40,))
    for _ in range(30):
        u = u - 0.5 * (u - shifted(u, [-1]))
    assert_same(run_silently(driver, problem).field("u"), u, tolerance=1e-13)
