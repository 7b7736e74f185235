"""Python's dicts and lists as a problem's text, and that text's lines as places in them."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ._arrays import on_host

Path = tuple[str | int, ...]


def plain(value: Any) -> Any:
    """One of JSON's types for what is none."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic | int | float)):
        return np.dtype(value).name
    if hasattr(value, "shape") and (cells := on_host(value)).dtype.kind in "biuU":
        return cells.tolist()
    if hasattr(value, "shape") and cells.dtype.kind == "f":
        return cells.astype(np.float64).tolist()
    raise TypeError(f"a problem holds numbers, text, lists and dicts, not {value!r}")


def _lines(value: Any, path: Path, head: str) -> Iterator[tuple[str, Path]]:
    """YAML's flow style. Each key has a line to itself, and so has each item of a list but a single value."""
    if not isinstance(value, dict | list | tuple | str | int | float | None):
        value = plain(value)
    if isinstance(value, dict):
        yield head + "{", path
        for key, item in value.items():
            yield from _lines(item, (*path, key), _scalar(str(key)) + ": ")
            yield ",", path
        yield "}", path
    elif not isinstance(value, list | tuple):
        yield head + _scalar(value), path
    elif all(isinstance(item, str | int | float) for item in value):
        yield f"{head}[{', '.join(map(_scalar, value))}]", path
    else:
        yield head + "[", path
        for number, item in enumerate(value):
            yield from _lines(item, (*path, number), "")
            yield ",", path
        yield "]", path


def _scalar(value: str | float | None) -> str:
    return float.__repr__(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def inline(value: Any) -> str:
    return "".join(line for line, _ in _lines(value, (), ""))


class Document:
    def __init__(self, problem: Mapping[str, Any]) -> None:
        lines = list(_lines(problem, (), ""))
        self.text = "\n".join(line for line, _ in lines)
        self._paths = [path for _, path in lines]

    def located(self, message: str, within: int = 0) -> str:
        """The message with dotted paths for its places. Those lose their first parts, down to `within`."""

        def path_of(line: str) -> str:
            path = self._paths[min(int(line), len(self._paths)) - 1]
            return ".".join(map(str, path[within:] or path[-1:])) or "problem"

        message = re.sub(r"\bproblem:(\d+):\d+", lambda place: path_of(place[1]), message)
        return re.sub(r"(?<!')\bon line (\d+)(?=[,; ]|$)", lambda place: "at " + path_of(place[1]), message)
