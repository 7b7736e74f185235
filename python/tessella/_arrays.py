"""The caller's array library. It allocates every output and workspace, and makes every copy, so that their memory
follows its pools and streams."""

from __future__ import annotations

import functools
import importlib
import math
import sys
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._library import native

HOST = -1
DLPACK_CPU, DLPACK_CUDA = 1, 2
WHOLE_DEVICE = 2
"""cudaStreamPerThread, for which the module waits for all streams, before and after a call."""
CACHE_LINE, LEAST_ALIGNED_BYTES = 128, 2**20
BOOL = np.dtype(bool)
CELL_TYPES = frozenset(map(np.dtype, ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]))


class Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


Array = TypeVar("Array", NDArray[Any], Any)
"""An array of NumPy, of any type; or one of CuPy, PyTorch or another library."""


class Library:
    """NumPy, which also takes buffers and nested lists. The others differ from it in some of these."""

    gpu = HOST
    xp: Any = np

    def view(self, given: Any) -> Any:
        """The caller's array as one that the other methods take, without a copy where that can be."""
        return np.asarray(given)

    def restore(self, array: Any) -> Any:
        """The reverse."""
        return array

    def adopt(self, exported: Any) -> Any:
        """An array on the extension module's memory."""
        return np.asarray(exported)

    def export(self, array: Any) -> Any:
        """What the extension module takes."""
        return array

    def dtype(self, array: Any) -> np.dtype[Any]:
        dtype: np.dtype[Any] = array.dtype
        return dtype

    def is_packed(self, array: Any, order: str) -> bool:
        flags = array.flags
        return bool((flags.c_contiguous if order == "C" else flags.f_contiguous) and flags.aligned)

    def is_writable(self, array: Any) -> bool:
        return bool(array.flags.writeable)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any], order: str = "C") -> Any:
        """NumPy's own memory begins inside a cache line, which costs a kernel that streams its stores up to 25%."""
        size = math.prod(shape) * dtype.itemsize
        if size < LEAST_ALIGNED_BYTES:
            return np.empty(shape, dtype, "C" if order == "C" else "F")
        memory = np.empty(size + CACHE_LINE, np.uint8)
        return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE, order="C" if order == "C" else "F")

    def assign(self, target: Any, source: Any) -> None:
        target[...] = source

    def to_host(self, array: Any) -> np.ndarray[Any, Any]:
        return np.asarray(array)

    def streams(self) -> list[int]:
        return []


class CuPy(Library):
    def __init__(self, gpu: int) -> None:
        self.gpu = gpu
        self.xp = importlib.import_module("cupy")

    def view(self, given: Any) -> Any:
        return given

    def adopt(self, exported: Any) -> Any:
        with self.xp.cuda.Device(self.gpu):
            return self.xp.from_dlpack(exported)

    def export(self, array: Any) -> Any:
        return array.__dlpack__(stream=-1)  # the module orders the streams itself

    def is_packed(self, array: Any, order: str) -> bool:
        flags = array.flags
        return bool(flags.c_contiguous if order == "C" else flags.f_contiguous) and not array.data.ptr % array.itemsize

    def is_writable(self, array: Any) -> bool:
        return True

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any], order: str = "C") -> Any:
        with self.xp.cuda.Device(self.gpu):
            return self.xp.ndarray(shape, dtype, order=order)

    def assign(self, target: Any, source: Any) -> None:
        with self.xp.cuda.Device(self.gpu):
            target[...] = source

    def to_host(self, array: Any) -> np.ndarray[Any, Any]:
        return np.asarray(array.get())

    def streams(self) -> list[int]:
        return [self.xp.cuda.get_current_stream(self.gpu).ptr]


def _plain(tensor: Any) -> Any:
    if tensor.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise InputError("this tensor requires a gradient, which tessella does not compute; pass tensor.detach()")
    return tensor.detach().resolve_neg() if tensor.requires_grad or tensor.is_neg() else tensor


class TorchOnHost(Library):
    def view(self, given: Any) -> Any:
        return _plain(given).numpy()

    def restore(self, array: Any) -> Any:
        return sys.modules["torch"].from_numpy(array)


class TorchOnGpu(Library):
    def __init__(self, gpu: int) -> None:
        self.gpu = gpu
        self.xp = importlib.import_module("torch")
        self._device = self.xp.device("cuda", gpu)
        self._own_types = {dtype: getattr(self.xp, dtype.name) for dtype in CELL_TYPES if hasattr(self.xp, dtype.name)}
        self._numpy_types = {own: dtype for dtype, own in self._own_types.items()}

    def view(self, given: Any) -> Any:
        return _plain(given)

    def adopt(self, exported: Any) -> Any:
        return self.xp.from_dlpack(exported)

    def export(self, array: Any) -> Any:
        return self.xp.to_dlpack(array)

    def dtype(self, array: Any) -> np.dtype[Any]:
        if array.dtype not in self._numpy_types:
            raise _type_refusal(array.dtype)
        return self._numpy_types[array.dtype]

    def is_packed(self, array: Any, order: str) -> bool:
        return bool((array if order == "C" else _transposed(array)).is_contiguous())

    def is_writable(self, array: Any) -> bool:
        return True

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any], order: str = "C") -> Any:
        if order == "F":
            return _transposed(self.empty(shape[::-1], dtype))
        return self.xp.empty(shape, dtype=self._own_types[dtype], device=self._device)

    def assign(self, target: Any, source: Any) -> None:
        target[...] = self.xp.from_dlpack(source) if hasattr(source, "__dlpack__") else source

    def to_host(self, array: Any) -> np.ndarray[Any, Any]:
        return np.asarray(array.cpu())

    def streams(self) -> list[int]:
        return [self.xp.cuda.current_stream(self.gpu).cuda_stream]


def _transposed(tensor: Any) -> Any:
    return tensor.permute(*reversed(range(tensor.ndim)))


class OtherOnHost(Library):
    """A library of the array API standard, such as JAX, seen through NumPy."""

    def __init__(self, namespace: Any) -> None:
        self._namespace = namespace

    def view(self, given: Any) -> Any:
        return np.from_dlpack(given)

    def restore(self, array: Any) -> Any:
        return self._namespace.from_dlpack(array)


class OtherOnGpu(CuPy):
    """The same through CuPy."""

    def __init__(self, namespace: Any, gpu: int) -> None:
        super().__init__(gpu)
        self._namespace = namespace

    def view(self, given: Any) -> Any:
        return self.adopt(given)

    def restore(self, array: Any) -> Any:
        return self._namespace.from_dlpack(array) if self._namespace else array

    def is_writable(self, array: Any) -> bool:
        return False

    def streams(self) -> list[int]:
        """Its own are unknown, and it may reuse an input's memory as soon as the call returns."""
        return [WHOLE_DEVICE]


NUMPY = Library()


@functools.cache
def _instance(kind: Callable[..., Library], *arguments: object) -> Library:
    return kind(*arguments)


def library_of(given: Any) -> Library:
    """A library that is not imported has made no array, so none is imported here."""
    if type(given) is np.ndarray:
        return NUMPY
    if (torch := sys.modules.get("torch")) and isinstance(given, torch.Tensor):
        return _instance(TorchOnGpu, given.get_device()) if given.is_cuda else _instance(TorchOnHost)
    if (cupy := sys.modules.get("cupy")) and isinstance(given, cupy.ndarray):
        return _instance(CuPy, given.device.id)
    if isinstance(given, np.ma.MaskedArray):
        raise TypeError("a masked array's mask would be ignored; pass array.filled(value)")
    if isinstance(given, np.ndarray) or not hasattr(given, "__dlpack_device__"):
        return NUMPY
    namespace = given.__array_namespace__() if hasattr(given, "__array_namespace__") else None
    kind, number = given.__dlpack_device__()
    if kind not in (DLPACK_CPU, DLPACK_CUDA):
        raise InputError(f"this array is on DLPack's device type {kind}, which is neither the host nor a Cuda GPU")
    return _instance(OtherOnGpu, namespace, number) if kind == DLPACK_CUDA else _instance(OtherOnHost, namespace or np)


def _type_refusal(dtype: object) -> TypeError:
    return TypeError(f"cells are bool, integers, float32 or float64, not {dtype}")


def cell_type(given: Any) -> np.dtype[Any]:
    """From anything that NumPy or PyTorch takes for a type, in the machine's byte order."""
    if type(given).__module__ == "torch":
        given = str(given).removeprefix("torch.")
    dtype: np.dtype[Any] = np.dtype(given)
    if dtype not in CELL_TYPES and (dtype := dtype.newbyteorder("=")) not in CELL_TYPES:
        raise _type_refusal(dtype)
    return dtype


def on_host(given: Any) -> np.ndarray[Any, Any]:
    """A small array, such as an element, wherever it lies."""
    library = library_of(given)
    return library.to_host(library.view(given))


class Operand:
    """One of the caller's arrays, with its library."""

    __slots__ = ("array", "dtype", "library")

    def __init__(self, given: Any) -> None:
        self.library = library = library_of(given)
        self.array = array = library.view(given)
        dtype = library.dtype(array)
        self.dtype = dtype if dtype in CELL_TYPES else cell_type(dtype)

    def is_packed(self, order: str) -> bool:
        return self.library.is_packed(self.array, order) and self.library.dtype(self.array) == self.dtype

    def pack(self, order: str) -> None:
        """Takes a copy in its place, unless it is as the library's kernels need it."""
        if not self.is_packed(order):
            copy = self.library.empty(tuple(self.array.shape), self.dtype, order)
            self.library.assign(copy, self.array)
            self.array = copy
        # NumPy takes any byte but 0 for true, and Pillow's masks hold 255. C++ and the GPU libraries take only 1.
        if self.dtype == BOOL and self.library.gpu == HOST and native.has_bytes_above_one(self.array):
            self.array = self.array.view(np.uint8) != 0

    def exported(self) -> Any:
        return self.library.export(self.array)


def packed_together(arrays: Mapping[str, Any]) -> tuple[dict[str, Operand], str]:
    """The arrays on one device and in one order, which is the first one's. Returns that order too."""
    operands: dict[str, Operand] = {}
    order, first = "", ""
    for name, given in arrays.items():
        try:
            operand = operands[name] = Operand(given)
        except TypeError as error:
            raise TypeError(f"'{name}': {error}") from None
        if not 1 <= operand.array.ndim <= 3:
            raise InputError(f"'{name}' has {operand.array.ndim} axes, but an array has 1 to 3")
        if not first:
            first = name
            order = "C" if operand.is_packed("C") or not operand.is_packed("F") else "F"
        else:
            require_together(name, operand, first, operands[first])
        operand.pack(order)
    return operands, order or "C"


def require_together(name: str, operand: Operand, other_name: str, other: Operand) -> None:
    if operand.library.gpu != other.library.gpu:
        here, there = (f"GPU {one.library.gpu}" if one.library.gpu != HOST else "the host" for one in (operand, other))
        raise InputError(f"'{name}' is on {here}, but '{other_name}' is on {there}; move one of them")


def streams_of(libraries: set[Library]) -> list[int]:
    return [stream for library in libraries for stream in library.streams()]
