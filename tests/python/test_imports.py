"""What the installed wheel holds, and how it gets on with other packages."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import tessella
from support import CHECKOUT, has_module, output_of, start

PACKAGE = Path(tessella.__file__).parent
OF_ANY_LINUX = r"lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s|z|cuda)\.so|linux-vdso|.*ld-linux"
USES = {
    "h5py": "import h5py; h5py.File('theirs.h5', 'w').create_dataset('u', data=[1, 2]).file.close()",
    "scipy": "import scipy.linalg, scipy.ndimage; assert scipy.linalg.det(np.eye(300)) == 1",
    "torch": "import torch; assert torch.ones(10**6).sum() == 10**6",
    "ssl": "import ssl; ssl.create_default_context()",
}
OURS = """import tessella
tessella.run({"steps": [{"write": {"field": "u", "file": "ours.h5"}}]}, fields={"u": np.ones((99, 99))})
fields = tessella.run({"fields": {"v": {"file": "ours.h5"}}}).fields
assert tessella.gaussian(fields["v"], 1).round().sum() == 99 * 99"""


@pytest.mark.parametrize("other", USES)
@pytest.mark.parametrize("is_first", [True, False])
def test_beside_another_package(other, is_first):
    if not has_module(other):
        pytest.skip(f"{other} is not installed")
    parts = [OURS, USES[other]][:: 1 if is_first else -1]
    code = "\n".join(["import numpy as np", *parts, USES[other]])
    done = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, "")


def test_no_other_array_library_is_imported():
    code = "import sys; tessella.label([1]); print(*{'torch', 'cupy', 'scipy'} & set(sys.modules))"
    assert output_of(start(code)) == "\n"


def test_the_importing_thread_is_not_bound():
    process = start("import os; print(os.sched_getaffinity(0))", environment={"OMP_PROC_BIND": "spread"})
    assert output_of(process) == f"{os.sched_getaffinity(0)}\n"


@pytest.mark.parametrize("pattern", ["_native*.so", "bin/tessella"])
def test_the_wheel_carries_its_libraries_but_no_mpi(pattern):
    (binary,) = PACKAGE.glob(pattern)
    lines = subprocess.run(["ldd", binary], capture_output=True, text=True, check=True).stdout.splitlines()
    assert any("libhdf5" in line for line in lines)
    assert [line for line in lines if "libmpi" in line] == []
    assert [line for line in lines if "tessella.libs" not in line and not re.match(OF_ANY_LINUX, line.strip())] == []


def test_the_command_is_the_driver():
    beside = PACKAGE.parent / "bin"  # of pip's --target
    command = shutil.which("tessella", path=f"{beside}:{sysconfig.get_path('scripts')}")
    done = subprocess.run([command, "run", CHECKOUT / "inputs" / "quick_start.yaml"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "cells = 7380")
    assert subprocess.run([command, "run", "missing.yaml"], capture_output=True).returncode == 2
    bound = os.environ | {"OMP_PROC_BIND": "spread"}
    told = [
        subprocess.run([one, "info"], capture_output=True, env=bound).stdout
        for one in (command, PACKAGE / "bin/tessella")
    ]
    assert re.findall(rb"(\d+) threads", told[0]) == re.findall(rb"(\d+) threads", told[1]) != []
    assert importlib.metadata.version("tessella") == tessella.__version__
