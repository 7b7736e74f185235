"""The manual stays true: its problems run, its quotations and links hold, and it names every step."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from harness import CHECKOUT

DOCS = CHECKOUT / "docs"
PAGES = [CHECKOUT / "README.md", *sorted(DOCS.glob("*.md"))]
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


# A YAML block is a complete problem if `steps` is one of its top-level keys.
PROBLEMS = [
    pytest.param(body, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, body in enumerate(blocks(page, "yaml"))
    if re.search("^steps:", body, re.MULTILINE)
]


@pytest.mark.parametrize("problem", PROBLEMS)
def test_problem_runs_without_warnings(driver, problem):
    assert driver.run(problem).report["warnings"] == []


@pytest.mark.parametrize(
    ("page", "language", "source"),
    [("README.md", "yaml", "inputs/quick_start.yaml"), ("docs/embedding.md", "cpp", "tests/embedding/framework.cpp")],
)
def test_quoted_file_is_current(page, language, source):
    assert read(CHECKOUT / source) in blocks(CHECKOUT / page, language)


def test_quoted_blur_is_current():
    (quoted,) = (body for body in blocks(DOCS / "tiles-and-layouts.md", "cpp") if "blur_fused" in body)
    assert quoted in read(CHECKOUT / "examples" / "two_stage_blur.cpp")


def test_quoted_stability_warning_is_current(driver):
    update = {"update": {"u": "u + 0.3 * laplacian(u)"}}
    problem = {"fields": {"u": {"shape": [16, 16]}}, "steps": [{"repeat": {"times": 5, "steps": [update]}}]}
    (quoted,) = blocks(DOCS / "formulas.md", "text")
    assert quoted in driver.call("check", driver.problem(problem)).stderr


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
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in read(PAGES[0])] == []


def test_every_step_and_key_is_documented(driver):
    def listed(help_text):
        return re.findall(r"^  (\w+) ", help_text, re.MULTILINE)

    steps = listed(driver.call("help").stdout.partition("\nSteps")[2])
    assert {"dilate", "for"} <= set(steps)
    page = prose(DOCS / "problem-files.md")
    assert [step for step in steps if f"| `{step}` |" not in page] == []
    keys = {key for subject in ["fields", *steps] for key in listed(driver.call("help", subject).stdout)}
    assert sorted(key for key in keys if f"`{key}`" not in page) == []


def plot(folder, *tables):
    command = [sys.executable, DOCS / "plot_launch.py", *tables, "--output", "launch.svg"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=60, check=False)


def test_plot_has_a_panel_for_each_file(driver):
    driver.call("bench", "launch", "--size", 16, "--json", "measured.json")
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
