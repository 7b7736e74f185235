"""Fixtures. TESSELLA_DRIVER names the driver, TESSELLA_TEST_SPACE its space and TESSELLA_TEST_DATA the real files."""

import os
import zlib
from pathlib import Path

import numpy as np
import pytest
from harness import HAS_MPI, Batch, Driver


@pytest.fixture
def driver(tmp_path):
    return Driver(tmp_path)


@pytest.fixture(params=[1, 3], ids=["alone", "ranks"])
def ranks(driver, request):
    """Runs the test on one rank and on three."""
    if request.param > 1:
        if not HAS_MPI:
            pytest.skip("this build has no MPI")
        driver.environment["OMP_NUM_THREADS"] = "1"
    driver.ranks = request.param
    return request.param


@pytest.fixture
def batch(driver):
    return Batch(driver)


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so a failure repeats when the test runs alone."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def real_file():
    def find(name):
        folder = os.environ.get("TESSELLA_TEST_DATA")
        if not folder or not (Path(folder) / name).exists():
            pytest.skip(f"TESSELLA_TEST_DATA names no folder that holds {name}")
        return (Path(folder) / name).resolve()

    return find
