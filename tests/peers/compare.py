#!/usr/bin/env python3
"""Times tessella beside other libraries in one run, and checks that their answers agree.

Times are medians, for one call on resident data, after planning and compiling. The speed-up is the peer's time over
tessella's. A peer that is not installed is listed as missing; requirements.txt names them. The exit status is 1 if
answers differ or anything fails. Threads follow OMP_NUM_THREADS. Arrays pass through up to 6 GB of files in TMPDIR.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import on_cpu
import on_gpu
from through_driver import SAMPLES, Driver, add_driver_option

SMALLEST_SIDE = 16
SAMPLE_SECONDS = 0.1
MOST_CALLS = 20
SLOW_SECONDS = 0.4
COLUMNS = "{:38}{:>12}  {:14}{:>10}{:>10}  {:24}{}"


@dataclass
class Row:
    case: str
    bench_row: str
    peer: str
    algorithm: str | None
    tessella_seconds: float | None
    peer_seconds: float | None = None
    speedup: float | None = None
    agrees: bool | None = None
    check: str = ""
    error: str | None = None

    def text(self):
        def milliseconds(seconds):
            return "-" if seconds is None else f"{1e3 * seconds:.3f}"

        ours, theirs = milliseconds(self.tessella_seconds), milliseconds(self.peer_seconds)
        speedup = "-" if self.speedup is None else f"{self.speedup:.2f}"
        return COLUMNS.format(self.case, ours, self.peer, theirs, speedup, self.check, self.algorithm or "").rstrip()


def agreement(ours, theirs, case):
    """Whether the answers agree, and the words for the table."""
    if ours.shape != theirs.shape:
        return False, "SHAPES DIFFER"
    if case.tolerance == 0:
        cells = np.count_nonzero(ours != theirs)
        if 0 < cells <= case.may_differ * ours.size:
            return True, f"equal but for {cells / ours.size:.1%}"
        return (False, f"DIFFER in {cells} cells") if cells else (True, "equal")
    difference = ours - theirs
    error = float(np.abs(difference, out=difference).max() / max(theirs.max(), -theirs.min()))
    return (True, f"within {error:.1e}") if error <= case.tolerance else (False, f"DIFFER by {error:.1e}")


def peer_seconds(trial):
    """A slow peer is timed once, and a fast one in batches."""
    first = trial.seconds(1)
    if first > SLOW_SECONDS:
        return first
    calls = max(1, int(SAMPLE_SECONDS / max(first, SAMPLE_SECONDS / MOST_CALLS)))
    return statistics.median(trial.seconds(calls) for _ in range(SAMPLES)) / calls


def compare(case, timing, peer):
    row = Row(case.name, case.bench_row, peer, timing.algorithm, timing.seconds)
    if timing.error:
        row.check, row.error = "TESSELLA FAILED", f"tessella: {timing.error}"
        return row
    try:
        trial = case.peers[peer](*(source.array() for source in case.fields.values()))
        row.agrees, row.check = agreement(timing.cells(), trial.answer, case)
        row.peer_seconds = peer_seconds(trial)
        row.speedup = row.peer_seconds / timing.seconds
    except ModuleNotFoundError as error:
        row.check = f"missing: {error.name}"
    except Exception as error:  # one peer's failure must not cost the other rows
        row.check, row.error = "PEER FAILED", f"{peer}: {type(error).__name__}: {error}"
    return row


def measure(driver, launches):
    for cases in launches:
        for case, timing in zip(cases, driver.time(cases), strict=True):
            for peer in case.peers:
                yield compare(case, timing, peer)
            if timing.answer:
                timing.answer.unlink()


def versions():
    """Of the peers that were used."""
    names = (
        "numpy",
        "scipy",
        "cv2",
        "diplib",
        "edt",
        "skimage",
        "cc3d",
        "devito",
        "pystencils",
        "cupy",
        "cucim",
        "torch",
    )
    return {name: str(getattr(sys.modules[name], "__version__", "unknown")) for name in names if name in sys.modules}


def read_command_line():
    """The options, and the cases that they select."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("machine", choices=("cpu", "gpu"))
    add_driver_option(parser)
    parser.add_argument("--only", action="append", metavar="TEXT", help="rows whose work or peer holds TEXT; repeats")
    parser.add_argument("--scale", type=int, default=1, metavar="N", help="divide the arrays' sides by N")
    parser.add_argument("--layout", choices=("right", "left"), default="right", help="tessella's; peers keep C order")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the rows there")
    options = parser.parse_args()
    if options.scale < 1:
        parser.error("--scale must be at least 1")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: no folder {options.json.parent}")

    suite = on_gpu if options.machine == "gpu" else on_cpu
    cases = suite.all_cases(lambda side: max(side // options.scale, SMALLEST_SIDE))
    texts = [text.lower() for text in options.only or [""]]
    for case in cases:
        case.peers = {
            name: peer
            for name, peer in case.peers.items()
            if any(text in f"{case.name} {name}".lower() for text in texts)
        }
    if not any(case.peers for case in cases):
        parser.error("--only matches none of:\n  " + "\n  ".join(case.name for case in cases))
    return options, [case for case in cases if case.peers]


def main():
    options, cases = read_command_line()
    # The first peer to load OpenMP would bind this process to one core, and with it the driver and edt's threads.
    for name in ("OMP_PROC_BIND", "OMP_PLACES"):
        os.environ.pop(name, None)
    if options.machine == "gpu":
        # Starting the driver on a GPU takes a second or two.
        space, calls, launches = "cuda", 10, [cases]
    else:
        # A CPU's speed drifts, so each case is timed just before its peers.
        space, calls, launches = "openmp", 5, [[case] for case in cases]

    rows = []
    print(COLUMNS.format("work", "tessella, ms", "peer", "peer, ms", "speed-up", "answers", "algorithm"), flush=True)
    with tempfile.TemporaryDirectory(prefix="tessella-peers-") as folder:
        driver = Driver(options.driver.resolve(), Path(folder), space, options.layout, calls)
        for row in measure(driver, launches):
            rows.append(row)
            print(row.text(), flush=True)

    facts = driver.facts | {"layout": options.layout, "scale": options.scale}
    print()
    for line in (facts, versions()):
        print(", ".join(f"{key} {value}" for key, value in line.items()), flush=True)
    for error in dict.fromkeys(f"{row.case}: {row.error}" for row in rows if row.error):
        print(error, file=sys.stderr)
    if options.json:
        summary = facts | {"versions": versions(), "rows": [asdict(row) for row in rows]}
        options.json.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    return 1 if any(row.error or row.agrees is False for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
