"""The CPU's cases, and its peers among array libraries. A peer that accepts an output array is given one."""

import cases
import compiled_loops as loops
import numpy as np
import region_cases
import stencil_compilers as stencils
from cases import Input, Trial, ball, clocked


def filling(out, call):
    call()
    return Trial(out, clocked(call))


def returning(call):
    return Trial(call(), clocked(call))


def numpy_permute(cells):
    out = np.empty(cells.shape[::-1], cells.dtype)
    return filling(out, lambda: np.copyto(out, cells.transpose(2, 1, 0)))


def scipy_filter(name, cells, **keys):
    from scipy import ndimage

    out = np.empty_like(cells)
    return filling(out, lambda: getattr(ndimage, name)(cells, output=out, **keys))


def scipy_box(side, cells):
    return scipy_filter("grey_dilation", cells, size=side)


def scipy_ball(radius, cells):
    return scipy_filter("grey_dilation", cells, footprint=ball(radius))


def scipy_median(footprint, cells):
    return scipy_filter("median_filter", cells, footprint=footprint)


def scipy_gaussian(cells):
    return scipy_filter("gaussian_filter", cells, sigma=2)


def scipy_distance(cells):
    from scipy import ndimage

    return returning(lambda: ndimage.distance_transform_edt(cells))


def edt_distance(cells):
    import edt

    return returning(lambda: edt.edt(cells, black_border=False, parallel=cases.threads()))


def opencv_dilation(footprint, cells):
    import cv2

    cv2.setNumThreads(cases.threads())
    kernel, out = footprint.astype(np.uint8), np.empty_like(cells)
    return filling(out, lambda: cv2.dilate(cells, kernel, out))


def opencv_box(side, cells):
    return opencv_dilation(np.ones((side, side)), cells)


def opencv_disk(radius, cells):
    return opencv_dilation(ball(radius, rank=2), cells)


def opencv_median(footprint, cells):
    """Of a box, with the nearest cell beyond a face."""
    import cv2

    cv2.setNumThreads(cases.threads())
    out = np.empty_like(cells)
    return filling(out, lambda: cv2.medianBlur(cells, len(footprint), out))


def diplib_ball(radius, cells):
    import diplib

    def image(array):
        # Without None, a short axis may be taken for colour channels.
        return diplib.Image(array, None)

    diplib.SetNumberOfThreads(cases.threads())
    # DIPlib's own ellipse of this width has the radius + 1/2, and so more taps.
    element = diplib.SE(image(ball(radius)))
    out = np.empty_like(cells)
    source, target = image(cells), image(out)
    return filling(out, lambda: diplib.Dilation(source, out=target, se=element))


def all_cases(shrunk):
    """`shrunk` maps a full side length to the one to use."""
    side = shrunk(256)
    picture, skewed = Input("uint8", shrunk(4096), rank=2), Input("skewed", shrunk(4096), rank=2)
    return [
        cases.permute(side, {"NumPy": numpy_permute}),
        cases.dilation("box", 15, Input("float32", side), {"SciPy": scipy_box}),
        cases.dilation("box", 3, picture, {"OpenCV": opencv_box}),
        cases.dilation("box", 15, picture, {"OpenCV": opencv_box}),
        cases.dilation("box", 101, skewed, {"OpenCV": opencv_box}),
        cases.dilation("ball", 5, picture, {"OpenCV": opencv_disk}),
        cases.dilation("ball", 25, skewed, {"OpenCV": opencv_disk}),
        cases.dilation("ball", 3, Input("uint8", side), {"SciPy": scipy_ball, "DIPlib": diplib_ball}),
        cases.distance(side, {"SciPy": scipy_distance, "edt": edt_distance}),
        cases.median("box", 3, Input("uint8", side), {"SciPy": scipy_median}),
        cases.median("box", 5, Input("uint16", shrunk(128)), {"SciPy": scipy_median}),
        cases.median("ball", 10, Input("uint16", shrunk(1024), rank=2), {"SciPy": scipy_median}),
        *(cases.median("box", size, picture, {"OpenCV": opencv_median}, "nearest") for size in (3, 5, 7, 21)),
        *region_cases.all_cases(side, "numpy"),
        cases.gaussian(side, {"SciPy": scipy_gaussian}),
        cases.heat(
            shrunk(512), {"Devito": stencils.devito_heat, "pystencils": stencils.pystencils_heat, "loops": loops.heat}
        ),
        cases.wave(side, {"Devito": stencils.devito_wave, "pystencils": stencils.pystencils_wave, "loops": loops.wave}),
        cases.lattice(shrunk(128), {"loops": loops.lattice}),
    ]
