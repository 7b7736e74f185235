"""The GPU's cases and peers. Inputs and outputs stay on the device while a peer is timed."""

import os

import cases
import region_cases
from cases import CHECKED_STEPS, DIFFUSION, Input, Trial, ball, clocked


def cupy_trial(cells, call):
    """`call` takes the input and an output array like it, and returns the result."""
    import cupy

    source = cupy.asarray(cells)
    out = cupy.empty_like(source)
    answer = cupy.asnumpy(call(source, out))
    return Trial(answer, clocked(lambda: call(source, out), cupy.cuda.runtime.deviceSynchronize))


def cupy_permute(cells):
    import cupy

    def call(source, out):
        cupy.copyto(out, source.transpose(2, 1, 0))
        return out

    return cupy_trial(cells, call)


def cupy_filter(name, cells, **keys):
    from cupyx.scipy import ndimage

    def call(source, out):
        getattr(ndimage, name)(source, output=out, **keys)
        return out

    return cupy_trial(cells, call)


def cupy_box(side, cells):
    return cupy_filter("grey_dilation", cells, size=side)


def cupy_ball(radius, cells):
    import cupy

    footprint = cupy.asarray(ball(radius))
    if cells.dtype == bool:
        return cupy_filter("binary_dilation", cells, structure=footprint)
    return cupy_filter("grey_dilation", cells, footprint=footprint)


def cupy_median(footprint, cells):
    import cupy

    element = {"size": footprint.shape} if footprint.all() else {"footprint": cupy.asarray(footprint)}
    return cupy_filter("median_filter", cells, **element)


def cupy_gaussian(cells):
    return cupy_filter("gaussian_filter", cells, sigma=2)


def cupy_distance(cells):
    from cupyx.scipy import ndimage

    return cupy_trial(cells, lambda source, _: ndimage.distance_transform_edt(source, float64_distances=False))


def cupy_heat(cells):
    import cupy
    from cupyx.scipy import ndimage

    taps = DIFFUSION * ball(1).astype("float32")
    taps[1, 1, 1] = 1 - 6 * DIFFUSION
    weights = cupy.asarray(taps)
    levels = [cupy.array(cells), cupy.empty(cells.shape, cells.dtype)]

    def step():
        ndimage.correlate(levels[0], weights, output=levels[1], mode="constant")
        levels.reverse()

    for _ in range(CHECKED_STEPS):
        step()
    return Trial(cupy.asnumpy(levels[0]), clocked(step, cupy.cuda.runtime.deviceSynchronize))


def torch_heat(cells):
    # One kernel compiles sooner than a pool of compiling processes starts.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import torch

    def interior(u):
        c = slice(1, -1)
        around = u[:-2, c, c] + u[2:, c, c] + u[c, :-2, c] + u[c, 2:, c] + u[c, c, :-2] + u[c, c, 2:]
        return (1 - 6 * DIFFUSION) * u[c, c, c] + DIFFUSION * around

    compiled = torch.compile(interior, fullgraph=True, dynamic=False)
    state = torch.from_numpy(cells).cuda()
    for _ in range(CHECKED_STEPS):
        padded = torch.nn.functional.pad(state, (1,) * 6)
        state = compiled(padded)
    # The padding is not timed, though tessella's time includes its boundary.
    return Trial(state.cpu().numpy(), clocked(lambda: compiled(padded), torch.cuda.synchronize))


def all_cases(shrunk):
    """`shrunk` maps a full side length to the one to use."""
    side = shrunk(512)
    return [
        cases.permute(side, {"CuPy": cupy_permute}),
        *(cases.dilation("box", size, Input("float32", side), {"CuPy": cupy_box}) for size in (3, 15, 63)),
        cases.dilation("ball", 3, Input("uint8", side), {"CuPy": cupy_ball}),
        cases.dilation("ball", 10, Input("skewed", side), {"CuPy": cupy_ball}),
        cases.dilation("ball", 10, Input("sparse", side), {"CuPy": cupy_ball}),
        cases.distance(side, {"CuPy": cupy_distance}),
        cases.median("box", 3, Input("uint8", side), {"CuPy": cupy_median}),
        *(cases.median(shape, 5, Input("uint16", shrunk(256)), {"CuPy": cupy_median}) for shape in ("box", "ball")),
        cases.median("ball", 10, Input("uint16", shrunk(4096), rank=2), {"CuPy": cupy_median}),
        *region_cases.all_cases(side, "cupy"),
        cases.gaussian(side, {"CuPy": cupy_gaussian}),
        cases.heat(side, {"CuPy": cupy_heat, "torch.compile": torch_heat}),
    ]
