"""Prints steps.pyi: python -m tessella._stubs"""

import textwrap

from ._kinds import KINDS, RETURN_RESULT, Key, Kind

HEAD = """\
# Printed by `python -m tessella._stubs` from the steps' definitions.
from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

from ._arrays import Array, Shaped
"""
ANNOTATIONS = {
    "formula": "float | str | Shaped",
    "numbers": "float | str | Sequence[float | str] | Shaped",
    "word": "str",
    "words": "str | Sequence[str]",
    "flag": "bool",
    "boundary": "str | Mapping[str, Any] | Sequence[Any]",
    "element": "Mapping[str, Any]",
    "cells": "Shaped | Sequence[Any]",
    "out": "Array",
}


def _annotation(kind: Kind, key: Key) -> str:
    if key.is_array:
        return "Array" if key == kind.positional[0] and kind.makes_array else "Shaped"
    return ANNOTATIONS.get(key.role, "Any")


def _stub(kind: Kind, returned: str, last: str = "") -> str:
    parameters = [f"{key.parameter}: {_annotation(kind, key)}" for key in kind.positional] + ["*"]
    for key in kind.optional:
        is_last = key.name == RETURN_RESULT.name
        parameters.append(last if is_last else f"{key.parameter}: {_annotation(kind, key)} | None = None")
    parameters += ["**arrays: Array | float"] * kind.assigns
    listed = "".join(f"    {parameter},\n" for parameter in parameters)
    docstring = textwrap.indent(f'"""{kind.docstring}\n"""', "    ")
    return f"def {kind.name}(\n{listed}) -> {returned}:\n{docstring}\n"


def _stubs(kind: Kind) -> list[str]:
    if not kind.makes_array or not kind.with_role("result"):
        return [_stub(kind, "Array" if kind.makes_array else "Any")]
    return [
        "@overload\n" + _stub(kind, "Array", "return_result: Literal[False] | None = None"),
        "@overload\n" + _stub(kind, "tuple[Array, Any]", "return_result: Literal[True]"),
    ]


def text() -> str:
    names = "".join(f'    "{name}",\n' for name in sorted(kind.name for kind in KINDS))
    return "\n".join([HEAD, f"__all__ = [\n{names}]\n", *(stub for kind in KINDS for stub in _stubs(kind))])


if __name__ == "__main__":
    print(text(), end="")
