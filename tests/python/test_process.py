"""Threads, signals, forks, and the interpreter's end."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import scipy.ndimage
import tessella
from support import HAS_CUDA, assert_same, output_of, start

ENDLESS_LOOP = """tessella.run({"steps": [{"repeat": {"times": 1e15, "steps": [{"update": {"u": "1 - u"}}]}}]},
             fields={"u": np.ones(100)})""".replace("\n", "")
ENDLESS = {
    "loop": ENDLESS_LOOP,
    "step": "tessella.local_std(np.ones((200, 400, 400), np.float32), {'ball': 25})",
    "solve": "tessella.solve(np.zeros(10**7), source=1, boundary={'dirichlet': 0}, method='jacobi')",
}
WORKS = "print(tessella.dilate(np.arange(10000), {'box': 3}).sum())"
ANSWER = "50004999\n"


def test_calls_from_many_threads(kind, rng):
    images = [rng.random(rng.choice([20, 90], 2)) for _ in range(48)]

    def work(image):
        problem = {"steps": [{"median": {"input": "u", "output": "u", "element": {"box": 3}}}]}
        smooth = tessella.run(problem, fields={"u": kind.put(image)}).fields["u"]
        return kind.get(tessella.ndimage.label(tessella.dilate(smooth, {"box": 2}) > 0.6)[0])

    with ThreadPoolExecutor(8) as pool:
        for image, found in zip(images, pool.map(work, images), strict=True):
            grown = scipy.ndimage.grey_dilation(scipy.ndimage.median_filter(image, 3), 2)
            assert_same(found, scipy.ndimage.label(grown > 0.6)[0])


def test_kokkos_starts_on_first_use_and_outlives_that_thread():
    code = f"""
        import os, threading
        before = len(os.listdir("/proc/self/task"))
        first = threading.Thread(target=tessella.label, args=[[1]])
        first.start()
        first.join()
        assert len(os.listdir("/proc/self/task")) > before
        assert "GOMP_SPINCOUNT" not in os.environ
        {WORKS}
    """
    assert output_of(start(code)) == ANSWER


@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_ends_a_call_and_spares_the_next(call):
    """The timer's thread runs only because the call has released the GIL."""
    code = f"""
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1, lambda: print("running", flush=True)).start()
        try:
            {ENDLESS[call]}
        except KeyboardInterrupt:
            {WORKS}
    """
    process = start(code)
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    assert output_of(process) == ANSWER


def test_ctrl_c_reaches_a_call_that_waits_for_another_threads():
    code = f"""
        import signal, threading, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=lambda: {ENDLESS_LOOP}, daemon=True).start()
        print("running", flush=True)
        try:
            while True:
                tessella.label([1])
        except KeyboardInterrupt:
            print("interrupted")
    """
    process = start(code)
    assert process.stdout.readline() == "running\n"
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert output_of(process) == "interrupted\n"


def test_a_signal_handler_that_calls_gets_an_error():
    code = f"""
        import signal
        signal.signal(signal.SIGALRM, lambda *_: tessella.label([1]))
        signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
        try:
            {ENDLESS_LOOP}
        except tessella.Error as error:
            signal.setitimer(signal.ITIMER_REAL, 0)
            print(error)
    """
    assert "signal handler" in output_of(start(code))


FORK = """
    import os, sys, warnings
    warnings.simplefilter("ignore", DeprecationWarning)
    sys.stdout.flush()
    if os.fork() == 0:
        try:
            {work}
        except tessella.Error as error:
            print(error)
        sys.exit()
    assert os.wait()[1] == 0
"""


def test_a_fork_before_the_first_call():
    assert output_of(start(FORK.format(work=WORKS))) == ANSWER


def test_a_fork_after_a_call():
    solve = "tessella.solve(np.zeros((90, 90)), reaction=1, source=1); "
    printed = output_of(start(f"\n    {solve}{WORKS}{FORK.format(work=solve + WORKS)}    {WORKS}"))
    in_child = printed.removeprefix(ANSWER).removesuffix(ANSWER)
    assert "'spawn'" in in_child if HAS_CUDA else in_child == ANSWER


def test_a_fork_during_another_threads_call():
    code = f"""
    import threading, time
    tessella.label([1])
    threading.Thread(target=lambda: {ENDLESS_LOOP}, daemon=True).start()
    time.sleep(1)
    """
    printed = output_of(start(code + FORK.format(work=WORKS)))
    assert "'spawn'" in printed


def test_the_end_with_arrays_alive_and_threads_calling():
    code = f"""
        import atexit, threading, time
        def call_forever():
            while True:
                tessella.dilate(np.ones((99, 99)), {{"ball": 2}})
        for _ in range(3):
            threading.Thread(target=call_forever, daemon=True).start()
        cycle = [tessella.run({{"fields": {{"u": {{"shape": [9]}}}}}}).fields]
        cycle.append(cycle)
        atexit.register(lambda: {WORKS})
        time.sleep(0.3)
    """
    assert output_of(start(code)) == ANSWER
