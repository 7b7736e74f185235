"""The manual stays true: its examples run, its quotations and links hold, and it names every step."""

import json
import os
import re
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import tifffile
from harness import CHECKOUT, HAS_MPI, MPIRUN, PROGRAM, assert_same, save_step
from scipy import ndimage

DOCS = CHECKOUT / "docs"
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SVG = "{http://www.w3.org/2000/svg}"


def read(path):
    return path.read_text(encoding="utf-8")


def blocks(page, language):
    return [body for tag, body in FENCED.findall(read(page)) if tag == language]


def prose(page):
    return FENCED.sub("", read(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def examples(language):
    return [
        pytest.param(page, body, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, body in enumerate(blocks(page, language))
    ]


def test_every_block_is_of_a_kind_that_is_tested():
    kinds = {tag for page in PAGES for tag, _ in FENCED.findall(read(page))}
    assert kinds <= {"yaml", "sh", "cpp", "cmake", "python", "text"}
    assert len(examples("text")) == 1
    # tests/python runs those that need the package.
    assert [page.stem for page in PAGES if blocks(page, "python")] == ["README", "from-scipy", "python"]


def write_inputs(folder):
    """The files that the problems in file-formats.md and studies.md read."""
    volume = np.ones((16, 140, 160), np.uint16)
    with h5py.File(folder / "scan.h5", "w") as file:
        file["entry/data"] = volume
    (folder / "slices").mkdir()
    for z in range(2):
        tifffile.imwrite(folder / "slices" / f"s{z}.tif", volume[z])
    volume.astype(">u2").tofile(folder / "dump.ids")
    (folder / "log.csv").write_text("time,depth\n0,1.5\n1,2.5\n", encoding="utf-8")


@pytest.mark.parametrize(("page", "problem"), examples("yaml"))
def test_problem_runs_without_warnings(driver, page, problem):
    if page.stem in ("file-formats", "studies"):
        write_inputs(driver.folder)
    warnings = driver.run(problem).report["warnings"]
    assert [warning for warning in warnings if "threads will wait" not in warning] == []


def commands(script):
    lines = (shlex.split(line, comments=True) for line in script.replace("\\\n", " ").splitlines())
    return [words for words in lines if words]


def runs_here(script):
    """Other tools may be missing or need a network, and the benchmarks take minutes."""
    return all(words[0] in ("tessella", "mpirun") and "bench" not in words for words in commands(script))


def run_script(driver, page, script):
    """A problem file that the script names is the page's last one before it."""
    if "mpirun" in script and not HAS_MPI:
        pytest.skip("this build has no MPI")
    text = read(page)
    for name in re.findall(r"(?<!\S)\w+\.yaml", script):
        before = FENCED.findall(text[: text.index(f"```sh\n{script}```")])
        driver.problem([body for tag, body in before if tag == "yaml"][-1], name)
    programs = driver.folder / "bin"
    programs.mkdir()
    (programs / "tessella").symlink_to(PROGRAM)
    done = subprocess.run(
        ["bash", "-ec", f'mpirun() {{ {shlex.join(map(str, MPIRUN))} "$@"; }}\n{script}'],
        cwd=driver.folder,
        env=os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "TESSELLA_CACHE_DIR": str(driver.cache)},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("page", "script"), examples("sh"))
def test_commands_run_or_name_what_exists(driver, page, script):
    if runs_here(script):
        return run_script(driver, page, script)
    subprocess.run(["bash", "-n", "-c", script], check=True)
    paths = re.findall(r"(?:(?<!\S)|(?<=/share/tessella/))(?:docker|docs|inputs|tests)/[\w./-]+", script)
    assert [path for path in paths if not (CHECKOUT / path).exists()] == []
    for program, *words in commands(script):
        if program == "./dev":
            assert re.search(f"^  {words[0]} ", read(CHECKOUT / "dev"), re.MULTILINE)
        elif program == "tessella":
            known = re.findall(r"--[\w-]+", driver.call(words[0], "--help").stdout)
            assert [word for word in words if word.startswith("--") and word not in known] == []


def test_quoted_bytes_sent_are_current(driver):
    page = DOCS / "mpi.md"
    (script,) = (script for script in blocks(page, "sh") if "heat.json" in script)
    run_script(driver, page, script)
    assert f": {json.loads(read(driver.folder / 'heat.json'))['bytes_sent']:.0f} for `heat.yaml`" in prose(page)


def test_scipy_example_gives_what_its_problem_does(driver):
    (code,), (problem,) = (blocks(DOCS / "from-scipy.md", language) for language in ("python", "yaml"))
    outcome = driver.run(f"{problem}  - {json.dumps(save_step('image'))}\n")
    names = {"ndimage": ndimage, "image": outcome.field("image")}
    exec(code, names)
    assert_same(outcome.field("depth"), names["depth"].astype(np.float32), tolerance=1e-6)


@pytest.mark.parametrize(("page", "code"), examples("cpp"))
def test_cpp_is_an_excerpt_of_a_program_that_is_built(page, code):
    """But for white space, and for what is left out at an empty line."""
    built = [
        re.sub(r"\s", "", read(path))
        for folder, lists in [("examples", "tests"), ("tests/embedding", "tests/embedding")]
        for path in (CHECKOUT / folder).glob("*.cpp")
        if re.search(rf"\b{path.stem}\b", read(CHECKOUT / lists / "CMakeLists.txt"))
    ] + [re.sub(r"\s", "", read(path)) for path in (CHECKOUT / "lib").rglob("portable*.cpp")]
    parts = [re.sub(r"\s", "", part) for part in code.split("\n\n")]
    assert any(all(part in program for part in parts) for program in built)


@pytest.mark.parametrize(("page", "code"), examples("cmake"))
def test_cmake_is_what_the_embedding_project_does(page, code):
    """Each command is there with the same keywords and targets. Names and paths differ."""

    def calls(text):
        found = re.findall(r"^ *(\w+)\(([^)]*)\)", text, re.MULTILINE)
        return [{name, *re.findall(r"(?<!\S)(?:[A-Z]\w+|tessella(?:::\w+)?)(?!\S)", words)} for name, words in found]

    built = calls(read(CHECKOUT / "tests" / "embedding" / "CMakeLists.txt"))
    assert calls(code)
    assert [call for call in calls(code) if not any(call <= other for other in built)] == []


@pytest.mark.parametrize(
    ("page", "language", "source"),
    [("README.md", "yaml", "inputs/quick_start.yaml"), ("docs/embedding.md", "cpp", "tests/embedding/framework.cpp")],
)
def test_quoted_file_is_current(page, language, source):
    assert read(CHECKOUT / source) in blocks(CHECKOUT / page, language)


def test_quoted_stability_refusal_is_current(driver):
    update = {"update": {"u": "u + 0.3 * laplacian(u)"}}
    problem = {"fields": {"u": {"shape": [16, 16]}}, "steps": [{"repeat": {"times": 60, "steps": [update]}}]}
    (quoted,) = blocks(DOCS / "formulas.md", "text")
    assert quoted in driver.call("check", driver.problem(problem), status=2).stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_readme_links_every_page():
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(CHECKOUT)})" not in read(PAGES[0])] == []


def test_every_step_and_key_is_documented(driver):
    def listed(help_text):
        return re.findall(r"^  (\w+) ", help_text, re.MULTILINE)

    steps = listed(driver.call("help").stdout.partition("\nSteps")[2])
    assert {"dilate", "for"} <= set(steps)
    page = "".join(prose(DOCS / f"{name}.md") for name in ("problem-files", "regions", "solver", "studies"))
    assert [step for step in steps if not re.search(rf"^\| (`\w+`, )*`{step}`(, `\w+`)* \|", page, re.MULTILINE)] == []
    keys = {key for subject in ["fields", *steps] for key in listed(driver.call("help", subject).stdout)}
    assert sorted(key for key in keys if f"`{key}`" not in page) == []


def test_every_flag_of_run_is_documented(driver):
    flags = set(re.findall(r"--\w[\w-]*\w(?= )", driver.call("run", "--help").stdout)) - {"--help"}
    assert "--restart" in flags
    assert sorted(flag for flag in flags if f"`{flag}" not in prose(DOCS / "problem-files.md")) == []


def plot(folder, *tables):
    command = [sys.executable, DOCS / "plot_launch.py", *tables, "--output", "launch.svg"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=60, check=False)


def test_plot_of_kernels_places_the_best_peer(tmp_path):
    rows = [{"name": name, "seconds": 20, "ceiling_seconds": 2} for name in ("<ball>", "alone")]
    peers = [
        {"bench_row": "<ball>", "peer": name, "speedup": gain}
        for name, gain in [("slow", 50), ("best", 10), ("absent", None)]
    ]
    (tmp_path / "bench.json").write_text(json.dumps({"space": "OpenMP", "device": "a CPU", "rows": rows}))
    (tmp_path / "peers.json").write_text(json.dumps({"rows": peers}))
    command = [sys.executable, "-B", DOCS / "plot_kernels.py", "bench.json", "peers.json", "--output", "kernels.svg"]
    subprocess.run(command, cwd=tmp_path, timeout=60, check=True)
    chart = ElementTree.parse(tmp_path / "kernels.svg").getroot()
    places = {label.text: float(label.get("x")) for label in chart.findall(f"{SVG}text")}
    assert [float(dot.get("cx")) for dot in chart.findall(f"{SVG}circle")] == [
        places["10"],
        places["100"],
        places["10"],
    ]
    assert {"<ball>", "best", "slow"} & set(places) == {"<ball>", "best"}


def test_plot_has_a_panel_for_each_file(driver):
    bench = driver.call("bench", "launch", "--size", 16, "--json", "measured.json", status=None)
    if "this build has no benchmarks" in bench.stderr:
        pytest.skip("this build has no benchmarks")
    assert bench.status == 0, bench.stderr
    measured = json.loads(read(driver.folder / "measured.json"))
    markup = '<b> & "c"'
    rows = [{"group": markup, "name": markup + "\x01", "bytes_per_second": rate} for rate in (1e9, 4e9)]
    (driver.folder / "odd.json").write_text(json.dumps(measured | {"device": markup, "rows": rows}), encoding="utf-8")

    done = plot(driver.folder, "measured.json", "odd.json")
    assert done.returncode == 0, done.stderr
    first, second = ElementTree.parse(driver.folder / "launch.svg").getroot().findall(f"{SVG}g")
    assert len(first.findall(f"{SVG}rect")) == len(measured["rows"])
    short, long = (float(bar.get("width")) for bar in second.findall(f"{SVG}rect"))
    assert long == pytest.approx(4 * short)
    assert sum(markup in label.text for label in second.findall(f"{SVG}text")) == 4


@pytest.mark.parametrize("content", ["not JSON", "[]", '{"rows": []}', '{"rows": [{"name": "box", "seconds": 1}]}'])
def test_plot_refuses_other_files(tmp_path, content):
    (tmp_path / "other.json").write_text(content, encoding="utf-8")
    done = plot(tmp_path, "other.json")
    assert (done.returncode, (tmp_path / "launch.svg").exists()) == (2, False)
    assert "other.json is not from" in done.stderr
