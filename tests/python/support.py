"""What the tests of the installed package share."""

import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import tessella

CHECKOUT = Path(__file__).resolve().parents[2]
HAS_CUDA = "Cuda" in tessella.spaces()


class Kind:
    """A library of arrays on one device."""

    def __init__(self, name):
        self.name = name
        self.is_on_gpu = name in ("cupy", "torch-cuda")
        if self.is_on_gpu and not HAS_CUDA:
            pytest.skip("this build has no Cuda")
        self.module = pytest.importorskip(name.removesuffix("-cuda"))

    def put(self, array):
        if not self.name.startswith("torch"):
            return self.module.array(array)
        if not hasattr(self.module, array.dtype.name):
            pytest.skip(f"this PyTorch has no {array.dtype}")
        return self.module.from_numpy(array.copy()).to("cuda" if self.is_on_gpu else "cpu")

    def get(self, array):
        """Checks that it is of this kind."""
        if self.name.startswith("torch"):
            assert isinstance(array, self.module.Tensor)
            assert array.is_cuda == self.is_on_gpu
            return array.cpu().numpy()
        assert type(array) is self.module.ndarray
        return array.get() if self.is_on_gpu else array


def has_module(name):
    return importlib.util.find_spec(name) is not None


def assert_same(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(found, expected)


def start(code, **keys):
    """A new interpreter that has NumPy and tessella."""
    command = [sys.executable, "-B", "-c", "import numpy as np, tessella\n" + textwrap.dedent(code)]
    environment = os.environ | keys.pop("environment", {})
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment, **keys)


def output_of(process):
    """It must end well, and say nothing on its standard error."""
    try:
        printed, complaints = process.communicate(timeout=600)
    finally:
        process.kill()
    assert (process.returncode, complaints) == (0, ""), complaints
    return printed
