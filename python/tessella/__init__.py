"""Morphology, regions, stencils and solvers on NumPy, CuPy and PyTorch arrays, where they lie.

`run` takes a whole problem, each step is a function such as `dilate`, and `ndimage` has SciPy's names.
"""

from . import ndimage as ndimage
from ._errors import Error as Error
from ._errors import InputError as InputError
from ._errors import RunError as RunError
from ._library import native as _native
from ._run import Report as Report
from ._run import run as run
from .steps import *  # noqa: F403

__version__: str = _native.version


def spaces() -> list[str]:
    """Kokkos's execution spaces in this build, the default first. With "Cuda", arrays may lie on a GPU."""
    return _native.spaces()
