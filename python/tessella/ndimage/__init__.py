"""scipy.ndimage's names, signatures, defaults and output types, for what tessella has.

An argument that tessella does not support raises NotImplementedError. docs/from-scipy.md lists where answers differ.
"""

from typing import TYPE_CHECKING

from ._binary import (
    binary_closing,
    binary_dilation,
    binary_erosion,
    binary_fill_holes,
    binary_opening,
    binary_propagation,
    distance_transform_edt,
    generate_binary_structure,
)
from ._filters import (
    convolve,
    convolve1d,
    correlate,
    correlate1d,
    gaussian_filter,
    gaussian_filter1d,
    laplace,
    uniform_filter,
    uniform_filter1d,
    zoom,
)
from ._grey import (
    black_tophat,
    grey_closing,
    grey_dilation,
    grey_erosion,
    grey_opening,
    maximum_filter,
    maximum_filter1d,
    median_filter,
    minimum_filter,
    minimum_filter1d,
    morphological_gradient,
    percentile_filter,
    rank_filter,
    white_tophat,
)
from ._measurements import (
    center_of_mass,
    find_objects,
    label,
    maximum,
    mean,
    minimum,
    standard_deviation,
    sum_labels,
    variance,
)

sum = sum_labels

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise AttributeError(f"tessella.ndimage has no '{name}'; take what it lacks from scipy.ndimage")


__all__ = [
    "binary_closing",
    "binary_dilation",
    "binary_erosion",
    "binary_fill_holes",
    "binary_opening",
    "binary_propagation",
    "black_tophat",
    "center_of_mass",
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "distance_transform_edt",
    "find_objects",
    "gaussian_filter",
    "gaussian_filter1d",
    "generate_binary_structure",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "label",
    "laplace",
    "maximum",
    "maximum_filter",
    "maximum_filter1d",
    "mean",
    "median_filter",
    "minimum",
    "minimum_filter",
    "minimum_filter1d",
    "morphological_gradient",
    "percentile_filter",
    "rank_filter",
    "standard_deviation",
    "sum",
    "sum_labels",
    "uniform_filter",
    "uniform_filter1d",
    "variance",
    "white_tophat",
    "zoom",
]
