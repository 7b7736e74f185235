"""The Slurm scripts stop, requeue and restart the real driver. Slurm and Apptainer are stand-ins."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

import h5py
import numpy as np
import pytest
from background import ENDLESS, PATIENCE, wait_for
from harness import CHECKOUT, PROGRAM, Driver, assert_same, save_step

SCRIPTS = CHECKOUT / "docker" / "slurm"

# Each stand-in notes its arguments in NAME.calls. While the file hold-NAME exists, it waits.
PREAMBLE = """#!/bin/sh
name=$(basename "$0")
echo "$*" >>"$name.calls"
while [ -e "hold-$name" ]; do sleep 0.01; done
"""
STAND_INS = {
    "srun": 'while [ "${1#--}" != "$1" ]; do shift; done; exec $LAUNCHER "$@"',
    "scontrol": """case $1 in
        show) for task in $(seq "${SLURM_ARRAY_TASK_COUNT:-1}"); do
            printf 'JobId=%s JobName=tessella\\n   Command=%s some/problem.yaml\\n' "$3" "$SUBMITTED"
        done ;;
        requeue) exit "${REQUEUE_STATUS:-0}" ;;
    esac""",
    "apptainer": 'while [ "$1" != image.sif ]; do shift; done; shift; exec "$@"',
    "tessella": 'echo "$OMP_NUM_THREADS $OMP_PROC_BIND $OMP_PLACES" >threads; exec "$PROGRAM" "$@"',
}
DIFFUSE = {"update": {"u": "u + 0.1 * laplacian(u) + 0.01 * random(step)"}}
CHECKPOINT = {"checkpoint": {"file": "state.h5", "every": ENDLESS}}


def problem(*steps):
    """Runs until `left` is 0, so no run ends before its signal. `begun.npy` shows that the driver is ready for one."""
    body = [
        DIFFUSE,
        {"update": {"passes": "passes + 1", "left": "left - 1"}},
        {"reduce": {"name": "remaining", "max": "left"}},
        {"write": {"field": "passes", "file": "begun.npy"}},
        *steps,
    ]
    return {
        "grid": {"shape": [9, 12]},
        "fields": {"u": {"init": "random(1)"}, "passes": {}, "left": {"type": "int32", "init": ENDLESS}},
        "steps": [{"repeat": {"times": ENDLESS, "until": "remaining == 0", "steps": body}}, save_step("u")],
    }


@pytest.fixture(scope="module")
def launcher(tmp_path_factory):
    info = Driver(tmp_path_factory.mktemp("info")).call("info").stdout
    has_mpi = any(line.startswith("MPI ") and "none" not in line for line in info.splitlines())
    return "mpirun --oversubscribe --bind-to none -n 2" if has_mpi else ""


class Job:
    """One job, whose runs are started as Slurm starts them: from a copy of the script."""

    def __init__(self, driver, launcher):
        self.driver = driver
        self.folder = driver.folder
        self.checkpoint = self.folder / "out" / "state.h5"
        self.begun = self.folder / "out" / "begun.npy"
        self.script = "cpu.sh"
        self.arguments = [driver.problem(problem(CHECKPOINT), "job.yaml"), "out/state.h5", "--output-dir", "out"]
        if space := os.environ.get("TESSELLA_TEST_SPACE"):
            self.arguments += ["--space", space]
        programs = self.folder / "bin"
        programs.mkdir()
        for name, text in STAND_INS.items():
            (programs / name).write_text(PREAMBLE + text + "\n", encoding="utf-8")
            (programs / name).chmod(0o755)
        inherited = {name: text for name, text in os.environ.items() if not re.match("SLURM_|OMP_|TESSELLA_", name)}
        self.environment = inherited | {
            "OMP_WAIT_POLICY": "passive",  # other tests may need the cores
            "OMPI_MCA_mpi_yield_when_idle": "1",
            "PATH": f"{programs}:{os.environ['PATH']}",
            "PROGRAM": str(PROGRAM),
            "LAUNCHER": launcher,
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_odls_base_sigkill_timeout": "0",  # or mpirun lingers after each status but 0
            "TESSELLA_CACHE_DIR": str(driver.cache),
            "SLURM_JOB_ID": "41",
        }

    @contextmanager
    def running(self, *flags, restarts=0, **variables):
        self.begun.unlink(missing_ok=True)
        spooled = shutil.copy(SCRIPTS / self.script, self.folder / "slurm_script")
        environment = self.environment | {"SUBMITTED": str(SCRIPTS / self.script)} | variables
        if restarts:
            environment["SLURM_RESTART_COUNT"] = str(restarts)
        command = [spooled, *self.arguments, *flags]
        with (
            open(self.folder / "log", "a", encoding="utf-8") as log,
            subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=log, stderr=log, start_new_session=True
            ) as process,
        ):
            try:
                yield process
            finally:
                self.release()
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                print(self.log())

    def run(self, *flags, **options):
        with self.running(*flags, **options) as process:
            return process.wait(PATIENCE)

    def interrupt(self, *numbers, **options):
        with self.running(**options) as process:
            wait_for(process, self.begun.exists)
            for number in numbers:
                process.send_signal(number)
            return process.wait(PATIENCE)

    def hold(self, name):
        (self.folder / f"hold-{name}").touch()

    def release(self):
        for path in self.folder.glob("hold-*"):
            path.unlink()

    def calls(self, name):
        path = self.folder / f"{name}.calls"
        return path.read_text(encoding="utf-8").splitlines() if path.exists() else []

    def requeues(self):
        return self.calls("scontrol").count("requeue 41")

    def log(self):
        return (self.folder / "log").read_text(encoding="utf-8")

    def passes(self):
        with h5py.File(self.checkpoint) as file:
            return int(file["fields/passes"][0, 0])

    def finish(self, **options):
        """Lets the run end three passes after its checkpoint, and compares it with one that was never stopped."""
        passes = self.passes() + 3
        with h5py.File(self.checkpoint, "r+") as file:
            file["fields/left"][...] = 3
        assert self.run(**options) == 0
        plain = problem() | {"steps": [{"repeat": {"times": passes, "steps": [DIFFUSE]}}, save_step("u")]}
        assert_same(np.load(self.folder / "out" / "u.npy"), self.driver.run(plain).field("u"))


@pytest.fixture
def job(driver, launcher):
    return Job(driver, launcher)


def test_two_requeues_end_as_an_unbroken_run(job):
    assert job.interrupt(signal.SIGUSR1) == 0
    first = job.passes()
    assert job.interrupt(signal.SIGUSR1, restarts=1) == 0
    assert job.passes() > first
    job.finish(restarts=2)
    assert job.requeues() == 2
    assert ["--restart out/state.h5" in call for call in job.calls("srun")] == [False, True, True]
    assert sorted(path.name for path in job.checkpoint.parent.iterdir()) == ["begun.npy", "state.h5", "u.npy"]


@pytest.mark.parametrize("starting", ["scontrol", "srun", "tessella"])
def test_a_signal_before_the_driver_is_ready_is_not_lost(job, starting):
    job.hold(starting)
    with job.running() as process:
        wait_for(process, lambda: job.calls(starting))
        process.send_signal(signal.SIGUSR1)
        job.release()
        assert process.wait(PATIENCE) == 0
    assert job.requeues() == 1
    assert job.passes() > 0


def test_a_task_of_an_array_requeues_only_itself(job):
    """The last task has the array's own number as its SLURM_JOB_ID."""
    array = {"SLURM_ARRAY_JOB_ID": "41", "SLURM_ARRAY_TASK_ID": "0", "SLURM_ARRAY_TASK_COUNT": "3"}
    assert job.interrupt(signal.SIGUSR1, **array) == 0
    assert [call for call in job.calls("scontrol") if "requeue" in call] == ["requeue 41_0"]


def test_the_launcher_need_not_forward_the_signal(job):
    deaf = job.folder / "bin" / "deaf"
    deaf.write_text('#!/bin/sh\ntrap "" USR1\n"$@"\nexit $?\n', encoding="utf-8")
    deaf.chmod(0o755)
    assert job.interrupt(signal.SIGUSR1, LAUNCHER=f"deaf {job.environment['LAUNCHER']}") == 0
    assert job.requeues() == 1


def test_stop_after_requeues_without_a_signal(job):
    assert job.run("--stop-after", "1") == 0
    assert job.requeues() == 1
    job.finish(restarts=1)


def test_a_cancelled_job_is_not_requeued_and_goes_on_only_on_request(job):
    job.hold("tessella")
    with job.running() as process:
        wait_for(process, lambda: job.calls("tessella"))
        process.send_signal(signal.SIGUSR1)
        process.send_signal(signal.SIGTERM)
        job.release()
        assert process.wait(PATIENCE) == 75
    saved = job.checkpoint.read_bytes()
    assert job.run() == 2
    assert "earlier job" in job.log()
    assert job.checkpoint.read_bytes() == saved
    job.finish(TESSELLA_RESUME="1")
    assert job.requeues() == 0


def test_requeues_are_bounded(job):
    """A run that was requeued before any checkpoint, as after a node's failure, starts from the beginning."""
    assert job.interrupt(signal.SIGUSR1, restarts=3, TESSELLA_MAX_REQUEUES="3") == 75
    assert job.requeues() == 0
    assert job.passes() > 0


def test_a_refused_requeue_fails_the_job(job):
    assert job.interrupt(signal.SIGUSR1, REQUEUE_STATUS="1") == 75
    assert "did not requeue" in job.log()


def test_a_checkpoint_under_another_name_is_not_requeued(job):
    job.arguments[1] = "out/other.h5"
    assert job.interrupt(signal.SIGUSR1) == 1
    assert "without writing out/other.h5" in job.log()
    assert job.requeues() == 0


def test_an_unfinished_checkpoint_under_another_name_is_not_replaced(job):
    job.arguments[1] = "out/other.h5"
    job.interrupt(signal.SIGUSR1)
    saved = job.checkpoint.read_bytes()
    assert job.run("--stop-after", "1") == 2
    assert "--fresh" in job.log()
    assert job.checkpoint.read_bytes() == saved
    assert job.requeues() == 0


@pytest.mark.parametrize(("step", "status"), [({"check": {"that": "remaining < 0"}}, 1), ({"unknown": {}}, 2)])
def test_a_failure_is_not_requeued_even_after_the_signal(job, step, status):
    job.driver.problem(problem(step), "job.yaml")
    job.hold("srun")
    with job.running() as process:
        wait_for(process, lambda: job.calls("srun"))
        process.send_signal(signal.SIGUSR1)
        job.release()
        assert process.wait(PATIENCE) == status
    assert job.requeues() == 0


def test_bad_requests_start_nothing(job):
    assert job.run(TESSELLA_RESUME="1") == 2
    assert job.run(TESSELLA_MAX_REQUEUES="many") == 2
    assert job.run("--fresh") == 2
    assert job.run("--restart=other.h5") == 2
    del job.arguments[1:]
    assert job.run() == 2
    assert job.calls("srun") == []


def test_the_gpu_script_in_an_image(job):
    job.script = "gpu.sh"
    variables = {"TESSELLA_IMAGE": "image.sif", "TESSELLA_SLURM_DIR": str(SCRIPTS), "SLURM_CPUS_PER_TASK": "2"}
    assert job.interrupt(signal.SIGUSR1, OMP_PROC_BIND="false", **variables) == 0
    assert job.calls("scontrol") == ["requeue 41"]
    assert {"--mpi=pmix", "--cpus-per-task=2", "--gpu-bind=none"} <= set(job.calls("srun")[0].split())
    assert job.calls("apptainer")[0].startswith("exec --nv image.sif ")
    assert (job.folder / "threads").read_text(encoding="utf-8") == "2 false cores\n"


@pytest.mark.parametrize("script", ["cpu.sh", "gpu.sh"])
def test_the_scripts_ask_slurm_for_what_they_rely_on(script):
    header = (SCRIPTS / script).read_text(encoding="utf-8").partition("\nset ")[0]
    for option in ("--signal=B:USR1@", "--requeue", "--open-mode=append"):
        assert f"\n#SBATCH {option}" in header
