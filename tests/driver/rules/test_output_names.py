"""No output of a run silently takes the place of another."""

import h5py
import pytest
from PIL import Image
from rules.problems import refused, repeat, sweep, update, write

COUNT = update(u="u + 1")
TOP = {"reduce": {"name": "top", "max": "u"}}


def problem(*steps):
    return {"fields": {"u": {"values": [[0, 1], [2, 3]]}, "v": {"values": [[9, 8], [7, 6]]}}, "steps": steps}


def corner(outcome, name):
    return outcome.field(name)[0, 0]


def results(file, **keys):
    return {"write": {"results": ["top"], "file": file, **keys}}


def preview(field, file):
    return {"preview": {"field": field, "file": file}}


def test_two_fields_need_two_names(driver):
    refused(driver, problem(write("u", "a.npy"), write("v", "a.npy")), "a.npy", "overwrite")
    outcome = driver.run(problem(write("u", "a.npy"), write("v", "b.npy")))
    assert (corner(outcome, "a"), corner(outcome, "b")) == (0, 9)


CLASHES = {
    "one field twice": ("a.npy", [write("u", "a.npy"), COUNT, write("u", "a.npy")]),
    "another spelling": ("a.npy", [write("u", "a.npy"), write("v", "./a.npy")]),
    "in one pass": ("a.npy", [repeat(2, write("u", "a.npy"), write("v", "a.npy"))]),
    "another field after a repeat": ("a.npy", [repeat(2, write("u", "a.npy")), write("v", "a.npy")]),
    "numbered": ("a_", [repeat(2, write("u", "a_{step}.npy"), write("v", "a_{step}.npy"))]),
    "previews": ("a.png", [preview("u", "a.png"), preview("v", "a.png")]),
    "results": (
        "a.csv",
        [TOP, results("a.csv"), {"compute": {"b": 1}}, {"write": {"results": ["b"], "file": "a.csv"}}],
    ),
    "results and a field": ("a.csv", [TOP, results("a.csv"), write("u", "a.csv")]),
}


@pytest.mark.parametrize(("name", "steps"), CLASHES.values(), ids=CLASHES)
def test_two_steps_may_not_write_one_name(driver, name, steps):
    refused(driver, problem(*steps), name)


def test_a_plain_write_may_not_replace_a_series(driver):
    film = repeat(3, COUNT, write("u", "a.vtkhdf"))
    refused(driver, problem(film, write("u", "a.vtkhdf")), "a.vtkhdf")
    folder = driver.run(problem(film, write("u", "last.vtkhdf"))).folder
    for name, corners in [("a.vtkhdf", [1, 2, 3]), ("last.vtkhdf", [3])]:
        with h5py.File(folder / name) as file:
            assert file["VTKHDF/PointData/u"][...].ravel()[::4].tolist() == corners


def test_a_name_in_a_sweep_needs_its_variable(driver):
    def frames(name):
        return problem(sweep([10, 20], repeat(2, update(u="k + step + 0 * u"), write("u", name))))

    refused(driver, frames("u_{step}.npy"), "{k}")
    outcome = driver.run(frames("u_{k}_{step}.npy"))
    assert [corner(outcome, name.removesuffix(".npy")) for name in outcome.files()] == [10, 11, 20, 21]


def test_a_preview_in_a_sweep_needs_it_too(driver):
    refused(driver, problem(sweep([1, 2], preview("u", "u.png"))), "{k}")
    outcome = driver.run(problem(sweep([1, 2], preview("u", "u_{k}.png"))))
    assert outcome.files() == ["u_1.png", "u_2.png"]
    assert Image.open(outcome.folder / "u_2.png").mode == "RGB"


def test_a_sweep_of_one_value_and_a_table_of_results_need_no_variable(driver):
    steps = [sweep([5], write("v", "v.npy")), sweep([1, 2], update(u="u + k"), TOP, results("tops.csv"))]
    outcome = driver.run(problem(*steps))
    assert corner(outcome, "v") == 9
    assert outcome.table("tops.csv") == {"k": [1, 2], "top": [4, 6]}


def test_a_repeat_may_refresh_one_file(driver):
    outcome = driver.run(problem(repeat(5, COUNT, write("u", "now.npy", every=2), preview("u", "now.png"))))
    assert outcome.files() == ["now.npy", "now.png"]
    assert corner(outcome, "now") == 4


def test_the_same_field_may_be_written_once_more_after_the_repeat(driver):
    outcome = driver.run(problem(repeat(5, COUNT, write("u", "now.npy", every=2)), write("u", "now.npy")))
    assert corner(outcome, "now") == 5


def test_overwrite_lets_the_last_write_win(driver):
    steps = [write("u", "a.npy"), write("v", "a.npy", overwrite=True)]
    steps.append(sweep([1, 2], update(u="u + k"), write("u", "b.npy", overwrite=True)))
    outcome = driver.run(problem(*steps))
    assert (corner(outcome, "a"), corner(outcome, "b")) == (9, 3)
