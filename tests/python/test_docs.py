"""The manual's Python runs, and so does its job that is larger than memory."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
import tessella
from support import CHECKOUT, assert_same, output_of, start

PAGE = CHECKOUT / "docs" / "python.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [CHECKOUT / "README.md", PAGE], ids=lambda page: page.stem)
def test_examples_run(page, rng):
    Path("porosity.yaml").write_text(blocks(PAGE, "yaml")[0], encoding="utf-8")
    scan = scipy.ndimage.gaussian_filter(rng.integers(0, 200, (24, 32, 40), np.uint8), 1)
    names = {"scan": scan}
    examples = [code for code in blocks(page, "python") if "dask" not in code]
    assert examples
    for code in examples:
        exec(code, names)
    assert_same(names["depth"], scipy.ndimage.distance_transform_edt(scan < 90))


def test_one_import_changes(rng):
    (code,) = blocks(CHECKOUT / "docs" / "from-scipy.md", "python")
    image = rng.integers(0, 256, (96, 128), np.uint8)
    ours, theirs = ({"ndimage": module, "image": image} for module in (tessella.ndimage, scipy.ndimage))
    exec(code, ours)
    exec(code, theirs)
    assert_same(ours["depth"], theirs["depth"])


def test_every_function_is_listed():
    assert [name for name in tessella.steps.__all__ if f"`{name}`" not in PAGE.read_text(encoding="utf-8")] == []
    table = (CHECKOUT / "docs" / "from-scipy.md").read_text(encoding="utf-8")
    assert [name for name in tessella.ndimage.__all__ if f"`{name}`" not in table] == []


def test_dask_works_on_a_zarr_that_is_larger_than_its_memory(rng):
    """The kernel caps all the memory that the job can write to, at less than the volume beyond what start-up takes."""
    zarr = pytest.importorskip("zarr")
    pytest.importorskip("dask")
    (example,) = (code for code in blocks(PAGE, "python") if "dask" in code)
    block = rng.random((64, 128, 128))
    scan = zarr.create_array("scan.zarr", shape=(1024, 256, 256), chunks=(32, 128, 128), dtype="f8", compressors=None)
    for first in range(0, 1024, 64):
        scan[first : first + 64] = np.tile(block, (1, 2, 2)) + first
    cap = f"""
import dask.array, resource, zarr
tessella.label([1])
used = int(next(line for line in open("/proc/self/status") if line.startswith("VmData")).split()[1]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (used + {scan.nbytes * 7 // 8},) * 2)
try:
    np.empty({scan.shape})
except MemoryError:
    print("capped")
"""
    assert output_of(start(cap + example, environment={"MALLOC_ARENA_MAX": "1"})) == "capped\n"
    opened = zarr.open_array("opened.zarr")
    ball = np.square(np.indices([5] * 3) - 2).sum(axis=0) <= 4
    for first, end in [(0, 40), (500, 530)]:  # at a face, and where eight chunks meet
        around = scan[max(first - 4, 0) : end + 4, 100:156, 100:156]
        expected = scipy.ndimage.grey_opening(around, footprint=ball)[min(first, 4) : -4, 4:-4, 4:-4]
        assert_same(opened[first:end, 104:152, 104:152], expected)
