"""Zarr 2 is judged by zarr-python. Zarr 3 is written and read here from its specification, as Debian 12's cannot."""

import itertools
import json
import os
import shutil
import signal

import nibabel
import numcodecs
import numpy as np
import pytest
import zarr
from background import ENDLESS, running, wait_for
from files.test_formats import new_path, refused
from files.test_volumes import written
from harness import HAS_MPI, assert_same
from reference import TYPES, random_array

VERSION_2 = {"zarr_format": 2} if int(zarr.__version__[0]) > 2 else {}
BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
BIG = {"name": "bytes", "configuration": {"endian": "big"}}
ZSTD, GZIP, BLOSC, CRC = ({"name": name} for name in ("zstd", "gzip", "blosc", "crc32c"))
PACKERS = {"zstd": numcodecs.Zstd(), "gzip": numcodecs.GZip(), "blosc": numcodecs.Blosc()}
CELLS = np.arange(7 * 9 * 11, dtype=np.int16).reshape(7, 9, 11)


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return (crc ^ 0xFFFFFFFF).to_bytes(4, "little")


def chunks_of(data, shape):
    """Each chunk's position and its cells, padded to the whole shape."""
    for position in np.ndindex(*(-(-length // side) for length, side in zip(data.shape, shape, strict=True))):
        part = data[tuple(slice(i * side, (i + 1) * side) for i, side in zip(position, shape, strict=True))]
        yield position, np.pad(part, [(0, side - length) for side, length in zip(shape, part.shape, strict=True)])


def encoded(cells, codecs):
    for codec in codecs:
        name, keys = codec["name"], codec.get("configuration", {})
        if name == "transpose":
            cells = cells.transpose(keys["order"])
        elif name == "bytes":
            cells = cells.astype(cells.dtype.newbyteorder(keys["endian"][0])).tobytes()
        elif name == "sharding_indexed":
            cells = shard(cells, keys)
        else:
            cells = cells + crc32c(cells) if name == "crc32c" else bytes(PACKERS[name].encode(cells))
    return cells


def shard(cells, keys):
    """It leaves out the chunks of zeros."""
    parts = [encoded(part, keys["codecs"]) * bool(part.any()) for _, part in chunks_of(cells, keys["chunk_shape"])]
    at_start = keys["index_location"] == "start"
    first = len(encoded(np.zeros(2 * len(parts), np.uint64), keys["index_codecs"])) * at_start
    offsets = itertools.accumulate(map(len, parts), initial=first)
    index = [(offset, len(part)) if part else (2**64 - 1,) * 2 for offset, part in zip(offsets, parts, strict=False)]
    index = encoded(np.array(index, np.uint64), keys["index_codecs"])
    return index + b"".join(parts) if at_start else b"".join(parts) + index


def sharded(chunk, codecs, location="end", index=(BYTES, CRC)):
    keys = {"chunk_shape": chunk, "codecs": codecs, "index_codecs": index, "index_location": location}
    return [{"name": "sharding_indexed", "configuration": keys}]


def save_3(path, data, chunk, codecs=(BYTES, ZSTD), **keys):
    metadata = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": data.shape,
        "data_type": data.dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk}},
        "chunk_key_encoding": {"name": "default"},
        "fill_value": 0,
        "codecs": codecs,
    }
    for position, part in chunks_of(data, chunk):
        file = path.joinpath("c", *map(str, position))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(encoded(part, codecs))
    (path / "zarr.json").write_text(json.dumps(metadata | keys))
    return path


def save_2(path, data, **keys):
    zarr.open_array(str(path), mode="w", shape=data.shape, dtype=data.dtype, **VERSION_2, **keys)[...] = data
    return path


def metadata_of(path):
    return json.loads((path / "zarr.json").read_text())


def load_3(path):
    """One that tessella has written."""
    metadata = metadata_of(path)
    shape, chunk = metadata["shape"], metadata["chunk_grid"]["configuration"]["chunk_shape"]
    cells = np.zeros(np.add(shape, chunk), metadata["data_type"])
    for position, _ in chunks_of(np.empty(shape), chunk):
        stored = path.joinpath("c", *map(str, position)).read_bytes()
        stored = PACKERS["zstd"].decode(stored) if len(metadata["codecs"]) > 1 else stored
        box = tuple(slice(i * side, (i + 1) * side) for i, side in zip(position, chunk, strict=True))
        cells[box] = np.frombuffer(stored, cells.dtype).reshape(chunk)
    return cells[tuple(map(slice, shape))]


def save_image(path, levels, axes, scales, **more):
    datasets = []
    for number, (data, scale) in enumerate(zip(levels, scales, strict=True)):
        save_3(path / f"s{number}", data, [min(4, length) for length in data.shape])
        moves = [{"type": "scale", "scale": scale}, {"type": "translation", "translation": [10] * len(scale)}]
        datasets.append({"path": f"s{number}", "coordinateTransformations": moves})
    ome = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": datasets, **more}]}
    (path / "zarr.json").write_text(json.dumps({"zarr_format": 3, "node_type": "group", "attributes": {"ome": ome}}))
    return path


def space(unit=None, names="zyx"):
    return [{"name": name, "type": "space", **({"unit": unit} if unit else {})} for name in names]


def test_version_2(batch, rng):
    packers = [None, numcodecs.Zstd(), numcodecs.GZip(), numcodecs.Zlib(), numcodecs.Blosc("zstd", shuffle=2)]
    cases = zip(TYPES, itertools.cycle(packers), itertools.cycle("CFC"), itertools.cycle("./"), strict=False)
    for dtype, packer, order, separator in cases:
        data = random_array(rng, (7, 9, 11), dtype)
        stored = data.astype(data.dtype.newbyteorder(">" if separator == "." else "<"))
        keys = {"chunks": (3, 4, 5), "compressor": packer, "order": order, "dimension_separator": separator}
        batch.expect(batch.field(file=save_2(new_path(batch, "zarr"), stored, **keys)), data)
    halves = rng.random((5, 6)).astype(np.float16)
    batch.expect(batch.field(file=f"{save_2(new_path(batch, 'zarr'), halves)}/"), halves.astype(np.float32))
    batch.verify_layouts_and_ranks()


def test_version_3(batch):
    holed = np.where(np.arange(11) < 4, 0, CELLS).astype(np.int16)
    turn = {"name": "transpose", "configuration": {"order": [1, 2, 0]}}
    for codecs in (
        [BIG],
        [turn, BYTES, GZIP, CRC],
        [turn, turn, BYTES, BLOSC, ZSTD],
        sharded([2, 3, 4], [BYTES, ZSTD]),
        sharded([4, 2, 2], [turn, BIG, BLOSC, CRC], "start", [BIG]),
    ):
        path = save_3(new_path(batch, "zarr"), holed, [4, 6, 8], codecs)
        batch.expect(batch.field(file=path), holed)
        batch.expect(batch.field(file=path, **{"from": [3, 1, 5], "to": [6, 8, 10]}), holed[3:6, 1:8, 5:10])
    batch.verify_layouts_and_ranks()


def test_a_missing_chunk_has_the_fill_value(batch):
    data = np.arange(1.0, 6)
    (save_2(old := new_path(batch, "zarr"), data, chunks=2, fill_value=np.nan) / "1").unlink()
    paths = [old]
    for fill in ("NaN", "0x7ff8000000000000"):
        paths.append(save_3(new_path(batch, "zarr"), data, [2], fill_value=fill))
        (paths[-1] / "c" / "1").unlink()
    for path in paths:
        batch.expect(batch.field(file=path), np.array([1, 2, np.nan, np.nan, 5]))
    batch.verify()


def test_levels_channels_and_frames_of_an_image(batch, rng):
    data = rng.integers(0, 999, (2, 3, 4, 6, 8), dtype=np.uint16)
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}, *space("micrometer")]
    axes[2]["unit"] = "nanometer"
    scales = [[1, 1, 300, 0.1, 0.1], [1, 1, 300, 0.2, 0.2]]
    twice = [{"type": "scale", "scale": [1, 1, 1, 1, 2]}]
    levels = [data, data[..., ::2, ::2]]
    path = save_image(new_path(batch, "ome.zarr"), levels, axes, scales, coordinateTransformations=twice)
    fine = batch.field(file=path, frame=1, channel=2)
    coarse = [
        batch.field(frame=0, channel=1, **keys) for keys in ({"file": path, "pyramid_level": 1}, {"file": path / "s1"})
    ]
    batch.expect(fine, data[1, 2])
    for name in coarse:
        batch.expect(name, levels[1][0, 1])
    batch.expect(batch.update(f"x + 0.0 * {fine} > 21.3"), np.broadcast_to(np.arange(8) == 7, (4, 6, 8)))
    fields = batch.verify().report["fields"]
    assert [fields[name]["spacing"] for name in (fine, *coarse)] == [[0.3, 0.1, 0.2], *[[0.3, 0.2, 0.4]] * 2]
    assert fields[fine]["length_unit"] == "um"
    assert "3 channels" in refused(batch.driver, path, frame=0)
    assert "from 0 to 1" in refused(batch.driver, path, pyramid_level=2)


def test_a_nested_level_keeps_its_scale_and_its_zeros(batch):
    path = new_path(batch, "zarr")
    level = {"path": "scale0/image", "coordinateTransformations": [{"type": "scale", "scale": [2, 0.5, 0.5]}]}
    zarr.open_group(str(path), mode="w", **VERSION_2).create_group("scale0")
    (path / ".zattrs").write_text(json.dumps({"multiscales": [{"axes": space(), "datasets": [level]}]}))
    (save_2(path / "scale0" / "image", CELLS) / ".zattrs").write_text(json.dumps({"_ARRAY_DIMENSIONS": list("zyx")}))
    name = batch.field(file=path, dataset="scale0/image")
    batch.expect(name, CELLS)
    assert batch.verify().report["fields"][name]["spacing"] == [2, 0.5, 0.5]


def test_an_axis_without_a_unit_has_no_spacing(batch):
    path = save_image(new_path(batch, "zarr"), [CELLS], space(None, "z") + space("micrometer", "yx"), [[1, 2, 2]])
    assert "(?, 2, 2) um" in batch.driver.call("info", path).stdout


def test_axes_in_another_order_lie_where_their_names_say(batch):
    driver = batch.driver
    path = save_image(new_path(batch, "zarr"), [CELLS], space("millimeter", "xyz"), [[1, 2, 3]])
    again = written(driver, {"file": path}, ["u.zarr"]) / "u.zarr"
    for source in (path, again):
        image = nibabel.load(written(driver, {"file": source}, ["u.nii"]) / "u.nii")
        assert_same(np.asarray(image.dataobj).T, CELLS)
        assert np.abs(image.affine[:3]).tolist() == [[0, 0, 1, 10], [0, 2, 0, 10], [3, 0, 0, 10]]


def test_a_group_as_xarray_writes_it(batch):
    path = new_path(batch, "zarr")
    zarr.open_group(str(path), mode="w", **VERSION_2)
    arrays = {
        "depth": (np.array([[1, 2, -9], [4, 5, 6]], np.int16), {"_ARRAY_DIMENSIONS": ["y", "x"], "scale_factor": 0.5}),
        "y": (np.array([0.0, 30]), {"_ARRAY_DIMENSIONS": ["y"], "units": "m", "missing_value": np.nan}),
        "x": (np.array([5, 25, 45]), {"_ARRAY_DIMENSIONS": ["x"], "units": "m"}),
    }
    for name, (data, attributes) in arrays.items():
        (save_2(path / name, data, fill_value=-9) / ".zattrs").write_text(json.dumps(attributes))
    name = batch.field(file=path)
    batch.expect(name, np.array([[0.5, 1, np.nan], [2, 2.5, 3]], np.float32))
    assert batch.verify().report["fields"][name]["spacing"] == [30, 20]
    save_2(path / "other", CELLS)
    assert "'depth', 'other'" in refused(batch.driver, path)


@pytest.mark.parametrize(
    "codecs", [[BYTES], [BYTES, ZSTD], [BYTES, GZIP], [BYTES, BLOSC], [BYTES, CRC], sharded([2, 3, 4], [BYTES])]
)
def test_a_chunk_that_is_cut_off_is_refused_only_if_it_is_needed(batch, codecs):
    path = save_3(new_path(batch, "zarr"), CELLS, [4, 6, 8], codecs)
    chunk = path / "c" / "1" / "0" / "1"
    chunk.write_bytes(chunk.read_bytes()[:-3])
    message = refused(batch.driver, path)
    assert "c/1/0/1" in message and "cut off" in message
    batch.expect(batch.field(file=path, to=[7, 9, 8]), CELLS[..., :8])
    batch.verify()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"codecs": [BYTES, {"name": "numcodecs.lzma"}]}, "lzma"),
        ({"data_type": "complex64"}, "complex64"),
        ({"shape": [7, -9, 11]}, "shape"),
        ({"shape": [2**40] * 3}, "more than any machine"),
        ({"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [4, 0, 8]}}}, "chunks' shape"),
        ({"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2**20] * 3}}}, "has chunks of"),
        ({"fill_value": 1.5}, "fill value"),
        ({"storage_transformers": [{"name": "x"}]}, "storage_transformers"),
        ({"codecs": 7}, "damaged"),
    ],
)
def test_metadata_that_is_refused(batch, keys, cause):
    path = save_3(new_path(batch, "zarr"), CELLS, [4, 6, 8])
    (path / "zarr.json").write_text(json.dumps(metadata_of(path) | keys))
    assert cause in refused(batch.driver, path)


def halved(data):
    made = np.empty([-(-length // 2) for length in data.shape], data.dtype)
    for cell in np.ndindex(*made.shape):
        under = np.sort(data[tuple(slice(2 * i, 2 * i + 2) for i in cell)], axis=None)
        made[cell] = under.mean(dtype=float) if data.dtype.kind == "f" else under[(under.size - 1) // 2]
    return made


def test_a_written_pyramid(driver, rng, ranks):
    arrays = {"a": rng.integers(0, 9, (7, 9, 11), np.uint32), "b": rng.random((9, 14)), "c": rng.random(9) < 0.5}
    fields = {name: driver.array(name, data, spacing=0.5, origin=3, length_unit="um") for name, data in arrays.items()}
    keys = {"a": {"chunks": [2, 4, 5]}, "b": {"chunks": 4, "compress": False}, "c": {}}
    steps = [{"write": {"field": name, "file": f"{name}.zarr", "levels": 3, **keys[name]}} for name in arrays]
    outcome = driver.run({"fields": fields, "steps": steps}, "--layout", "left" if ranks > 1 else "right")
    assert outcome.files() == ["a.zarr", "b.zarr", "c.zarr"]
    for name, data in arrays.items():
        ome = metadata_of(outcome.folder / f"{name}.zarr")["attributes"]["ome"]
        assert (ome["version"], ome["multiscales"][0]["axes"]) == ("0.5", space("micrometer", "zyx"[-data.ndim :]))
        expected = data
        for level, scale, shift in zip(ome["multiscales"][0]["datasets"], (0.5, 1, 2), (3, 3.25, 3.75), strict=True):
            assert_same(
                load_3(outcome.folder / f"{name}.zarr" / level["path"]), expected, tolerance=1e-15 * (name == "b")
            )
            assert level["coordinateTransformations"] == [
                {"type": "scale", "scale": [scale] * data.ndim},
                {"type": "translation", "translation": [shift] * data.ndim},
            ]
            expected = halved(expected)


def writing(file, **keys):
    return {"fields": {"u": {"shape": [4, 5], "init": 1}}, "steps": [{"write": {"field": "u", "file": file, **keys}}]}


def test_what_a_zarr_replaces(driver):
    def run(problem, status):
        return driver.call("run", driver.problem(problem), status=status).stderr

    path = driver.folder / "u.zarr"
    run(writing("u.zarr", levels=2), 0)
    path.chmod(0o750)
    run(writing("u.zarr/"), 0)
    assert (sorted(os.listdir(path)), path.stat().st_mode & 0o777) == (["0", "zarr.json"], 0o750)
    (path / "0" / "notes.txt").write_text("mine")
    assert "0/notes.txt" in run(writing("u.zarr"), 2)
    run(writing("u.zarr", overwrite=True), 0)
    for source, output in [("u.zarr", "u.zarr"), ("u.zarr/0", "u.zarr"), ("u.zarr", "u.zarr/0/u.npy")]:
        assert "an input" in run(writing(output) | {"fields": {"u": {"file": source}}}, 2)
    (path / "zarr.json").unlink()
    assert "no Zarr" in run(writing("u.zarr", overwrite=True), 2)
    assert os.listdir(path) == ["0"]
    shutil.rmtree(path)
    nested = writing("u.zarr") | {"steps": writing("u.zarr/a.npy")["steps"] + writing("u.zarr")["steps"]}
    assert "would replace" in run(nested, 2)
    assert "lies in" in run(nested | {"steps": nested["steps"][::-1]}, 2)
    assert "gives 1 to 4" in run(writing("u.zarr", levels=5), 2)
    assert "'levels'" in run(writing("u.tif", levels=2), 2)
    assert not list(driver.folder.glob(".tessella*"))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_write_leaves_a_whole_zarr(driver, how):
    steps = [{"update": {"u": "u + 1"}}, {"write": {"field": "u", "file": "u.zarr", "chunks": 8}}]
    problem = {"fields": {"u": {"shape": [24, 32, 32]}}, "steps": [{"repeat": {"times": ENDLESS, "steps": steps}}]}
    out = driver.folder / "out"
    with running(driver, problem, out) as process:
        wait_for(process, lambda: (out / "u.zarr").exists() and len(os.listdir(out)) > 1)
        process.send_signal(how)
        process.wait()
    assert np.unique(load_3(out / "u.zarr" / "0")).size == 1
    assert how == signal.SIGKILL or os.listdir(out) == ["u.zarr"]


@pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI")
def test_ranks_read_and_write_their_own_parts(driver, rng):
    """The first rank sends nothing as it reads, and takes no cells from the others as they write."""
    data = rng.random((12, 16, 20))
    steps = [{"write": {"field": "u", "file": name}} for name in ("u.vtkhdf", "u.nii")]
    steps += [{"write": {"field": "u", "file": "u.zarr", "chunks": [4, 16, 20]}}]
    steps += [{"repeat": {"times": 3, "steps": [{"write": {"field": "u", "file": "film.vtkhdf"}}]}}]
    problem = {"fields": {"u": {"file": save_3(driver.folder / "u.zarr", data, [5, 5, 5])}}, "steps": steps}
    driver.ranks, driver.environment["OMP_NUM_THREADS"] = 3, "1"
    outcome = driver.run(problem, "--decomposition", "3,1,1")
    assert outcome.report["bytes_sent"] == 0
    assert_same(load_3(outcome.folder / "u.zarr" / "0"), data)
    driver.environment["TESSELLA_MPI_READERS"] = "2"
    for keys in ({"file": "u.zarr"}, {"file": "film.vtkhdf", "frame": 2}):
        again = {"fields": {"u": keys | {"file": outcome.folder / keys["file"]}}, "steps": writing("u.npy")["steps"]}
        assert_same(driver.run(again).field("u"), data)
