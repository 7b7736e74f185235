"""Ranks cut a field on any of its axes: how that is chosen, what it costs, and that no cell shows the cuts."""

import math
import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest
import tifffile
from background import ENDLESS
from files.test_calibration import CELLS, save_imagej, save_map, save_ome
from files.test_damage import overwrite_in_last_strip
from files.test_files import save_tiff
from files.test_formats import new_path, save_hdf5, save_image, save_nrrd
from harness import HAS_MPI, MPIRUN, assert_same, needs_compiler, save_step
from runs.on_ranks import assert_same_run, commas, compare, on
from runs.test_checkpoints import CHECKPOINT, DIFFUSE, assert_same_ending, calls, wave
from runs.test_fusion import assert_same_files, fused, many_loops

pytestmark = pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI")

# On 2,2,2 ranks, each block of it has an interior and six borders.
ROOMY = (44, 40, 70)
BLOCKS = [((2, 2, 2), "right"), ((2, 2, 2), "left"), ((2, 1, 3), "right"), ((1, 3, 2), "left")]
# Each axis is periodic in two of them, and each corner has rules that depend on the order of padding.
FACES = [
    {"z": "periodic", "y": "periodic", "x": "periodic"},
    {"z": [{"dirichlet": 2}, {"neumann": 1}], "y": [{"constant": 5}, "mirror"], "x": ["nearest", {"dirichlet": -1}]},
    {"z": {"constant": 7}, "y": "periodic", "x": [{"constant": 1}, {"neumann": -2}]},
    {"z": "periodic", "y": [{"dirichlet": 3}, "reflect"], "x": "periodic"},
]


def stencil(shape, passes=10, *more, **execution):
    """A periodic 7-point step, whose passes run singly."""
    return {
        "execution": {"block_steps": 1, **execution},
        "fields": {"u": {"shape": shape, "type": "float32", "init": "random(1)", "boundary": "periodic"}},
        "steps": [{"repeat": {"times": passes, "steps": [DIFFUSE, *more]}}],
    }


def planned(driver, problem, ranks, *flags):
    """The counts and the bytes that `check` shows."""
    shown = driver.call("check", driver.problem(problem), "--ranks", ranks, *flags).stdout
    [counts] = re.findall(r"^decomposition: (\d+(?:,\d+)*)", shown, re.MULTILINE)
    [sent] = re.findall(r"^a rank sends about (\d+) bytes for one call of each step$", shown, re.MULTILINE)
    assert shown.splitlines()[-1].startswith("peak memory")
    return [int(count) for count in counts.split(",")], int(sent)


def has_numbers(message, *numbers):
    return {str(number) for number in numbers} <= set(re.findall(r"\d+", message))


def test_the_flag_wins_over_the_key_and_a_short_list_ends_at_x(driver):
    problem = stencil([48] * 3, decomposition=[1, 8, 1])
    assert planned(driver, problem, 8)[0] == [1, 8, 1]
    for flag, counts in [("4,1,2", [4, 1, 2]), ("2,4", [1, 2, 4]), ("8", [1, 1, 8])]:
        assert planned(driver, problem, 8, "--decomposition", flag)[0] == counts
    assert planned(driver, stencil([48] * 3, decomposition=[4, 2]), 8)[0] == [1, 4, 2]
    automatic = planned(driver, stencil([48] * 3), 8)
    assert automatic[0] != [1, 8, 1]
    assert planned(driver, problem, 8, "--decomposition", "auto") == automatic
    assert planned(driver, stencil([48] * 3, decomposition="auto"), 8) == automatic


def test_the_report_has_the_decomposition_of_the_largest_field(driver):
    """The list does not suit the fields with fewer axes, which get their own."""
    fields = {"line": {"shape": [9]}, "u": {"shape": [6, 7, 8]}, "image": {"shape": [5, 6]}}
    problem = {"fields": fields, "steps": [DIFFUSE]}
    many = on(driver, 4, problem | {"execution": {"decomposition": [2, 1, 2]}}).report
    assert many["decomposition"] == [2, 1, 2]
    assert many["bytes_sent"] > 0
    assert "collective_calls" in many
    assert math.prod(on(driver, 3, problem).report["decomposition"]) == 3
    one = on(driver, 1, problem, "--decomposition", "1,1,1").report
    assert not {"decomposition", "collective_calls", "bytes_sent"} & one.keys()


def test_the_counts_must_make_up_the_ranks(driver):
    problem = stencil([8] * 3) | {"steps": [save_step("u")]}
    message = driver.call("check", driver.problem(problem), "--ranks", 35, "--decomposition", "2,3,4", status=2).stderr
    assert "decomposition" in message and has_numbers(message, 24, 35)
    for ranks in (1, 3):
        outcome = on(driver, ranks, problem | {"execution": {"decomposition": [2, 5, 7]}}, status=2)
        [message] = [line for line in outcome.stderr.splitlines() if "decomposition" in line]
        assert has_numbers(message, 70, ranks)
        assert not outcome.files()


def test_lists_that_are_no_decomposition_are_refused(driver):
    """Several of them have the right product."""
    assert planned(driver, stencil([8] * 3, decomposition=[2, 2, 1]), 4)[0] == [2, 2, 1]
    for counts in ([0, 2, 2], [2, -2, -1], [1, 1, 2, 2], [1, 2.5, 1.6], ["pencils"]):
        as_key = driver.problem(stencil([8] * 3, decomposition=counts), "key.yaml")
        as_flag = driver.problem(stencil([8] * 3), "flag.yaml"), "--decomposition", commas(counts)
        for arguments, place in (([as_key], "key.yaml:1:"), (as_flag, "--decomposition")):
            assert place in driver.call("check", *arguments, "--ranks", 4, status=2).stderr, counts


def test_a_list_that_suits_no_field_is_refused(driver):
    fields = {"u": {"shape": [8, 9]}, "line": {"shape": [9]}}
    problem = {"fields": fields, "steps": [DIFFUSE, save_step("u")]}
    assert planned(driver, problem, 4, "--decomposition", "1,2,2")[0][-2:] == [2, 2]
    outcome = on(driver, (2, 2, 1), problem, status=2)
    assert sum("decomposition" in line for line in outcome.stderr.splitlines()) == 1
    assert not outcome.files()


@pytest.mark.parametrize(("side", "each"), [(96, 3), (4096, 16)])
def test_a_rank_sends_at_most_twice_the_faces_of_a_cube(driver, side, each):
    counts, sent = planned(driver, stencil([side] * 3), each**3)
    assert (len(counts), math.prod(counts)) == (3, each**3)
    faces = 6 * (side // each) ** 2 * 4
    assert faces <= sent <= 2 * faces


def test_few_ranks_get_slabs_and_many_do_not(driver):
    problem = stencil([256] * 3)
    assert planned(driver, problem, 2)[0] == [2, 1, 1]
    assert planned(driver, problem, 2, "--layout", "left")[0] == [1, 1, 2]
    counts = planned(driver, problem, 64)[0]
    assert max(counts) < math.prod(counts) == 64


def test_a_run_sends_the_bytes_that_check_counts(driver):
    problem = stencil([24, 32, 40], 7)
    sent = planned(driver, problem, 8, "--decomposition", "2,2,2")[1]
    assert on(driver, (2, 2, 2), problem).report["bytes_sent"] == 7 * sent > 0


def test_check_counts_each_exchange_of_a_step_and_the_last_ranks(driver):
    def sent(step):
        problem = {"fields": {"u": {"shape": [64, 64, 64], "type": "float32"}}, "steps": [step]}
        return planned(driver, problem, 4, "--decomposition", "4,1,1")[1]

    keys = {"input": "u", "output": "v"}
    assert sent({"crop": keys | {"from": [48, 0, 0]}}) == 12 * 64 * 64 * 4
    once, often = ({"dilate": keys | {"element": {"paraboloid": 1}, "iterations": count}} for count in (1, 5))
    assert sent(often) > 4 * sent(once)


def test_planes_far_larger_than_a_block_pass_through_files_in_parts(driver):
    """Each plane has 67 MiB, and each block a quarter of that."""
    cells = np.arange(2 * 4200 * 4200, dtype=np.int32).reshape(2, 4200, 4200)
    for z, plane in enumerate(cells):
        tifffile.imwrite(driver.folder / f"slice{z}.tif", plane)
    writes = [{"write": {"field": "u", "file": f"u.{kind}"}} for kind in ("npy", "tif", "h5")]
    first = on(driver, 8, {"fields": {"u": {"file": "slice*.tif"}}, "steps": writes})
    fields = {kind: {"file": str(first.folder / f"u.{kind}")} for kind in ("npy", "tif", "h5")}
    wrong = " or ".join(f"{name} != ix + nx * (iy + ny * iz)" for name in fields)
    problem = {"fields": fields, "steps": [CHECKPOINT, {"reduce": {"name": "wrong", "count": wrong}}]}
    second = on(driver, 8, problem)
    assert second.results == on(driver, 8, problem, "--restart", second.folder / "state.h5").results == {"wrong": 0}


def test_an_ordinary_pass_needs_no_collective_call(driver):
    def growth(*more):
        """For 800 more passes."""
        short, long = (on(driver, (2, 1, 2), stencil([8, 6, 10], passes, *more)).report for passes in (100, 900))
        return long["collective_calls"] - short["collective_calls"]

    assert growth() == 0
    assert growth({"checkpoint": {"file": "state.h5", "every": ENDLESS}}) <= 800 / 5
    assert growth({"reduce": {"name": "top", "max": "u", "every": 10}}) >= 80


def test_formulas_of_fields_whose_boundaries_differ(driver):
    """With room for an interior, with uneven blocks that are thinner than the reach, and with empty ones."""
    fields, steps = {}, []
    for number, shape in enumerate([ROOMY, (7, 5, 8), (1, 2, 2)]):
        a, b, c, d = names = [f"{letter}{number}" for letter in "abcd"]
        for seed, (name, faces) in enumerate(zip(names, FACES, strict=True)):
            grid = {"shape": shape, "spacing": [2, 0.5, 1.5], "origin": [-3, 1, 10]}
            fields[name] = grid | {"type": "float32", "init": f"random({seed})", "boundary": faces}
        corners = [f"[{z}, {y}, {x}]" for z in (-1, 1) for y in (-1, 1) for x in (-1, 1)]
        formulas = [
            *(" + ".join(f"{i + 1} * {name}{corner}" for i, corner in enumerate(corners)) for name in names),
            " + ".join(f"laplacian({name})" for name in names),
            " + ".join(f"{a}{corner} * {b}{corner} - {c}{corner} * {d}{corner}" for corner in corners),
            f"max({a}[2, -2, 1], {b}[-2, 0, 2]) + laplacian({c}, 4) * {d}[0, 1, -2]",
            f"{a}[0, 0, 2] - {b}[0, -1, 0] * {c}[1, 0, 0] + {d}",
            f"{a}[5, -4, 6] + {b}[-5, 4, -6] * {c}[4, 4, 5] - {d}[-4, -3, -5]",
            " + ".join(f"{name}[17, -12, 19] - {name}[-9, 11, -26]" for name in names),
            f"{a}[1, -1, 1] * ix + {b}[-1, 1, -1] * iy - {c}[1, 1, -1] * iz + nx - ny * nz",
            f"d_dz({a}) * sin(x) + d_dy({b}) * y * z + d_dx({d}) * random(7)",
        ]
        steps += [{"update": {f"out{number}": formula}} for formula in formulas]
        steps += [{"update": {a: f"{b}[1, 1, 1]", b: f"{a}[-1, -1, -1] + laplacian({b})"}}, save_step(b)]
    compare(driver, fields, steps, BLOCKS)


def test_windows_on_blocks_with_an_interior(driver, rng):
    fields, steps = {}, []
    mixed = {"z": [{"constant": 9}, "mirror"], "y": "periodic", "x": ["nearest", {"constant": 1}]}
    for kind, faces in [("float32", "periodic"), ("uint8", mixed), ("bool", "reflect")]:
        data = rng.random(ROOMY) > 0.9 if kind == "bool" else (100 * rng.random(ROOMY)).astype(kind)
        fields[kind] = driver.array(kind, data, boundary=faces)
        keys = {"input": kind, "output": f"from_{kind}"}
        steps += [
            {"dilate": keys | {"element": {"ball": 2}}},
            {"erode": keys | {"element": {"footprint": np.eye(3)[:, None, :]}, "iterations": 2, "boundary": "ignore"}},
            {"black_tophat": keys | {"element": {"box": 3}}},
            {"gradient": keys | {"element": {"box": [2, 3, 2], "origin": [0, 1, -1]}}},
            {"dilate": keys | {"element": {"box": [3, 2, 4]}, "extent": "valid"}},
            {"median": keys | {"element": {"diamond": 1}}},
            {"percentile": keys | {"element": {"ball": 3}, "q": 20}},
            {"gaussian": keys | {"sigma": 0.5}},
            {"correlate": keys | {"weights": rng.random((3, 2, 3)), "boundary": FACES[1]}},
        ]
        if kind != "bool":
            steps.append({"dilate": keys | {"output": kind, "element": {"heights": rng.integers(0, 30, (3, 3, 3))}}})
    compare(driver, fields, steps, BLOCKS[:3])


def test_reductions_of_formulas(driver, rng):
    """Each cell counts once, and the sum of the large numbers is exact."""
    fields, steps, exact = {}, [], {}
    for number, shape in enumerate([ROOMY, (3, 1, 2)]):
        u, v, large = (f"{name}{number}" for name in ("u", "v", "large"))
        marks, cells = rng.random(shape), 2**54 + rng.integers(0, 1000, shape)
        cells[..., 1::2] -= 2**55
        fields[u] = driver.array(u, marks, boundary=FACES[0])
        fields[v] = driver.array(v, rng.random(shape).astype(np.float32), boundary=FACES[1])
        fields[large] = driver.array(large, cells)
        formula = f"abs(laplacian({u}) + d_dy({v}, 4)) + {v}[1, -1, 1]^2 * ix + random(3)"
        for turn, where in enumerate([{}, {"where": f"d_dz({v}) + {u}[-1, 1, 1] > 0.3 and (iy + iz) % 3 < 2"}]):
            for kind in ("sum", "mean", "min", "max", "norm2"):
                steps.append({"reduce": {"name": f"{kind}{number}_{turn}", kind: formula, **where}})
            steps.append({"reduce": {"name": f"count{number}_{turn}", "count": f"d_dx({u}) > d_dx({v})", **where}})
            steps.append({"histogram": {"name": f"bins{number}_{turn}", "input": formula, "bins": 7, **where}})
        chosen = cells[np.roll(marks, (-1, 1, -1), (0, 1, 2)) >= marks]
        for kind, value in [("sum", sum(chosen.tolist())), ("min", int(chosen.min())), ("max", int(chosen.max()))]:
            exact[name := f"exact_{kind}{number}"] = value
            steps.append({"reduce": {"name": name, kind: large, "where": f"{u}[1, -1, 1] >= {u}"}})
    for outcome in compare(driver, fields, steps, BLOCKS):
        assert {name: outcome.results[name] for name in exact} == exact


@pytest.mark.parametrize(
    ("shape", "kind", "ranks", "layout", "passes"),
    [
        (ROOMY, "float32", (2, 2, 2), "right", 2),
        ((30, 41, 27), "float64", (1, 2, 2), "left", 3),
        ((44, 42, 96), "float32", (2, 2, 2), "right", 2),  # rows of whole packs
        ((9, 11, 13), "float32", (2, 1, 3), "right", 4),
        ((59, 70), "float32", (2, 2), "right", 3),
    ],
    ids=str,
)
def test_blocking_in_time(driver, shape, kind, ranks, layout, passes):
    driver.environment["TESSELLA_FORMULA_PATH"] = "generated"  # a GPU blocks no other kernels
    problem = many_loops(shape, kind)
    place = " + ".join(f"{weight} * {axis}" for weight, axis in zip((3, 5, 7), "xyz"[: len(shape)], strict=False))
    for u in ("u0", "u1", "u3"):
        loop = {"times": 9, "steps": [{"update": {u: f"{u} + 0.05 * laplacian({u}) + 0.01 * sin({place})"}}]}
        problem["steps"] += [{"repeat": loop}, {"write": {"field": u, "file": f"{u}_driven.npy"}}]
    blocked = on(driver, ranks, problem, "--layout", layout, "--set", f"execution.block_steps={passes}")
    # A GPU's shared memory does not hold every formula's planes.
    assert len(fused(blocked)) >= (18 if blocked.report["space"] != "Cuda" else 5)
    assert set(fused(blocked)) == {f"{passes} steps a pass"}
    assert_same_files(blocked, on(driver, 1, problem, "--set", "execution.block_steps=1"))


def test_blocks_on_which_a_gpus_threads_take_packs(driver):
    driver.environment["TESSELLA_FORMULA_PATH"] = "generated"
    fields = {
        name: {"shape": [171, 174, 208], "type": "float32", "init": f"random({seed})", "boundary": faces}
        for seed, (name, faces) in enumerate({"u": FACES[0], "v": FACES[1]}.items())
    }
    steps = [
        {"update": {"u": "u + 0.1 * laplacian(u) + v[1, -1, 1] * (ix + 2 * iy + 3 * iz)"}},
        {"reduce": {"name": "fused", "max": "u"}},
        {"reduce": {"name": "masked", "count": "u", "where": "d_dx(v) > d_dz(u) / 1000"}},
        {"update": {"v": "laplacian(v, 4) + random(3)"}},
    ]
    compare(driver, fields, steps, [((2, 2, 2), "right")])


@needs_compiler
def test_each_kernel_is_compiled_by_one_rank(driver):
    """A rank stores what it compiles in its cache, and here each has its own."""
    driver.environment["TESSELLA_FORMULA_PATH"] = "generated"
    script = 'TESSELLA_CACHE_DIR="$TESSELLA_CACHE_DIR/$$" exec "$@"'
    driver.launcher = lambda: [*MPIRUN, "-n", "8", "sh", "-c", script, "sh"]
    outcome = on(driver, (2, 2, 2), stencil(ROOMY))
    assert outcome.report["steps"][1]["algorithm"] == "generated"
    compiled = [path.name for path in driver.cache.glob("*/kernels/*")]
    assert len(compiled) == len(set(compiled)) > 1


@pytest.mark.parametrize(("passes", "layout"), [(1, "right"), (3, "left")])
def test_a_cut_is_not_taken_for_a_face_by_the_watch_for_divergence(driver, passes, layout):
    """Each denominator would be 0 beside a face, were it not for `rim`, which is 0 everywhere else."""
    driver.environment["TESSELLA_FORMULA_PATH"] = "generated"  # a GPU blocks no other kernels
    ahead = [np.eye(3, dtype=int)[axis] for axis in range(3)]
    denominators = {
        "mirror": ("mirror", [f"u[{commas(step)}] - u[{commas(-step)}]" for step in ahead]),
        "reflect": ("reflect", [f"u[{commas(step)}] - u" for step in ahead]),
        "zero": ({"constant": 0}, [f"u[{commas(sign * step)}]" for step in ahead for sign in (1, -1)]),
    }
    rim = "min(ix, iy, iz, nx - 1 - ix, ny - 1 - iy, nz - 1 - iz) == 0"
    fields, steps = {"rim": {"init": rim}}, []
    for name, (faces, terms) in denominators.items():
        fields |= {f"u_{name}": {"init": "1 + ix + iy + iz", "boundary": faces}, name: {"boundary": faces}}
        formula = " + ".join(f"1 / ({term.replace('u', f'u_{name}')} + rim)" for term in terms)
        steps += [{"repeat": {"times": 7, "steps": [{"update": {name: f"{name} / 2 + {formula}"}}]}}, save_step(name)]
    problem = {"execution": {"block_steps": passes}, "grid": {"shape": ROOMY}, "fields": fields, "steps": steps}
    many = on(driver, (2, 2, 2), problem, "--layout", layout)
    assert bool(fused(many)) == (passes > 1)
    assert_same_run(many, on(driver, 1, problem))

    # A true pole, in the corner of a block, is found.
    fields["rim"]["init"] = f"({rim}) - 2 * (iz == nz / 2 and iy == ny / 2 - 1 and ix == nx / 2)"
    failed = on(driver, (2, 2, 2), problem, "--layout", layout, status=1)
    assert failed.stderr.count("not finite") == 1
    assert not failed.files()


def test_a_restart_may_state_another_decomposition(driver):
    state = on(driver, 4, wave() | {"execution": {"decomposition": [2, 2, 1]}}).folder / "state.h5"
    resumed = on(driver, 2, wave() | {"execution": {"decomposition": [1, 1, 2]}}, "--restart", state, "--set", "n=7")
    assert resumed.report["decomposition"] == [1, 1, 2]
    assert_same_ending(resumed, on(driver, 1, wave(), "--set", "n=7"))


def with_readers(driver, readers, problem, *flags, status=0):
    driver.environment["TESSELLA_MPI_READERS"] = str(readers)
    return on(driver, 4, problem, *flags, status=status)


def inputs_that_say_more_than_cells(batch):
    """A problem that reads them, and writes each with its positions and its calibration."""
    folder = batch.driver.folder
    (folder / "gaps.csv").write_text("a,b,c\n1,,3\n4,5,6\n7,8,9\n")
    (folder / "cells.raw").write_bytes(b"head" + CELLS.astype(">u2").tobytes())
    np.save(folder / "cells.npy", CELLS)
    np.savez_compressed(folder / "cells.npz", CELLS)
    for z, cells in enumerate(CELLS):
        (folder / save_imagej(batch, cells, unit="um")).rename(folder / f"slice{z}.tif")
    placed = ["space: RAS", "space directions: (0,0.25,0) (-0.5,0,0) (0,0,3)", "space origin: (1,2,3)"]
    scaled = {"spacing": [3, 0.5, 0.25], "origin": [1, 2, 3], "length_unit": "mm", "scale_factor": 0.5, "_FillValue": 7}
    files = [
        save_imagej(batch, spacing=3, unit="um"),
        save_ome(batch, Y=0.2, X=0.2),
        save_map(batch, CELLS[0], "7"),
        save_hdf5(new_path(batch, "h5"), CELLS, scaled, compression="gzip"),
        save_nrrd(new_path(batch, "nrrd"), CELLS, *placed, 'space units: "mm" "mm" "mm"', encoding="gzip"),
        save_nrrd(new_path(batch, "nhdr"), CELLS, "spacings: 0.25 0.5 nan"),
        save_image(new_path(batch, "png"), CELLS[0].astype(np.uint8)),
        *("gaps.csv", "cells.npy", "cells.npz", "slice*.tif"),
    ]
    fields = {f"in{number}": {"file": file} for number, file in enumerate(files)}
    fields["raw"] = {"file": "cells.raw", "shape": CELLS.shape, "type": "uint16", "byte_order": "big", "skip_bytes": 4}
    steps = [{"write": {"field": name, "file": f"{name}.nrrd"}} for name in fields]
    return {"fields": fields, "steps": [*steps, {"write": {"field": "in2", "file": "map.tif"}}]}


def test_few_readers_hand_on_calibrations_and_warnings(batch):
    def warnings(outcome):
        return [text for text in outcome.report["warnings"] if "cores" not in text]

    def map_tags(outcome):
        with tifffile.TiffFile(outcome.folder / "map.tif") as file:
            return [file.pages[0].tags[code].value for code in (33550, 33922, 34735)]

    problem = inputs_that_say_more_than_cells(batch)
    one = on(batch.driver, 1, problem)
    assert warnings(one)
    for readers, flags in [(1, ["--decomposition", "1,2,2"]), (2, ["--layout", "left"])]:
        many = with_readers(batch.driver, readers, problem, *flags)
        assert_same_run(many, one)
        assert many.report["fields"] == one.report["fields"]
        assert map_tags(many) == map_tags(one)
        assert warnings(many) == warnings(one)
        assert all(many.stderr.count(text.split(": ")[-1]) == 1 for text in warnings(one))


@pytest.mark.parametrize("readers", [1, 2])
def test_few_readers_refuse_damage_as_one_rank_does(batch, rng, readers):
    """The first two show in the header, and the others only in the last cells."""
    driver, cells = batch.driver, rng.integers(0, 40, (4, 128, 128), dtype=np.uint16)
    short = driver.folder / driver.array("short", cells)["file"]
    short.write_bytes(short.read_bytes()[:-2])
    strips = driver.folder / save_tiff(batch, cells, compression="zlib")
    overwrite_in_last_strip(strips, bytes(4096))
    chunks = save_hdf5(new_path(batch, "h5"), cells, chunks=(1, 128, 128), compression="gzip")
    with h5py.File(chunks) as file:
        last = file["scan"].id.get_chunk_info(3).byte_offset
    with open(chunks, "r+b") as file:
        file.seek(last)
        file.write(b"\xff" * 40)
    for path in (driver.folder / "lost.h5", short, strips, chunks):
        problem = {"fields": {"u": {"file": path}}, "steps": [DIFFUSE, save_step("u")]}
        cause = on(driver, 1, problem, status=2).stderr.strip().split(path.name)[-1]
        many = with_readers(driver, readers, problem, status=2)
        assert many.stderr.count(cause) == 1, many.stderr
        assert path.name in many.stderr
        assert not many.files()


@pytest.mark.parametrize(("readers", "cuts"), [(1, "2,1,2"), (2, "1,2,2")])
def test_few_readers_restart(driver, readers, cuts):
    whole = on(driver, 1, wave(), "--set", "n=7")
    state = on(driver, 1, wave()).folder / "state.h5"
    flags = ("--restart", state, "--decomposition", cuts, "--set", "n=7")
    resumed = with_readers(driver, readers, wave(), *flags)
    assert_same_ending(resumed, whole)
    assert calls(resumed, "update") == [4]
    assert with_readers(driver, readers, wave(), *flags, "--set", "c=2", status=2).stderr.count("parameters.c") == 1
    state.write_bytes(state.read_bytes()[:3000])
    message = with_readers(driver, readers, wave(), *flags, status=2).stderr
    assert sum(bool(re.search("cut off|damaged", line)) for line in message.splitlines()) == 1


def test_only_the_readers_open_inputs_and_the_checkpoint(batch):
    trace = ["strace", "-f", "-s", "4096", "-e", "trace=/^open", "-o"]
    if not shutil.which("strace") or subprocess.run([*trace, "/dev/null", "true"], check=False).returncode != 0:
        pytest.skip("strace is missing, or may not trace")
    driver, problem = batch.driver, inputs_that_say_more_than_cells(batch)
    inputs = [path.name for path in driver.folder.iterdir()]
    problem["steps"] = [CHECKPOINT, save_step("raw")]
    (on(driver, 1, problem).folder / "state.h5").rename(driver.folder / "saved.h5")
    script = f'exec {" ".join(trace)} opened.$$ "$@"'
    driver.launcher = lambda: [*MPIRUN, "-n", "4", "sh", "-c", script, "sh"]

    def ranks_that_open(readers, *flags):
        assert_same(with_readers(driver, readers, problem, *flags).field("raw"), CELLS)
        logs = []
        for path in list(driver.folder.glob("opened.*")):
            logs.append(set(re.findall(r'([^/"]+)"', path.read_text(errors="replace"))))
            path.unlink()
        assert len(logs) == 4
        return {name: sum(name in log for log in logs) for name in [*inputs, "saved.h5"]}

    assert ranks_that_open(64)["cells.npy"] == 4
    counts = ranks_that_open(2)
    assert all(1 <= counts[name] <= 2 for name in inputs), counts
    counts = ranks_that_open(1, "--restart", "saved.h5")
    assert max(counts.values()) == counts["saved.h5"] == 1, counts
