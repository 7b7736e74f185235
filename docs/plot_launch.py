#!/usr/bin/env python3
"""Draws the output of `tessella bench launch --json FILE` as an SVG bar chart, with a panel for each file."""

import argparse
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

WIDTH = 760
MARGIN = 16
BAR_X = 330
LONGEST_BAR = 360
LINE = 20
GROUP_GAP = 10
COLOURS = ("#0072b2", "#d55e00", "#009e73")
NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Bar:
    group: str
    name: str
    gigabytes_per_second: float


@dataclass(frozen=True)
class Panel:
    title: str
    bars: list[Bar]


def read_panel(path: Path) -> Panel:
    table = json.loads(path.read_text(encoding="utf-8"))
    bars = [Bar(str(row["group"]), str(row["name"]), float(row["bytes_per_second"]) / 1e9) for row in table["rows"]]
    if not bars or not all(0 < bar.gigabytes_per_second < math.inf for bar in bars):
        raise ValueError("it needs rows with positive, finite rates")
    workers = "threads" if table["space"] in ("OpenMP", "Threads") else "multiprocessors"
    return Panel(f"{table['space']} on {table['device']}, {table['workers']} {workers}, {table['side']}³ cells", bars)


def text(x: float, y: float, content: str, anchor: str = "start", weight: str = "normal") -> str:
    shown = escape(NOT_IN_XML.sub(" ", content))
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-weight="{weight}">{shown}</text>'


def draw_panel(panel: Panel, top: int) -> tuple[list[str], int]:
    """The panel's elements, and where it ends. Each panel has a scale of its own."""
    fastest = max(bar.gigabytes_per_second for bar in panel.bars)
    y = top + LINE
    parts = [text(MARGIN, y, panel.title, weight="bold")]
    for number, group in enumerate(dict.fromkeys(bar.group for bar in panel.bars)):
        y += GROUP_GAP
        parts.append(text(MARGIN, y + LINE, group))
        colour = COLOURS[number % len(COLOURS)]
        for bar in (bar for bar in panel.bars if bar.group == group):
            y += LINE
            rate = bar.gigabytes_per_second
            length = LONGEST_BAR * rate / fastest
            parts += [
                text(BAR_X - 8, y, bar.name, anchor="end"),
                f'<rect class="bar" x="{BAR_X}" y="{y - 12}" width="{length:.2f}" height="15" fill="{colour}"/>',
                text(BAR_X + length + 6, y, f"{rate:.0f}" if rate >= 100 else f"{rate:.3g}"),
            ]
    return parts, y + MARGIN


def draw(panels: list[Panel]) -> str:
    heading = "x(i, j, k) += 1 on a LayoutRight View of float, in GB/s; longer is faster"
    height = MARGIN + LINE
    body = [text(MARGIN, height - GROUP_GAP, heading)]
    for panel in panels:
        parts, height = draw_panel(panel, height)
        body += ['<g class="panel">', *parts, "</g>"]
    return document(heading, height, body)


def document(heading: str, height: int, body: list[str]) -> str:
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
        ' font-family="sans-serif" font-size="13" fill="#222">',
        f"<title>{escape(heading)}</title>",
        # An opaque background keeps the text readable on a dark page.
        '<rect width="100%" height="100%" fill="#fff"/>',
        *body,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a table from the launch benchmark")
    parser.add_argument("-o", "--output", required=True, type=Path, help="the SVG file to write")
    arguments = parser.parse_args()
    panels = []
    for path in arguments.files:
        try:
            panels.append(read_panel(path))
        except OSError as error:
            parser.error(str(error))
        except (KeyError, TypeError, ValueError) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            parser.error(f"{path} is not from `tessella bench launch --json`: {reason}")
    try:
        arguments.output.write_text(draw(panels), encoding="utf-8")
    except OSError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
