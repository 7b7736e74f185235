"""From a step's definition to a function."""

import inspect
import numbers
import re
from collections.abc import Callable, Mapping
from typing import Any

from ._calls import OUTPUT, RESULT, Call
from ._kinds import Kind


def _signature(kind: Kind) -> inspect.Signature:
    parameter = inspect.Parameter
    return inspect.Signature(
        [parameter(key.parameter, parameter.POSITIONAL_OR_KEYWORD) for key in kind.positional]
        + [parameter(key.parameter, parameter.KEYWORD_ONLY, default=None) for key in kind.optional]
        + [parameter("arrays", parameter.VAR_KEYWORD)] * kind.assigns
    )


def _is_array(value: Any) -> bool:
    """Where a formula may stand, which is otherwise a number or a text."""
    return not isinstance(value, str | numbers.Real) and getattr(value, "ndim", 1) > 0


def _step_call(kind: Kind) -> Callable[[Call, dict[str, Any]], None]:
    """What fills a call from the arguments that are the step's own keys."""
    keys = kind.own_keys
    described = [(key.parameter, key.name, key.role, key.is_array, key.is_required) for key in keys]
    named = {
        key.name: OUTPUT if key.role == "output" else RESULT for key in kind.keys if key.role in ("output", "result")
    }

    def fill(call: Call, given: dict[str, Any]) -> None:
        call.keys.update(named)
        for parameter, name, role, is_array, is_required in described:
            value = given.get(parameter)
            if value is None:
                if is_required:
                    raise TypeError(f"{kind.name}() needs the argument '{parameter}'")
            elif is_array or (role == "formula" and _is_array(value)):
                call.arrays[name] = value
                call.keys[name] = name
            elif role == "element" and not isinstance(value, Mapping):
                raise TypeError(f"{kind.name}(): an element is such as {{'ball': 3}} or {{'footprint': array}}")
            else:
                call.keys[name] = call.with_constants(name, value) if role in ("element", "cells") else value

    return fill


def _fill_assignment(call: Call, given: dict[str, Any]) -> None:
    if (boundary := given.pop("boundary", None)) is not None:
        call.field_keys["boundary"] = boundary
    formula = given.pop("formula", None)
    for name, value in given.items():
        (call.arrays if _is_array(value) else call.parameters)[name] = value
    if formula is None or not call.arrays or OUTPUT in given:
        raise TypeError(f"{call.step}() needs a formula, and its arrays by any names but '{OUTPUT}'")
    if unused := given.keys() - set(re.findall(r"\w+", f"{formula} {boundary}")):
        raise TypeError(f"{call.step}() got '{min(unused)}', which is no keyword, and which the formula does not name")
    call.keys[OUTPUT] = formula


def _named_results(results: dict[str, Any]) -> Any:
    return results[RESULT] if RESULT in results else {name[len(RESULT) + 1 :]: one for name, one in results.items()}


def function_of(kind: Kind) -> Callable[..., Any]:
    signature = _signature(kind)
    positional = [key.parameter for key in kind.positional]
    known = frozenset(signature.parameters)
    fill = _fill_assignment if kind.assigns else _step_call(kind)
    has_result = kind.with_role("result") is not None

    def function(*arguments: Any, **keywords: Any) -> Any:
        given = dict(zip(positional, arguments, strict=False), **keywords)
        if len(given) != len(arguments) + len(keywords) or not (kind.assigns or known.issuperset(keywords)):
            try:
                signature.bind(*arguments, **keywords)
            except TypeError as error:
                raise TypeError(f"{kind.name}(): {error}; it takes {', '.join(signature.parameters)}") from None
        call = Call(kind.name)
        for name in ("spacing", "origin"):
            if (value := given.pop(name, None)) is not None:
                call.field_keys[name] = value
        dtype, out = given.pop("dtype", None), given.pop("out", None)
        fill(call, given)
        output, results = call.run(dtype, out)
        if output is None:
            return _named_results(results)
        return (output, _named_results(results)) if has_result and given.get("return_result") else output

    function.__name__ = function.__qualname__ = kind.name
    function.__module__ = "tessella"
    function.__doc__ = kind.docstring
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function
