import zlib

import numpy as np
import pytest
from support import HAS_CUDA, Kind

ON_GPU = ["cupy", "torch-cuda"] if HAS_CUDA else []


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so a failure repeats when the test runs alone."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(params=["numpy", "torch", *ON_GPU])
def kind(request):
    return Kind(request.param)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TESSELLA_CACHE_DIR", str(tmp_path / "cache"))
