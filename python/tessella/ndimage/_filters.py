"""Linear filters and resampling."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import steps
from .._arrays import BOOL
from .._errors import InputError
from ._image import Axes, Image, Modes, PerAxis, Small, unsupported

GAUSSIAN_SIGMAS = 4.0
"""Where the step cuts its weights."""


def _filtered(step: Callable[..., Any], image: Image, output: Any, **keys: Any) -> Any:
    if image.output_type(output) == BOOL:
        raise InputError("a bool output cannot hold weighted sums; pass output=numpy.float32, or another type")
    return image.apply(step, image.array, output, **keys)


def _centred(weights: Small, origins: Sequence[int]) -> Small:
    """With zeros around them, so that the origin lies at their middle."""
    margins = []
    for length, origin in zip(weights.shape, origins, strict=True):
        before = length // 2 + origin
        after = length - 1 - before
        if min(before, after) < 0:
            raise InputError(f"the origin {origin} lies outside {length} weights")
        margins.append((max(after - before, 0), max(before - after, 0)))
    return np.pad(weights, margins)


def _weighted(step: Callable[..., Any], image: Image, weights: Any, output: Any, boundary: Any, origin: PerAxis) -> Any:
    cells = image.spread("weights", weights, np.float64)
    if any(origins := image.per_axis("origin", origin, 0)):
        cells = _centred(cells, origins)
    return _filtered(step, image, output, weights=cells, boundary=boundary)


def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.correlate, by tessella.correlate."""
    image = Image(input, axes)
    return _weighted(steps.correlate, image, weights, output, image.boundary(mode, cval), origin)


def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.convolve, by tessella.convolve."""
    image = Image(input, axes)
    return _weighted(steps.convolve, image, weights, output, image.boundary(mode, cval), origin)


def correlate1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """As scipy.ndimage.correlate1d."""
    return correlate(input, weights, output, mode, cval, origin, axes=[axis])


def convolve1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """As scipy.ndimage.convolve1d."""
    return convolve(input, weights, output, mode, cval, origin, axes=[axis])


def laplace(input: Any, output: Any = None, mode: Modes = "reflect", cval: float = 0.0, *, axes: Axes = None) -> Any:
    """As scipy.ndimage.laplace, by tessella.correlate."""
    image = Image(input, axes)
    weights = _second_differences(tuple(image.per_axis("axes", 3, 1)))
    return _filtered(steps.correlate, image, output, weights=weights, boundary=image.boundary(mode, cval))


@functools.cache
def _second_differences(shape: tuple[int, ...]) -> Small:
    steps_away = sum(abs(index - length // 2) for index, length in zip(np.indices(shape), shape, strict=True))
    return np.select([steps_away == 0, steps_away == 1], [-2.0 * shape.count(3) or 1.0, 1.0])  # along no axis, a copy


def gaussian_filter(
    input: Any,
    sigma: PerAxis,
    order: PerAxis = 0,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | Sequence[int | None] | None = None,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.gaussian_filter, by tessella.gaussian. The weights must end at 4 sigma."""
    image = Image(input, axes)
    sigmas = image.per_axis("sigma", sigma, 0)
    if truncate != GAUSSIAN_SIGMAS or radius is not None:
        for one, given in zip(sigmas, image.per_axis("radius", radius, None), strict=True):
            if one and (int(truncate * one + 0.5) if given is None else given) != int(GAUSSIAN_SIGMAS * one + 0.5):
                raise unsupported("a truncate or a radius other than 4 sigma")
    orders = None
    if type(order) is not int or order:
        orders = [taken if one else 0 for one, taken in zip(sigmas, image.per_axis("order", order, 0), strict=True)]
    return _filtered(steps.gaussian, image, output, sigma=sigmas, order=orders, boundary=image.boundary(mode, cval))


def gaussian_filter1d(
    input: Any,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Any:
    """As scipy.ndimage.gaussian_filter1d."""
    return gaussian_filter(input, sigma, order, output, mode, cval, truncate, radius=radius, axes=[axis])


def uniform_filter(
    input: Any,
    size: PerAxis = 3,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.uniform_filter, by tessella.local_mean."""
    image = Image(input, axes)
    element = image.placed(image.box(size), origin)
    return _filtered(steps.local_mean, image, output, element=element, boundary=image.boundary(mode, cval))


def uniform_filter1d(
    input: Any, size: int, axis: int = -1, output: Any = None, mode: str = "reflect", cval: float = 0.0, origin: int = 0
) -> Any:
    """As scipy.ndimage.uniform_filter1d."""
    return uniform_filter(input, size, output, mode, cval, origin, axes=[axis])


def zoom(
    input: Any,
    zoom: PerAxis,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Any:
    """As scipy.ndimage.zoom, by tessella.resize: only with order 0 or 1, mode="nearest" and grid_mode=True.

    Those leave `cval` and `prefilter` nothing to do.
    """
    if order not in (0, 1) or mode != "nearest" or not grid_mode:
        raise unsupported('a zoom other than with order 0 or 1, mode="nearest" and grid_mode=True')
    image = Image(input)
    if image.is_empty:
        raise unsupported("a zoom of no cells")
    factors = image.per_axis("zoom", zoom, 1)
    shape = [round(length * factor) for length, factor in zip(image.array.shape, factors, strict=True)]
    if order == 0:
        return image.apply(steps.resize, image.array, output, shape=shape, with_="nearest")
    return _filtered(steps.resize, image, output, shape=shape)
