"""Whole problems."""

import dataclasses
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import _yaml
from ._arrays import NUMPY, packed_together, streams_of
from ._errors import Error, RunError
from ._library import native

PathLike = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class Report:
    """What a run found."""

    results: dict[str, Any]
    """Each result's latest value: a number, an array of a probe's points, or a dict for a table or a histogram."""
    history: dict[str, Any] = dataclasses.field(repr=False)
    """All its values, pass by pass: an array of numbers or points, or a list of tables or histograms."""
    fields: dict[str, Any] = dataclasses.field(repr=False)
    """The fields as the run left them. One that no step wrote is the caller's own array."""
    steps: list[dict[str, Any]] = dataclasses.field(repr=False)
    """The `kind`, `algorithm`, `calls` and `seconds` of each."""
    files: list[str]
    """Those of each `for` over files."""
    space: str
    peak_bytes: int
    warnings: list[str]


def run(
    problem: PathLike | Mapping[str, Any],
    *,
    fields: Mapping[str, Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    keep: Iterable[str] | None = None,
    output_dir: PathLike | None = None,
    report: PathLike | None = None,
    restart: PathLike | None = None,
    fresh: bool = False,
) -> Report:
    """Runs a problem file, or a dict with the same keys.

    fields      arrays that those fields begin with, in place of their `file`, `init` or `values`; they are not changed
    parameters  new values for some of the problem's
    settings    values by dotted path, such as {"fields.scan.spacing": 0.5}
    keep        the fields to return; default: all, so that none is freed early
    output_dir, report, restart, fresh: as the flags of `tessella run`

    Raises InputError before the first step, and RunError if a step fails.
    """
    if fields is not None and not (isinstance(fields, Mapping) and all(isinstance(name, str) for name in fields)):
        raise TypeError("fields is a dict from names to arrays, such as {'scan': array}")
    given = dict(fields or {})
    wanted = None if keep is None else ([keep] if isinstance(keep, str) else list(keep))
    options = _options(wanted, fresh, output_dir=output_dir, report=report, restart=restart)
    document = _yaml.Document(problem) if isinstance(problem, Mapping) else None
    located = document.located if document else str
    operands, _ = packed_together(given)
    library = next(iter(operands.values())).library if operands else NUMPY
    try:
        loaded = native.Problem.parse(document.text) if document else _load(problem)
        _apply(loaded, parameters or {}, settings or {})
        arrays = {name: operand.exported() for name, operand in operands.items()}
        outcome = loaded.run(arrays, options, library.gpu, streams_of({one.library for one in operands.values()}))
    except Error as error:
        raise type(error)(located(str(error))) from None

    made = {name: library.restore(library.adopt(cells)) for name, cells in outcome.pop("fields").items()}
    outcome["warnings"] = [located(warning) for warning in outcome["warnings"]]
    failure = outcome.pop("error")
    done = _report(outcome, given | made if wanted is None else made)
    for warning in done.warnings:
        warnings.warn(warning, stacklevel=2)
    if failure:
        failed = RunError(located(failure))
        failed.report = done
        raise failed
    return done


def _load(file: Any) -> native.Problem:
    return native.Problem.load(os.path.expanduser(file))


def _options(keep: list[str] | None, fresh: bool, **paths: PathLike | None) -> native.RunOptions:
    options = native.RunOptions()
    options.keep_all = keep is None
    options.keep = keep or []
    options.fresh = bool(fresh)
    for name, path in paths.items():
        if path is not None:
            setattr(options, name, os.path.expanduser(path))
    return options


def _apply(problem: native.Problem, parameters: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
    changes = {f"parameters.{name}": value for name, value in parameters.items()} | dict(settings)
    for path, value in changes.items():
        is_file_name = path.endswith(".file") and isinstance(value, str | os.PathLike)  # which is taken as it is
        problem.set(f"{path}={os.fspath(value) if is_file_name else _yaml.inline(value)}", path)


def _report(outcome: dict[str, Any], fields: dict[str, Any]) -> Report:
    history = outcome.pop("history")
    return Report(
        results={name: values[-1] for name, values in history.items()},
        history={name: values if isinstance(values[0], dict) else np.array(values) for name, values in history.items()},
        fields=fields,
        **outcome,
    )
