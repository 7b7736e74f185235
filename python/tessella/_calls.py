"""One step on the caller's arrays, by a plan that is kept for the next call on arrays like them."""

import json
import math
import threading
import warnings
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from . import _yaml
from ._arrays import HOST, Library, Operand, cell_type, on_host, packed_together, require_together, streams_of
from ._errors import Error, InputError
from ._library import native

MOST_PLANS = 64
MOST_CELLS_FOR_ONE_THREAD = 4096
BYTE = np.dtype(np.uint8)
OUTPUT, RESULT = "output", "result"

_to_json = json.JSONEncoder(default=_yaml.plain, check_circular=False).encode


class Call:
    """A problem of one step. Its keys name the arrays."""

    def __init__(self, step: str) -> None:
        self.step = step
        self.keys: dict[str, Any] = {}
        self.field_keys: dict[str, Any] = {}
        """What each of `arrays` declares."""
        self.parameters: dict[str, Any] = {}
        self.arrays: dict[str, Any] = {}
        self.constants: dict[str, np.ndarray[Any, Any]] = {}
        """Elements and weights, which are part of the plan."""

    def with_constants(self, name: str, value: Any) -> Any:
        """The value of an element or of weights, in which names take the place of arrays."""
        if hasattr(value, "items"):
            return {key: self.with_constants(key, item) for key, item in value.items()}
        if not getattr(value, "shape", None):
            return value
        cells = on_host(value)
        if cells.ndim == 1 and cells.size <= 3:  # it may be a size for each axis
            return _yaml.plain(cells)
        if cells.ndim > 3:
            raise InputError(f"'{name}' has {cells.ndim} axes, but an array has 1 to 3")
        self.constants[name] = cells
        return name

    def run(self, dtype: Any, out: Any) -> tuple[Any, dict[str, Any]]:
        """Returns the output, if the step has one, and the results."""
        operands, order = packed_together(self.arrays)
        first = next(iter(operands.values()))
        target = None if out is None else _target(out, dtype, first)
        plan = self._plan(operands, order, target.dtype if target else (None if dtype is None else cell_type(dtype)))
        if target is not None:
            return out, plan.run_into(operands, target, order)
        output, results = plan.run_anew(operands, first.library, order)
        return None if output is None else first.library.restore(output), results

    def _plan(self, operands: Mapping[str, Operand], order: str, dtype: np.dtype[Any] | None) -> "Plan":
        identity = (
            self.step,
            _to_json((self.keys, self.field_keys, self.parameters)),
            order,
            dtype,
            *[(name, one.dtype, one.array.shape, one.library.gpu) for name, one in operands.items()],
            *[(name, cells.dtype, cells.shape, cells.tobytes()) for name, cells in self.constants.items()],
        )
        return _plans.get(identity) or _remember(identity, Plan(self, operands, order, dtype))

    def problem(self, order: str, dtype: np.dtype[Any] | None) -> dict[str, Any]:
        fields = {name: dict(self.field_keys) for name in self.arrays}
        if dtype is not None:
            fields.setdefault(OUTPUT, {})["type"] = dtype.name
        return {
            "execution": {"layout": "right" if order == "C" else "left"},
            "parameters": self.parameters,
            "fields": fields | {name: {} for name in self.constants},
            "steps": [{self.step: self.keys}],
        }


def _target(out: Any, dtype: Any, first: Operand) -> Operand:
    if not hasattr(out, "__dlpack__"):
        raise TypeError(f"the output must be an array of NumPy, CuPy or PyTorch, not {type(out).__name__}")
    target = Operand(out)
    require_together("out", target, "input", first)
    if not target.library.is_writable(target.array):
        raise InputError("the output array is read-only")
    if dtype is not None and cell_type(dtype) != target.dtype:
        raise InputError(f"dtype is {cell_type(dtype)}, but out is {target.dtype}")
    return target


def _packed_constant(cells: np.ndarray[Any, Any]) -> Any:
    constant = Operand(cells.astype(np.float32) if cells.dtype == np.float16 else cells)
    constant.pack("C")
    return constant.array


class Plan:
    def __init__(self, call: Call, operands: Mapping[str, Operand], order: str, dtype: np.dtype[Any] | None) -> None:
        document = _yaml.Document(call.problem(order, dtype))
        arrays = {name: operand.exported() for name, operand in operands.items()}
        is_small = all(math.prod(one.array.shape) <= MOST_CELLS_FOR_ONE_THREAD for one in operands.values())
        gpu = next(iter(operands.values())).library.gpu
        arrays |= {name: _packed_constant(cells) for name, cells in call.constants.items()}
        try:
            self._function = native.Function(document.text, arrays, gpu, is_small)
        except Error as error:
            raise type(error)(document.located(str(error), within=2)) from None
        for warning in self._function.warnings:
            warnings.warn(document.located(warning, within=2), stacklevel=5)
        self._document = document
        self._inputs = self._function.inputs
        self._workspace_bytes = self._function.workspace_bytes
        outputs = self._function.outputs
        self.shape = outputs[0][0] if outputs else None
        self.dtype = np.dtype(outputs[0][1] if outputs else None)

    def run(self, operands: Mapping[str, Operand], library: Library, output: Any) -> dict[str, Any] | None:
        """`library` is the output's. Returns the results, or does nothing if the output overlaps an input."""
        inputs = [operands[name].exported() for name in self._inputs]
        outputs = [] if output is None else [library.export(output)]
        workspace = library.export(library.empty((self._workspace_bytes,), BYTE)) if self._workspace_bytes else None
        streams = [] if library.gpu == HOST else streams_of({library, *[one.library for one in operands.values()]})
        try:
            return self._function.run(inputs, outputs, workspace, streams)
        except Error as error:
            raise type(error)(self._document.located(str(error), within=2)) from None

    def run_anew(self, operands: Mapping[str, Operand], library: Library, order: str) -> tuple[Any, dict[str, Any]]:
        output = None if self.shape is None else library.empty(self.shape, self.dtype, order)
        return output, self.run(operands, library, output) or {}

    def run_into(self, operands: Mapping[str, Operand], target: Operand, order: str) -> dict[str, Any]:
        if target.array.shape != self.shape:
            raise InputError(f"the output has shape {self.shape}, but its array has {tuple(target.array.shape)}")
        suits = target.dtype == self.dtype and target.is_packed(order)
        results = self.run(operands, target.library, target.array) if suits else None
        if results is None:
            output, results = self.run_anew(operands, target.library, order)
            target.library.assign(target.array, output)
        return results


_plans: dict[Hashable, Plan] = {}
_plans_lock = threading.Lock()


def _remember(identity: Hashable, plan: Plan) -> Plan:
    """The oldest makes room. A lock that is held stays so in a forked process, so nothing waits for it."""
    if _plans_lock.acquire(blocking=False):
        try:
            if len(_plans) >= MOST_PLANS:
                del _plans[next(iter(_plans))]
            _plans[identity] = plan
        finally:
            _plans_lock.release()
    return plan
