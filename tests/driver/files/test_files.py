"""npy and TIFF files in both directions, judged by NumPy and tifffile."""

import struct

import numpy as np
import pytest
import tifffile
from harness import LAYOUTS, assert_same, save_step
from reference import TYPES, positions, random_array

SHAPES = [(21,), (6, 19), (5, 7, 18)]


def save_tiff(batch, data, **options):
    name = f"{batch.name()}.tif"
    tifffile.imwrite(batch.driver.folder / name, data, **({"photometric": "minisblack"} | options))
    return name


def test_npy_in_every_order_and_version(batch, rng):
    for dtype in TYPES:
        for shape in SHAPES:
            data = random_array(rng, shape, dtype)
            swapped = data.astype(data.dtype.newbyteorder(">"))
            for stored in (data, swapped, np.asfortranarray(data), np.asfortranarray(swapped)):
                batch.expect(batch.field(stored), data)
    data = random_array(rng, (3, 4), "int16")
    for version in (2, 3):
        with open(batch.driver.folder / f"version{version}.npy", "wb") as file:
            np.lib.format.write_array(file, data, version=(version, 0))
        batch.expect(batch.field(file=f"version{version}.npy"), data)
    batch.verify_layouts()


def test_format_names_what_the_extension_does_not(batch, rng):
    data = random_array(rng, (3, 5), "uint8")
    with open(batch.driver.folder / "array.dat", "wb") as file:
        np.save(file, data)
    batch.expect(batch.field(file="array.dat", format="npy"), data)
    batch.verify()


def test_reading_tiff(batch, rng):
    variants = [
        {},
        {"byteorder": ">"},
        {"rowsperstrip": 2},
        {"tile": (16, 16)},
        {"compression": "zlib"},
        {"bigtiff": True},
    ]
    for dtype in TYPES:
        for shape in [(20, 37), (5, 18, 21)]:
            data = random_array(rng, shape, dtype)
            for options in variants[: 1 if dtype == "bool" else None]:
                batch.expect(batch.field(file=save_tiff(batch, data, metadata=None, **options)), data)
    batch.verify_layouts()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_writing_tiff(driver, rng, layout):
    arrays = {f"{dtype}_{len(shape)}": random_array(rng, shape, dtype) for dtype in TYPES for shape in SHAPES[1:]}
    fields = {name: driver.array(name, data) for name, data in arrays.items()}
    steps = [{"write": {"field": name, "file": f"{name}.tif"}} for name in arrays]
    outcome = driver.run({"fields": fields, "steps": steps}, "--layout", layout)
    assert outcome.files() == sorted(f"{name}.tif" for name in arrays)
    for name, data in arrays.items():
        stored = data.astype(np.uint8) if data.dtype == bool else data
        assert_same(tifffile.imread(outcome.folder / f"{name}.tif"), stored, name)


def test_tiff_channels_and_frames(batch, rng):
    colour = random_array(rng, (6, 9, 3), "uint8")
    batch.expect(batch.field(file=save_tiff(batch, colour, photometric="rgb"), channel=1), colour[..., 1])
    hyperstack = random_array(rng, (2, 5, 3, 6, 9), "uint16")
    file = save_tiff(batch, hyperstack, imagej=True, metadata={"axes": "TZCYX"})
    batch.expect(batch.field(file=file, frame=1, channel=2), hyperstack[1, :, 2])
    batch.verify()


def test_imagejs_resolution_is_a_spacing_and_a_printers_is_not(batch):
    data = np.zeros((5, 6, 7), np.float32)
    image_j = save_tiff(batch, data, imagej=True, resolution=(4, 2), metadata={"axes": "ZYX", "spacing": 3})
    printed = save_tiff(batch, data, resolution=(300, 300))
    for keys, spacing in [
        ({"file": image_j}, [3, 0.5, 0.25]),
        ({"file": printed}, 1),
        ({"file": image_j, "spacing": 2}, 2),
    ]:
        name = batch.field(**keys)
        for axis, expected in zip("zyx", positions(data.shape, spacing), strict=True):
            batch.expect(batch.update(f"{name} + {axis}"), expected.astype(np.float32))
    batch.verify()


def test_an_imagej_stack_with_one_directory(batch, rng):
    data = random_array(rng, (3, 4, 6), "uint16")
    description = b"ImageJ=1.53t\nimages=3\nslices=3\n\0"
    text_at = 8 + 2 + 10 * 12 + 4
    short, long, text = 3, 4, 2
    tags = [
        (256, long, 1, 6),
        (257, long, 1, 4),
        (258, short, 1, 16),
        (259, short, 1, 1),
        (262, short, 1, 1),
        (270, text, len(description), text_at),
        (273, long, 1, text_at + len(description)),
        (277, short, 1, 1),
        (278, long, 1, 4),
        (279, long, 1, data[0].nbytes),
    ]
    header = struct.pack("<2sHIH", b"II", 42, 8, len(tags)) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
    path = batch.driver.folder / "stack.tif"
    path.write_bytes(header + bytes(4) + description + data.astype("<u2").tobytes())
    assert_same(tifffile.imread(path), data)
    batch.expect(batch.field(file="stack.tif"), data)
    batch.verify_layouts()


def refused(driver, file):
    fields = {"good": {"values": [1]}, "bad": {"file": file}}
    outcome = driver.run({"fields": fields, "steps": [save_step("good"), save_step("bad")]}, status=2)
    assert outcome.files() == []
    return outcome.stderr


@pytest.mark.parametrize("extension", ["npy", "tif"])
@pytest.mark.parametrize("damage", ["empty", "cut off", "text"])
def test_damaged_files_are_refused(driver, extension, damage):
    path = driver.folder / f"damaged.{extension}"
    (np.save if extension == "npy" else tifffile.imwrite)(path, np.ones((40, 50), np.uint16))
    path.write_bytes({"empty": b"", "cut off": path.read_bytes()[:1500], "text": b"not an array\n" * 20}[damage])
    assert path.name in refused(driver, path.name)


@pytest.mark.parametrize(
    "data",
    [np.ones(3, complex), np.array(["a"]), np.ones((2, 2, 2, 2)), np.ones((0, 3))],
    ids=["complex", "text", "four axes", "no cells"],
)
def test_arrays_that_are_no_fields_are_refused(driver, data):
    assert "odd.npy" in refused(driver, driver.array("odd", data)["file"])


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "total"),
    [
        ("100_fiberform.tif", (100, 100, 100), "uint8", 64449827),
        ("minisblack-1c-16b.tiff", (151, 157), "uint16", 733126239),
        ("example_f64_big_endian_fortran.npy", (2, 3, 4), "float64", 276),
    ],
)
def test_real_files(driver, real_file, name, shape, dtype, total):
    path = real_file(name)
    steps = [{"reduce": {"name": "total", "sum": "a"}}, save_step("a")]
    outcome = driver.run({"fields": {"a": {"file": path}}, "steps": steps})
    assert outcome.results["total"] == total
    assert outcome.field("a").shape == shape
    assert_same(outcome.field("a"), (np.load if path.suffix == ".npy" else tifffile.imread)(path).astype(dtype))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_dilation_and_threshold_of_a_real_scan(driver, real_file, layout):
    steps = [
        {"dilate": {"input": "scan", "output": "grown", "element": {"box": 3}}},
        {"reduce": {"name": "total", "sum": "grown"}},
        {"reduce": {"name": "pores", "count": "scan < 90"}},
    ]
    problem = {"fields": {"scan": {"file": real_file("100_fiberform.tif")}}, "steps": steps}
    assert driver.run(problem, "--layout", layout).results == {"total": 82311542, "pores": 832860}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_openings_of_a_real_scan(driver, real_file, layout):
    body = [
        {"opening": {"input": "pores", "output": "wide", "element": {"ball": "r"}}},
        {"reduce": {"name": "kept", "count": "wide"}},
    ]
    steps = [{"update": {"pores": "scan < 90"}}, {"for": {"each": "r", "in": [1, 2, 3], "steps": body}}]
    problem = {"fields": {"scan": {"file": real_file("100_fiberform.tif")}}, "steps": steps}
    assert driver.run(problem, "--layout", layout).results == {"kept": [832223, 830577, 825904]}
