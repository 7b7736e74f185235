"""The library's definitions of steps, as the parameters and docstrings of functions."""

import dataclasses
import keyword
from typing import NamedTuple

from ._library import native

FIELD_ROLES = ("input", "in_place")
LOOP_KEYS = ("every", "interval")


class Key(NamedTuple):
    name: str
    role: str
    is_required: bool
    help: str

    @property
    def parameter(self) -> str:
        return self.name + "_" * keyword.iskeyword(self.name)

    @property
    def is_array(self) -> bool:
        """Whether only an array will do. Another formula may be a number or a text too."""
        return self.role in FIELD_ROLES or self.name == "input"


FORMULA = Key("formula", "formula", True, "of the arrays and numbers that are passed by name")
BOUNDARY = Key("boundary", "boundary", False, "what lies outside the arrays; default reflect")
SPACING = Key(
    "spacing", "numbers", False, "between cells, for all axes or each; default 1; sizes use it only with physical units"
)
ORIGIN = Key("origin", "numbers", False, "the first cell's position; default 0")
DTYPE = Key("dtype", "dtype", False, "the type to convert the output to; an integer is rounded, and saturates")
OUT = Key("out", "out", False, "the array to write into and return, which gives the type; it may be an input")
RETURN_RESULT = Key("return_result", "flag", False, "true returns the output and the result, or a dict of results")


@dataclasses.dataclass(frozen=True)
class Kind:
    name: str
    summary: str
    assigns: bool
    """Whether it takes one formula and any arrays, as `update` does."""
    keys: tuple[Key, ...]

    def with_role(self, role: str) -> Key | None:
        return next((key for key in self.keys if key.role == role), None)

    @property
    def makes_array(self) -> bool:
        return self.assigns or bool(self.with_role("output") or self.with_role("in_place"))

    @property
    def own_keys(self) -> list[Key]:
        """Those that the caller gives. The function names the output and the result itself."""
        return [key for key in self.keys if key.role not in ("output", "result") and key.name not in LOOP_KEYS]

    @property
    def positional(self) -> list[Key]:
        return [FORMULA] if self.assigns else [key for key in self.own_keys if key.is_required]

    @property
    def optional(self) -> list[Key]:
        keys = [BOUNDARY] if self.assigns else [key for key in self.own_keys if not key.is_required]
        has_window = self.with_role("element") or self.with_role("cells")  # whose origin SciPy's users would mean
        keys += [SPACING] if has_window else [SPACING, ORIGIN]
        if self.makes_array:
            keys += [OUT] if self.with_role("in_place") else [DTYPE, OUT]
        if self.makes_array and (result := self.with_role("result")):
            keys.append(RETURN_RESULT._replace(help=f"{RETURN_RESULT.help}; in a problem, {result.help}"))
        return keys

    @property
    def docstring(self) -> str:
        keys = "\n".join(f"{key.parameter:<16} {key.help}" for key in self.positional + self.optional)
        summary = "the value of a formula in each cell" if self.assigns else self.summary
        return f"{summary[0].upper()}{summary[1:]}.\n\n{keys}\n\nAn array's own boundary is reflect."


def _all_kinds() -> list[Kind]:
    kinds = (
        Kind(name, summary, assigns, tuple(Key(*key) for key in keys))
        for name, summary, assigns, keys in native.step_kinds()
    )
    return [kind for kind in kinds if kind.assigns or any(key.is_array for key in kind.keys)]


KINDS = _all_kinds()
