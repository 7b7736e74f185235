"""Arrays as people have them."""

import array
import tracemalloc

import numpy as np
import pytest
import scipy.ndimage
import tessella
from support import Kind, assert_same

ELEMENT = {"box": [2, 3, 4]}


def expected_of(cells):
    return scipy.ndimage.grey_dilation(np.array(cells, cells.dtype.newbyteorder("=")), size=ELEMENT["box"])


def misaligned(cells):
    memory = np.zeros(cells.nbytes + 1, np.uint8)[1:].view(cells.dtype).reshape(cells.shape)
    memory[...] = cells
    return memory


def in_records(cells):
    records = np.zeros(cells.shape, [("flag", np.uint8), ("value", cells.dtype)])
    records["value"] = cells
    return records["value"]


def read_only(cells):
    cells.flags.writeable = False
    return cells


def mapped(cells):
    np.save("cells.npy", cells)
    return np.load("cells.npy", mmap_mode="r")


VIEWS = {
    "whole": lambda cells: cells,
    "gaps": lambda cells: cells[::2, 1:, ::3],
    "offset": lambda cells: cells.reshape(-1)[1 : 1 + 17 * 19 * 23].reshape(17, 19, 23),
    "swapped": lambda cells: cells.swapaxes(0, 1),
    "fortran": lambda cells: cells.swapaxes(0, 2),
    "one plane": lambda cells: cells[:, 3:4],
    "new axis": lambda cells: cells[0][:, None],
}
NUMPY_VIEWS = {
    "reversed": lambda cells: cells[::-1, :, ::-2],
    "reversed plane": lambda cells: cells[:1][::-1],
    "broadcast": lambda cells: np.broadcast_to(cells[0, 0], cells.shape),
    "read-only": read_only,
    "misaligned": misaligned,
    "in records": in_records,
    "big-endian": lambda cells: cells.astype(">f4"),
    "mapped": mapped,
}


@pytest.fixture
def cells(rng):
    return rng.random((18, 20, 24)).astype(np.float32)


@pytest.mark.parametrize("view", VIEWS)
def test_any_strides_in_any_library(kind, cells, view):
    given, expected = VIEWS[view](kind.put(cells)), VIEWS[view](cells)
    assert_same(kind.get(tessella.dilate(given, ELEMENT)), expected_of(expected))
    assert_same(kind.get(tessella.update("2 * u", u=given)), 2 * expected)
    smooth = kind.get(tessella.gaussian(given, 1))
    np.testing.assert_allclose(smooth, scipy.ndimage.gaussian_filter(expected, 1), atol=1e-6)


@pytest.mark.parametrize("view", NUMPY_VIEWS)
def test_awkward_numpy_arrays(cells, view):
    given = NUMPY_VIEWS[view](cells)
    assert_same(tessella.dilate(given, ELEMENT), expected_of(given))
    problem = {"steps": [{"dilate": {"input": "u", "output": "u", "element": ELEMENT}}]}
    assert_same(tessella.run(problem, fields={"u": given}).fields["u"], expected_of(given))


@pytest.mark.parametrize("view", VIEWS)
def test_any_strides_of_the_output(kind, cells, view):
    whole, expected = kind.put(cells), cells.copy()
    source = VIEWS[view](1 - cells).copy()
    out = VIEWS[view](whole)
    assert tessella.dilate(kind.put(source), ELEMENT, out=out) is out
    VIEWS[view](expected)[...] = expected_of(source)
    assert_same(kind.get(whole), expected)


@pytest.mark.parametrize("view", ["reversed", "misaligned", "in records", "big-endian"])
def test_awkward_numpy_outputs(cells, view):
    out = NUMPY_VIEWS[view](cells)
    expected = expected_of(out)
    tessella.dilate(out, ELEMENT, out=out)
    np.testing.assert_array_equal(out, expected)


def test_an_output_that_overlaps_the_input(kind, cells):
    whole = kind.put(cells)
    tessella.dilate(whole[:-1], ELEMENT, out=whole[1:])
    assert_same(kind.get(whole)[1:], expected_of(cells[:-1]))


def test_inputs_in_different_orders(kind, cells):
    fortran = kind.put(cells.T.copy()).swapaxes(0, 2)
    found = kind.get(tessella.update("u - 2 * v", u=fortran, v=kind.put(cells)))
    assert_same(np.ascontiguousarray(found), -cells)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_packed_array_is_not_copied(order):
    given, out = (np.ones((64, 128, 128), np.float32, order=order) for _ in range(2))
    problem = {"steps": [{"reduce": {"name": "total", "sum": "u"}}]}
    tracemalloc.start()
    try:
        tessella.update("2 * u", u=given, out=out)
        report = tessella.run(problem, fields={"u": given})
        assert tracemalloc.get_traced_memory()[1] + report.peak_bytes < given.nbytes / 4
    finally:
        tracemalloc.stop()
    assert (out == 2).all()
    assert tessella.update("2 * u", u=given).flags[order]


@pytest.mark.parametrize("shape", [(30, 40), (700, 801)])
def test_any_byte_but_zero_is_true(rng, shape):
    """As in the masks that Pillow gives."""
    stored = rng.choice(np.uint8([0, 1]), shape)
    stored[-3:, -3:] = [[0, 1, 2], [255, 1, 1], [1, 1, 2]]
    mask = stored != 0
    assert_same(tessella.erode(stored.view(bool), {"box": 2}), tessella.erode(mask, {"box": 2}))
    assert_same(tessella.correlate(mask, stored[-3:, -3:].view(bool)), tessella.correlate(mask, mask[-3:, -3:]))


def test_buffers_and_lists():
    for given in ([1, 5, 2], array.array("i", [1, 5, 2]), memoryview(bytes([1, 5, 2])), bytearray([1, 5, 2])):
        assert tessella.erode(given, {"box": 3}).tolist() == [1, 1, 2]


def test_a_library_of_the_array_api(cells):
    xp = pytest.importorskip("array_api_strict")
    for found in (
        tessella.dilate(xp.asarray(cells), ELEMENT),
        tessella.ndimage.grey_dilation(xp.asarray(cells), ELEMENT["box"]),
    ):
        assert found.__array_namespace__() is xp
        assert_same(np.from_dlpack(found), expected_of(cells))


@pytest.mark.parametrize(
    ("given", "out", "exception", "message"),
    [
        (np.ones(3, np.float16), None, TypeError, "not float16"),
        (np.ones(3, complex), None, TypeError, "not complex128"),
        ("scan.tif", None, TypeError, "cells are"),
        (np.ma.ones(3), None, TypeError, "mask would be ignored"),
        (np.ones([2] * 4), None, ValueError, "4 axes"),
        (np.float64(1), None, ValueError, "0 axes"),
        (np.ones((0, 3)), None, ValueError, "no cells"),
        (np.ones(3), np.ones(4), ValueError, r"shape \(3,\)"),
        (np.ones(3), read_only(np.ones(3)), ValueError, "read-only"),
        (np.ones(3), [1.0, 2.0, 3.0], TypeError, "not list"),
    ],
)
def test_what_is_refused(given, out, exception, message):
    with pytest.raises(exception, match=message):
        tessella.dilate(given, {"box": 3}, out=out)


def test_a_gradient_is_not_dropped_silently():
    torch = Kind("torch").module
    tensor = torch.ones(3, requires_grad=True)
    with pytest.raises(tessella.InputError, match="detach"):
        tessella.dilate(tensor, {"box": 3})
    with torch.no_grad():
        assert tessella.dilate(tensor, {"box": 3}).tolist() == [1, 1, 1]
