"""The exceptions, which carry the library's messages."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._library import native

if TYPE_CHECKING:
    from ._run import Report

Error = native.Error
Error.__doc__ = "Whatever tessella refuses, or fails at."
InputError = native.InputError
InputError.__doc__ = "A problem, a key or an array was refused before any step ran."


class RunError(Error):
    """A step of `run` failed. `report` has the run up to there."""

    report: Report


for _exception in (Error, InputError, RunError):
    _exception.__module__ = "tessella"
