"""The heat and wave steps in Devito and pystencils, with OpenMP and, like tessella, without tuning."""

import numpy as np
from cases import CHECKED_STEPS, DIFFUSION, WAVE_DT, WAVE_ORDER, Trial, clocked, threads


def devito_grid(shape):
    """A grid of spacing 1."""
    import devito

    devito.configuration["language"] = "openmp"
    devito.configuration["log-level"] = "ERROR"
    return devito.Grid(shape=shape, extent=tuple(n - 1.0 for n in shape), dtype=np.float32)


def devito_trial(u, formula):
    """`u` has two time levels: it starts in level 0, and level 1 holds the one before."""
    import devito

    operator = devito.Operator(devito.Eq(u.forward, formula), subs=u.grid.spacing_map)

    def seconds(steps):
        # Devito's own timers leave out the milliseconds that `apply` spends in Python.
        summary = operator.apply(time_m=2, time_M=steps + 1, nthreads=threads())
        return sum(section.time for section in summary.values())

    seconds(CHECKED_STEPS)
    return Trial(np.array(u.data[CHECKED_STEPS % 2]), seconds)


def devito_heat(start):
    import devito

    u = devito.TimeFunction(name="u", grid=devito_grid(start.shape), time_order=1, space_order=2)
    u.data[0] = start
    return devito_trial(u, u + DIFFUSION * u.laplace)


def devito_wave(start, before, velocity):
    import devito

    grid = devito_grid(start.shape)
    u = devito.TimeFunction(name="u", grid=grid, time_order=2, space_order=WAVE_ORDER, save=devito.Buffer(2))
    v = devito.Function(name="v", grid=grid, space_order=0)
    u.data[0], u.data[1], v.data[:] = start, before, velocity
    return devito_trial(u, 2 * u - u.backward + (v * WAVE_DT) ** 2 * u.laplace)


def pystencils_laplacian(u, order):
    import sympy

    offsets = list(range(-order // 2, order // 2 + 1))
    weights = sympy.finite_diff_weights(2, offsets, 0)[2][-1]
    return sum(
        float(weight) * (u[d, 0, 0] + u[0, d, 0] + u[0, 0, d]) for d, weight in zip(offsets, weights, strict=True)
    )


def pystencils_trial(formula, halo, **arrays):
    """Each step stores `formula` of the fields in `other`, then swaps that with `u`."""
    import pystencils

    arrays = {name: np.pad(array, halo) for name, array in arrays.items()}
    # Fields made from arrays have fixed shapes and strides, which lets the compiler vectorise.
    fields = {name: pystencils.Field.create_from_numpy_array(name, array) for name, array in arrays.items()}
    config = pystencils.CreateKernelConfig(
        target=pystencils.Target.CurrentCPU, default_dtype="float32", ghost_layers=halo
    )
    config.cpu.openmp.enable = True
    config.cpu.openmp.num_threads = threads()
    kernel = pystencils.create_kernel(pystencils.Assignment(fields["other"].center, formula(**fields)), config)
    compiled = kernel.compile()

    def step():
        compiled(**arrays)
        arrays["u"], arrays["other"] = arrays["other"], arrays["u"]

    for _ in range(CHECKED_STEPS):
        step()
    return Trial(arrays["u"][(slice(halo, -halo),) * 3].copy(), clocked(step))


def pystencils_heat(start):
    def formula(u, other):
        return u.center + DIFFUSION * pystencils_laplacian(u, 2)

    return pystencils_trial(formula, 1, u=start, other=start)


def pystencils_wave(start, before, velocity):
    def formula(u, other, v):
        return 2 * u.center - other.center + (v.center * WAVE_DT) ** 2 * pystencils_laplacian(u, WAVE_ORDER)

    return pystencils_trial(formula, WAVE_ORDER // 2, u=start, other=before, v=velocity)
