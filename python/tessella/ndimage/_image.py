"""SciPy's arguments, as the keys of steps."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from .. import steps
from .._arrays import Operand, cell_type, on_host
from .._errors import InputError

Axes = SupportsIndex | Iterable[SupportsIndex] | None
Modes = str | Sequence[str]
PerAxis = ArrayLike
"""One number, or one for each axis."""
Small = np.ndarray[Any, Any]

RULES = {"reflect": "reflect", "grid-mirror": "reflect", "mirror": "mirror", "nearest": "nearest"}
RULES |= {"wrap": "periodic", "grid-wrap": "periodic", "constant": "constant", "grid-constant": "constant"}


def unsupported(what: str) -> NotImplementedError:
    return NotImplementedError(f"tessella.ndimage does not support {what}; scipy.ndimage does")


def is_array(output: Any) -> bool:
    """Or else a type."""
    return not isinstance(output, type | np.dtype) and hasattr(output, "shape")


def _rule(mode: str, cval: float) -> str | dict[str, float]:
    if mode not in RULES:
        raise InputError(f"{mode!r} is not a mode; there are {', '.join(RULES)}")
    return {"constant": cval} if RULES[mode] == "constant" else RULES[mode]


class Image(Operand):
    """The input of a call, with the axes that the call works along."""

    __slots__ = ("axes", "rank")

    def __init__(self, given: Any, axes: Axes = None) -> None:
        super().__init__(given)
        self.rank: int = self.array.ndim
        if not 1 <= self.rank <= 3:
            raise unsupported(f"an input of {self.rank} axes, only of 1 to 3")
        self.axes: Sequence[int] = range(self.rank)
        if axes is not None:
            listed = [operator.index(axis) for axis in (axes if isinstance(axes, Iterable) else [axes])]
            self.axes = [axis % self.rank for axis in listed]
            if any(not -self.rank <= axis < self.rank for axis in listed) or len(set(self.axes)) < len(listed):
                raise InputError(f"the axes {listed} must differ, and be among the input's {self.rank}")

    @property
    def is_empty(self) -> bool:
        return 0 in self.array.shape

    def per_axis(self, name: str, value: Any, elsewhere: Any) -> list[Any]:
        """For every axis of the input, from one value or from one for each of `axes`."""
        if type(value) not in (int, float, str) and hasattr(value, "shape"):
            value = on_host(value).tolist()
        values = [value] * len(self.axes) if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)
        if len(values) != len(self.axes):
            raise InputError(f"{name} has {len(values)} entries, for {len(self.axes)} axes")
        every = [elsewhere] * self.rank
        for axis, one in zip(self.axes, values, strict=True):
            every[axis] = one
        return every

    def spread(self, name: str, given: Any, dtype: type) -> Small:
        """A footprint or weights, with every axis of the input."""
        cells = on_host(given)
        if cells.dtype.kind == "c":
            raise unsupported(f"complex {name}")
        if cells.ndim != len(self.axes) or cells.size == 0:
            raise InputError(f"{name} has the shape {cells.shape}, but needs {len(self.axes)} axes and some cells")
        if list(self.axes) != sorted(self.axes):
            raise unsupported(f"axes out of order beside {name}")
        return cells.astype(dtype, copy=False).reshape(self.per_axis(name, cells.shape, 1))

    def placed(self, element: dict[str, Any], origin: PerAxis) -> dict[str, Any]:
        if type(origin) is not int or origin:
            element["origin"] = self.per_axis("origin", origin, 0)
        return element

    def box(self, size: PerAxis) -> dict[str, Any]:
        return {"box": [side or 1 for side in self.per_axis("size", size, 1)]}

    def boundary(self, mode: Modes, cval: float) -> Any:
        if isinstance(mode, str):
            return _rule(mode, cval)
        modes = self.per_axis("mode", mode, "reflect")
        return {axis: _rule(one, cval) for axis, one in zip("zyx"[-self.rank :], modes, strict=True)}

    def output_type(self, output: Any, usual: np.dtype[Any] | None = None) -> np.dtype[Any]:
        if output is None:
            return self.dtype if usual is None else usual
        return Operand(output).dtype if is_array(output) else cell_type(output)

    def as_type(self, dtype: np.dtype[Any]) -> Any:
        """To `bool`, NaN is true."""
        if self.dtype == dtype:
            return self.array
        return self.filled(dtype, 0) if self.is_empty else steps.crop(self.array, dtype=dtype)

    def filled(self, dtype: np.dtype[Any], value: float) -> Any:
        cells = self.library.empty(tuple(self.array.shape), dtype)
        self.library.assign(cells, value)
        return cells

    def apply(
        self, step: Callable[..., Any], cells: Any, output: Any, usual: np.dtype[Any] | None = None, **keys: Any
    ) -> Any:
        """The last step of a call. `output` is SciPy's, and `usual` its default type, if that is not the input's."""
        if output is not None and is_array(output):
            return output if self.is_empty and 0 in output.shape else step(cells, out=output, **keys)
        dtype = self.output_type(output, usual)
        return self.library.restore(self.filled(dtype, 0) if self.is_empty else step(cells, dtype=dtype, **keys))
