"""Labels, and numbers for each. Those come back on the host, wherever the arrays lie."""

import math
from typing import Any

import numpy as np

from .. import steps
from .._arrays import BOOL, on_host
from .._errors import InputError
from ._binary import connectivity_of
from ._image import Image, Small, is_array, unsupported

MOST_FOR_INT32 = 2**31 - 3


def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    """As scipy.ndimage.label, by tessella.label. The structure must be one of generate_binary_structure's."""
    image = Image(input)
    connectivity = 1 if structure is None else connectivity_of(image.spread("structure", structure, bool))
    if connectivity is None:
        raise unsupported("a structure for label other than those of generate_binary_structure")
    found = [0]

    def counted(cells: Any, **keys: Any) -> Any:
        labels, found[0] = steps.label(cells, connectivity=connectivity, return_result=True, **keys)
        return labels

    usual = np.dtype(np.int32 if math.prod(image.array.shape) <= MOST_FOR_INT32 else np.int64)
    labels = image.apply(counted, image.as_type(BOOL) if image.dtype.kind == "f" else image.array, output, usual)
    return found[0] if is_array(output) else (labels, found[0])


def find_objects(input: Any, max_label: int = 0) -> list[tuple[slice, ...] | None]:
    """As scipy.ndimage.find_objects, by tessella.measure."""
    image = Image(input)
    table = steps.measure(image.array, columns=["from", "to"])
    axes = "zyx"[-image.rank :]
    sides = [map(slice, table[f"from_{axis}"].tolist(), table[f"to_{axis}"].tolist()) for axis in axes]
    boxes = dict(zip(table["label"].tolist(), zip(*sides, strict=True), strict=True))
    return [boxes.get(number) for number in range(1, (max_label if max_label >= 1 else max(boxes, default=0)) + 1)]


class Groups:
    """The cells that `labels` and `index` pick: one group, or one for each entry of a list."""

    def __init__(self, image: Image, labels: Any, index: Any) -> None:
        self.index = None if labels is None or index is None else on_host(index)
        self.is_one = self.index is None or self.index.ndim == 0
        if labels is None and index is not None:
            raise InputError("an index needs labels")
        if labels is None:
            self.labels = image.filled(BOOL, True)
        elif index is None:
            self.labels = steps.update("labels > 0", labels=labels, dtype=BOOL)
        else:
            self.labels = labels
            if (dtype := Image(labels).dtype).kind == "f":
                raise InputError(f"labels are integers, not {dtype}; convert them, as with labels.astype(int)")

    def column(self, name: str, intensity: Any, missing: float) -> Small:
        wanted = np.asarray(1) if self.index is None else self.index
        values = _looked_up(steps.measure(self.labels, intensity=intensity, columns=name), name, wanted, missing)
        if (wanted == 0).any():  # which is no region in a table
            background = steps.update("labels == 0", labels=self.labels, dtype=BOOL)
            table = steps.measure(background, intensity=intensity, columns=name)
            values = np.where(wanted == 0, _looked_up(table, name, np.asarray(1), missing), values)
        return values


def _looked_up(table: dict[str, Small], name: str, wanted: Small, missing: float) -> Small:
    rows = np.searchsorted(table["label"], wanted)
    is_there = np.append(table["label"], table["label"][-1:] if len(table["label"]) else 0)[rows] == wanted
    return np.where(is_there, np.append(table[name], missing)[rows], missing)


def _statistic(name: str, input: Any, labels: Any, index: Any, missing: float) -> tuple[Small, Image, Groups]:
    image = Image(input)
    groups = Groups(image, labels, index)
    return groups.column(name, image.array, missing), image, groups


def _as_type(values: Small, dtype: np.dtype[Any]) -> Any:
    """In float64, the largest 64-bit integers have been rounded up beyond their type."""
    if dtype.kind not in "iu":
        return values.astype(dtype)[()]
    highest = np.asarray(np.iinfo(dtype).max, dtype)
    return np.where(values < highest, np.where(values < highest, values, 0).astype(dtype), highest)[()]


def sum_labels(input: Any, labels: Any = None, index: Any = None) -> Any:
    """As scipy.ndimage.sum_labels, by tessella.measure."""
    sums, image, groups = _statistic("sum", input, labels, index, 0)
    return _as_type(sums, np.zeros(0, image.dtype).sum().dtype) if groups.is_one else sums


def mean(input: Any, labels: Any = None, index: Any = None) -> Any:
    """As scipy.ndimage.mean, by tessella.measure."""
    return _statistic("mean", input, labels, index, np.nan)[0][()]


def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> Any:
    """As scipy.ndimage.standard_deviation, by tessella.measure."""
    return _statistic("std", input, labels, index, np.nan)[0][()]


def variance(input: Any, labels: Any = None, index: Any = None) -> Any:
    """As scipy.ndimage.variance, by tessella.measure."""
    return standard_deviation(input, labels, index) ** 2


def _extreme(name: str, input: Any, labels: Any, index: Any) -> Any:
    values, image, groups = _statistic(name, input, labels, index, 0)
    if groups.is_one and not values and not groups.column("cells", None, 0):
        raise InputError(f"no cell has such a label, so there is no {name}imum")
    return _as_type(values, image.dtype)


def minimum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """As scipy.ndimage.minimum, by tessella.measure."""
    return _extreme("min", input, labels, index)


def maximum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """As scipy.ndimage.maximum, by tessella.measure."""
    return _extreme("max", input, labels, index)


def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """As scipy.ndimage.center_of_mass, by tessella.measure."""
    masses, image, groups = _statistic("sum", input, labels, index, 0)
    weights = image.as_type(np.dtype(np.float64))
    moments = (steps.update(f"mass * i{axis}", mass=weights) for axis in "zyx"[-image.rank :])
    centres = [groups.column("sum", moment, 0)[()] / masses[()] for moment in moments]
    return tuple(centres) if groups.is_one else list(zip(*centres, strict=True))
