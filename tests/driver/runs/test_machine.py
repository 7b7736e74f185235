"""Limits that control groups and shells set, and what launchers and schedulers tell a process."""

import json
import os
import subprocess

import h5py
import pytest
from background import ENDLESS, PATIENCE
from harness import HAS_MPI, PROGRAM, needs_plain_memory, one_rank_each

MIB = 1 << 20
# Should Open MPI start without a launcher, it starts no helper and looks for no network.
ISOLATED = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self"}


@pytest.fixture(autouse=True)
def one_rank(driver):
    driver.ranks = 1


def holding(size):
    fields = {"u": {"shape": [size // 8], "init": 1}}
    return {"fields": fields, "steps": [{"reduce": {"name": "top", "max": "u"}}]}


def pretend_group(driver, membership, files):
    for name, content in files.items():
        path = driver.folder / "groups" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}\n")
    (driver.folder / "membership").write_text(f"{membership}\n")
    driver.pretend({"/sys/fs/cgroup": driver.folder / "groups", "/proc/$$/cgroup": driver.folder / "membership"})


# Each leaves 40 MiB. Shared memory is counted among the files, but cannot be dropped as they can.
GROUPS = {
    "shmem": (
        "0::/job",
        {"job/memory.max": 1000 * MIB, "job/memory.stat": f"anon {60 * MIB}\nfile {930 * MIB}\nshmem {900 * MIB}"},
    ),
    "high in a parent": (
        "0::/job/step",
        {
            "job/step/memory.max": "max",
            "job/step/memory.high": "max",
            "job/memory.max": 1000 * MIB,
            "job/memory.high": 100 * MIB,
            "job/memory.stat": f"anon {60 * MIB}\nfile {30 * MIB}\nshmem 0",
        },
    ),
    "version 1": (
        "4:memory:/job",
        {
            "memory/job/memory.limit_in_bytes": 1000 * MIB,
            "memory/job/memory.stat": f"total_cache {930 * MIB}\ntotal_rss {60 * MIB}\ntotal_shmem {900 * MIB}",
        },
    ),
}


@pytest.mark.parametrize(("membership", "files"), GROUPS.values(), ids=GROUPS)
def test_a_control_groups_memory(driver, membership, files):
    pretend_group(driver, membership, files)
    assert "memory" in driver.run(holding(64 * MIB), "--space", "openmp", status=2).stderr
    assert driver.run(holding(16 * MIB), "--space", "openmp").results == {"top": 1}


@pytest.mark.parametrize("version", [1, 2])
def test_a_control_groups_quota_of_cores(driver, version):
    files = {"job/cpu.max": "50000 50000"}
    if version == 1:
        quotas = {"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 100000}
        quotas |= {"job/cpu.cfs_quota_us": 50000, "job/cpu.cfs_period_us": 50000}
        files = {f"{folder}/{name}": value for folder in ("cpu", "cpu,cpuacct") for name, value in quotas.items()}
    pretend_group(driver, "5:cpuset:/\n3:cpu,cpuacct:/job" if version == 1 else "0::/job", files)
    assert "on 1 core" in driver.run(holding(64), "--kokkos-num-threads=2").stderr


@needs_plain_memory
def test_a_limit_on_the_address_space(driver):
    driver.wrapper = ["prlimit", f"--as={512 * MIB}"]
    driver.environment["OMP_NUM_THREADS"] = "1"
    assert driver.run(holding(16 * MIB)).results == {"top": 1}
    # The second fits under the limit, but not beside the program.
    for size in (1024 * MIB, 500 * MIB):
        assert "available" in driver.run(holding(size), status=2).stderr


@needs_plain_memory
def test_results_that_outgrow_the_memory_end_the_run_with_a_message(driver):
    driver.wrapper = ["prlimit", f"--as={512 * MIB}"]
    driver.environment["OMP_NUM_THREADS"] = "1"
    loop = {"repeat": {"times": ENDLESS, "steps": [{"histogram": {"name": "h", "input": "u", "bins": 2**20}}]}}
    outcome = driver.call("run", driver.problem(holding(64) | {"steps": [loop]}), status=None)
    assert outcome.status in (1, 2)
    assert "memory" in outcome.stderr
    # Here it is the report that may not fit.
    problem = holding(64) | {"steps": [{"histogram": {"name": "h", "input": "u", "bins": 2**22}}]}
    outcome = driver.call("run", driver.problem(problem), "--report", "report.json", status=None)
    assert (driver.folder / "report.json").exists() if outcome.status == 0 else outcome.status in (1, 2)


def test_a_shell_inside_a_slurm_step_is_no_launch(driver):
    driver.environment |= ISOLATED | {"SLURM_STEP_NUM_TASKS": "4"}
    outcome = driver.run(holding(64))
    assert (outcome.report["ranks"], outcome.results) == (1, {"top": 1})
    assert "MPI" not in outcome.stderr


def test_mvapichs_launcher_is_a_launch(driver):
    """No launcher stands behind the variable, so the driver or the library has something to say about MPI."""
    driver.environment |= ISOLATED | {"MV2_COMM_WORLD_SIZE": "2"}
    assert "MPI" in driver.run(holding(64), status=None).stderr
    driver.environment["MV2_COMM_WORLD_SIZE"] = "1"
    assert "MPI" not in driver.run(holding(64)).stderr


@pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI")
def test_separate_runs_under_one_launcher_share_the_cores(driver):
    command = [PROGRAM, "run", driver.problem(holding(64)), "--space", "openmp", "--report"]
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    line = one_rank_each([*command, "a.json"], [*command, "b.json"])
    subprocess.run(line, cwd=driver.folder, env=environment, capture_output=True, timeout=PATIENCE, check=True)
    for name in ("a.json", "b.json"):
        report = json.loads((driver.folder / name).read_text())
        assert report["ranks"] == 1
        assert report["threads"] <= max(1, len(os.sched_getaffinity(0)) // 2)


def counting(times):
    body = [{"update": {"u": "u + 1", "v": "step + 1"}}, {"checkpoint": {"file": "state.h5", "every": ENDLESS}}]
    return {
        "grid": {"shape": [6]},
        "fields": {"u": {}, "v": {}},
        "steps": [{"repeat": {"times": times, "steps": body}}],
    }


def test_stop_after_leaves_a_checkpoint(driver, ranks):
    done, flags = 1, []
    for limit in ("1", "1s"):
        outcome = driver.run(counting(ENDLESS), "--stop-after", limit, *flags, status=75)
        assert "--restart" in outcome.stderr
        with h5py.File(outcome.folder / "state.h5") as file:
            [passes] = {*file["fields/u"][...], *file["fields/v"][...]}
        assert passes >= done  # starting may use up the time
        done, flags = passes, ["--restart", outcome.folder / "state.h5"]


def test_a_run_that_ends_in_time_is_not_stopped(driver):
    for limit in ("11h30m", "1d"):
        assert driver.run(counting(3), "--stop-after", limit).files() == []


def test_stop_after_needs_a_time_and_a_checkpoint_step(driver):
    for limit in ("soon", "-5", "3x"):
        assert limit in driver.run(counting(3), "--stop-after", limit, status=2).stderr
    assert "checkpoint" in driver.run(holding(64), "--stop-after", "90s", status=2).stderr
