"""A problem gives the same answers, and the same errors, on any number of ranks, however they cut the fields."""

import os
import signal
import subprocess

import numpy as np
import pytest
import tifffile
from background import ENDLESS, PATIENCE, running, wait_for
from equations.test_equation_examples import EQUATIONS
from harness import CHECKOUT, HAS_MPI, MPIRUN, PROGRAM, assert_same, one_rank_each, save_step
from runs.on_ranks import assert_same_run, compare, contents, on
from runs.test_checkpoints import CHECKPOINT, DIFFUSE, assert_same_ending, wave

pytestmark = pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI")

FACES = ["reflect", "mirror", "nearest", "periodic", {"constant": 3}]
# Long enough for an interior between the halos, uneven, thinner than the ranks are many, and of each rank.
SHAPES = [(47, 6, 43), (7, 9, 8), (2, 11, 3), (1, 23, 5), (41, 37), (3, 4), (53,), (1, 1, 1)]
AUTOMATIC = [(2, "right"), (3, "left"), (5, "right")]
# Slabs on the inner axes, pencils and blocks.
CUTS = [
    ((1, 1, 2), "right"),
    ((1, 3, 1), "left"),
    ((2, 2, 1), "left"),
    ((1, 2, 2), "right"),
    ((2, 2, 2), "right"),
    ((2, 1, 3), "left"),
]
CASES = AUTOMATIC + CUTS


@pytest.mark.parametrize(
    "path", sorted(set((CHECKOUT / "inputs").glob("*.yaml")) - set(EQUATIONS)), ids=lambda path: path.stem
)
def test_example(driver, path):
    one = on(driver, 1, path)
    solves = any(step["kind"] in ("solve", "tortuosity") for step in one.report["steps"])
    for ranks in (2, 3, 5):
        assert_same_run(on(driver, ranks, path), one, 1e-6 if solves else 0)


def test_a_reach_wider_than_a_share(driver):
    window = " + ".join(f"a[{offset}]" for offset in range(-4, 5))
    fields = {"a": {"values": list(range(1, 11)), "boundary": "periodic"}}
    for ranks in range(1, 6):
        outcome = on(driver, ranks, {"fields": fields, "steps": [{"update": {"a": window}}, save_step("a")]})
        assert outcome.field("a").tolist() == [49, 48, 47, 46, 45, 54, 53, 52, 51, 50]


@pytest.mark.parametrize(
    ("shapes", "cases"),
    [
        (SHAPES, AUTOMATIC),
        ([(7, 9, 8), (1, 23, 5), (3, 4)], CUTS[::2]),
        ([(47, 6, 43), (3, 2, 2), (41, 37)], CUTS[1::2]),
    ],
    ids=["automatic", "cuts", "other cuts"],
)
def test_steps_with_a_reach(driver, rng, shapes, cases):
    fields, steps = {}, []
    for number, shape in enumerate(shapes):
        rank = len(shape)
        for turn, face in enumerate(FACES):
            name, out = f"f{number}_{turn}", f"g{number}_{turn}"
            kind = ["uint8", "float32", "bool", "int16", "float64"][(number + turn) % 5]
            data = rng.random(shape) > 0.3 if kind == "bool" else (100 * rng.random(shape)).astype(kind)
            fields[name] = driver.array(name, data, boundary=face)
            skewed = {"footprint": rng.random((4, 3, 2)[-rank:]) > -1, "origin": [-1] + [0] * (rank - 1)}
            keys = {"input": name, "output": out}
            steps += [
                {"dilate": keys | {"element": {"ball": 2.5}}},
                {"erode": keys | {"element": {"box": 3}, "iterations": 2, "boundary": "ignore"}},
                {"closing": keys | {"element": {"box": 7}}},
                {"white_tophat": keys | {"element": skewed}},
                {"gradient": keys | {"element": {"box": 23}}},
                {"median": keys | {"element": {"diamond": 1}}},
                {"dilate": keys | {"element": {"box": [min(side, 2) for side in shape]}, "extent": "valid"}},
                {"gaussian": keys | {"sigma": 0.8}},
                {"convolve": keys | {"weights": rng.random((2, 3, 4)[-rank:])}},
                {"update": {f"h{out}": f"laplacian({name}, 4) + {name}[{', '.join(['-3'] * rank)}] * ix + random(1)"}},
                {"reduce": {"name": f"r{out}", "max": f"d_dx({name})", "where": f"laplacian({name}) >= 0"}},
            ]
            if kind != "bool":
                steps.append({"opening": keys | {"element": {"rolling_ball": 2, "height": 9}}})
        others = " + ".join(f"laplacian(f{number}_{turn})" for turn in range(5))
        fields[f"d{number}"] = {
            "shape": shape,
            "init": "random(2)",
            "boundary": {"x": [{"neumann": 2}, {"dirichlet": 1}]},
        }
        steps.append({"update": {f"d{number}": f"laplacian(d{number}, 6) + {others}"}})
    compare(driver, fields, steps, cases)


def test_steps_on_whole_lines(driver, rng):
    fields, steps = {}, []
    for number, shape in enumerate(SHAPES):
        rank = len(shape)
        holes, heights = f"holes{number}", f"heights{number}"
        fields[holes] = driver.array(
            holes, rng.random(shape) > 0.02, spacing=[1.5, 1, 0.7][-rank:] if number % 2 else 1
        )
        fields[heights] = driver.array(heights, (50 * rng.random(shape)).astype(["int16", "float32"][number % 2]))
        keys = {"input": heights, "output": f"out{number}"}
        steps += [
            {"distance": keys | {"input": holes}},
            {"local_thickness": keys | {"input": holes}},
            {"dilate": keys | {"input": holes, "element": {"ball": 30}}},
            {"erode": keys | {"element": {"paraboloid": 0.3}}},
            {"black_tophat": keys | {"element": {"paraboloid": 0.1}}},
            {"permute": keys},
            {"permute": keys | {"axes": np.roll(range(rank), 1)}},
            {"crop": keys | {"from": [side // 2 for side in shape]}},
            {"crop": keys | {"to": [1, *shape[1:]]}},
            *({"project": keys | {"axis": axis, "with": "max"}} for axis in "zyx"[-rank:] if rank > 1),
            {"crop": keys | {"from": [side // 3 for side in shape], "to": [side - side // 4 for side in shape]}},
            {"distance": keys | {"input": holes, "boundary": "periodic"}},
            {"local_thickness": keys | {"input": holes, "boundary": {"constant": 0}}},
            {"dilate": keys | {"element": {"paraboloid": 0.2}, "boundary": {"x": "periodic"}}},
            {"probe": {"name": f"middle{number}", "field": heights, "at": [side // 2 for side in shape]}},
            {"probe": {"name": f"last{number}", "field": heights, "at": [side - 1 for side in shape]}},
            {"histogram": {"name": f"bins{number}", "input": heights, "bins": 5}},
            {"reduce": {"name": f"sum{number}", "sum": heights, "where": "ix % 2 == 0"}},
        ]
    fields["element"] = driver.array("element", rng.random((3, 3, 3)))
    steps.append({"correlate": {"input": "heights1", "output": "out1", "weights": "element"}})
    compare(driver, fields, steps, CASES)


def test_the_greatest_of_zeros_has_one_sign(driver):
    steps = [{"reduce": {"name": "top", "max": "u"}}, {"compute": {"angle": "atan2(top, -1)"}}]
    problem = {"fields": {"u": {"shape": [4, 4], "init": "0 * (1.5 - iy)"}}, "steps": steps}
    assert [on(driver, ranks, problem).results["angle"] for ranks in (1, 2)] == [np.pi] * 2


def test_solve_with_regions_that_span_ranks(driver, rng):
    fields, steps = {}, []
    for number, shape in enumerate([(14, 6, 9), (2, 5, 3), (19, 8), (11,)]):
        first = "zyx"[-len(shape)]
        fields[f"k{number}"] = driver.array(f"k{number}", (rng.random(shape) > 0.45) * (1 + rng.random(shape)))
        for turn, faces in enumerate(
            [{first: [{"dirichlet": 1}, {"neumann": -1}]}, "periodic", {first: "mirror", "x": {"constant": 2}}]
        ):
            name = f"u{number}_{turn}"
            fields[name] = {"shape": shape, "init": "random(3)", "boundary": faces}
            keys = {"unknown": name, "source": "random(4)", "tolerance": 1e-11, "net_source": "drop"}
            steps.append({"solve": keys | {"conductivity": f"k{number}", "name": f"s{name}"}})
            steps.append({"solve": keys})
    compare(driver, fields, steps, AUTOMATIC + CUTS[-3:], tolerance=1e-7)


@pytest.mark.parametrize(
    ("layout", "writing", "reading", "readers"),
    [
        ("right", 3, 5, None),
        ("left", 3, 5, None),
        ("right", (2, 2, 2), (1, 2, 3), None),
        ("left", (1, 2, 2), (2, 1, 3), None),
        ("right", (1, 1, 2), (1, 2, 2), 1),
        ("left", (1, 3, 1), (2, 2, 1), 2),
    ],
    ids=str,
)
def test_files(driver, rng, layout, writing, reading, readers):
    volume = rng.integers(0, 60000, (7, 20, 33)).astype(np.uint16)
    arrays = {"volume": volume, "image": volume[0], "line": volume[0, 0], "mask": volume > 30000}
    fields = {name: driver.array(name, data) for name, data in arrays.items()}
    files = {}
    for name, data in arrays.items():
        endings = ["npy", "raw", "tif", "h5", "npz", "nrrd", "vtkhdf"] + (["csv", "png"] if name == "image" else [])
        files |= {f"{name}.{ending}": (name, False) for ending in endings}
        files |= {f"{name}_packed.{ending}": (name, True) for ending in ("tif", "h5")}
        np.save(driver.folder / f"{name}_fortran.npy", np.asfortranarray(data))
    steps = [{"write": {"field": name, "file": file, "compress": packs}} for file, (name, packs) in files.items()]
    series = {"write": {"field": "volume", "file": "series.vtkhdf"}}
    steps += [{"preview": {"field": "volume", "file": "look.png"}}, {"repeat": {"times": 3, "steps": [series]}}]
    one = on(driver, 1, {"fields": fields, "steps": steps})
    many = on(driver, writing, {"fields": fields, "steps": steps}, "--layout", layout)
    assert many.files() == one.files()
    for file in (file for file in one.files() if not file.endswith(".vtkhdf")):
        assert_same(contents(many.folder / file), contents(one.folder / file), file)

    tifffile.imwrite(driver.folder / "tiled.tif", volume[0], tile=(16, 16), compression="zlib")
    for z, plane in enumerate(volume):
        tifffile.imwrite(driver.folder / f"slice{z}.tif", plane)
    sources = [({"file": many.folder / file}, name) for file, (name, _) in files.items()]
    sources += [({"file": f"{name}_fortran.npy"}, name) for name in arrays]
    sources += [({"file": "tiled.tif"}, "image"), ({"file": "slice*.tif"}, "volume")]
    sources += [({"file": many.folder / "series.vtkhdf", "frame": 2}, "volume")]
    fields = {
        f"f{i}": keys | {"shape": arrays[name].shape, "type": str(arrays[name].dtype)}
        for i, (keys, name) in enumerate(sources)
    }
    if readers:
        driver.environment["TESSELLA_MPI_READERS"] = str(readers)
    again = on(driver, reading, {"fields": fields, "steps": [save_step(name) for name in fields]}, "--layout", layout)
    for i, (keys, name) in enumerate(sources):
        assert_same(again.field(f"f{i}"), arrays[name], str(keys))


@pytest.mark.parametrize(
    ("before", "layout", "after"),
    [
        (1, "right", 3),
        (3, "right", 1),
        (2, "left", 5),
        ((2, 2, 2), "right", (1, 1, 3)),
        ((1, 3, 1), "right", (2, 1, 2)),
        ((2, 1, 3), "left", 1),
    ],
    ids=str,
)
def test_a_checkpoint_restarts_on_other_ranks(driver, before, layout, after):
    whole = on(driver, 1, wave(), "--set", "n=7")
    state = on(driver, before, wave(), "--layout", layout).folder / "state.h5"
    assert_same_ending(on(driver, after, wave(), "--restart", state, "--set", "n=7"), whole)


def test_a_signal_to_one_rank_stops_all_at_one_checkpoint(driver):
    """Not every mpirun hands SIGUSR1 on, so each rank notes its process id."""
    driver.launcher = lambda: [*MPIRUN, "-n", "3", "sh", "-c", 'echo $$ >> ranks.txt && exec "$@"', "sh"]
    driver.ranks = 3
    body = [DIFFUSE, {"checkpoint": {"file": "state.h5", "every": 5}}]
    fields = {"u": {"shape": [9, 8], "init": "random(1)"}}
    problem = {"fields": fields, "steps": [{"repeat": {"times": ENDLESS, "steps": body}}]}
    with running(driver, problem, driver.folder) as process:
        wait_for(process, (driver.folder / "state.h5").exists)
        os.kill(int((driver.folder / "ranks.txt").read_text().split()[-1]), signal.SIGUSR1)
        assert process.wait(PATIENCE) == 75


def test_a_failed_check_is_told_once(driver):
    body = [{"update": {"u": "u * where(iy == 8, 1e30, 1)"}}, CHECKPOINT]
    steps = [{"repeat": {"times": 3, "may_diverge": True, "steps": body}}, {"check": {"that": "1 > 2"}}]
    outcome = on(
        driver, 3, {"fields": {"u": {"shape": [9, 8], "type": "float32", "init": 1}}, "steps": steps}, status=1
    )
    assert outcome.stderr.count("check failed") == 1
    assert outcome.stderr.count("at step 1") == 1
    assert outcome.stdout.count("3 ranks") == 1


def test_damage_in_one_ranks_part_ends_all(driver, rng):
    path = driver.folder / "scan.tif"
    tifffile.imwrite(path, rng.integers(0, 9, (6, 30, 30)).astype(np.uint8), compression="zlib")
    with tifffile.TiffFile(path) as file:
        last = file.pages[-1].dataoffsets[0]
    with open(path, "r+b") as file:
        file.seek(last)
        file.write(b"\xff" * 40)
    steps = [{"gaussian": {"input": "u", "output": "v", "sigma": 1}}, save_step("v")]
    outcome = on(driver, 3, {"fields": {"u": {"file": path}}, "steps": steps}, status=2)
    assert outcome.stderr.count("damaged") == 1
    assert "on rank 2" in outcome.stderr
    assert not outcome.files()


def test_a_strip_far_larger_than_a_share_is_read(driver):
    side = 20000
    image = np.zeros((side, side), np.uint8)
    image[[0, -1], [3, -1]] = 5, 7
    tifffile.imwrite(driver.folder / "strip.tif", image, compression="zlib", rowsperstrip=side)
    problem = {"fields": {"u": {"file": "strip.tif"}}, "steps": [{"reduce": {"name": "all", "sum": "u"}}]}
    assert on(driver, 4, problem).results == {"all": 12}


def test_the_ranks_of_a_node_divide_its_memory_for_the_halo_of_a_large_ball(driver):
    """Each halo is the whole field of 4 MiB, which would fit once."""
    fields = {"pores": {"shape": [64, 128, 128], "type": "bool", "init": "ix + iy + iz > 0"}}
    problem = {"fields": fields, "steps": [{"local_thickness": {"input": "pores", "output": "radii"}}]}
    driver.pretend_free_memory(16 << 20)
    outcome = on(driver, 5, problem, "--space", "openmp", status=1)
    assert outcome.stderr.count("not enough memory: the largest ball") == 1


def two_commands(driver, problem, second_flags=(), second_prefix=(), ranks=3):
    """The last rank gets the second command."""
    command = [PROGRAM, "run", driver.problem(problem), "--quiet"]
    line = one_rank_each(*[command] * (ranks - 1), [*second_prefix, *command, *second_flags])
    return subprocess.run(line, cwd=driver.folder, capture_output=True, text=True, timeout=PATIENCE, check=False)


@pytest.mark.parametrize(
    "flags",
    [["--set", "fields.u.file=lost.npy"], ["--layout", "left"], ["--output-dir", "own"], ["--decomposition", "1,3"]],
    ids=lambda flags: flags[0],
)
def test_a_rank_with_another_problem_ends_all(driver, flags):
    done = two_commands(
        driver, {"fields": {"u": driver.array("in", np.ones((4, 5)))}, "steps": [save_step("u")]}, flags
    )
    assert (done.returncode, done.stderr.count("TESSELLA_MPI=0")) == (2, 1), done.stderr
    assert "cannot be opened" not in done.stderr
    assert not (driver.folder / "u.npy").exists()


def test_a_rank_that_cannot_write_leaves_the_old_file(driver):
    (driver.folder / "u.npy").write_bytes(b"old")
    limit = f"--fsize={16 << 20}"
    steps = [save_step("u"), {"repeat": {"times": ENDLESS, "steps": [DIFFUSE]}}]
    done = two_commands(driver, {"fields": {"u": {"shape": [300, 10000]}}, "steps": steps}, (), ["prlimit", limit])
    assert (done.returncode, done.stderr.count("cannot be written")) == (1, 1), done.stderr
    assert [path.read_bytes() for path in driver.folder.iterdir() if path.suffix != ".yaml"] == [b"old"]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"write": {"field": "u", "file": "u.npy", "every": 3}}, "cannot be written"),
        ({"update": {"count": "2 * count"}}, "2^53"),
        ({"update": {"u": "where(step == 2 and count > 0, u / 0, u)"}}, "not finite"),
    ],
    ids=["write", "rounding", "divergence"],
)
def test_a_rank_that_fails_while_others_wait_for_its_halos_ends_all(driver, step, words):
    """The last rank has the one cell that counts. It also has the end of a file, which lies beyond its limit."""
    writes = "write" in step
    count = {"type": "int64", "init": "where(ix + iy + iz == nx + ny + nz - 3, 2^50 + 1, 0)"}
    problem = {
        "execution": {"decomposition": [2, 1, 2]},
        "grid": {"shape": [40, 250, 300] if writes else [8, 6, 10], "boundary": "periodic"},
        "fields": {"u": {"init": 1}, "count": count},
        "steps": [{"repeat": {"times": ENDLESS, "steps": [step, DIFFUSE]}}],
    }
    done = two_commands(driver, problem, (), ["prlimit", f"--fsize={16 << 20}"], ranks=4)
    assert (done.returncode, done.stderr.count(words)) == (1, 1), done.stderr
    assert [path.name for path in driver.folder.iterdir()] == ["problem.yaml"]


def test_threads_that_outnumber_cores_are_told_once(driver):
    for driver.ranks in (1, 2):
        outcome = driver.run({"fields": {"u": {"shape": [4]}}}, "--kokkos-num-threads=300")
        assert outcome.stderr.count("300 threads on") == 1


def test_check_plans_for_ranks_without_a_launcher(driver):
    path = driver.problem({"fields": {"u": {"shape": [400, 512, 512], "type": "float32"}}, "steps": [DIFFUSE]})
    peaks = [float(driver.call("check", path, "--ranks", ranks).stdout.split(": ")[-1].split()[0]) for ranks in (1, 4)]
    assert 0.25 <= peaks[1] / peaks[0] < 0.27


def test_ranks_with_folders_of_their_own_run_by_themselves(driver):
    problem = {"fields": {"u": {"file": "in.npy"}}, "steps": [DIFFUSE, save_step("u")]}
    commands = []
    for number in (1, 2):
        folder = driver.folder / f"case{number}"
        folder.mkdir()
        np.save(folder / "in.npy", np.full((4, 5), number, np.float32))
        driver.problem(problem, f"case{number}/p.yaml")
        commands.append(["env", "-C", folder, PROGRAM, "run", "p.yaml"])
    subprocess.run(one_rank_each(*commands), capture_output=True, timeout=PATIENCE, check=True)
    for number in (1, 2):
        assert_same(np.load(driver.folder / f"case{number}" / "u.npy"), np.full((4, 5), number, np.float32))
