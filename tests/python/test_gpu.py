"""Streams, and arrays that stay on the GPU. The other files test the answers there."""

import json
from pathlib import Path

import numpy as np
import pytest
import tessella
from support import HAS_CUDA, Kind, assert_same, output_of, start

pytestmark = pytest.mark.skipif(not HAS_CUDA, reason="this build has no Cuda")
SHAPE = (128, 256, 256)
PROBLEM = {"steps": [{"dilate": {"input": "u", "output": "v", "element": {"ball": 2}}}]}
CALLS = {
    "step": lambda u: tessella.dilate(u, {"ball": 2}),
    "gaps": lambda u: tessella.dilate(u[:, ::2], {"ball": 2}),
    "run": lambda u: tessella.run(PROBLEM, fields={"u": u}).fields["v"],
}


@pytest.mark.parametrize("call", CALLS)
def test_a_tensor_just_filled_on_another_stream(call):
    torch = Kind("torch-cuda").module
    tensor = torch.zeros(SHAPE, device="cuda")
    torch.cuda.synchronize()
    for value in range(1, 5):
        with torch.cuda.stream(torch.cuda.Stream() if value % 2 else torch.cuda.default_stream()):
            for _ in range(2):  # the second has its plan, and waits for nothing
                torch.cuda._sleep(10**8)
                tensor.add_(0.5)
                found = CALLS[call](tensor)
            tensor.add_(100).sub_(100)
            assert (found.min().item(), found.max().item()) == (value, value)


@pytest.mark.parametrize("call", CALLS)
def test_cupys_streams_which_end_before_the_plan(call):
    cupy = Kind("cupy").module
    for value, make in enumerate([lambda: cupy.cuda.Stream(non_blocking=True), lambda: cupy.cuda.Stream.ptds] * 2):
        with make():
            cells = cupy.full(SHAPE, value - 500, np.float32)
            for _ in range(500):
                cells += 1
            found = CALLS[call](cells)
            assert (float(found.min()), float(found.max())) == (value, value)


def test_what_follows_on_the_stream_sees_the_whole_output():
    torch = Kind("torch-cuda").module
    with torch.cuda.stream(torch.cuda.Stream()):
        given, out = torch.ones(SHAPE, device="cuda"), torch.zeros(SHAPE, device="cuda")
        for _ in range(2):
            total = tessella.median(given, {"ball": 4}, out=out.zero_()).sum(dtype=torch.float64)
        assert total.item() == np.prod(SHAPE)


@pytest.mark.filterwarnings("ignore:.*Profiler clears events")
@pytest.mark.parametrize("name", ["cupy", "torch-cuda"])
def test_no_array_crosses_to_the_host(name, rng):
    """By every copy that Cuda's profiler sees. Counts and tables of a few bytes do cross."""
    kind, torch = Kind(name), Kind("torch-cuda").module
    given = kind.put(rng.random(SHAPE, np.float32))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for call in CALLS.values():
            mask = tessella.ndimage.binary_fill_holes(tessella.ndimage.gaussian_filter(call(given), 2) > 0.97)
            tessella.ndimage.distance_transform_edt(tessella.ndimage.label(mask)[0])
        kind.get(given[0])
    profile.export_chrome_trace("trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    crossing = [one["args"]["bytes"] for one in events if one.get("cat") == "gpu_memcpy" and "DtoD" not in one["name"]]
    plane = 4 * np.prod(SHAPE[1:])
    assert plane <= sum(crossing) < 2 * plane


def test_libraries_mix_on_one_device_only(rng):
    cupy, torch, cells = Kind("cupy"), Kind("torch-cuda"), rng.random((9, 9))
    assert_same(cupy.get(tessella.update("u + v", u=cupy.put(cells), v=torch.put(cells))), 2 * cells)
    with pytest.raises(tessella.InputError, match="'v' is on the host, but 'u' is on GPU 0"):
        tessella.update("u + v", u=cupy.put(cells), v=cells)


def test_jax_stays_on_the_gpu():
    pytest.importorskip("jax")
    code = """
        import jax
        found = tessella.dilate(jax.numpy.arange(4), {"box": 3})
        print(isinstance(found, jax.Array), found.device.platform, found)
    """
    assert output_of(start(code, environment={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})) == "True gpu [1 2 3 3]\n"


def test_numpy_needs_no_gpu():
    process = start("print(tessella.label([1, 0, 1]))", environment={"CUDA_VISIBLE_DEVICES": ""})
    assert output_of(process) == "[1 0 2]\n"
