"""Formulas that are compiled at run time give the interpreter's values, and a run survives its compiler."""

import os
import re
import shutil
import stat

import numpy as np
import pytest
from harness import LAYOUTS, assert_same, needs_compiler, save_step
from test_fusion import assert_same_files, many_loops

pytestmark = needs_compiler
ON_HOST = ("--space", "openmp")
OTHER_MATHS = "may round functions"
UNARY = "abs sqrt floor ceil round exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh isnan"
APPROXIMATED = re.compile(r"exp|log|sin|cos|tan|\^")
BINARY = ["+", "-", "*", "/", "%", "^", "<", "<=", "==", "!=", "and", "or"]


def algorithms(outcome):
    return [step["algorithm"] for step in outcome.report["steps"] if step["kind"] == "update"]


def on_both_paths(driver, problem, *flags):
    """Returns the generated run, which has the interpreter's files."""
    driver.environment["TESSELLA_FORMULA_PATH"] = "general"
    interpreted = driver.run(problem, *flags)
    driver.environment["TESSELLA_FORMULA_PATH"] = "generated"
    generated = driver.run(problem, *flags)
    assert all(OTHER_MATHS in line for line in generated.stderr.splitlines() if "warning" in line)
    assert_same_files(generated, interpreted)
    return generated, interpreted


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_each_operation_on_each_kind_of_number(driver, kind):
    tiny = np.finfo(kind).smallest_subnormal
    numbers = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, tiny, 1, -1, 0.5, -2.5, 3.5, 0.1, 7, -1e20, 1e30], kind)
    a, b = np.meshgrid(np.tile(numbers, 3), numbers)
    formulas = [f"{name}(a)" for name in UNARY.split()] + [f"a {sign} b" for sign in BINARY]
    formulas += ["-a", "not a", "min(a, b)", "max(a, b)", "atan2(a, b)", "where(a, b, 2)", "a + random(5) + ix - iy"]
    names = [f"f{number}" for number in range(len(formulas))]
    fields = {"a": driver.array("a", a), "b": driver.array("b", b)} | {
        name: {"like": "a", "type": kind} for name in names
    }
    exact = {name: formula for name, formula in zip(names, formulas, strict=True) if not APPROXIMATED.search(formula)}
    others = [pair for pair in zip(names, formulas, strict=True) if pair[0] not in exact]
    updates = [dict(pairs[first::2]) for pairs in (list(exact.items()), others) for first in range(2)]
    steps = [{"update": update} for update in updates] + [save_step(name) for name in names]
    generated, interpreted = on_both_paths(driver, {"fields": fields, "steps": steps})
    assert algorithms(generated).count("generated") == (2 if OTHER_MATHS in generated.stderr else 4)
    for name in names:
        ours, theirs = generated.field(name), interpreted.field(name)
        assert_same(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0]), name)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_type_of_input(driver, rng, layout):
    kinds = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]
    fields, steps = {}, []
    for kind in kinds:
        cells = (
            rng.integers(-120, 120, (37, 3, 41)).astype(kind)
            if kind != "uint64"
            else rng.integers(0, 9, (37, 3, 41), kind)
        )
        fields[f"in_{kind}"] = driver.array(
            kind, cells, boundary={"x": "mirror", "y": "periodic", "z": {"constant": 1}}
        )
        fields[f"of_{kind}"] = {"like": f"in_{kind}", "type": "float32"}
        formula = f"0.3 * in_{kind}[1, 0, -2] / (1.5 + in_{kind}[-2, 1, 1])"
        steps += [{"update": {f"of_{kind}": formula}}, save_step(f"of_{kind}")]
    generated, _ = on_both_paths(driver, {"fields": fields, "steps": steps}, "--layout", layout)
    assert set(algorithms(generated)) == {"generated"}


@pytest.mark.parametrize(
    ("shape", "kind", "flags"),
    [
        ((9, 12, 64), "float32", ()),
        ((21, 5, 7), "float64", ("--layout", "left")),
        ((7, 13), "float32", ()),
        ((5, 6, 151), "float32", ("--tile", "2,3,49")),
    ],
    ids=str,
)
def test_each_kind_of_face(driver, shape, kind, flags):
    generated, _ = on_both_paths(driver, many_loops(shape, kind), "--set", "execution.block_steps=1", *flags)
    assert algorithms(generated).count("generated") >= 15


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "boundary",
    ["periodic", "mirror", {"constant": 2}, {"dirichlet": 1}, {"robin": {"a": 0.7, "b": 2, "value": 1}}],
    ids=str,
)
def test_a_wide_stencil_within_and_beside_the_faces(driver, layout, boundary):
    field = {"shape": [27, 13, 40], "type": "float32", "boundary": boundary}
    fields = {"u": field | {"init": "random(1)"}, "v": field | {"init": "random(2)"}}
    steps = [{"update": {"u": "v[1, -2, 1] - v + 0.1 * laplacian(u, 8)"}}, save_step("u")]
    generated, _ = on_both_paths(driver, {"fields": fields, "steps": steps}, "--layout", layout)
    assert algorithms(generated) == ["generated"]


def test_a_robin_ghost_with_the_factor_0_does_not_read_its_image(driver):
    field = {"shape": [9, 40], "init": "1 / (ix * iy)", "boundary": {"robin": {"a": 2, "b": 1, "value": 1}}}
    steps = [{"update": {"v": "u[0, -1]", "w": "u[-1, 0]"}}, save_step("v"), save_step("w")]
    generated, _ = on_both_paths(driver, {"fields": {"u": field}, "steps": steps})
    assert {*generated.field("v")[:, 0], *generated.field("w")[0]} == {0.5}


@pytest.mark.parametrize("row", [256, 251])
def test_outputs_that_go_past_the_caches(driver, row):
    """The tile begins inside cache lines."""
    fields = {"u": {"shape": [90, 100, row], "type": "float32", "init": "random(1)", "boundary": "periodic"}}
    steps = [{"update": {"u": "u + 0.1 * laplacian(u, 4)", "v": "u[0, 0, 3] * ix"}}, save_step("u"), save_step("v")]
    for flags in ((), ("--tile", "50,50,135")):
        on_both_paths(driver, {"fields": fields, "steps": steps}, *ON_HOST, *flags)


@pytest.mark.skipif(not shutil.which("clang++"), reason="Clang is not installed")
@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_clang_compiles_the_kernels_too(driver, kind):
    driver.environment["TESSELLA_CXX"] = "clang++"
    on_both_paths(driver, many_loops((7, 40), kind), *ON_HOST, "--set", "execution.block_steps=1")


def heat(side=40, passes=2, name="u"):
    step = {"update": {name: f"{name} + 0.1 * laplacian({name}) * {name}"}}
    fields = {name: {"shape": [side, side], "type": "float32", "init": "random(1)"}}
    return {"fields": fields, "steps": [{"repeat": {"times": passes, "steps": [step]}}, save_step(name)]}


def use_compiler(driver, script):
    """Returns the file to which each call adds a line."""
    program, calls = driver.folder / "my compiler", driver.folder / "calls"
    program.write_text(f"#!/bin/sh\necho \"$@\" >> '{calls}'\n{script}\n")
    program.chmod(0o700)
    calls.touch()
    driver.environment["TESSELLA_CXX"] = str(program)
    return calls


def test_only_long_work_waits_for_a_compiler_and_only_once(driver):
    calls = use_compiler(driver, 'exec c++ "$@"')
    assert algorithms(driver.run(heat(), *ON_HOST)) == ["general"]
    assert not calls.read_text()
    for _ in range(2):
        assert algorithms(driver.run(heat(512, 1024), *ON_HOST)) == ["generated"]
    assert len(calls.read_text().splitlines()) == 1
    for path in [driver.cache / "kernels", *(driver.cache / "kernels").iterdir()]:
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def test_rare_steps_and_open_loops_do_not_count_as_long_work(driver):
    calls = use_compiler(driver, 'exec c++ "$@"')
    problem = heat(128)
    step = problem["steps"][0]["repeat"]["steps"][0]
    rare = {"repeat": {"times": 20000, "steps": [{"reduce": {"name": "top", "max": "u * d_dx(u)", "every": 20000}}]}}
    inner = {"repeat": {"times": 5000, "until": "top < inf", "steps": [step]}}
    problem["steps"] = [rare, {"repeat": {"times": 5000, "until": "top < inf", "steps": [inner]}}]
    driver.run(problem, *ON_HOST)
    assert not calls.read_text()


def test_a_failed_kernel_is_not_tried_again(driver):
    driver.environment["TESSELLA_FORMULA_PATH"] = "generated"
    calls = use_compiler(driver, "exit 1")
    problem = heat()
    problem["fields"]["u"] = driver.array("u", np.ones((40, 40), np.float32))
    problem["steps"] = problem["steps"][:1] * 3
    driver.run(problem, *ON_HOST)
    assert len(calls.read_text().splitlines()) == 1


def test_no_name_or_number_of_the_users_reaches_the_compiler(driver):
    driver.environment["TESSELLA_FORMULA_PATH"] = "generated"
    calls = use_compiler(driver, 'for word; do case $word in *.cpp) cp "$word" source;; esac; done; exec c++ "$@"')
    problem = heat(name="patient_smith")
    problem["steps"].insert(0, {"update": {"patient_smith": "patient_smith * 0.987654"}})
    driver.run(problem, *ON_HOST)
    seen = calls.read_text() + (driver.folder / "source").read_text()
    assert "formula" in seen
    assert "smith" not in seen
    assert "98765" not in seen


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'error: no licence' >&2; exit 1", "no licence"),
        ("exit 0", "made no library"),
        ("kill -9 $$", "killed by signal 9"),
        ('for word; do case $word in *.so) echo junk > "$word";; esac; done', "does not load"),
        (None, "does not start"),
    ],
)
def test_a_failing_compiler_costs_only_speed(driver, script, cause):
    expected = driver.run(heat(), *ON_HOST)
    (driver.folder / "scratch").mkdir()
    driver.environment |= {"TESSELLA_FORMULA_PATH": "generated", "TMPDIR": str(driver.folder / "scratch")}
    use_compiler(driver, script)
    if script is None:
        os.remove(driver.environment["TESSELLA_CXX"])
    outcome = driver.run(heat(), *ON_HOST)
    assert algorithms(outcome) == ["general"]
    assert any(cause in warning for warning in outcome.report["warnings"])
    assert_same_files(outcome, expected)
    assert not list((driver.folder / "scratch").glob("tessella*"))

    del driver.environment["TESSELLA_CXX"]
    assert algorithms(driver.run(heat(), *ON_HOST)) == ["generated"]


def test_a_machine_without_a_compiler_interprets_in_silence(driver):
    driver.environment |= {"TESSELLA_FORMULA_PATH": "generated", "TESSELLA_CXX": ""}
    outcome = driver.run(heat(), *ON_HOST)
    assert algorithms(outcome) == ["general"]
    assert "warning" not in outcome.stderr
