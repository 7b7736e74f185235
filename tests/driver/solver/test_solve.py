"""The diffusion solver, judged by sparse direct solves and by known answers."""

import numpy as np
import pytest
from direct import ACROSS_Z, direct_solve
from harness import LAYOUTS, assert_same, save_step
from reference import pick, positions, random_field


def solve(driver, k, boundary, start=None, source=None, spacing=1, status=0, **keys):
    arrays = {"k": k, "f": np.zeros(k.shape) if source is None else source}
    fields = {name: driver.array(name, data, spacing=spacing) for name, data in arrays.items()}
    fields["u"] = driver.array("u", np.zeros(k.shape) if start is None else start, spacing=spacing, boundary=boundary)
    step = {"solve": {"unknown": "u", "conductivity": "k", "source": "f", "name": "s", **keys}}
    return driver.run({"fields": fields, "steps": [step, save_step("u")]}, status=status)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_problems(batch, rng, layout):
    faces = ["reflect", "nearest", {"constant": 2}, {"dirichlet": -1}, {"neumann": 0.5}]
    expected = {}
    for case, shape in enumerate([(23,), (9, 14), (5, 6, 9)] * 5):
        axes = "zyx"[-len(shape) :]
        boundary = {axis: "periodic" if rng.random() < 0.25 else [pick(rng, faces), pick(rng, faces)] for axis in axes}
        boundary[pick(rng, axes)] = [pick(rng, faces), {"dirichlet": 3}][:: pick(rng, [1, -1])]
        spacing = rng.uniform(0.5, 2, len(shape))
        k, source = rng.uniform(0.1, 10, shape), rng.standard_normal(shape)
        u = batch.field(rng.random(shape), spacing=spacing, boundary=boundary)
        keys = {
            "conductivity": batch.field(k, spacing=spacing),
            "source": f"2 * {batch.field(source, spacing=spacing)}",
        }
        batch.steps.append({"solve": {"unknown": u, "tolerance": 1e-11, "name": f"s{case}", **keys}})
        answer, fluxes = direct_solve(k, 2 * source, boundary, spacing)
        assert sum(fluxes.values()) == pytest.approx(2 * source.sum() * spacing.prod())
        batch.expect(u, answer, 1e-7)
        expected |= {f"s{case}_{face}": pytest.approx(flux, rel=1e-6, abs=1e-6) for face, flux in fluxes.items()}
    results = batch.verify("--layout", layout).results
    assert {name: results[name] for name in expected} == expected


def test_neumann_is_the_outward_derivative_on_either_face(batch):
    faces, answer = [{"neumann": 2}, {"dirichlet": 0}], np.array([1.75, 1.25, 0.75, 0.25])
    for direction in (1, -1):
        u = batch.field(shape=[4], spacing=0.25, boundary={"x": faces[::direction]})
        batch.steps.append({"solve": {"unknown": u}})
        batch.expect(u, answer[::direction], 1e-7)
    batch.verify()


def test_poisson_converges_at_second_order(driver):
    fields, steps = {}, []
    mode = "sin(pi * x) * sin(pi * y) * sin(pi * z)"
    for n in (32, 64):
        fields[f"u{n}"] = {"shape": [n - 1] * 3, "spacing": 1 / n, "origin": 1 / n, "boundary": {"constant": 0}}
        steps.append({"solve": {"unknown": f"u{n}", "source": f"3 * pi^2 * {mode}"}})
        steps.append({"reduce": {"name": f"error{n}", "max": f"abs(u{n} - {mode})"}})
    results = driver.run({"fields": fields, "steps": steps}).results
    assert results["error32"] == pytest.approx(8.035777e-4, rel=1e-4)
    assert results["error32"] / results["error64"] == pytest.approx(4, rel=2e-3)


@pytest.mark.parametrize(("axis", "effective"), [(0, 20 / 11), (2, 5.5)], ids=["series", "parallel"])
def test_layers(driver, axis, effective):
    shape = (8, 3, 6)
    k = np.where(np.indices(shape)[axis] < shape[axis] // 2, 1.0, 10.0)
    results = solve(driver, k, ACROSS_Z, spacing=[0.5, 2, 0.25]).results
    area, length = (3 * 2) * (6 * 0.25), 8 * 0.5
    assert results["s_z_high"] * length / area == pytest.approx(effective, rel=1e-6)
    assert results["s_z_low"] == pytest.approx(-results["s_z_high"], rel=1e-6)
    assert [results[f"s_{face}"] for face in ("y_low", "y_high", "x_low", "x_high")] == [0, 0, 0, 0]
    assert results["s_iterations"] >= 1
    assert 0 <= results["s_residual"] <= 1e-8


def test_an_open_block_has_tortuosity_one(driver):
    outcome = solve(driver, np.ones((7, 5, 3), bool), ACROSS_Z)
    assert (5 * 3 / 7) / outcome.results["s_z_high"] == pytest.approx(1, rel=1e-6)
    assert_same(outcome.field("u"), 1 - (positions((7, 5, 3))[0] + 0.5) / 7, tolerance=1e-6)


def test_a_blocked_sample_has_no_flux(driver):
    pores = np.ones((7, 5, 3), bool)
    pores[3] = False
    outcome = solve(driver, pores, ACROSS_Z, start=np.full(pores.shape, 0.25))
    assert [outcome.results["s_z_low"], outcome.results["s_z_high"]] == pytest.approx([0, 0], abs=1e-6)
    expected = np.broadcast_to(np.reshape([1, 1, 1, 0.25, 0, 0, 0], (7, 1, 1)), pores.shape)
    assert_same(outcome.field("u"), expected, tolerance=1e-6)


def test_islands_keep_their_means_and_solids_their_values(driver, rng):
    shape = (9, 6, 11)
    channel, islands = np.s_[:, :, 0], [np.s_[2:5, 1:4, 2:5], np.s_[3:8, :, 7:], np.s_[6:7, 2:3, 3:4]]
    k, start = np.zeros(shape), rng.random(shape)
    expected = start.copy()
    k[channel] = 1
    expected[channel] = 1 - (np.arange(9)[:, None] + 0.5) / 9
    for island in islands:
        k[island] = rng.uniform(0.5, 5, k[island].shape)
        expected[island] = start[island].mean()
    outcome = solve(driver, k, ACROSS_Z, start=start)
    assert_same(outcome.field("u"), expected, tolerance=1e-6)
    np.testing.assert_array_equal(outcome.field("u")[k == 0], start[k == 0])
    assert outcome.results["s_z_high"] == pytest.approx(6 / 9, rel=1e-6)


@pytest.mark.parametrize("boundary", [{"neumann": 0}, "periodic"], ids=["neumann", "periodic"])
def test_without_a_fixed_face_the_mean_is_kept(driver, rng, boundary):
    shape, spacing = (10, 16), [0.1, 1 / 16]
    y, x = positions(shape, spacing, np.divide(spacing, 2))
    mode = np.cos(2 * np.pi * y) * np.cos(2 * np.pi * x)
    eigenvalue = sum((2 * np.sin(np.pi * h) / h) ** 2 for h in spacing)
    start = rng.random(shape)
    outcome = solve(driver, np.ones(shape), boundary, start=start, source=eigenvalue * mode, spacing=spacing)
    assert_same(outcome.field("u"), mode + start.mean(), tolerance=1e-6)


def test_too_few_iterations_fail_the_run(driver, rng):
    outcome = solve(driver, rng.uniform(0.01, 10, (30, 20, 25)), ACROSS_Z, max_iterations=2, status=1)
    assert "converge" in outcome.stderr
    assert outcome.files() == []


def across_x(low, high):
    return {"x": [{"dirichlet": low}, {"dirichlet": high}]}


class Flows:
    """Solves along x under the default tolerance, each judged by the direct solve between faces at 1 and 0."""

    def __init__(self, batch):
        self.batch, self.fluxes = batch, {}

    def add(self, k, low=1, high=0, scale=1, dtype="float64"):
        answer, fluxes = direct_solve(k, np.zeros(k.shape), across_x(1, 0), [1] * k.ndim)
        u = self.batch.field(shape=k.shape, type=dtype, boundary=across_x(low, high))
        self.batch.steps.append({"solve": {"unknown": u, "conductivity": self.batch.field(scale * k), "name": f"s{u}"}})
        tolerance = 1e-4 * abs(low - high) / max(abs(low), abs(high)) + 2 * np.finfo(dtype).eps
        self.batch.expect(u, (high + (low - high) * answer).astype(dtype), tolerance)
        for face in ("x_low", "x_high"):
            self.fluxes[f"s{u}_{face}"] = pytest.approx(scale * (low - high) * fluxes[face], rel=1e-4, abs=0)
        return fluxes["x_high"]

    def verify(self):
        for outcome in self.batch.verify_layouts_and_ranks():
            assert {name: outcome.results[name] for name in self.fluxes} == self.fluxes
            assert all(value <= 1e-8 for name, value in outcome.results.items() if name.endswith("_residual"))


def test_an_offset_changes_no_flux(batch, rng):
    flows, layers = Flows(batch), np.where(np.indices((30, 30))[1] < 4, 1, 1e-4)
    assert flows.add(layers, 101326, 101325) == pytest.approx(1.15383e-4, rel=1e-5)
    flows.add(layers, 101326, 101325, dtype="float32")
    flows.add(layers[0], -1e9, 1 - 1e9)
    flows.add(10 ** rng.uniform(-4, 0, (5, 6, 9)), 1e9 + 1, 1e9)
    flows.verify()


def test_high_contrasts(batch, rng):
    flows = Flows(batch)
    assert flows.add(np.where(random_field(1, (48, 48)) < 0.3, 1e9, 1)) == pytest.approx(1.935, abs=1e-3)
    flows.add(np.where(rng.random((20, 24)) < 0.7, 1e-9, 1), 301, 300)
    flows.add(np.where(rng.random((6, 7, 9)) < 0.15, 1e9, 1))
    flows.add(10 ** rng.uniform(0, 9, 40))
    flows.verify()


def test_scales_change_no_field(batch, rng):
    flows = Flows(batch)
    for k in (np.ones(12), rng.uniform(0.1, 10, (4, 5, 7))):
        for factor in (1e-170, 1e160):
            flows.add(k, scale=factor)
            flows.add(k, low=factor)
    flows.verify()


def test_where_nothing_flows_the_solve_still_ends(batch, rng):
    start = rng.random((7, 9))
    for boundary, level in [("reflect", start.mean()), (across_x(300, 300), 300), (across_x(0, 0), 0)]:
        u = batch.field(start, boundary=boundary)
        batch.steps.append({"solve": {"unknown": u, "conductivity": batch.field(rng.uniform(0.1, 10, start.shape))}})
        batch.expect(batch.update(f"abs({u} - {level}) < 1e-4"), np.ones(start.shape, bool))
    batch.verify()


@pytest.mark.parametrize("keys", [{"source": "1 - u"}, {"conductivity": "1 + u[1]^2"}], ids=["source", "conductivity"])
def test_the_unknown_in_a_coefficient_is_refused(driver, keys):
    fields = {"u": {"shape": [8], "boundary": across_x(1, 0)}}
    assert "update" in driver.run({"fields": fields, "steps": [{"solve": {"unknown": "u", **keys}}]}, status=2).stderr


def test_a_lagged_copy_solves_a_reaction(batch):
    u = batch.field(shape=[4], boundary={"constant": 0})
    body = [{"update": {"lagged": u}}, {"solve": {"unknown": u, "source": "1 - 0.1 * lagged"}}]
    batch.steps.append({"repeat": {"times": 15, "steps": body}})
    batch.expect(u, np.linalg.solve(2.1 * np.eye(4) - np.eye(4, k=1) - np.eye(4, k=-1), np.ones(4)), 1e-6)
    batch.verify()


@pytest.mark.parametrize(
    ("boundary", "k", "source", "ranks"),
    [
        ("reflect", "1", "1", 1),
        ("periodic", "1", "1e-30 * (iy == 5)", 3),
        ({"x": [{"neumann": 1}, "reflect"]}, "1", "0", 1),
        (across_x(1, 0), "ix != 2 and ix != 6", "ix == 4", 3),
        ("reflect", "ix != 4", "ix - 4", 1),
        ("reflect", "ix > 0", "where(ix == 0, -3.4e38, 0.001)", 3),
        ("periodic", "1", "1e6 * sin(2 * pi * ix / 9) + 0.5", 1),
    ],
    ids=["closed", "periodic", "inflow", "island", "two halves", "beside a mark", "beside a wave"],
    indirect=["ranks"],
)
def test_a_source_that_cannot_flow_away_fails(driver, boundary, k, source, ranks):
    steps = [{"solve": {"unknown": "u", "conductivity": k, "source": source}}, save_step("u")]
    outcome = driver.run({"fields": {"u": {"shape": [6, 9], "boundary": boundary}}, "steps": steps}, status=1)
    assert outcome.stderr.count("net_source: drop") == 1
    assert outcome.files() == []


def test_a_net_source_is_dropped_or_flows_out(batch):
    parabola = -((np.arange(6) + 0.5) ** 2) / 2
    for boundary, keys, expected in [
        ("reflect", {"source": 1, "net_source": "drop"}, np.zeros(6)),
        ("reflect", {"source": "7 - 6 * (ix == 5)", "net_source": "drop"}, parabola),
        ({"x": ["reflect", {"neumann": -6}]}, {"source": 1}, parabola),
    ]:
        u = batch.field(shape=[6], init=2, boundary=boundary)
        batch.steps.append({"solve": {"unknown": u, **keys}})
        batch.expect(u, expected - expected.mean() + 2, 1e-6)
    batch.verify_layouts_and_ranks()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_source_of_nothing_but_rounding_is_no_net_source(driver, dtype, ranks):
    """The Taylor-Green vortex has no divergence, and neither has a field that has been projected."""
    inits = {"a": "sin(x) * cos(y)", "b": "-cos(x) * sin(y)", "c": "0.1", "p": "0"}
    fields = {name: {"init": init, "type": dtype, "boundary": "periodic"} for name, init in inits.items()}
    project = [
        {"solve": {"unknown": "p", "source": "(a[0, -1] - a + b[-1, 0] - b) / hx"}},
        {"update": {"a": "a - (p[0, 1] - p) / hx", "b": "b - (p[1, 0] - p) / hx"}},
    ]
    steps = [{"reduce": {"name": "m", "mean": "c"}}]
    steps += [{"solve": {"unknown": "p", "source": source}} for source in ("-(d_dx(a) + d_dy(b))", "c - m")]
    steps += [{"reduce": {"name": "first", "max": "abs(p)"}}, {"repeat": {"times": 4, "steps": project}}]
    steps += [{"reduce": {"name": "last", "max": "abs(p)"}}]
    results = driver.run(
        {"grid": {"shape": [30, 30], "spacing": 2 * np.pi / 30}, "fields": fields, "steps": steps}
    ).results
    assert max(results["first"], results["last"]) < 100 * np.finfo(dtype).eps


def test_a_small_flux_beside_large_ones_is_right(driver):
    boundary = {"x": [{"dirichlet": 1}, {"dirichlet": 0}], "y": [{"dirichlet": 0}, "reflect"]}
    k = np.ones((5, 50))
    expected = direct_solve(k, 0 * k, boundary, [1, 1])[1]["x_high"]
    assert expected < 1e-6
    steps = [{"solve": {"unknown": "u", "name": "s"}}]
    results = driver.run({"fields": {"u": {"shape": k.shape, "boundary": boundary}}, "steps": steps}).results
    assert results["s_x_high"] == pytest.approx(expected, rel=1e-4, abs=0)
