"""Loads the extension module."""

import os

# A thread of GCC's OpenMP that waits spins for many milliseconds, on a core that NumPy or dask could use. The library
# reads its limit as it is loaded, and other libraries and programs keep their own.
_is_limited = "GOMP_SPINCOUNT" in os.environ or "OMP_WAIT_POLICY" in os.environ
if not _is_limited:
    os.environ["GOMP_SPINCOUNT"] = "3000"
_cores = os.sched_getaffinity(0)
try:
    from . import _native as native
finally:
    os.sched_setaffinity(0, _cores)  # with OMP_PROC_BIND, OpenMP has bound this thread, which is not one of Kokkos's
    if not _is_limited:
        del os.environ["GOMP_SPINCOUNT"]

__all__ = ["native"]
