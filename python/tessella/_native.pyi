"""The extension module, from python/native. An array is anything with DLPack or the buffer protocol."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

version: str

class Error(RuntimeError): ...
class InputError(Error, ValueError): ...

def spaces() -> list[str]: ...
def has_bytes_above_one(packed: object, /) -> bool: ...
def step_kinds() -> list[tuple[str, str, bool, list[tuple[str, str, bool, str]]]]:
    """Of each step without effects: its name and summary, whether it assigns formulas to fields, and its keys.

    A key has its name, its role, whether it is required, and its help.
    """

class Function:
    """tessella::StepFunction. `gpu` is -1 for the host."""

    def __init__(self, yaml: str, arrays: Mapping[str, object], gpu: int, on_one_thread: bool, /) -> None: ...
    @property
    def inputs(self) -> list[str]: ...
    @property
    def outputs(self) -> list[tuple[tuple[int, ...], str]]: ...
    @property
    def workspace_bytes(self) -> int: ...
    @property
    def warnings(self) -> list[str]: ...
    def run(
        self, inputs: Sequence[object], outputs: Sequence[object], workspace: object, streams: Sequence[int]
    ) -> dict[str, Any] | None:
        """All arrays are packed. Returns the results, or does nothing if an output overlaps an input."""

class RunOptions:
    output_dir: str | PathLike[str]
    restart: str | PathLike[str]
    report: str | PathLike[str]
    fresh: bool
    keep: list[str]
    keep_all: bool

class Problem:
    @staticmethod
    def load(file: str | PathLike[str], /) -> Problem: ...
    @staticmethod
    def parse(yaml: str, /) -> Problem: ...
    def set(self, setting: str, source: str, /) -> None: ...
    def run(
        self, arrays: Mapping[str, object], options: RunOptions, gpu: int, streams: Sequence[int], /
    ) -> dict[str, Any]: ...
