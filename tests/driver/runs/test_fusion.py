"""Blocking in time, fused steps and freed fields change no answer."""

import numpy as np
import pytest
from harness import HAS_MPI, LAYOUTS, assert_same, save_step
from reference import random_array

FACES = [
    "reflect",
    "periodic",
    {"y": "mirror", "x": "nearest"},
    {"y": [{"robin": {"a": 2, "b": 1, "value": 3}}, "mirror"], "x": {"robin": {"a": 0.3, "b": 1, "value": -1}}},
    {"y": [{"dirichlet": 0.7}, {"constant": 2}], "x": [{"neumann": 0.3}, {"dirichlet": -1}]},
    {"y": "periodic", "x": [{"constant": 0.5}, "mirror"]},
]
DEEP_FACES = [
    "mirror",
    "periodic",
    [{"neumann": 1}, {"constant": 1}],
    {"robin": {"a": 1, "b": 2, "value": 1}},
    [{"dirichlet": 2}, "nearest"],
    "periodic",
]
HEAT = {"update": {"u": "u + 0.1 * laplacian(u)"}}


@pytest.fixture(autouse=True)
def generated_kernels(driver):
    """A GPU blocks no other kernels, and generates them for small grids only when asked to."""
    driver.environment["TESSELLA_FORMULA_PATH"] = "generated"


def fused(outcome):
    return [step["fused"] for step in outcome.report["steps"] if "fused" in step]


def run_blocked(driver, problem, passes, *flags, status=0):
    return driver.run(problem, "--set", f"execution.block_steps={passes}", *flags, status=status)


def assert_same_files(blocked, plain):
    assert blocked.files() == plain.files()
    for name in plain.files():
        assert_same(np.load(blocked.folder / name), np.load(plain.folder / name), name)
    assert blocked.results == plain.results
    assert [step["calls"] for step in blocked.report["steps"]] == [step["calls"] for step in plain.report["steps"]]


def many_loops(shape, kind):
    """Loops with corners, a wider reach, two fields, a copy, a field that stays, and positions."""
    fields, steps = {}, []
    corner = ", ".join(["1", "-1", "1"][-len(shape) :])
    for number, faces in enumerate(FACES):
        if len(shape) == 3:
            faces = ({"y": faces, "x": faces} if isinstance(faces, str) else faces) | {"z": DEEP_FACES[number]}
        u, v, c = (f"{name}{number}" for name in "uvc")
        keys = {"shape": shape, "type": kind, "boundary": faces}
        fields |= {u: keys | {"init": "random(1)"}, v: keys | {"init": "random(2)"}}
        fields[c] = keys | {"init": "9 * random(3)", "type": "uint8"}
        updates = [
            {u: f"{u} + 0.05 * laplacian({u}) + 0.1 * {u}[{corner}]"},
            {u: f"2 * {u} - {v} + 0.003 * {c}[{corner}] * laplacian({u}, 4) + 0.01 * (iy - ix)", v: u},
            {u: f"{u} + 0.1 * laplacian({u}) - 0.001 * {u} * {v}", v: f"max({v}[{corner}], d_dx({u}))"},
        ]
        steps += [{"repeat": {"times": 8, "steps": [{"update": update}]}} for update in updates]
        steps += [save_step(u), save_step(v)]
    return {"fields": fields, "steps": steps}


@pytest.mark.parametrize(
    ("shape", "kind", "passes", "flags"),
    [
        ((9, 45, 152), "float32", 3, ()),
        ((21, 11, 37), "float64", 2, ("--layout", "left", "--tile", "5,4,9")),
        ((3, 13, 35), "float32", 4, ("--tile", "1,3,16")),
        ((39, 1101), "float32", 3, ("--tile", "7,300")),
    ],
)
def test_blocking_changes_no_value(driver, shape, kind, passes, flags):
    problem = many_loops(shape, kind)
    blocked = run_blocked(driver, problem, passes, *flags)
    # A GPU's shared memory does not hold every formula's planes.
    assert len(fused(blocked)) >= (15 if blocked.report["space"] != "Cuda" else 5)
    assert set(fused(blocked)) == {f"{passes} steps a pass"}
    driver.environment["TESSELLA_FORMULA_PATH"] = "general"
    plain = run_blocked(driver, problem, 1)
    assert_same_files(blocked, plain)
    if plain.report["space"] != "Cuda":
        interpreted = run_blocked(driver, problem, passes, *flags)
        assert sum(step.get("algorithm") == "rings of planes" for step in interpreted.report["steps"]) >= 15
        assert_same_files(interpreted, plain)


@pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI")
@pytest.mark.parametrize(("shape", "ranks"), [((75, 6, 12), 2), ((29, 20), 5)])
def test_blocking_on_many_ranks(driver, shape, ranks):
    problem = many_loops(shape, "float32")
    plain = run_blocked(driver, problem, 1)
    driver.ranks = ranks
    blocked = run_blocked(driver, problem, 3)
    assert fused(blocked)
    assert_same_files(blocked, plain)


@pytest.mark.parametrize(("shape", "kind"), [((6, 150, 7), "float32"), ((5, 23, 64), "float64"), ((700, 3), "float32")])
def test_joining_short_rows_changes_no_value(driver, shape, kind):
    """A tile that cuts the rows keeps them apart."""
    driver.environment["TESSELLA_FORMULA_PATH"] = ""
    problem = many_loops(shape, kind)
    for number in range(len(FACES)):
        problem["steps"] += [{"gaussian": {"input": f"c{number}", "output": f"g{number}", "sigma": 1.2}}]
        problem["steps"] += [save_step(f"g{number}")]
    tile = ",".join(["4", "9", "2"][-len(shape) :])
    apart = run_blocked(driver, problem, 1, "--space", "openmp", "--tile", tile)
    assert_same_files(run_blocked(driver, problem, 1, "--space", "openmp"), apart)


def loop(*body, **keys):
    fields = {"u": {"shape": [12, 13], "type": "float32", "init": "random(1)"}}
    return {"fields": fields, "steps": [{"repeat": {"times": 23, "steps": list(body), **keys}}, save_step("u")]}


def test_steps_between_blocks_see_their_pass(driver):
    before = {"probe": {"name": "corner", "field": "u", "at": [0, 0], "every": 7}}
    after = {"write": {"field": "u", "file": "u{step}.npy", "every": 5}}
    for until in ({}, {"until": "step >= 18 and corner > 0"}):
        problem = loop(before, HEAT, after, **until)
        blocked = run_blocked(driver, problem, 3)
        assert fused(blocked)
        assert_same_files(blocked, run_blocked(driver, problem, 1))


def test_a_loop_that_needs_each_pass_is_not_blocked(driver):
    probe = {"probe": {"name": "corner", "field": "u", "at": [0, 0]}}
    for problem in (loop({"update": {"u": "u[0, 1] + step"}}), loop(HEAT, probe)):
        assert not fused(run_blocked(driver, problem, 3))


def test_the_first_step_that_is_not_finite_is_found_inside_a_block(driver):
    for keys, status, files in [({"may_diverge": True}, 0, ["u.npy"]), ({}, 1, [])]:
        outcome = run_blocked(driver, loop({"update": {"u": "1e7 * max(u[0, 1], 1)"}}, **keys), 3, status=status)
        assert fused(outcome)
        assert outcome.stderr.count("not finite") == outcome.stderr.count("at step 5") == 1
        assert outcome.files() == files


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", ["bool", "uint8", "int8", "int16", "uint32", "int64", "float32", "float64"])
def test_a_fused_subtraction_equals_a_separate_one(batch, rng, kind, layout):
    """Full-range cells overflow a signed difference, and a constant face would make a top-hat negative."""
    for shape in [(5, 16, 32), (18, 7, 37), (3, 4, 523), (70,)]:
        data = random_array(rng, shape, kind)
        source = batch.field(data, boundary={"constant": 1})
        for element in [{"box": 3}, {"box": 7}, {"ball": 2}, {"box": 2}]:
            keys = {"element": element}
            name = f"case{batch.names}"
            for step, output in [("white_tophat", "w"), ("black_tophat", "b"), ("gradient", "g")]:
                batch.steps += [{step: {"input": source, "output": output, **keys}}, write(output, name)]
            for step in ("opening", "closing", "dilate", "erode"):
                batch.steps += [{step: {"input": source, "output": step, **keys}}, write(step, name)]
            batch.steps.append(write(source, name, "f"))
            batch.name()
    outcome = batch.driver.run({"fields": batch.fields, "steps": batch.steps}, "--layout", layout)
    assert fused(outcome) == ["the subtraction"] * 48
    for name in {file.split("_")[0] for file in outcome.files()}:
        for result, left, right in [("w", "f", "opening"), ("b", "closing", "f"), ("g", "dilate", "erode")]:
            a, b = (outcome.field(f"{name}_{side}") for side in (left, right))
            assert_same(outcome.field(f"{name}_{result}"), difference(a, b), f"{name} {result}")


def write(field, case, label=None):
    return {"write": {"field": field, "file": f"{case}_{label or field}.npy"}}


def difference(a, b):
    assert (a >= b).all()
    return (a.astype(object) - b.astype(object)).astype(f"u{a.itemsize}" if a.dtype.kind == "i" else a.dtype)


def test_an_update_tallies_for_the_reduce_after_it(driver, rng):
    data = (200 * rng.random((9, 31, 50)) - 60).astype(np.float32)
    fields = {"a": driver.array("a", data), "whole": {"like": "a", "type": "int8"}}
    cases = [
        ("twice", "2 * a", "mean", (2 * data).mean(dtype=float)),
        ("mask", "a > 3", "count", (data > 3).sum()),
        ("whole", "a", "sum", np.clip(np.rint(data), -128, 127).sum(dtype=float)),
        ("shifted", "a - 1", "min", (data - 1).min()),
    ]
    steps = []
    for name, formula, kind, _ in cases:
        steps += [{"update": {name: formula}}, {"reduce": {"name": f"of_{name}", kind: name}}]
    steps += [{"update": {"holes": "sqrt(a)"}}, {"reduce": {"name": "of_holes", "max": "holes"}}]
    outcome = driver.run({"fields": fields, "steps": steps})
    assert fused(outcome) == ["the next reduce"] * 5
    assert outcome.results == {f"of_{case[0]}": pytest.approx(case[3], rel=1e-12) for case in cases} | {
        "of_holes": "nan"
    }


def test_flushing_subnormal_numbers_does_not_reach_the_reduce_after_an_update(driver):
    problem = {
        "execution": {"flush_subnormals": True},
        "fields": {"u": driver.array("u", np.full((8, 64), 1e-40, np.float32))},
        "steps": [{"update": {"v": "-u"}}, {"reduce": {"name": "n", "count": "v"}}, save_step("v")],
    }
    outcome = driver.run(problem)
    assert outcome.results == {"n": np.count_nonzero(outcome.field("v"))}


@pytest.mark.parametrize("times", [10, "floor(top) + 10"])
def test_passes_run_singly_if_a_block_has_no_room(driver, times):
    """Each field has 16 MiB. A single pass holds three of them, and a block four."""
    wave = {"update": {"u": "2 * u - before + 0.1 * laplacian(u)", "before": "u"}}
    field = {"shape": [64, 256, 256], "type": "float32", "init": "random(1) / 2"}
    steps = [{"reduce": {"name": "top", "max": "u"}}, {"repeat": {"times": times, "steps": [wave]}}]
    problem = {"fields": {"u": field, "before": field}, "steps": steps}
    assert fused(run_blocked(driver, problem, 2, "--space", "openmp"))
    driver.pretend_free_memory(60 << 20)
    outcome = run_blocked(driver, problem, 2, "--space", "openmp")
    assert not fused(outcome)
    assert outcome.report["peak_bytes"] <= 60 << 20


def test_a_field_is_freed_after_its_last_use(driver):
    chain = [{"update": {f"f{i + 1}": f"f{i} + 1"}} for i in range(6)]
    fields = {"f0": {"shape": [1024, 1024], "init": 1}}
    ending = [{"reduce": {"name": "top", "max": "f6 + f3"}}]
    outcome = driver.run({"fields": fields, "steps": chain + ending})
    assert outcome.results == {"top": 11}
    assert outcome.report["peak_bytes"] // 2**23 == 3
    assert [step.get("frees") for step in outcome.report["steps"]] == [
        ["f0"],
        ["f1"],
        ["f2"],
        None,
        ["f4"],
        ["f5"],
        None,
    ]
    kept = driver.run({"fields": fields, "steps": [*chain, {"checkpoint": {"file": "all.h5"}}]})
    assert kept.report["peak_bytes"] // 2**23 == 7


def test_check_shows_what_is_fused(driver):
    problem = loop(HEAT) | {"execution": {"block_steps": 4}}
    problem["steps"] += [{"white_tophat": {"input": "u", "output": "v", "element": {"box": 5}}}]
    problem["steps"] += [{"update": {"w": "v > 0.1"}}, {"reduce": {"name": "n", "count": "w"}}]
    shown = driver.call("check", driver.problem(problem)).stdout
    assert all(words in shown for words in ("4 steps a pass", "the subtraction", "the next reduce"))
