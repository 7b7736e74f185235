"""The package's build backend (PEP 517): scikit-build-core, with Kokkos from ./dev before it and auditwheel after."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import build_sdist as build_sdist
from scikit_build_core.build import get_requires_for_build_editable as get_requires_for_build_editable
from scikit_build_core.build import get_requires_for_build_sdist as get_requires_for_build_sdist
from scikit_build_core.build import get_requires_for_build_wheel as get_requires_for_build_wheel
from scikit_build_core.build import prepare_metadata_for_build_wheel as prepare_metadata_for_build_wheel

Settings = dict[str, str | list[str]]


def _with_kokkos(settings: Settings | None) -> Settings:
    found = subprocess.run(["bash", "dev", "options"], stdout=subprocess.PIPE, text=True, check=False)
    if found.returncode != 0:
        sys.exit("tessella cannot be built here; the lines above say what is missing.")
    *lines, os.environ["CMAKE_BUILD_PARALLEL_LEVEL"] = found.stdout.splitlines()
    options = (line.removeprefix("-D").partition("=") for line in lines)
    return {f"cmake.define.{name}": value for name, _, value in options} | (settings or {})


def build_editable(
    wheel_directory: str, config_settings: Settings | None = None, metadata_directory: str | None = None
) -> str:
    return str(build.build_editable(wheel_directory, _with_kokkos(config_settings), metadata_directory))


def build_wheel(
    wheel_directory: str, config_settings: Settings | None = None, metadata_directory: str | None = None
) -> str:
    """The wheel carries its libraries, under names that clash with no other package's. A GPU's driver has its own."""
    with tempfile.TemporaryDirectory() as folder:
        bare = Path(folder, build.build_wheel(folder, _with_kokkos(config_settings), metadata_directory))
        repair = ["repair", "--exclude", "libcuda.so.1", "--wheel-dir", f"{folder}/whole", str(bare)]
        subprocess.run([sys.executable, "-m", "auditwheel", *repair], check=True)
        (whole,) = Path(folder, "whole").iterdir()
        return Path(shutil.move(whole, Path(wheel_directory, whole.name))).name
