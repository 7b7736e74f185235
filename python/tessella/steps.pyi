# Printed by `python -m tessella._stubs` from the steps' definitions.
from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

from ._arrays import Array, Shaped

__all__ = [
    "black_tophat",
    "closing",
    "convolve",
    "correlate",
    "crop",
    "dilate",
    "distance",
    "erode",
    "fill_holes",
    "gaussian",
    "gradient",
    "histogram",
    "label",
    "local_mean",
    "local_std",
    "local_thickness",
    "maxima",
    "measure",
    "median",
    "minima",
    "opening",
    "percentile",
    "permute",
    "probe",
    "project",
    "reconstruct",
    "resize",
    "select",
    "solve",
    "surface",
    "threshold",
    "tortuosity",
    "update",
    "watershed",
    "white_tophat",
]

def dilate(
    input: Array,
    element: Mapping[str, Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    iterations: float | str | Shaped | None = None,
    nan: str | None = None,
    extent: str | None = None,
    reflect_element: bool | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The greatest of the cells under an element, plus its heights.

    input            the field to read
    element          {box: n}, {ball: r}, {diamond: r}, {footprint: ...}, {heights: ...}, {rolling_ball: r} or {paraboloid: a}
    boundary         what lies outside; default: the input's own
    iterations       how often each dilation or erosion is applied; default 1
    nan              propagate (default) or skip
    extent           same (default), or valid: only the cells whose window lies inside
    reflect_element  false makes a dilation read f[x + k], as OpenCV does; default true
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def erode(
    input: Array,
    element: Mapping[str, Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    iterations: float | str | Shaped | None = None,
    nan: str | None = None,
    extent: str | None = None,
    reflect_element: bool | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The least of the cells under an element, less its heights.

    input            the field to read
    element          {box: n}, {ball: r}, {diamond: r}, {footprint: ...}, {heights: ...}, {rolling_ball: r} or {paraboloid: a}
    boundary         what lies outside; default: the input's own
    iterations       how often each dilation or erosion is applied; default 1
    nan              propagate (default) or skip
    extent           same (default), or valid: only the cells whose window lies inside
    reflect_element  false makes a dilation read f[x + k], as OpenCV does; default true
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def opening(
    input: Array,
    element: Mapping[str, Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    iterations: float | str | Shaped | None = None,
    nan: str | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The dilation of the erosion.

    input            the field to read
    element          {box: n}, {ball: r}, {diamond: r}, {footprint: ...}, {heights: ...}, {rolling_ball: r} or {paraboloid: a}
    boundary         what lies outside; default: the input's own
    iterations       how often each dilation or erosion is applied; default 1
    nan              propagate (default) or skip
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def closing(
    input: Array,
    element: Mapping[str, Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    iterations: float | str | Shaped | None = None,
    nan: str | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The erosion of the dilation.

    input            the field to read
    element          {box: n}, {ball: r}, {diamond: r}, {footprint: ...}, {heights: ...}, {rolling_ball: r} or {paraboloid: a}
    boundary         what lies outside; default: the input's own
    iterations       how often each dilation or erosion is applied; default 1
    nan              propagate (default) or skip
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def gradient(
    input: Array,
    element: Mapping[str, Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    iterations: float | str | Shaped | None = None,
    nan: str | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The dilation less the erosion.

    input            the field to read
    element          {box: n}, {ball: r}, {diamond: r}, {footprint: ...}, {heights: ...}, {rolling_ball: r} or {paraboloid: a}
    boundary         what lies outside; default: the input's own
    iterations       how often each dilation or erosion is applied; default 1
    nan              propagate (default) or skip
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def white_tophat(
    input: Array,
    element: Mapping[str, Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    iterations: float | str | Shaped | None = None,
    nan: str | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The input less its opening.

    input            the field to read
    element          {box: n}, {ball: r}, {diamond: r}, {footprint: ...}, {heights: ...}, {rolling_ball: r} or {paraboloid: a}
    boundary         what lies outside; default: the input's own
    iterations       how often each dilation or erosion is applied; default 1
    nan              propagate (default) or skip
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def black_tophat(
    input: Array,
    element: Mapping[str, Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    iterations: float | str | Shaped | None = None,
    nan: str | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The closing less the input.

    input            the field to read
    element          {box: n}, {ball: r}, {diamond: r}, {footprint: ...}, {heights: ...}, {rolling_ball: r} or {paraboloid: a}
    boundary         what lies outside; default: the input's own
    iterations       how often each dilation or erosion is applied; default 1
    nan              propagate (default) or skip
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def median(
    input: Array,
    element: Mapping[str, Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The median of the cells under a flat element.

    input            the field to read
    element          {box: n}, {ball: r}, {diamond: r} or {footprint: ...}
    boundary         what lies outside; default: the input's own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def percentile(
    input: Array,
    element: Mapping[str, Any],
    q: float | str | Shaped,
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """A percentile of the cells under a flat element.

    input            the field to read
    element          {box: n}, {ball: r}, {diamond: r} or {footprint: ...}
    q                from 0, the least, to 100; a negative one counts from 100
    boundary         what lies outside; default: the input's own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def distance(
    input: Array,
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The exact Euclidean distance to the nearest zero cell, by spacing.

    input            the field to read
    boundary         what lies outside; default: the input's own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def local_thickness(
    input: Array,
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The radius of the largest inscribed ball that covers each non-zero cell.

    input            the field to read
    boundary         what lies outside; default: the input's own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def correlate(
    input: Array,
    weights: Shaped | Sequence[Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """A weighted sum of each cell's neighbours.

    input            the field to read
    weights          nested lists, or a field
    boundary         what lies outside; default: the input's own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def convolve(
    input: Array,
    weights: Shaped | Sequence[Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The same, with the weights reversed.

    input            the field to read
    weights          nested lists, or a field
    boundary         what lies outside; default: the input's own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def gaussian(
    input: Array,
    sigma: float | str | Sequence[float | str] | Shaped,
    *,
    order: float | str | Sequence[float | str] | Shaped | None = None,
    units: str | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """Blur by a Gaussian that is cut at 4 sigma, or by its derivative.

    input            the field to read
    sigma            in cells: one number, or one for each axis
    order            of the derivative, likewise; default 0
    units            of sigma and the derivatives: cells (default) or physical
    boundary         what lies outside; default: the input's own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def local_mean(
    input: Array,
    element: Mapping[str, Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The mean of the cells under a flat element.

    input            the field to read
    element          {box: n}, {ball: r}, {diamond: r} or {footprint: ...}
    boundary         what lies outside; default: the input's own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def local_std(
    input: Array,
    element: Mapping[str, Any],
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """The standard deviation of the cells under a flat element.

    input            the field to read
    element          {box: n}, {ball: r}, {diamond: r} or {footprint: ...}
    boundary         what lies outside; default: the input's own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

@overload
def label(
    input: Array,
    *,
    connectivity: float | str | Shaped | None = None,
    by_value: bool | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
    return_result: Literal[False] | None = None,
) -> Array:
    """Number the connected non-zero cells from 1, as scipy.ndimage.label does.

    input            the field to read
    connectivity     1 (default) joins cells across faces; up to the rank, across corners too
    by_value         true joins only equal cells
    boundary         only periodic axes matter; default: the fields' own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input
    return_result    true returns the output and the result, or a dict of results; in a problem, a result for the number of regions

    An array's own boundary is reflect.
    """

@overload
def label(
    input: Array,
    *,
    connectivity: float | str | Shaped | None = None,
    by_value: bool | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
    return_result: Literal[True],
) -> tuple[Array, Any]:
    """Number the connected non-zero cells from 1, as scipy.ndimage.label does.

    input            the field to read
    connectivity     1 (default) joins cells across faces; up to the rank, across corners too
    by_value         true joins only equal cells
    boundary         only periodic axes matter; default: the fields' own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input
    return_result    true returns the output and the result, or a dict of results; in a problem, a result for the number of regions

    An array's own boundary is reflect.
    """

def measure(
    labels: Shaped,
    *,
    intensity: Shaped | None = None,
    columns: str | Sequence[str] | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
) -> Any:
    """Make a table with a row for each label.

    labels           a field of integers, in which 0 is no region
    intensity        a field for the columns sum, mean, min, max and std
    columns          in place of cells, volume, centroid_x, from_x, to_x and their like; also surface, euler, diameter, length_1, touches_x_low, touches_x_high and size_rank
    boundary         only periodic axes matter; default: the fields' own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0

    An array's own boundary is reflect.
    """

def select(
    labels: Array,
    keep: float | str | Shaped,
    *,
    intensity: Shaped | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """Keep the regions for which a formula of their columns holds, and zero the rest.

    labels           a field of integers, in which 0 is no region
    keep             a condition of any columns that measure has
    intensity        a field for the columns sum, mean, min, max and std
    boundary         only periodic axes matter; default: the fields' own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def surface(
    input: Shaped,
    *,
    against: Shaped | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
) -> Any:
    """The area between the non-zero cells and the rest, by spacing.

    input            the field to read
    against          a mask: only the area towards its cells counts
    boundary         only periodic axes matter; default: the fields' own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0

    An array's own boundary is reflect.
    """

def reconstruct(
    input: Array,
    mask: Shaped,
    *,
    by: str | None = None,
    connectivity: float | str | Shaped | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """Dilate the input under a mask until nothing changes, or erode it above one.

    input            the field to read
    mask             the field that bounds it; a NaN is a wall
    by               dilation (default) or erosion
    connectivity     the rank (default) joins cells across corners too; 1 only across faces
    boundary         only periodic axes matter; default: the fields' own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def fill_holes(
    input: Array,
    *,
    connectivity: float | str | Shaped | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """Raise each basin to the level at which it spills over a face.

    input            the field to read
    connectivity     1 (default) joins cells across faces; up to the rank, across corners too
    boundary         only periodic axes matter; default: the fields' own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def maxima(
    input: Array,
    *,
    height: float | str | Shaped | None = None,
    connectivity: float | str | Shaped | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """Mark the plateaus that have no higher neighbour.

    input            the field to read
    height           only those that stand out by more than this; default 0
    connectivity     the rank (default) joins cells across corners too; 1 only across faces
    boundary         only periodic axes matter; default: the fields' own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def minima(
    input: Array,
    *,
    height: float | str | Shaped | None = None,
    connectivity: float | str | Shaped | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """Mark the plateaus that have no lower neighbour.

    input            the field to read
    height           only those that stand out by more than this; default 0
    connectivity     the rank (default) joins cells across corners too; 1 only across faces
    boundary         only periodic axes matter; default: the fields' own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def watershed(
    input: Array,
    markers: Shaped,
    *,
    mask: Shaped | None = None,
    connectivity: float | str | Shaped | None = None,
    descend: bool | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """Flood the input from markers, and give each cell the label that reaches it first.

    input            the field to read
    markers          a field of labels; bool is labelled first, with corners joined
    mask             a field outside whose non-zero cells nothing is flooded
    connectivity     1 (default) joins cells across faces; up to the rank, across corners too
    descend          true floods from the top, as for the negated input
    boundary         only periodic axes matter; default: the fields' own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

@overload
def threshold(
    input: Array,
    *,
    method: str | None = None,
    classes: float | str | Shaped | None = None,
    bins: float | str | Shaped | None = None,
    where: float | str | Shaped | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
    return_result: Literal[False] | None = None,
) -> Array:
    """Find the level that parts dark cells from bright ones, as scikit-image does.

    input            the field to read
    method           otsu (default), li, yen or triangle
    classes          otsu only: default 2; with more, the results are NAME_1, NAME_2 and so on
    bins             default: one for each value of an integer, and 256 for floats
    where            a condition that picks the cells from which the level is found
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input
    return_result    true returns the output and the result, or a dict of results; in a problem, a result for the level

    An array's own boundary is reflect.
    """

@overload
def threshold(
    input: Array,
    *,
    method: str | None = None,
    classes: float | str | Shaped | None = None,
    bins: float | str | Shaped | None = None,
    where: float | str | Shaped | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
    return_result: Literal[True],
) -> tuple[Array, Any]:
    """Find the level that parts dark cells from bright ones, as scikit-image does.

    input            the field to read
    method           otsu (default), li, yen or triangle
    classes          otsu only: default 2; with more, the results are NAME_1, NAME_2 and so on
    bins             default: one for each value of an integer, and 256 for floats
    where            a condition that picks the cells from which the level is found
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input
    return_result    true returns the output and the result, or a dict of results; in a problem, a result for the level

    An array's own boundary is reflect.
    """

def update(
    formula: float | str | Shaped,
    *,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
    **arrays: Array | float,
) -> Array:
    """The value of a formula in each cell.

    formula          of the arrays and numbers that are passed by name
    boundary         what lies outside the arrays; default reflect
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

@overload
def solve(
    unknown: Array,
    *,
    source: float | str | Shaped | None = None,
    conductivity: float | str | Shaped | None = None,
    reaction: float | str | Shaped | None = None,
    fixed: float | str | Shaped | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    tolerance: float | str | Shaped | None = None,
    method: str | None = None,
    net_source: str | None = None,
    max_iterations: float | str | Shaped | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    out: Array | None = None,
    return_result: Literal[False] | None = None,
) -> Array:
    """Find u with -div(k grad u) + c u = source.

    unknown          the field u; its values are the first guess
    source           a formula; default 0
    conductivity     a formula for k; default 1
    reaction         a formula for c, such as 1 / dt in an implicit time step; default 0
    fixed            a formula; where it holds, u keeps its value and acts on its neighbours
    boundary         what lies outside; default: the unknown's own
    tolerance        of the cells' imbalances, relative to all that enters and leaves; default 1e-8
    method           auto (default), multigrid or jacobi
    net_source       in a region with nothing fixed: fail (default), or drop its mean
    max_iterations   default 100000
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    out              the array to write into and return, which gives the type; it may be an input
    return_result    true returns the output and the result, or a dict of results; in a problem, s gives the results s_iterations, s_residual and the outward fluxes s_x_low, s_x_high, ...

    An array's own boundary is reflect.
    """

@overload
def solve(
    unknown: Array,
    *,
    source: float | str | Shaped | None = None,
    conductivity: float | str | Shaped | None = None,
    reaction: float | str | Shaped | None = None,
    fixed: float | str | Shaped | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    tolerance: float | str | Shaped | None = None,
    method: str | None = None,
    net_source: str | None = None,
    max_iterations: float | str | Shaped | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    out: Array | None = None,
    return_result: Literal[True],
) -> tuple[Array, Any]:
    """Find u with -div(k grad u) + c u = source.

    unknown          the field u; its values are the first guess
    source           a formula; default 0
    conductivity     a formula for k; default 1
    reaction         a formula for c, such as 1 / dt in an implicit time step; default 0
    fixed            a formula; where it holds, u keeps its value and acts on its neighbours
    boundary         what lies outside; default: the unknown's own
    tolerance        of the cells' imbalances, relative to all that enters and leaves; default 1e-8
    method           auto (default), multigrid or jacobi
    net_source       in a region with nothing fixed: fail (default), or drop its mean
    max_iterations   default 100000
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    out              the array to write into and return, which gives the type; it may be an input
    return_result    true returns the output and the result, or a dict of results; in a problem, s gives the results s_iterations, s_residual and the outward fluxes s_x_low, s_x_high, ...

    An array's own boundary is reflect.
    """

def tortuosity(
    input: Shaped,
    *,
    axes: float | str | Sequence[float | str] | Shaped | None = None,
    tolerance: float | str | Shaped | None = None,
    boundary: str | Mapping[str, Any] | Sequence[Any] | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
) -> Any:
    """The tortuosity factor of the non-zero cells, between fixed faces.

    input            the field or formula that is not 0 in the pores
    axes             one or a list, such as [z, x]; default: all
    tolerance        of the cells' imbalances, relative to all that enters and leaves; default 1e-8
    boundary         only periodic axes matter; default: the fields' own
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0

    An array's own boundary is reflect.
    """

def permute(
    input: Array,
    *,
    axes: float | str | Sequence[float | str] | Shaped | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """Reorder the axes, as numpy.transpose does.

    input            the field to read
    axes             for each axis of the output, the input's, counted from 0; default: reversed
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def crop(
    input: Array,
    *,
    from_: float | str | Sequence[float | str] | Shaped | None = None,
    to: float | str | Sequence[float | str] | Shaped | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """Keep a box of cells, at their positions.

    input            the field to read
    from_            its first cell; default 0
    to               its end, exclusive; default: the shape
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def resize(
    input: Array,
    *,
    shape: float | str | Sequence[float | str] | Shaped | None = None,
    factor: float | str | Sequence[float | str] | Shaped | None = None,
    with_: str | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """Resample a field; its faces stay in place, so spacing and origin follow.

    input            the field to read
    shape            the new length of each axis
    factor           in place of shape: one for all lengths, or one for each
    with_            linear (default) or nearest; for shrinking also mean or max
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def project(
    input: Array,
    axis: str,
    with_: str,
    *,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
    dtype: Any | None = None,
    out: Array | None = None,
) -> Array:
    """Drop an axis by reducing along it.

    input            the field to read
    axis             z, y or x
    with_            max, min, sum or mean
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0
    dtype            the type to convert the output to; an integer is rounded, and saturates
    out              the array to write into and return, which gives the type; it may be an input

    An array's own boundary is reflect.
    """

def probe(
    field: Shaped,
    *,
    at: float | str | Sequence[float | str] | Shaped | None = None,
    points: Any | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
) -> Any:
    """Make a result from one cell, or from positions between cells.

    field            the field to read
    at               the cell's indices
    points           positions to interpolate at: a list, a CSV file, or a line {from, to, count}
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0

    An array's own boundary is reflect.
    """

def histogram(
    input: Shaped,
    *,
    bins: float | str | Sequence[float | str] | Shaped | None = None,
    range: float | str | Sequence[float | str] | Shaped | None = None,
    where: float | str | Shaped | None = None,
    spacing: float | str | Sequence[float | str] | Shaped | None = None,
    origin: float | str | Sequence[float | str] | Shaped | None = None,
) -> Any:
    """Count cells by value, as numpy.histogram does, and those below, above and NaN.

    input            the field or formula to count; it may be of a table's columns, such as t.volume
    bins             their number (default 10), or a list of their edges
    range            [low, high]; default: that of the cells
    where            a condition that picks the cells
    spacing          between cells, for all axes or each; default 1; sizes use it only with physical units
    origin           the first cell's position; default 0

    An array's own boundary is reflect.
    """
