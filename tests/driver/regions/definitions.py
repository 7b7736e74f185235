"""The region steps as their documentation defines them, slowly, for what SciPy and scikit-image lack: periodic axes,
gaps and ties. And makers of random cases."""

import itertools

import numpy as np
from reference import pick
from scipy import ndimage, sparse


def random_shape(rng, rank):
    """Rows span several words, and the larger shapes several tiles."""
    most = {1: [[70], [9000]], 2: [[9, 70], [150, 200]], 3: [[4, 5, 6], [9, 12, 70], [20, 40, 75]]}[rank]
    return tuple(int(rng.integers(1, side + 1)) for side in pick(rng, most))


def relief(rng, shape, dtype, steps=None):
    """Smooth or rough. With `steps` it has so many values, and therefore plateaus; integers reach both their limits."""
    values = ndimage.gaussian_filter(rng.standard_normal(shape), pick(rng, [0, 1, 2]), mode="wrap")
    values = (values - values.min()) / (np.ptp(values) or 1)
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return values > rng.uniform(0.3, 0.7)
    if dtype.kind == "f":
        return ((np.round(values * (steps - 1)) - steps // 2) if steps else 20 * values - 10).astype(dtype)
    limits, steps = np.iinfo(dtype), steps or 200
    levels = [limits.min + (limits.max - limits.min) * i // (steps - 1) for i in range(steps)]
    return np.array(levels, dtype)[np.round(values * (steps - 1)).astype(int)]


def random_wraps(rng, rank):
    return tuple(bool(rng.random() < 0.4) for _ in range(rank))


def boundary_of(wraps):
    return ["periodic" if wrap else "reflect" for wrap in wraps]


def neighbours(shape, connectivity, wraps):
    """For each offset, the row-major index of each cell's neighbour, or -1."""
    index = np.arange(np.prod(shape)).reshape(shape)
    for axis, wrap in enumerate(wraps):
        widths = [(1, 1) if other == axis else (0, 0) for other in range(len(shape))]
        wrap = wrap and shape[axis] > 1
        index = np.pad(index, widths, "wrap") if wrap else np.pad(index, widths, constant_values=-1)
    return np.array(
        [
            index[tuple(slice(1 + d, 1 + d + n) for d, n in zip(offset, shape, strict=True))].ravel()
            for offset in itertools.product((-1, 0, 1), repeat=len(shape))
            if 0 < np.abs(offset).sum() <= connectivity
        ]
    )


def components(values, connectivity, wraps):
    """The labels of the equal, non-zero cells."""
    flat, beside = values.ravel(), neighbours(values.shape, connectivity, wraps)
    joined = (beside >= 0) & (flat[beside] == flat) & (flat != 0)
    graph = sparse.coo_matrix((joined[joined], (np.nonzero(joined)[1], beside[joined])), (flat.size,) * 2)
    parts = sparse.csgraph.connected_components(graph, directed=False)[1][flat != 0]
    _, firsts, inverse = np.unique(parts, return_index=True, return_inverse=True)
    labels = np.zeros(flat.size, np.uint32)
    labels[flat != 0] = np.argsort(np.argsort(firsts))[inverse] + 1
    return labels.reshape(values.shape)


def spread(start, ceiling, beside, step=0):
    """Raises floats to their greatest neighbour less a step, as far as the ceiling. `beside` is -1 for no neighbour."""
    values = np.append(np.minimum(start, ceiling), -np.inf)
    front = np.arange(start.size)
    while front.size:
        raised = np.minimum(values[beside[:, front]].max(axis=0) - step, ceiling[front])
        changed = front[raised > values[front]]
        values[changed] = raised[raised > values[front]]
        front = np.setdiff1d(beside[:, changed], [-1])
    return values[:-1]


def ranks_of(*arrays):
    """The arrays' values as their places among all, so that 64-bit integers stay exact; -inf for NaN."""
    values, places = np.unique(np.concatenate([array.ravel() for array in arrays]), return_inverse=True)
    return values, np.split(np.where(values[places] == values[places], places, -np.inf), len(arrays))


def turned(places):
    return np.where(np.isinf(places), places, -places)


def reconstruction(seed, mask, connectivity, wraps, erodes=False):
    values, places = ranks_of(seed, mask)
    found = spread(*(map(turned, places) if erodes else places), neighbours(mask.shape, connectivity, wraps))
    result = values[np.where(np.isinf(found), 0, np.abs(found)).astype(int)]
    if np.isinf(found).any():
        result[np.isinf(found)] = np.nan
    return result.reshape(mask.shape)


def filled(values, connectivity, wraps):
    seed = np.full_like(values, values.max())
    for axis in np.flatnonzero(np.logical_not(wraps)):
        np.moveaxis(seed, axis, 0)[[0, -1]] = np.moveaxis(values, axis, 0)[[0, -1]]
    return reconstruction(seed, values, connectivity, wraps, erodes=True)


def maxima(values, connectivity, wraps):
    [places] = ranks_of(values)[1]
    found = places > spread(places - 1, places, neighbours(values.shape, connectivity, wraps))
    return (found & (~found & np.isfinite(places)).any()).reshape(values.shape)


def watershed(values, markers, inside, connectivity, wraps, descend):
    [places] = ranks_of(values)[1]
    ceiling = np.where(inside.ravel(), places if descend else turned(places), -np.inf)
    is_marker = (markers.ravel() != 0) & np.isfinite(ceiling)
    beside = neighbours(values.shape, connectivity, wraps)
    # The level and the depth are negated, so that the greatest neighbour is wanted.
    level = np.append(spread(np.where(is_marker, ceiling, -np.inf), ceiling, beside), -np.inf)
    reached = np.isfinite(level[:-1])
    starts = is_marker | (reached & (level[beside] > level[:-1]).any(axis=0))
    on_level = np.where(level[beside] == level[:-1], beside, -1)
    depth = np.append(spread(np.where(starts, 0, -np.inf), np.where(reached, 0, -np.inf), on_level, 1), -np.inf)
    best = np.take_along_axis(beside, np.lexsort((-beside, depth[beside], level[beside]), axis=0)[-1:], 0)[0]
    parents = np.where(is_marker | ~reached, np.arange(values.size), best)
    while (parents != parents[parents]).any():
        parents = parents[parents]
    return np.where(reached, markers.ravel()[parents], 0).astype(markers.dtype).reshape(values.shape)


def spiral(side):
    """One path, a cell wide, that winds from a corner to the middle."""
    y, x = np.ogrid[:side, :side]
    path = np.minimum(np.minimum(y, x), np.minimum(side - 1 - y, side - 1 - x)) % 2 == 0
    for ring in range(0, side // 2 - 1, 2):
        path[ring + 1, ring], path[ring + 2, ring + 1] = False, True
    return path
