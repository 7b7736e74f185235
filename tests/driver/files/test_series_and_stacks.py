"""The planes that a field reads are those of its series, channel and frame, in their true order."""

import h5py
import numpy as np
import pytest
import tifffile
from files.test_files import save_tiff
from files.test_formats import new_path, refused, save_hdf5, save_image, save_nrrd
from harness import HAS_MPI, assert_same

CELLS = np.arange(2 * 3 * 5 * 6, dtype=np.uint16).reshape(2, 3, 5, 6)
PAGES = CELLS.reshape(6, 5, 6)


def verify_everywhere(batch):
    batch.verify_layouts()
    if HAS_MPI:
        batch.driver.ranks = 2
        batch.verify()


def ome(planes):
    """Describes 2 channels of 3 slices, with the elements `planes`."""
    return (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:1">'
        '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" '
        'SizeX="6" SizeY="5" SizeZ="3" SizeC="2" SizeT="1"><Channel ID="Channel:0:0" SamplesPerPixel="1"/>'
        f'<Channel ID="Channel:0:1" SamplesPerPixel="1"/>{planes}</Pixels></Image></OME>'
    )


def save_series(batch, arrays, as_ome=False, **options):
    with tifffile.TiffWriter(path := new_path(batch, "tif"), ome=as_ome) as file:
        for data in arrays:
            file.write(data, photometric="minisblack", **options)
    return path


def test_descriptions_that_order_the_pages(batch):
    order = [4, 0, 5, 2, 1, 3]
    mapped = "".join(f'<TiffData IFD="{i}" FirstC="{p // 3}" FirstZ="{p % 3}"/>' for i, p in enumerate(order))
    runs = '<TiffData IFD="3" PlaneCount="3"/><TiffData IFD="0" FirstC="1" PlaneCount="3"/>'
    own = '<TiffData PlaneCount="6"><UUID FileName="renamed.ome.tif">urn:uuid:1</UUID></TiffData>'
    for pages, description in [
        (PAGES[order], ome(mapped)),
        (np.roll(PAGES, 3, axis=0), ome(runs)),
        (PAGES, ome(own)),
        (PAGES, ome("<TiffData/>").replace('" ', '"\n')),
        (PAGES, ome("<TiffData/>").replace('"', "'")),
        (PAGES, "ImageJ=1.53t\nimages=6\nchannels=2\nslices=3\nhyperstack=true\norder=zct\n"),
    ]:
        file = save_tiff(batch, pages, description=description, metadata=None)
        assert_same(tifffile.imread(batch.driver.folder / file), CELLS, description)
        for channel in (0, 1):
            batch.expect(batch.field(file=file, channel=channel), CELLS[channel])
    file = save_tiff(batch, CELLS, metadata={"axes": "ZQYX"})
    batch.expect(batch.field(file=file, frame=2), CELLS[:, 2])
    batch.expect(batch.field(file=save_tiff(batch, CELLS, metadata={"axes": "QZYX"}), frame=1), CELLS[1])
    verify_everywhere(batch)
    batch.driver.ranks = 1
    assert "frame" in refused(batch.driver, file)


def test_one_file_of_a_set_is_refused_naming_another(batch):
    planes = "".join(
        f'<TiffData FirstC="{c}" PlaneCount="3"><UUID FileName="part{c}.ome.tif">urn:uuid:{c + 1}</UUID></TiffData>'
        for c in (0, 1)
    )
    for c in (0, 1):
        text = ome(planes).replace('UUID="urn:uuid:1"', f'UUID="urn:uuid:{c + 1}"')
        options = {"description": text, "metadata": None, "photometric": "minisblack"}
        tifffile.imwrite(batch.driver.folder / f"part{c}.ome.tif", CELLS[c], **options)
    assert_same(tifffile.imread(batch.driver.folder / "part0.ome.tif"), CELLS)
    assert "part1.ome.tif" in refused(batch.driver, "part0.ome.tif", channel=1)
    assert "part0.ome.tif" in refused(batch.driver, "part1.ome.tif", channel=0)


def test_series_picks_one_of_several(batch):
    unequal = [CELLS[0], CELLS[1, :2, :4].astype(np.float32)]
    for arrays, options in [
        (CELLS, {}),
        (unequal, {}),
        (CELLS, {"as_ome": True, "metadata": {"axes": "ZYX"}}),
        (CELLS[:, 0], {"as_ome": True}),
        (unequal, {"metadata": None}),
    ]:
        path = save_series(batch, arrays, **options)
        assert "series" in refused(batch.driver, path)
        for number, data in enumerate(arrays):
            assert_same(tifffile.imread(path, series=number), data)
            batch.expect(batch.field(file=path, series=number), data)
    assert "series" in refused(batch.driver, path, series=2)
    batch.expect(batch.field(file=save_series(batch, PAGES)), PAGES)  # written a page at a time
    batch.expect(batch.field(file=save_series(batch, [PAGES]), series=0), PAGES)
    verify_everywhere(batch)


def test_nrrd_axes_that_are_not_space(batch):
    def nrrd(data, kinds, *lines):
        return save_nrrd(new_path(batch, "nrrd"), data, f"kinds: {kinds}", *lines)

    colours = np.moveaxis(CELLS, 1, -1)
    picture = nrrd(colours[0], "RGB-color domain domain")
    directions = ["space: LPS", "space directions: none (0.25,0,0) (0,0.5,0) (0,0,3)"]
    volume = batch.field(file=nrrd(colours, "vector domain domain domain", *directions), channel=2)
    batch.expect(volume, CELLS[:, 2])
    batch.expect(batch.update(f"0 * {volume} + hz + hx"), np.full((2, 5, 6), 3.25, np.float32))
    batch.expect(batch.field(file=picture, channel=1), CELLS[0, 1])
    batch.expect(batch.field(file=nrrd(CELLS, "domain domain domain list"), channel=1), CELLS[1])
    batch.expect(batch.field(file=nrrd(CELLS, "space space list space"), channel=1), CELLS[:, 1])
    batch.expect(batch.field(file=(film := nrrd(CELLS, "space space space time")), frame=1), CELLS[1])
    batch.expect(batch.field(file=nrrd(PAGES[..., None], "list domain domain domain")), PAGES)
    assert "channel" in refused(batch.driver, picture)
    assert "channel" in refused(batch.driver, picture, channel=3)
    assert "frame" in refused(batch.driver, film)
    verify_everywhere(batch)


def test_hdf5_and_npy_with_more_than_three_axes(batch):
    def hdf5(data):
        return save_hdf5(new_path(batch, "h5"), data)

    for shape in [(6, 5, 6, 1), (1, 1, 6, 5, 6), (6, 1, 5, 6)]:
        batch.expect(batch.field(file=hdf5(PAGES.reshape(shape))), PAGES)
        batch.expect(batch.field(np.asfortranarray(PAGES.reshape(shape))), PAGES)
    batch.expect(batch.field(file=hdf5(PAGES[:1])), PAGES[:1])
    colours = np.stack([PAGES, PAGES + 1000, PAGES + 2000], axis=-1)
    batch.expect(batch.field(file=hdf5(colours), channel=2), PAGES + 2000)
    batch.expect(batch.field(file=hdf5(CELLS), channel=1), CELLS[1])
    batch.expect(batch.field(file=hdf5(CELLS), frame=1), CELLS[1])
    batch.expect(batch.field(file=hdf5(np.stack([colours, colours + 1])), frame=1, channel=1), PAGES + 1001)
    assert "channel" in refused(batch.driver, hdf5(colours))
    verify_everywhere(batch)


def test_vtkhdf_steps_may_share_their_cells(batch):
    with h5py.File(path := new_path(batch, "vtkhdf"), "w") as file:
        file["VTKHDF/PointData/u"] = CELLS
        file["VTKHDF/Steps/Values"] = [0.0, 1.0, 2.0]
        file["VTKHDF/Steps/PointDataOffsets/u"] = [0, 0, 1]
        file["VTKHDF/Steps"].attrs["NSteps"] = 3
        file["VTKHDF"].attrs.update(Version=[2, 0], Type=np.bytes_("ImageData"), WholeExtent=[0, 5, 0, 4, 0, 2])
    for frame, stored in enumerate([0, 0, 1]):
        batch.expect(batch.field(file=path, frame=frame), CELLS[stored])
    batch.verify_layouts()
    assert "frame" in refused(batch.driver, path, frame=3)


def save_slices(batch, names):
    (folder := batch.driver.folder / batch.name()).mkdir()
    return folder, [save_image(folder / f"{name}.tif", page) for name, page in zip(names, PAGES, strict=False)]


def test_slices_are_ordered_by_value(batch):
    for names in [
        "a_0 a_0.25 a_0.5 a_1",
        "z-2 z-1 z0 z1 z2",
        "z_-1.5 z_-0.5 z_0.5",
        "slice-1 slice-2 slice-3",  # a hyphen, not a sign
        "scan.8 scan.9 scan.10",
        "z_-0.3 z_-0.2 z_-0.1",
        "scan_-001 scan_-002 scan_-003",
        "2024-01-30 2024-01-31 2024-02-01",
        "ndvi_20231231 ndvi_20240101 ndvi_20240117",
        "s0 s5 s10 s15",
        "2024-01-05_z098_ch1 2024-01-05_z099_ch1 2024-01-05_z100_ch1",
    ]:
        folder, paths = save_slices(batch, names.split())
        batch.expect(batch.field(file=folder), PAGES[: len(paths)])
    verify_everywhere(batch)


@pytest.mark.parametrize(
    "names", ["s1 s2 s4 s5", "s0_ch0 s0_ch1 s1_ch0 s1_ch1", "s1 s01 s2", "s1 s2 s3 overview", "s_-1 s_-2 s_-3"]
)
def test_slices_that_make_no_stack_need_a_list(batch, names):
    folder, paths = save_slices(batch, names.split())
    message = refused(batch.driver, f"{folder.name}/*.tif")
    assert "list" in message or "file: [" in message
    batch.expect(batch.field(file=[f"{folder.name}/{path.name}" for path in paths[::-1]]), PAGES[: len(paths)][::-1])
    batch.verify()


def test_a_list_names_the_slice_that_is_absent(batch):
    assert "absent.tif" in refused(batch.driver, [*save_slices(batch, ["s1", "s2"])[1], "absent.tif"])
