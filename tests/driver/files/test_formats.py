"""npz, raw, HDF5, NRRD, PNG and stacks of slices in both directions, judged by each format's own library."""

import gzip
import struct
import zlib

import h5py
import numpy as np
import pytest
from harness import LAYOUTS, assert_same, save_step
from PIL import Image
from reference import TYPES, positions, random_array

SHAPES = [(21,), (6, 19), (5, 7, 18)]
SPACING, ORIGIN = [3, 0.5, 0.25], [-6, 1.5, 10]
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def new_path(batch, extension):
    return batch.driver.folder / f"{batch.name()}.{extension}"


def big_endian(data):
    return data.astype(data.dtype.newbyteorder(">"))


def save_hdf5(path, data, attributes=(), name="scan", **options):
    with h5py.File(path, "a") as file:
        file.create_dataset(name, data=data, **options).attrs.update(attributes)
    return path


def save_nrrd(path, data, *lines, encoding="raw", before=b""):
    kind = {"float32": "float", "float64": "double"}.get(data.dtype.name, data.dtype.name)
    header = ["NRRD0005", "# a comment", f"type: {kind}", f"dimension: {data.ndim}", f"encoding: {encoding}", *lines]
    header += ["sizes: " + " ".join(map(str, data.shape[::-1])), "operator:=nobody"]
    header += ["endian: " + ("big" if data.dtype.byteorder == ">" else "little")]
    words = " ".join(map(repr, data.ravel().tolist())).encode() + b"\n"
    body = before + {"raw": data.tobytes(), "gzip": gzip.compress(data.tobytes()), "ascii": words}[encoding]
    if path.suffix == ".nhdr":
        path.with_suffix(".cells").write_bytes(body)
        path.write_text("\n".join([*header, f"data file: {path.stem}.cells", ""]))
    else:
        path.write_bytes("\n".join([*header, "", ""]).encode() + body)
    return path


def save_image(path, data):
    Image.fromarray(data).save(path)
    return path


def save_interlaced_png(path, data, bits):
    """Pillow reads these but does not write them."""
    rows = [row for y, x, dy, dx in ADAM7 for row in data[y::dy, x::dx] if row.size]
    lines = b"".join(b"\0" + np.packbits(row[:, None] >> np.arange(bits)[::-1] & 1).tobytes() for row in rows)
    chunks = [b"IHDR" + struct.pack(">IIB3xB", *data.shape[::-1], bits, 1), b"IDAT" + zlib.compress(lines), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return path


def expect_positions(batch, file, spacing, origin):
    """`file` holds float64 zeros of the last of SHAPES."""
    name = batch.field(file=file)
    for axis, expected in zip("zyx", positions(SHAPES[-1], spacing, origin), strict=True):
        batch.expect(batch.update(f"{name} + {axis}"), expected.astype(np.float64))


def refused(driver, file, **keys):
    fields = {"good": {"values": [1]}, "bad": {"file": file, **keys}}
    outcome = driver.run({"fields": fields, "steps": [save_step("good"), save_step("bad")]}, status=2)
    assert outcome.files() == []
    return outcome.stderr


def write(driver, arrays, extension, *flags, **keys):
    """Writes each array with SPACING and ORIGIN. Returns the files by name."""
    fields = {n: driver.array(n, a, spacing=SPACING[-a.ndim :], origin=ORIGIN[-a.ndim :]) for n, a in arrays.items()}
    steps = [{"write": {"field": name, "file": f"{name}.{extension}", **keys}} for name in arrays]
    folder = driver.run({"fields": fields, "steps": steps}, *flags).folder
    return {name: folder / f"{name}.{extension}" for name in arrays}


@pytest.fixture
def arrays(rng):
    return {f"{dtype}_{len(shape)}": random_array(rng, shape, dtype) for dtype in TYPES for shape in SHAPES}


def test_reading_npz_and_raw(batch, arrays):
    for save in (np.savez, np.savez_compressed):
        save(path := new_path(batch, "npz"), **arrays)
        for name, data in arrays.items():
            batch.expect(batch.field(file=path, dataset=name), data)
        save(path := new_path(batch, "npz"), np.asfortranarray(big_endian(arrays["int32_3"])))
        batch.expect(batch.field(file=path), arrays["int32_3"])
    for data in arrays.values():
        keys = {"shape": data.shape, "type": data.dtype.name}
        data.tofile(path := new_path(batch, "raw"))
        batch.expect(batch.field(file=path, **keys), data)
        (path := new_path(batch, "BIN")).write_bytes(b"seven.." + big_endian(data).tobytes())
        batch.expect(batch.field(file=path, byte_order="big", skip_bytes=7, **keys), data)
    batch.verify_layouts()


def test_reading_hdf5(batch, arrays):
    for data in arrays.values():
        packed = {"chunks": (4,) * data.ndim, "compression": "gzip", "shuffle": True}
        batch.expect(batch.field(file=save_hdf5(new_path(batch, "h5"), data, name="deep/down/scan")), data)
        batch.expect(batch.field(file=save_hdf5(new_path(batch, "HDF5"), big_endian(data), **packed)), data)
    half = arrays["float32_2"].astype(np.float16)
    path = save_hdf5(save_hdf5(new_path(batch, "hdf"), half, name="group/half"), np.ones(3))
    batch.expect(batch.field(file=path, dataset="/group/half"), half.astype(np.float32))
    zeros = np.zeros(SHAPES[-1])
    path = save_hdf5(new_path(batch, "h5"), zeros, {"spacing": SPACING, "origin": ORIGIN})
    expect_positions(batch, path, SPACING, ORIGIN)
    expect_positions(batch, save_hdf5(new_path(batch, "h5"), zeros, {"element_size_um": SPACING}), SPACING, 0)
    batch.verify_layouts()


def test_reading_nrrd(batch, arrays):
    for data in (data for data in arrays.values() if data.dtype != bool):
        for extension, encoding in [("nrrd", "raw"), ("NRRD", "gzip"), ("nrrd", "ascii"), ("nhdr", "gzip")]:
            batch.expect(batch.field(file=save_nrrd(new_path(batch, extension), data, encoding=encoding)), data)
        batch.expect(batch.field(file=save_nrrd(new_path(batch, "nhdr"), big_endian(data))), data)
    data, zeros = arrays["int16_2"], np.zeros(SHAPES[-1])
    for lines in (["byte skip: 11"], ["byte skip: -1"], ["line skip: 2", "byte skip: 3"]):
        batch.expect(batch.field(file=save_nrrd(new_path(batch, "nhdr"), data, *lines, before=b"one\ntwo\nabc")), data)
    expect_positions(batch, save_nrrd(new_path(batch, "nrrd"), zeros, "spacings: 0.25 0.5 3"), SPACING, 0)
    lines = ["space: left-posterior-superior", "space directions: (-0.25,0,0) (0,3,4) (0,-8,6)"]
    path = save_nrrd(new_path(batch, "nrrd"), zeros, *lines, "space origin: (10,1.5,-6)")
    expect_positions(batch, path, [10, 5, 0.25], [1.5, -6, 10])  # each axis takes the nearest of the space's
    batch.verify_layouts()


def test_reading_png(batch, rng):
    for dtype, bits in [("bool", 1), ("uint8", 2), ("uint8", 4), ("uint8", 8), ("uint16", 16)]:
        data = rng.integers(0, 2**bits, (11, 21)).astype(dtype)
        batch.expect(batch.field(file=save_image(new_path(batch, "PNG"), data)), data)
        batch.expect(batch.field(file=save_interlaced_png(new_path(batch, "png"), data, bits)), data)
    for channels in (2, 3, 4):
        data = random_array(rng, (6, 9, channels), "uint8")
        batch.expect(batch.field(file=save_image(new_path(batch, "png"), data), channel=channels - 1), data[..., -1])
    indexed = Image.fromarray(data[..., 0])
    indexed.putpalette(rng.bytes(768))
    indexed.save(path := new_path(batch, "png"))
    batch.expect(batch.field(file=path), data[..., 0])
    batch.verify_layouts()


def test_stacks_are_read_in_natural_order(batch, rng):
    data = random_array(rng, (12, 5, 9), "uint16")
    for extension in ("tif", "PNG"):
        (folder := batch.driver.folder / extension).mkdir()
        for z in rng.permutation(len(data)):
            save_image(folder / f"s{z}.{extension}", data[z])
        for stray in ("notes.txt", f"._s1.{extension}"):
            (folder / stray).write_text("no slice")
        batch.expect(batch.field(file=extension), data)
        batch.expect(batch.field(file=f"{extension}/*.{extension}"), data)
        batch.expect(batch.field(file=f"{extension}/s*1.{extension}"), data[[1, 11]])
    batch.verify_layouts()


@pytest.mark.parametrize("odd", [np.ones((5, 4), np.uint8), np.ones((4, 5), np.uint16)], ids=["shape", "type"])
def test_a_slice_that_differs_is_named(driver, odd):
    for z in range(4):
        save_image(driver.folder / f"s{z}.png", odd if z == 2 else np.ones((4, 5), np.uint8))
    assert "s2.png" in refused(driver, "s*.png")
    assert "t*.png" in refused(driver, "t*.png")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_writing_npz_raw_and_hdf5(driver, arrays, layout):
    npz, raw, plain = (write(driver, arrays, extension, "--layout", layout) for extension in ("npz", "raw", "H5"))
    packed = write(driver, arrays, "h5", "--layout", layout, compress=True)
    for name, data in arrays.items():
        assert raw[name].read_bytes() == data.tobytes(), name
        with np.load(npz[name]) as archive:
            assert archive.files == [name]
            assert_same(archive[name], data, name)
        for path, compression in [(plain[name], None), (packed[name], "gzip")]:
            with h5py.File(path) as file:
                assert (list(file), file[name].compression) == ([name], compression)
                assert_same(file[name][...], data, name)
                assert list(file[name].attrs["spacing"]) == SPACING[-data.ndim :]
                assert list(file[name].attrs["origin"]) == ORIGIN[-data.ndim :]


@pytest.mark.parametrize("extension", ["nrrd", "nhdr"])
@pytest.mark.parametrize("compress", [False, True])
def test_writing_nrrd(batch, arrays, extension, compress):
    files = write(batch.driver, arrays | {"zeros": np.zeros(SHAPES[-1])}, extension, compress=compress)
    for name, data in arrays.items():
        header, _, body = files[name].read_bytes().partition(b"\n\n")
        assert "sizes: " + " ".join(map(str, data.shape[::-1])) in header.decode().splitlines()
        if extension == "nhdr":
            body = files[name].with_suffix(".nhdr.raw.gz" if compress else ".nhdr.raw").read_bytes()
        assert (gzip.decompress(body) if compress else body) == data.tobytes(), name
        batch.expect(batch.field(file=files[name]), data.astype(np.uint8) if data.dtype == bool else data)
    expect_positions(batch, files["zeros"], SPACING, ORIGIN)
    batch.verify()


@pytest.mark.parametrize(("extension", "encoding"), [("nrrd", "raw"), ("nhdr", "gzip")])
def test_nrrd_agrees_with_pynrrd(batch, arrays, extension, encoding):
    nrrd = pytest.importorskip("nrrd")
    for name, path in write(batch.driver, arrays, extension, compress=encoding == "gzip").items():
        data, header = nrrd.read(str(path), index_order="C")
        assert_same(data, arrays[name].astype(np.uint8) if "bool" in name else arrays[name], name)
        assert list(np.linalg.norm(header["space directions"], axis=1))[::-1] == SPACING[-data.ndim :]
        assert list(header["space origin"])[: data.ndim][::-1] == ORIGIN[-data.ndim :]
        nrrd.write(str(path := new_path(batch, extension)), data, {"encoding": encoding}, index_order="C")
        batch.expect(batch.field(file=path), data)
    batch.verify()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_writing_png(driver, arrays, layout):
    images = {name: arrays[name] for name in ("bool_2", "uint8_2", "uint16_2")}
    for name, path in write(driver, images, "png", "--layout", layout).items():
        assert_same(np.asarray(Image.open(path)).astype(images[name].dtype), images[name], name)


@pytest.mark.parametrize("field", [{"shape": [4, 5], "type": "float32"}, {"shape": [3, 4, 5], "type": "uint8"}])
def test_what_png_cannot_hold_is_refused_before_the_run(driver, field):
    steps = [save_step("a"), {"write": {"field": "a", "file": "a.png"}}]
    assert driver.run({"fields": {"a": field}, "steps": steps}, status=2).files() == []


def test_compressed_tiff(batch, rng):
    data = (rng.random((3, 90, 110)) < 0.01).astype(np.uint16)
    path = write(batch.driver, {"sparse": data}, "tif", compress=True)["sparse"]
    assert path.stat().st_size < data.nbytes / 2
    assert_same(pytest.importorskip("tifffile").imread(path), data)
    batch.expect(batch.field(file=path), data)
    batch.verify()


def test_a_choice_that_is_needed_is_asked_for(driver):
    np.savez(driver.folder / "two.npz", alpha=np.ones(3), beta=np.ones(4))
    for name in ("alpha", "group/beta"):
        save_hdf5(driver.folder / "two.h5", np.ones(3), name=name)
    for file in ("two.npz", "two.h5"):
        for message in (refused(driver, file), refused(driver, file, dataset="gamma")):
            assert "alpha" in message and "beta" in message
    for channels in (2, 3):
        assert "channel" in refused(driver, save_image(driver.folder / "a.png", np.ones((4, 5, channels), np.uint8)))


def test_raw_needs_its_exact_size(driver):
    for size in (1233, 1235):
        (driver.folder / "a.raw").write_bytes(bytes(size))
        message = refused(driver, "a.raw", shape=[617], type="uint16")
        assert str(size) in message and "1234" in message
    assert "shape" in refused(driver, "a.raw", type="uint8")
    assert "type" in refused(driver, "a.raw", shape=[1235])


def test_cut_off_and_altered_files_are_refused(driver, rng):
    data, folder = random_array(rng, (40, 50), "uint16"), driver.folder
    np.savez(folder / "stored.npz", data)
    np.savez_compressed(folder / "deflated.npz", data)
    altered = bytearray((folder / "stored.npz").read_bytes())
    altered[2000] ^= 1
    (folder / "altered.npz").write_bytes(altered)
    save_nrrd(folder / "detached.nhdr", data)
    cut = ["stored.npz", "deflated.npz", "detached.cells", save_hdf5(folder / "a.h5", data).name]
    cut += [save_nrrd(folder / f"{kind}.nrrd", data, encoding=kind).name for kind in ("raw", "gzip", "ascii")]
    cut += [save_image(folder / "a.png", data).name]
    for name in cut:
        (folder / name).write_bytes((folder / name).read_bytes()[:-1500])
    for name in ["altered.npz", *cut]:
        message = refused(driver, name.replace(".cells", ".nhdr"))
        assert "cut off" in message or "damaged" in message, name


def test_real_files(driver, real_file):
    fields = {
        "a": {"file": real_file("chromo3d.ids"), "format": "raw", "shape": [16, 140, 160], "type": "uint8"},
        "b": {"file": real_file("prostate_phantom_subvolume.nrrd")},
    }
    steps = [{"reduce": {"name": f"sum_{name}", "sum": name}} for name in fields]
    steps += [{"reduce": {"name": f"side_{axis}", "max": f"0 * b + h{axis}"}} for axis in "zyx"]
    outcome = driver.run({"fields": fields, "steps": [*steps, save_step("b")]})
    assert (outcome.results["sum_a"], outcome.results["sum_b"]) == (11791753, 27811967)
    assert [outcome.results[f"side_{axis}"] for axis in "zyx"] == pytest.approx([3, 0.5, 0.5], rel=1e-5)
    assert (outcome.field("b").shape, outcome.field("b").dtype) == ((13, 67, 82), np.uint16)


def test_a_file_of_several_slabs(batch, rng):
    data = rng.integers(0, 2**16, (37, 500, 501), dtype=np.uint16)
    batch.expect(batch.field(**batch.driver.array("large", data)), data)
    batch.verify_layouts()
