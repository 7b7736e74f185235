"""Damage that a format's library lets pass is refused. A sound but odd file is read, or refused with the true cause."""

import gzip
import re

import h5py
import numpy as np
import pytest
import tifffile
from files.test_calibration import save_map
from files.test_files import save_tiff
from files.test_formats import new_path, refused, save_hdf5, save_nrrd
from harness import HAS_MPI, assert_same
from PIL import Image

CELLS = np.arange(1, 121, dtype=np.uint16).reshape(4, 5, 6)


def overwrite_in_last_strip(path, damage):
    with tifffile.TiffFile(path) as file:
        start, length = file.pages[-1].dataoffsets[-1], file.pages[-1].databytecounts[-1]
    assert length > 2 * len(damage)
    with open(path, "r+b") as file:
        file.seek(start + length // 3)
        file.write(damage)


@pytest.mark.parametrize(
    ("options", "ranks"),
    [({}, 1), ({"tile": (128, 128)}, 1), ({"predictor": True}, 1), ({}, 2 if HAS_MPI else 1)],
    ids=["strips", "tiles", "predictor", "ranks"],
)
def test_zeros_inside_a_deflated_strip(batch, rng, options, ranks):
    data = rng.integers(0, 40, (2, 128, 128), dtype=np.uint16)
    file = save_tiff(batch, data, compression="zlib", **options)
    overwrite_in_last_strip(batch.driver.folder / file, bytes(4096))
    batch.driver.ranks = ranks
    message = refused(batch.driver, file)
    assert "damaged" in message and file in message


@pytest.mark.parametrize("damage", [bytes(1024), b"\xff\xd9"], ids=["zeros", "early end"])
def test_a_damaged_jpeg_strip(batch, rng, damage):
    Image.fromarray(rng.integers(0, 256, (96, 96), dtype=np.uint8)).save(
        path := new_path(batch, "tif"), compression="jpeg"
    )
    batch.expect(batch.field(file=path), np.asarray(Image.open(path)), 0.01)
    batch.verify()
    overwrite_in_last_strip(path, damage)
    assert "damaged" in refused(batch.driver, path)


def test_a_short_or_missing_external_file(batch):
    cells = batch.driver.folder / "cells.bin"
    cells.touch()
    path = save_hdf5(new_path(batch, "h5"), CELLS, external=[(str(cells), 16, CELLS.nbytes)])
    batch.expect(batch.field(file=path), CELLS)
    batch.verify()
    cells.write_bytes(cells.read_bytes()[:-2])
    assert "cells.bin" in refused(batch.driver, path)
    cells.unlink()
    assert "cells.bin" in refused(batch.driver, path)


def save_virtual(path, source, name):
    layout = h5py.VirtualLayout(CELLS.shape, CELLS.dtype)
    layout[...] = h5py.VirtualSource(source, name, CELLS.shape)
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset("virtual", layout)
    return path


@pytest.mark.parametrize("name", ["absent", "soft", "external", "virtual"])
def test_a_virtual_dataset_over_a_missing_link(driver, name):
    with h5py.File(save_virtual(driver.folder / "source.h5", "gone.h5", "scan"), "a") as file:
        file["soft"], file["external"] = h5py.SoftLink("/gone"), h5py.ExternalLink("gone.h5", "scan")
    assert re.search(r"source\.h5|gone", refused(driver, save_virtual(driver.folder / "a.h5", "source.h5", name)))


def test_virtual_datasets_behind_links(batch):
    (folder := batch.driver.folder / "deep").mkdir()
    with h5py.File(save_hdf5(folder / "source.h5", CELLS), "a") as file:
        file["soft"] = h5py.SoftLink("/scan")
    batch.expect(batch.field(file=folder / "source.h5", dataset="scan"), CELLS)
    batch.expect(batch.field(file=save_virtual(folder / "a.h5", "source.h5", "soft")), CELLS)
    save_virtual(save_hdf5(folder / "own.h5", CELLS), ".", "scan")
    for target in ("a.h5", "own.h5"):
        with h5py.File(path := new_path(batch, "h5"), "w") as file:
            file["linked"] = h5py.ExternalLink(f"deep/{target}", "virtual")
        with h5py.File(path) as file:
            assert_same(file["linked"][...], CELLS)
        batch.expect(batch.field(file=path, dataset="linked"), CELLS)
    batch.verify()


def test_a_sparse_tiled_tiff(batch):
    tile = np.arange(1, 257, dtype=np.uint16).reshape(16, 16)
    data = np.kron(np.eye(2, dtype=np.uint16), tile)
    for compression in (None, "zlib"):
        options = {"shape": data.shape, "dtype": data.dtype, "tile": tile.shape, "compression": compression}
        file = save_tiff(batch, iter([tile, None, None, tile]), **options)
        with tifffile.TiffFile(batch.driver.folder / file) as sparse:
            assert sparse.pages[0].databytecounts[1] == 0
        batch.expect(batch.field(file=file), data)
        file = save_map(batch, iter([tile, None, None, tile]), "9999", **options)
        batch.expect(batch.field(file=file), np.where(data, data, np.nan).astype(np.float32))
    batch.verify_layouts()


def test_nrrd_gzip_whose_cells_come_last(batch):
    batch.expect(batch.field(file=save_nrrd(new_path(batch, "nrrd"), CELLS, "byte skip: -1", encoding="gzip")), CELLS)
    path = save_nrrd(new_path(batch, "nhdr"), CELLS, "byte skip: -1", encoding="gzip")
    path.with_suffix(".cells").write_bytes(gzip.compress(b"another header" + CELLS.tobytes()))
    batch.expect(batch.field(file=path), CELLS)
    batch.verify_layouts()


def test_a_file_in_another_format_than_its_name_says(batch):
    folder = batch.driver.folder
    with open(folder / "a.dat", "wb") as file:
        np.savez(file, CELLS)
    with h5py.File(folder / "a.mat", "w", userblock_size=512) as file:
        file.create_dataset("scan", data=CELLS).attrs["MATLAB_class"] = np.bytes_("uint16")
    with open(folder / "a.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file, Platform: GLNXA64".ljust(124) + b"\0\2IM")
    (folder / save_tiff(batch, CELLS)).rename(folder / "a.png")
    for name, true_format in [("a.dat", "npz"), ("a.mat", "hdf5"), ("a.png", "tiff")]:
        assert f"format: {true_format}" in refused(batch.driver, name)
        batch.expect(batch.field(file=name, format=true_format), CELLS)
    batch.verify()


def test_the_bitfield_bool_of_pytables(batch):
    mask = CELLS % 3 == 0
    with h5py.File(path := new_path(batch, "h5"), "w") as file:
        dataset = h5py.h5d.create(file.id, b"mask", h5py.h5t.STD_B8LE, h5py.h5s.create_simple(mask.shape))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, mask.astype(np.uint8), h5py.h5t.STD_B8LE)
    batch.expect(batch.field(file=path), mask)
    batch.verify_layouts()


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_hdf5_that_is_being_written(driver, version):
    with h5py.File(driver.folder / "a.h5", "w", libver=version) as file:
        file["scan"] = CELLS
        file.flush()
        message = refused(driver, "a.h5")
    assert re.search("lock|writ", message) and "damaged" not in message


def test_hdf5_that_is_too_new(driver):
    path = save_hdf5(driver.folder / "a.h5", CELLS)
    with open(path, "r+b") as file:
        file.seek(8)  # the superblock's version
        file.write(b"\x09")
    assert re.search("new|later", refused(driver, path))


def test_a_stack_that_has_lost_its_last_pages(batch):
    path = batch.driver.folder / save_tiff(batch, np.ones((5, 6, 7), np.uint8), compression="zlib")
    with tifffile.TiffFile(path) as file:
        link = file.pages[2].offset + 2 + 12 * len(file.pages[2].tags)
    with open(path, "r+b") as file:
        file.seek(link)
        file.write(bytes(4))
    assert "5" in refused(batch.driver, path).split(path.name)[-1]


def test_a_strip_that_has_lost_its_offset(batch):
    path = batch.driver.folder / save_tiff(batch, np.ones((6, 7), np.uint8), rowsperstrip=2)
    with tifffile.TiffFile(path, mode="r+b") as file:
        offsets = file.pages[0].tags["StripOffsets"]
        offsets.overwrite((offsets.value[0], 0, offsets.value[2]))
    assert "damaged" in refused(batch.driver, path)
