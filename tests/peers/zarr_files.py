#!/usr/bin/env python3
"""Times reading and writing a Zarr in tessella and in zarr-python 3, and checks that they agree.

The volume is a noisy uint16 scan, and the files are in the page cache. tessella's time is that of its step, with
opening and with the first touch of the field's memory. Its write includes an fsync of each chunk; zarr-python's does
not. The exit status is 1 if answers differ. tessella's threads follow OMP_NUM_THREADS.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import zarr
from through_driver import add_driver_option
from whole_job import porous_volume
from zarr.codecs import BloscCodec, GzipCodec, ZstdCodec

CHUNKS = (64, 128, 128)
STORES = {
    "zstd": {"compressors": ZstdCodec(), "chunks": CHUNKS},
    "blosc, lz4": {"compressors": BloscCodec(cname="lz4", shuffle="shuffle"), "chunks": CHUNKS},
    "gzip": {"compressors": GzipCodec(level=1), "chunks": CHUNKS},
    "plain": {"compressors": None, "chunks": CHUNKS},
    "zstd, shards of 32^3 chunks": {"compressors": ZstdCodec(), "chunks": (32,) * 3, "shards": (256,) * 3},
}
COLUMNS = "{:36}{:>12}{:>16}{:>8}"


def run_steps(options, folder, steps):
    (folder / "job.yaml").write_text(json.dumps({"steps": steps}), encoding="utf-8")
    command = [options.driver.resolve(), "run", "job.yaml", "--quiet", "--report", "job.json", "--space", options.space]
    subprocess.run(command, cwd=folder, check=True)
    return json.loads((folder / "job.json").read_text(encoding="utf-8"))


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def print_row(name, pairs):
    ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(COLUMNS.format(name, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}"), flush=True)


def compare(options, folder):
    volume = porous_volume(options.size).astype(np.uint16) * 16
    path = folder / "scan.zarr"
    read = {"read": {"output": "u", "file": path.name}}
    agrees = True
    for name, keys in STORES.items():
        zarr.create_array(path, data=volume, overwrite=True, **keys)
        pairs = [
            (run_steps(options, folder, [read])["steps"][0]["seconds"], seconds_of(lambda: zarr.open_array(path)[...]))
            for _ in range(options.repeats)
        ]
        print_row(f"read {name}", pairs)
        run_steps(options, folder, [read, {"write": {"field": "u", "file": "again.zarr"}}])
        agrees &= np.array_equal(zarr.open_array(folder / "again.zarr" / "0")[...], volume)

    def write_theirs():
        zarr.create_array(
            folder / "theirs.zarr", data=volume, overwrite=True, chunks=CHUNKS, compressors=ZstdCodec(level=1)
        )

    steps = [read, {"write": {"field": "u", "file": "again.zarr"}}]
    print_row(
        "write zstd",
        [
            (run_steps(options, folder, steps)["steps"][1]["seconds"], seconds_of(write_theirs))
            for _ in range(options.repeats)
        ],
    )
    return agrees


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_driver_option(parser)
    parser.add_argument("--space", default="openmp", help="default: openmp")
    parser.add_argument("--size", type=int, default=512, metavar="N", help="the volume's side; default: 512")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="timed runs of each; default: 5")
    options = parser.parse_args()
    print(COLUMNS.format("work", "tessella, s", "zarr-python, s", "ratio"))
    with tempfile.TemporaryDirectory(prefix="tessella-zarr-") as name:
        agrees = compare(options, Path(name))
    print(f"\n{options.size}^3, zarr-python {zarr.__version__}, answers {'agree' if agrees else 'differ'}")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
