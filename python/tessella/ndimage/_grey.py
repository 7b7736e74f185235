"""Grey morphology and rank filters."""

import math
import operator
import warnings
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from .. import steps
from .._errors import InputError
from ._image import Axes, Image, Modes, PerAxis


def _element(image: Image, size: PerAxis | None, footprint: Any, structure: Any, origin: PerAxis) -> dict[str, Any]:
    element: dict[str, Any] = {}
    if footprint is not None:
        element["footprint"] = image.spread("footprint", footprint, bool)
    if structure is not None:
        element["heights"] = image.spread("structure", structure, np.float64)
    if size is None and not element:
        raise InputError("give a size, a footprint or a structure")
    if size is not None and element:
        warnings.warn("size has no effect beside a footprint or a structure", stacklevel=3)
    return image.placed(element or image.box(1 if size is None else size), origin)


def _window(
    step: Callable[..., Any], image: Image, element: dict[str, Any], output: Any, mode: Modes, cval: float, **keys: Any
) -> Any:
    """Heights and a constant may lie beyond the input's type, if the output's holds them."""
    cells = image.array
    boundary = image.boundary(mode, cval)
    if output is not None and ("heights" in element or cval):
        dtype = image.output_type(output)
        cells = image.as_type(dtype) if np.can_cast(image.dtype, dtype) else cells
    return image.apply(step, cells, output, element=element, boundary=boundary, **keys)


class Morphology(Protocol):
    def __call__(
        self,
        input: Any,
        size: PerAxis | None = None,
        footprint: Any = None,
        structure: Any = None,
        output: Any = None,
        mode: Modes = "reflect",
        cval: float = 0.0,
        origin: PerAxis = 0,
        *,
        axes: Axes = None,
    ) -> Any: ...


def _morphology(name: str, step: Callable[..., Any]) -> Morphology:
    def function(
        input: Any,
        size: PerAxis | None = None,
        footprint: Any = None,
        structure: Any = None,
        output: Any = None,
        mode: Modes = "reflect",
        cval: float = 0.0,
        origin: PerAxis = 0,
        *,
        axes: Axes = None,
    ) -> Any:
        image = Image(input, axes)
        return _window(step, image, _element(image, size, footprint, structure, origin), output, mode, cval)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"As scipy.ndimage.{name}, by tessella.{step.__name__}."
    return function


grey_dilation = _morphology("grey_dilation", steps.dilate)
grey_erosion = _morphology("grey_erosion", steps.erode)
grey_opening = _morphology("grey_opening", steps.opening)
grey_closing = _morphology("grey_closing", steps.closing)
morphological_gradient = _morphology("morphological_gradient", steps.gradient)
white_tophat = _morphology("white_tophat", steps.white_tophat)
black_tophat = _morphology("black_tophat", steps.black_tophat)


def minimum_filter(
    input: Any,
    size: PerAxis | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.minimum_filter, by tessella.erode."""
    image = Image(input, axes)
    return _window(steps.erode, image, _element(image, size, footprint, None, origin), output, mode, cval)


def maximum_filter(
    input: Any,
    size: PerAxis | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.maximum_filter, by tessella.dilate."""
    image = Image(input, axes)
    element = _element(image, size, footprint, None, origin)
    return _window(steps.dilate, image, element, output, mode, cval, reflect_element=False)


def minimum_filter1d(
    input: Any, size: int, axis: int = -1, output: Any = None, mode: str = "reflect", cval: float = 0.0, origin: int = 0
) -> Any:
    """As scipy.ndimage.minimum_filter1d."""
    return minimum_filter(input, size, None, output, mode, cval, origin, axes=[axis])


def maximum_filter1d(
    input: Any, size: int, axis: int = -1, output: Any = None, mode: str = "reflect", cval: float = 0.0, origin: int = 0
) -> Any:
    """As scipy.ndimage.maximum_filter1d."""
    return maximum_filter(input, size, None, output, mode, cval, origin, axes=[axis])


def median_filter(
    input: Any,
    size: PerAxis | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.median_filter, by tessella.median."""
    image = Image(input, axes)
    return _window(steps.median, image, _element(image, size, footprint, None, origin), output, mode, cval)


def percentile_filter(
    input: Any,
    percentile: float,
    size: PerAxis | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.percentile_filter, by tessella.percentile."""
    image = Image(input, axes)
    element = _element(image, size, footprint, None, origin)
    return _window(steps.percentile, image, element, output, mode, cval, q=float(percentile))


def rank_filter(
    input: Any,
    rank: int,
    size: PerAxis | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.rank_filter, by tessella.percentile."""
    image = Image(input, axes)
    element = _element(image, size, footprint, None, origin)
    count = math.prod(map(int, element["box"])) if "box" in element else np.count_nonzero(element["footprint"])
    if not -count <= operator.index(rank) < count:
        raise InputError(f"the rank {rank} is not among the footprint's {count} cells")
    return _window(steps.percentile, image, element, output, mode, cval, q=100 * (int(rank) % count + 0.5) / count)
