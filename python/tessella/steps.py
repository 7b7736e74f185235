"""A function for each step that takes arrays, made from the step's definition in the library."""

from ._functions import function_of
from ._kinds import KINDS

__all__ = [kind.name for kind in KINDS]
globals().update({kind.name: function_of(kind) for kind in KINDS})
