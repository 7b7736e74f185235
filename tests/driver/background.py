"""Runs the driver beside the test, for runs that are watched, signalled or limited."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress

from harness import PROGRAM

ENDLESS = 10**9
PATIENCE = 120  # seconds; only a test that fails waits this long


@contextmanager
def running(driver, problem, folder, *flags, **options):
    """Yields the process, and kills it afterwards if it still runs. `options` go to Popen."""
    command = [*driver.launcher(), PROGRAM, "run", driver.problem(problem), "--output-dir", folder, *map(str, flags)]
    if space := os.environ.get("TESSELLA_TEST_SPACE"):
        command += ["--space", space]
    environment = os.environ | {"TESSELLA_CACHE_DIR": str(driver.cache)} | driver.environment
    options = {"stdout": subprocess.DEVNULL} | options
    with subprocess.Popen(command, cwd=driver.folder, env=environment, **options) as process:
        try:
            yield process
        finally:
            if driver.ranks > 1:
                process.terminate()  # mpirun has to end its ranks
                with suppress(subprocess.TimeoutExpired):
                    process.wait(PATIENCE)
            process.kill()


def wait_for(process, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, f"the run ended early, with status {process.returncode}"
        assert time.monotonic() < deadline, "the run never got there"
        time.sleep(0.001)
