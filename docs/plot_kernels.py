#!/usr/bin/env python3
"""Draws each row of `tessella bench --json FILE` against its ceiling and its best peer, as an SVG chart."""

import argparse
import json
import math
from dataclasses import dataclass
from pathlib import Path

from plot_launch import COLOURS, LINE, MARGIN, document, text

AXIS_X = 440
AXIS_LENGTH = 270


@dataclass(frozen=True)
class Row:
    """Times are multiples of the ceiling's."""

    name: str
    ours: float
    peer: tuple[float, str] | None


def read_rows(bench: Path, peers: Path) -> tuple[str, list[Row]]:
    """The machine, and its rows. A peer's time is tessella's times the speed-up, which may be for another size."""
    table = json.loads(bench.read_text(encoding="utf-8"))
    timed = [row for row in json.loads(peers.read_text(encoding="utf-8"))["rows"] if row["speedup"]]
    rows = []
    for row in table["rows"]:
        ours = row["seconds"] / row["ceiling_seconds"]
        rivals = [(ours * peer["speedup"], peer["peer"]) for peer in timed if peer["bench_row"] == row["name"]]
        rows.append(Row(row["name"], ours, min(rivals, default=None)))
    return f"{table['space']} on {table['device']}", rows


def draw(machine: str, rows: list[Row]) -> str:
    times = [1, *(row.ours for row in rows), *(row.peer[0] for row in rows if row.peer)]
    low, high = math.floor(math.log10(min(times))), math.floor(math.log10(max(times))) + 1

    def place(time: float) -> float:
        return AXIS_X + AXIS_LENGTH * (math.log10(time) - low) / (high - low)

    heading = f"{machine}: time as a multiple of the ceiling's; blue is tessella, and red its best peer"
    top = MARGIN + 2 * LINE
    bottom = top + LINE * len(rows)
    body = [text(MARGIN, MARGIN + LINE / 2, heading)]
    for decade in range(low, high + 1):
        x, colour = place(10.0**decade), "#222" if decade == 0 else "#ddd"
        body.append(f'<path d="M{x:.1f} {top}V{bottom}" stroke="{colour}"/>')
        body.append(text(x, top - 4, f"{10.0**decade:g}" if decade < 4 else f"1e{decade}", anchor="middle"))
    for number, row in enumerate(rows):
        y = top + LINE * number + LINE / 2
        body.append(text(AXIS_X - 8, y + 4, row.name, anchor="end"))
        body.append(f'<path d="M{place(1):.1f} {y}H{place(row.ours):.1f}" stroke="{COLOURS[0]}"/>')
        body.append(f'<circle cx="{place(row.ours):.1f}" cy="{y}" r="4" fill="{COLOURS[0]}"/>')
        if row.peer:
            time, name = row.peer
            body.append(f'<circle cx="{place(time):.1f}" cy="{y}" r="4" fill="{COLOURS[1]}"/>')
            body.append(text(place(max(time, row.ours, 1)) + 8, y + 4, name))
    return document(heading, bottom + MARGIN, body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the table of `tessella bench`")
    parser.add_argument("peers", type=Path, help="the table of tests/peers/compare.py")
    parser.add_argument("-o", "--output", required=True, type=Path, help="the SVG file to write")
    arguments = parser.parse_args()
    try:
        chart = draw(*read_rows(arguments.bench, arguments.peers))
    except OSError as error:
        parser.error(str(error))
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        parser.error(f"these are not the two tables: {error!r}")
    arguments.output.write_text(chart, encoding="utf-8")


if __name__ == "__main__":
    main()
