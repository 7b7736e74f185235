"""`for` over files and ranges, and `read`."""

import csv
import gzip
import re

import nibabel
import numpy as np
import pytest
import tifffile
from background import ENDLESS, running, wait_for
from harness import assert_same
from scipy import ndimage

READ = {"read": {"output": "u", "file": "{f}"}}
TOTAL = {"reduce": {"name": "total", "sum": "u"}}
TABLE = {"write": {"results": ["total"], "file": "totals.csv"}}


def study(*steps, files="scans/*", then=(TABLE,), **sections):
    return {**sections, "steps": [{"for": {"each": "f", "files": files, "steps": steps}}, *then]}


def save_scans(driver, arrays):
    for name, data in arrays.items():
        path = driver.folder / "scans" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix.lower() == ".tif":
            tifffile.imwrite(path, data, photometric="minisblack")
        else:
            with open(path, "wb") as file:
                np.save(file, data)


def numbered(driver, *names):
    save_scans(driver, {name: np.full((2, 3), number) for number, name in enumerate(names, 1)})


def rows(folder, name="totals.csv"):
    with open(folder / name, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_files_of_any_shape_and_type_make_one_table(driver, rng, ranks):
    arrays = {
        "s1.npy": rng.integers(0, 4, (5, 6, 7), np.uint8),
        "S2.TIF": rng.integers(-1, 3, (6, 9, 5), np.int16),
        "s10.tif": rng.integers(0, 3, (7, 5, 8)).astype(np.float32),
    }
    save_scans(driver, arrays | {"._s1.npy": np.zeros(1)})
    steps = [READ, TOTAL, {"update": {"mask": "u > 1"}}, {"label": {"input": "mask", "output": "labels"}}]
    steps += [{"measure": {"labels": "labels", "intensity": "u", "name": "regions", "columns": ["cells", "sum"]}}]
    steps += [{"write": {"field": "labels", "file": "{f.folder}/{f.stem}.npy"}}]
    then = [TABLE, {"write": {"results": ["regions"], "file": "regions.csv"}}]
    outcome = driver.run(study(*steps, files="scans/*", then=then))
    assert outcome.report["files"] == [f"scans/{name}" for name in arrays]
    assert rows(outcome.folder) == [
        ["f", "total"],
        *([f"scans/{name}", f"{data.sum():.0f}"] for name, data in arrays.items()),
    ]
    expected = [["f", "label", "cells", "sum"]]
    for name, data in arrays.items():
        labels, count = ndimage.label(data > 1)
        assert_same(outcome.field(f"scans/{name[:-4]}"), labels.astype(np.uint32))
        regions = ((label, data[labels == label]) for label in range(1, count + 1))
        expected += [[f"scans/{name}", str(label), str(cells.size), f"{cells.sum():.0f}"] for label, cells in regions]
    assert rows(outcome.folder, "regions.csv") == expected


def test_nothing_of_one_file_passes_to_the_next(driver):
    """Only a field that a pass reads before it writes it does, as this sum."""
    tifffile.imwrite(driver.folder / "a.tif", np.full((2, 2), 0.5))
    nibabel.save(nibabel.Nifti1Image(np.ones((2, 2), np.float32), np.diag([3, 3, 3, 1])), driver.folder / "b.nii")
    driver.array("c", np.full((2, 2), 2**40 + 1))
    steps = [READ, {"update": {"v": "u", "typed": "u > 0"}}, {"reduce": {"name": "total", "max": "v * hx"}}]
    problem = study(*steps, files=["a.tif", "b.nii", "c.npy"], fields={"typed": {"like": "u", "type": "uint8"}})
    problem["steps"] *= 2
    problem["steps"].pop(1)
    assert driver.run(problem).results["total"] == [0.5, 3, 2**40 + 1] * 2
    adding = study(READ, {"update": {"sum": "sum + u"}}, files=["a.tif", "c.npy"], fields={"sum": {"like": "u"}})
    adding["steps"][1:] = [{"reduce": {"name": "total", "max": "sum"}}]
    assert driver.run(adding).results["total"] == 2**40 + 1.5


def test_each_file_gives_what_it_gives_alone(driver, rng, ranks):
    shapes = {"a.npy": (5, 6), "b.npy": (5, 6), "c.npy": (4, 9)}
    save_scans(driver, {name: rng.integers(0, 256, shape, np.uint8) for name, shape in shapes.items()})
    fields = {
        "c": {"like": "u", "boundary": {"x": [{"dirichlet": 0}, {"dirichlet": 1}]}},
        "heat": {"like": "c", "init": "u"},
        "pores": {"like": "u", "init": "u < 200"},
        "place": {"like": "u"},
        "part": {"like": "u"},
    }
    steps = [
        READ,
        {"solve": {"unknown": "c", "conductivity": "pores + 0.1"}},
        {"update": {"place": "x", "part": "u / 7"}},
    ]
    steps += [{"evolve": {"rates": {"heat": "laplacian(heat)"}, "dt": 0.1, "to": 0.3}}]
    steps += [
        {"reduce": {"name": "total", "sum": "c + heat + pores + place + part"}},
        {"checkpoint": {"file": "{f.stem}.h5"}},
    ]
    together = driver.run(study(*steps, fields=fields))
    again = driver.run(study(*steps, fields=fields), "--restart", together.folder / "a.h5")
    alone = driver.run(study(*steps, files=[f"scans/{name}" for name in reversed(shapes)], fields=fields))
    assert together.results["total"] == again.results["total"] == alone.results["total"][::-1]


def over(each, values, *steps):
    return {"for": {"each": each, "files" if isinstance(values, str) else "range": values, "steps": steps}}


def test_sums_over_nested_and_successive_batches(driver):
    numbered(driver, "a.npy", "b.npy", "c.npy")
    fields = {"own": {"like": "u"}, "all": {"like": "u"}, "late": {"like": "twice", "init": 1}}
    frames = over("k", [0, 2], READ, {"update": {"own": "own + u"}})
    doubling = {"repeat": {"times": 2, "steps": [{"update": {"twice": "2.0 * u"}}]}}
    second = over("f", "scans/*", READ, doubling, {"reduce": {"name": "total", "max": "all + twice + late"}})
    steps = [over("f", "scans/*", frames, {"update": {"all": "all + own"}}), second]
    assert driver.run({"fields": fields, "steps": steps}).results["total"] == [15, 17, 19]


@pytest.mark.parametrize("scan", [{}, {"u": {"file": "scans/a.npy"}}])
def test_a_simulation_begins_anew_for_each_file(driver, scan):
    numbered(driver, "a.npy", "b.npy")
    steps = [
        READ,
        {"update": {"v": "where(ix == 0, u, v)"}},
        {"evolve": {"rates": {"v": "u"}, "dt": 1, "to": 1, "from": 0}},
    ]
    batch = over("f", "scans/*", *steps, {"reduce": {"name": "total", "sum": "v"}})
    outcome = driver.run({"fields": scan | {"v": {"like": "u"}}, "steps": [batch, batch]})
    assert outcome.results["total"] == pytest.approx([8, 16] * 2)


def test_a_result_that_is_not_due_is_not_the_last_files(driver):
    numbered(driver, "a.npy", "b.npy")
    loop = {"repeat": {"times": "3 - top", "steps": [{"reduce": TOTAL["reduce"] | {"every": 2}}]}}
    problem = study(READ, {"reduce": {"name": "top", "max": "u"}}, loop, {"compute": {"twice": "2 * total"}})
    assert "no value yet" in driver.run(problem, status=1).stderr


def test_the_tables_of_frames_are_a_batchs(driver):
    driver.array("film", np.array([[1, 0], [1, 2]]))
    read = {"read": {"output": "u", "file": "film.npy", "from": ["k", 0], "to": ["k + 1", 2]}}
    steps = [read, {"measure": {"labels": "u", "name": "t"}}, {"write": {"results": ["t"], "file": "{k}.csv"}}]
    outcome = driver.run({"steps": [over("k", [0, 2], *steps), {"reduce": {"name": "all", "count": "t.label"}}]})
    assert (outcome.results["all"], outcome.table("1.csv")["k"]) == (3, [1, 1])


def test_a_field_that_may_go_on_or_not_is_refused(driver):
    numbered(driver, "a.npy", "b.npy")
    forced = {"evolve": {"rates": {"v": "u"}, "dt": 1, "to": 1}}
    problem = study(READ, forced, fields={"v": {"like": "u"}}, then=[{"reduce": {"name": "top", "max": "v"}}])
    assert "go on from pass to pass" in driver.run(problem, status=2).stderr
    problem["fields"] = {"first": {"file": "scans/a.npy"}, "v": {"like": "first"}}
    assert driver.run(problem).results["top"] == pytest.approx(3)


def test_a_table_is_the_files_own_inside_the_batch_and_whole_behind_it(driver, ranks):
    save_scans(driver, {"a.npy": np.array([1, 2, 2]), "b.npy": np.array([0]), "c.npy": np.array([5, 5, 5, 5])})
    steps = [
        READ,
        {"measure": {"labels": "u", "name": "t", "columns": ["cells"]}},
        {"reduce": {"name": "own", "sum": "t.cells"}},
    ]
    steps += [{"write": {"results": ["t"], "file": name}} for name in ("{f.stem}.csv", "all.csv")]
    then = [{"reduce": {"name": "middle", "median": "t.cells"}}, {"reduce": {"name": "all", "count": "t.label"}}]
    outcome = driver.run(study(*steps, then=then))
    assert [outcome.results[name] for name in ("own", "middle", "all")] == [[3, 0, 4], 2, 3]
    assert [len(rows(outcome.folder, f"{name}.csv")) - 1 for name in ("a", "b", "c", "all")] == [2, 0, 1, 3]


def test_the_last_of_many_unlike_files_is_planned_too(driver):
    save_scans(driver, {f"{number}.npy": np.ones((2, 1 + number % 9), np.uint8) for number in range(300)})
    steps = [READ, *({"crop": {"input": "u", "output": "v"}} for _ in range(80))]
    steps += [
        {"read": {"output": "mask", "file": "{f}", "like": "v"}},
        {"write": {"field": "mask", "file": "{f.stem}.png"}},
    ]
    save_scans(driver, {"300.npy": np.ones((2, 2, 2), np.uint8)})
    assert "1 of these 301" in driver.call("check", driver.problem(study(*steps, then=())), status=2).stderr


@pytest.mark.parametrize(("keys", "status"), [({}, 2), ({"until": "step == 8"}, 1)])
def test_what_a_repeat_reads_is_spared(driver, keys, status):
    numbered(driver, *(f"{number}.npy" for number in range(10)))
    loop = {
        "repeat": {"times": 10, "steps": [{"read": {"output": "u", "file": "scans/{step}.npy", "every": 2}}], **keys}
    }
    problem = {"steps": [loop, {"write": {"field": "u", "file": "scans/5.npy"}}]}
    assert "an input" in driver.call("run", driver.problem(problem), status=status).stderr


def test_tables_of_signed_and_unsigned_labels_restart(driver):
    save_scans(driver, {"a.npy": np.array([0, 2], np.uint8), "b.npy": np.array([-3, 0], np.int16)})
    steps = [
        READ,
        {"measure": {"labels": "u", "name": "total", "columns": ["cells"]}},
        {"checkpoint": {"file": "state.h5"}},
    ]
    folder = driver.run(study(*steps)).folder
    again = driver.run(study(*steps), "--restart", folder / "state.h5").folder
    assert (
        rows(again) == rows(folder) == [["f", "label", "cells"], ["scans/a.npy", "2", "1"], ["scans/b.npy", "-3", "1"]]
    )


def test_patterns(driver):
    numbered(driver, "a/x1.npy", "a/x02.NPY", "a/x10.npy", "b [1]/x*.npy", "b [1]/y.npy")
    for files, totals in [
        ("scans/*/x*.npy", [1, 2, 3, 4]),
        ("scans/?/x??.npy", [2, 3]),
        (["scans/*/y.npy", "scans/b [1]/*"], [5, 4]),
    ]:
        assert driver.run(study(READ, TOTAL, files=files)).results["total"] == [6 * total for total in totals]
    inner = {"for": {"each": "g", "files": "{f}/x*", "steps": [{"read": {"output": "u", "file": "{g}"}}, TOTAL]}}
    assert rows(driver.run(study(inner)).folder)[::4] == [
        ["f", "g", "total"],
        ["scans/b [1]", "scans/b [1]/x*.npy", "24"],
    ]


def test_a_name_stays_text_in_a_spreadsheet(driver):
    cells = {
        "+1.npy": "./+1.npy",
        "001": "./001",
        "2.npy": "2.npy",
        "=A1.npy": "./=A1.npy",
        'a,"b";\n.npy': 'a,"b";\n.npy',
        "é.npy": "é.npy",
    }
    numbered(driver, *cells)
    problem = study({"read": READ["read"] | {"format": "npy"}}, TOTAL, files=["+*", "0*", "2*", "=*", "a*", "é*"])
    folder = driver.run(driver.problem(problem, "scans/problem.yaml")).folder
    assert rows(folder)[1:] == [[cell, str(6 * number)] for number, cell in enumerate(cells.values(), 1)]


def test_all_bad_files_are_listed_before_the_first_step(driver, ranks):
    numbered(driver, "a.npy", "b.npy", "c.npy", "d.npy")
    save_scans(driver, {"e.npy": np.ones(4)})
    (driver.folder / "scans" / "a.npy").write_bytes(b"")
    (cut := driver.folder / "scans" / "c.npy").write_bytes(cut.read_bytes()[:-1])
    driver.environment["TESSELLA_MPI_READERS"] = "1"
    steps = [READ, {"write": {"field": "u", "file": "{f.name}"}}, {"crop": {"input": "u", "output": "u", "to": [1, 2]}}]
    outcome = driver.run(study(*steps, then=()), status=2)
    assert "3 of these 5 files" in outcome.stderr and not outcome.files()
    assert re.findall(r"scans/(.)\.npy", outcome.stderr) == ["a", "c", "e"]


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (study(READ, files="scans/*.tif", then=()), "matches no file"),
        (study(READ, files="scans", then=()), '"scans/*"'),
        (study(READ, {"compute": {"total": "f"}}, files="scans/*/*"), "is a file, not a number"),
        (study({"read": {"output": "u", "file": "{f.stme}"}}, files="scans/*/*", then=()), "did you mean 'stem'"),
        (study(READ, {"write": {"field": "u", "file": "u.npy"}}, files="scans/*/*", then=()), "u_{f.stem}.npy"),
        (study(READ, {"write": {"field": "u", "file": "{f.stem}.h5"}}, files="scans/*/*", then=()), "{f.folder}"),
        (study(READ, {"write": {"field": "u", "file": "{f}"}}, files="scans/*/*", then=()), "an input"),
        (study(READ, {"write": {"field": "u", "file": "{f}.npy"}}, files="scans/*/*", then=()), "next run"),
        (study(READ, TOTAL, {"read": {"output": "u", "file": "{total}.npy"}}, files="scans/*/*"), "no result"),
        ("steps: [for: {each: f, files: scans/*/*, steps: [read: {output: u, file: {f}}]}]", "in quotes"),
        ("steps: [for: {each: k, in: [1], range: [0, 2], steps: []}]", "just one"),
        ("steps: [for: {each: k, range: [0, 2, 0], steps: []}]", "cannot be 0"),
        ("steps: [for: {each: k, range: [0, 1, 0.1], steps: []}]", "whole number"),
    ],
)
def test_a_mistake_is_told_once(driver, problem, cause):
    numbered(driver, "a/x.npy", "b/x.npy")
    assert driver.call("run", driver.problem(problem), status=2).stderr.count(cause) == 1


def test_a_failure_names_its_file(driver):
    numbered(driver, "a.npy", "b.npy")
    assert "scans/b.npy" in driver.run(study(READ, TOTAL, {"check": {"that": "total < 7"}}), status=1).stderr


def test_a_checkpoint_resumes_at_the_next_file(driver, ranks):
    numbered(driver, "a.npy", "b.npy", "c.npy", "d.npy")
    problem = study(READ, TOTAL, {"check": {"that": "total != 18"}}, {"checkpoint": {"file": "state.h5"}})
    state = driver.run(problem, status=1).folder / "state.h5"
    save_scans(driver, {"a.npy": np.zeros(1), "e.npy": np.ones(5)})  # the first is not read again
    (driver.folder / "scans" / "c.npy").unlink()
    folder = driver.run(problem, "--restart", state).folder
    assert rows(folder)[1:] == [
        ["scans/a.npy", "6"],
        ["scans/b.npy", "12"],
        ["scans/d.npy", "24"],
        ["scans/e.npy", "5"],
    ]
    numbered(driver, "a0.npy")
    assert "other files" in driver.run(problem, "--restart", state, status=2).stderr


def test_a_batch_that_has_ended_takes_no_more_files(driver):
    numbered(driver, "a.npy")
    problem = study(READ, TOTAL, then=[{"checkpoint": {"file": "state.h5"}}, TABLE])
    state = driver.run(problem).folder / "state.h5"
    assert rows(driver.run(problem, "--restart", state).folder)[1:] == [["scans/a.npy", "6"]]
    numbered(driver, "b.npy")
    assert "other files" in driver.run(problem, "--restart", state, status=2).stderr


def test_lengths_in_two_units_are_refused_until_they_are_converted(driver):
    for name, spacing, unit in [("a", 2, "mm"), ("b", 500, "micron")]:
        image = nibabel.Nifti1Image(np.ones((2, 2, 2), np.uint8), np.diag([spacing] * 3 + [1]))
        image.header.set_xyzt_units(unit)
        nibabel.save(image, driver.folder / f"{name}.nii")
    measure = {"measure": {"labels": "u", "name": "total", "columns": ["volume"]}}
    assert driver.run(study(READ, TOTAL, files="*.nii")).results["total"] == [8, 8]
    assert "convert_to: mm" in driver.run(study(READ, measure, files="*.nii"), status=2).stderr
    outcome = driver.run(study({"read": READ["read"] | {"convert_to": "mm"}}, measure, files="*.nii"))
    assert [table["volume"] for table in outcome.results["total"]] == [[64], [1]]
    named = READ["read"] | {"length_unit": "mm"}
    assert "has the unit um" in driver.run(study({"read": named}, measure, files="*.nii"), status=2).stderr
    driver.array("c", np.ones((2, 2, 2), np.uint8))
    problem = study({"read": named | {"convert_to": "um"}}, measure, files=["b.nii", "c.npy"], grid={"spacing": 0.01})
    assert [table["volume"] for table in driver.run(problem).results["total"]] == [[1e9], [8000]]
    assert "no spacing" in driver.run(study(READ, measure, files=["a.nii", "c.npy"])).stderr


def test_ranges(driver):
    for bounds in ([2, 5], [5, -4, -3], [0, 7, 3], [3, 3], [4, 1]):
        loop = {"for": {"each": "k", "range": bounds, "steps": [{"compute": {"seen": "k"}}]}}
        assert driver.run({"steps": [loop]}).results.get("seen", []) == list(range(*bounds))
    loop["for"]["range"] = [0, 10**15]
    driver.call("check", driver.problem({"steps": [loop]}))


def test_a_file_that_is_missing_late_in_a_range_is_found_first(driver):
    driver.array("u", np.ones((2, 2)))
    read = {"read": {"output": "u", "file": "u.npy", "to": "1 + 2 * (k == 10020)"}}
    assert (
        "'to' is 3"
        in driver.run({"steps": [{"for": {"each": "k", "range": [0, 10**9], "steps": [read]}}]}, status=2).stderr
    )


@pytest.mark.parametrize("members", [1, 2])
def test_frames_in_any_order(driver, rng, members):
    data = rng.integers(0, 99, (5, 3, 4, 6), np.int16)
    stored = nibabel.Nifti1Image(data.T, np.eye(4)).to_bytes()
    parts = [stored] if members == 1 else [stored[:500], stored[500:]]
    (driver.folder / "film.nii.gz").write_bytes(b"".join(map(gzip.compress, parts)))
    order = [0, 1, 2, 4, 4, 3]
    steps = [{"read": {"output": "u", "file": "film.nii.gz", "frame": "k"}}, TOTAL, {"update": {"u": "0 * u"}}]
    outcome = driver.run({"steps": [{"for": {"each": "k", "in": order, "steps": steps}}]})
    assert outcome.results["total"] == [data[k].sum() for k in order]


def test_read_takes_a_fields_keys(driver):
    np.arange(6, dtype=">u2").tofile(driver.folder / "cells.bin")
    keys = {"file": "cells.bin", "type": "uint16", "like": "model", "byte_order": "big", "boundary": "periodic"}
    steps = [
        {"read": {"output": "u", **keys}},
        {"update": {"u": "u[0, 1] * hx"}},
        {"write": {"field": "u", "file": "u.npy"}},
    ]
    outcome = driver.run({"fields": {"model": {"shape": [2, 3], "spacing": 2}}, "steps": steps})
    assert outcome.field("u").tolist() == [[2, 4, 0], [8, 10, 6]]
    steps = [{"read": {"output": "u", **driver.array("large", np.array([300]))}}]
    assert "300" in driver.run({"fields": {"u": {"shape": [1], "type": "uint8"}}, "steps": steps}, status=1).stderr


def test_progress_shows_the_file(driver):
    numbered(driver, "a.npy", "b.npy")
    driver.environment["TESSELLA_PROGRESS_SECONDS"] = "0.02"
    problem = study(READ, {"repeat": {"times": ENDLESS, "steps": [{"update": {"u": "-u"}}]}}, then=())
    with (
        open(log := driver.folder / "log", "wb") as stderr,
        running(driver, problem, driver.folder, stderr=stderr) as process,
    ):
        wait_for(process, lambda: re.search("file 1 of 2.*scans/a.npy", log.read_text()))


def test_one_number_of_each_pass_is_not_reduced_over_the_grid(driver):
    loop = {"for": {"each": "k", "in": [0, 1, 2], "steps": [{"compute": {"m": "k"}}]}}
    problem = {"grid": {"shape": [4]}, "steps": [loop, {"reduce": {"name": "typical", "mean": "m"}}]}
    assert "that of the loop's last pass" in driver.call("check", driver.problem(problem), status=2).stderr
