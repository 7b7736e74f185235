"""Binary morphology and distances."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import steps
from .._arrays import BOOL, require_together
from .._errors import InputError
from ._image import Axes, Image, PerAxis, Small, is_array, unsupported

MOST_UNCHECKED_ITERATIONS = 64
"""Of more, each is followed by a look at whether anything has changed."""


def generate_binary_structure(rank: int, connectivity: int) -> Small:
    """As scipy.ndimage.generate_binary_structure: the neighbours that lie at most so many steps from the centre."""
    return np.asarray(np.abs(np.indices([3] * max(rank, 0)) - 1).sum(axis=0) <= max(connectivity, 1))


@functools.cache
def _neighbours(rank: int, connectivity: int) -> Small:
    return generate_binary_structure(rank, connectivity)


def connectivity_of(structure: Small) -> int | None:
    """None unless `generate_binary_structure` makes it."""
    choices = range(1, structure.ndim + 1)
    return next((one for one in choices if np.array_equal(structure, _neighbours(structure.ndim, one))), None)


class Binary:
    """The arguments that the functions have in common."""

    def __init__(self, input: Any, structure: Any, mask: Any, border_value: int, origin: PerAxis, axes: Axes) -> None:
        self.image = image = Image(input, axes)
        self.cells = image.as_type(BOOL)
        self.border = int(bool(border_value))
        self.structure = None if structure is None else image.spread("structure", structure, bool)
        shape = {"diamond": image.per_axis("axes", 1, 0)} if structure is None else {"footprint": self.structure}
        self.element = image.placed(shape, origin)
        self.mask = None
        if mask is not None:
            given = Image(mask)
            require_together("mask", given, "input", image)
            if tuple(given.array.shape) != tuple(image.array.shape):
                raise InputError(
                    f"the mask has shape {tuple(given.array.shape)}, but the input {tuple(image.array.shape)}"
                )
            self.mask = given.as_type(BOOL)

    def connectivity(self) -> int | None:
        """None unless the steps on regions have such neighbours."""
        if len(self.image.axes) < self.image.rank or any(self.element.get("origin", ())):
            return None
        return 1 if self.structure is None else connectivity_of(self.structure)

    def iterate(self, step: Callable[..., Any], iterations: int, output: Any = None, is_last: bool = True) -> Any:
        """Fewer than one iteration go on until nothing changes. Only cells in the mask change."""
        iterations = operator.index(iterations)
        keys: dict[str, Any] = {"element": self.element, "boundary": {"constant": self.border}}
        if self.mask is None and 1 <= iterations <= MOST_UNCHECKED_ITERATIONS:
            keys["iterations"] = iterations
        elif self.image.is_empty:
            pass
        elif iterations < 1 and self.mask is not None and step is steps.dilate and self._floods():
            step, keys = steps.reconstruct, {"mask": self.mask | self.cells, "connectivity": self.connectivity()}
        else:
            self._repeat(functools.partial(step, **keys), iterations)
            step, keys = steps.crop, {}
        if is_last:
            return self.image.apply(step, self.cells, output, BOOL, **keys)
        self.cells = self.cells if self.image.is_empty else step(self.cells, **keys)
        return self.cells

    def _floods(self) -> bool:
        return not self.border and self.connectivity() is not None

    def _repeat(self, step: Callable[[Any], Any], iterations: int) -> None:
        done = 0
        while iterations < 1 or done < iterations:
            before, after = self.cells, step(self.cells)
            self.cells = after if self.mask is None else self.image.library.xp.where(self.mask, after, before)
            done += 1
            if not (self.cells != before).any():
                return


def binary_erosion(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: PerAxis = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.binary_erosion, by tessella.erode. `brute_force` does not change the answer."""
    return Binary(input, structure, mask, border_value, origin, axes).iterate(steps.erode, iterations, output)


def binary_dilation(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: PerAxis = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.binary_dilation, by tessella.dilate. `brute_force` does not change the answer."""
    return Binary(input, structure, mask, border_value, origin, axes).iterate(steps.dilate, iterations, output)


def binary_opening(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: PerAxis = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.binary_opening, also beside a face: the dilation of the erosion."""
    binary = Binary(input, structure, mask, border_value, origin, axes)
    binary.iterate(steps.erode, iterations, is_last=False)
    return binary.iterate(steps.dilate, iterations, output)


def binary_closing(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: PerAxis = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.binary_closing, also beside a face: the erosion of the dilation."""
    binary = Binary(input, structure, mask, border_value, origin, axes)
    binary.iterate(steps.dilate, iterations, is_last=False)
    return binary.iterate(steps.erode, iterations, output)


def binary_propagation(
    input: Any,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: PerAxis = 0,
    *,
    axes: Axes = None,
) -> Any:
    """As scipy.ndimage.binary_propagation, by tessella.reconstruct where that has the structure."""
    return Binary(input, structure, mask, border_value, origin, axes).iterate(steps.dilate, 0, output)


def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: PerAxis = 0, *, axes: Axes = None
) -> Any:
    """As scipy.ndimage.binary_fill_holes, by tessella.fill_holes where that has the structure."""
    binary = Binary(input, structure, None, 1, origin, axes)
    image = binary.image
    if len(image.axes) == 2 < image.rank and not image.is_empty:
        (across,) = {0, 1, 2} - set(image.axes)
        planes = image.filled(BOOL, False)
        in_plane = {
            "structure": structure,
            "origin": [image.per_axis("origin", origin, 0)[axis] for axis in sorted(image.axes)],
        }
        for number in range(planes.shape[across]):
            plane = (slice(None),) * across + (number,)
            binary_fill_holes(binary.cells[plane], output=planes[plane], **in_plane)
        filled = image.apply(steps.crop, planes, output, BOOL)
    elif connectivity := binary.connectivity():
        filled = image.apply(steps.fill_holes, binary.cells, output, BOOL, connectivity=connectivity)
    else:
        binary.mask, binary.cells = ~binary.cells, image.filled(BOOL, False)
        filled = image.apply(steps.crop, ~binary.iterate(steps.dilate, 0, is_last=False), output, BOOL)
    return None if is_array(output) else filled


def distance_transform_edt(
    input: Any,
    sampling: PerAxis | None = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    """As scipy.ndimage.distance_transform_edt, by tessella.distance. It finds no indices."""
    if return_indices or indices is not None or not return_distances:
        raise unsupported("the indices of the nearest cells")
    image = Image(input)
    if distances is not None and (not is_array(distances) or image.output_type(distances) != np.float64):
        raise InputError("distances must be an array of float64")
    spacing = None if sampling is None else image.per_axis("sampling", sampling, 1)
    cells = image.as_type(BOOL) if image.dtype.kind == "f" else image.array
    found = image.apply(steps.distance, cells, distances, np.dtype(np.float64), spacing=spacing)
    return found if distances is None else None
