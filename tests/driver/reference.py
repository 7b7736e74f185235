"""Slow, plain NumPy definitions that judge the driver where SciPy cannot, and makers of random cases."""

import numpy as np

INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
FLOATS = ("float32", "float64")
TYPES = ("bool", *INTEGERS, *FLOATS)
COPYING_BOUNDARIES = ("reflect", "mirror", "nearest", "periodic", "wrap")


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_shape(rng, rank, least=1):
    """Unequal sides; the last often spans several vector registers."""
    most = {1: [300], 2: [24, 80], 3: [8, 11, 40]}[rank]
    return tuple(int(rng.integers(least, max(least, side) + 1)) for side in most)


def random_array(rng, shape, dtype):
    """Integers fill their type's range, as far as float64 holds them and their sums."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < pick(rng, [0.1, 0.5, 0.9])
    if dtype.kind == "f":
        return (10 * rng.standard_normal(shape)).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(max(limits.min, -(2**50)), min(limits.max, 2**50), shape, dtype=dtype, endpoint=True)


def random_element(rng, shape, dtype, flat=False):
    """An element's entry, and the same as SciPy's keywords. Its centre belongs, so no window is empty."""
    sides = np.array([rng.integers(1, min(2 * length + 1, 24 // len(shape) - 1) + 1) for length in shape])
    origin = rng.integers(0, sides) - sides // 2 if rng.random() < 0.5 else 0 * sides
    kind = pick(rng, ["box", "footprint"] if flat or dtype == "bool" else ["box", "footprint", "heights", "both"])
    element = {"box": sides} if kind == "box" else {}
    keywords = {"footprint": np.ones(sides, bool), "origin": origin.tolist()}
    if kind in ("footprint", "both"):
        footprint = rng.random(sides) < 0.6
        footprint[tuple(sides // 2 + origin)] = True
        element["footprint"] = keywords["footprint"] = footprint
    if kind in ("heights", "both"):
        heights = rng.integers(-60, 60, sides)
        element["heights"] = keywords["structure"] = heights / 8 if dtype in FLOATS else heights
    if origin.any():
        element["origin"] = origin
    return element, keywords


def mixed_faces(rng, rank, faces):
    return {axis: "periodic" if rng.random() < 0.25 else [pick(rng, faces), pick(rng, faces)] for axis in "zyx"[-rank:]}


def scipy_mode(boundary):
    if isinstance(boundary, dict):
        return {"mode": "constant", "cval": float(boundary["constant"])}
    return {"mode": "wrap" if boundary == "periodic" else boundary}


def convert(values, dtype):
    """Rounds to nearest, ties to even, and saturates; NaN becomes the integer 0."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return values.astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    whole = [0 if v != v else round(min(max(v, low), high)) for v in values.ravel().tolist()]
    return np.array(whole, dtype).reshape(values.shape)


def split_mix(state, count):
    z = np.uint64(state) + np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def random_field(seed, shape):
    """The formula language's random(seed)."""
    outputs = split_mix(split_mix(seed, 1)[0], int(np.prod(shape)))
    return ((outputs >> np.uint64(40)) / 2**24).reshape(shape)


def positions(shape, spacing=1, origin=0):
    spacing, origin = np.broadcast_to(spacing, len(shape)), np.broadcast_to(origin, len(shape))
    return [o + index * float(h) for index, h, o in zip(np.indices(shape), spacing, origin, strict=True)]


def face_rules(boundary, rank):
    """For each axis, the (name, value) of its low and its high face."""

    def rule(face):
        return (face, 0) if isinstance(face, str) else next(iter(face.items()))

    by_axis = isinstance(boundary, dict) and set(boundary) <= set("zyx")
    entries = [boundary.get(axis, "reflect") if by_axis else boundary for axis in "zyx"[-rank:]]
    return [[rule(face) for face in (entry if isinstance(entry, list) else [entry] * 2)] for entry in entries]


def plane(planes, index, rules, spacing):
    """The plane at `index` of the first axis, which may lie outside. What is ignored is NaN."""
    length = len(planes)
    if 0 <= index < length:
        return planes[index]
    below = index < 0
    name, value = rules[0 if below else 1]
    if name in ("constant", "ignore"):
        return np.full_like(planes[0], value if name == "constant" else np.nan)
    if name in ("periodic", "wrap"):
        return planes[index % length]
    if name == "nearest" or (name == "mirror" and length == 1):
        return planes[0 if below else -1]
    if name == "mirror":
        return plane(planes, -index if below else 2 * length - 2 - index, rules, spacing)
    image = -1 - index if below else 2 * length - 1 - index
    inside = plane(planes, image, rules, spacing)
    if name == "robin":  # a (ghost + inside) / 2 + b (ghost - inside) / distance = value
        half, slope = value["a"] / 2, value["b"] / (spacing * abs(image - index))
        return (value["value"] + (slope - half) * inside) / (slope + half)
    if name == "dirichlet":
        return 2 * value - inside
    return inside + value * spacing * abs(image - index) if name == "neumann" else inside


def shifted(data, offsets, boundary="reflect", spacing=1):
    """The formula language's data[offsets], with the axes padded in order."""
    spacing = np.broadcast_to(spacing, data.ndim)
    for axis, rules in enumerate(face_rules(boundary, data.ndim)):
        planes = np.moveaxis(data, axis, 0)
        moved = [plane(planes, i + offsets[axis], rules, spacing[axis]) for i in range(len(planes))]
        data = np.moveaxis(np.array(moved, data.dtype), 0, axis)
    return data


def padded(data, widths, boundary="reflect", spacing=1):
    """As float64, with `widths` cells more beyond both faces of each axis."""
    data, spacing = data.astype(float), np.broadcast_to(spacing, data.ndim)
    for axis, (width, rules) in enumerate(zip(widths, face_rules(boundary, data.ndim), strict=True)):
        planes = np.moveaxis(data, axis, 0)
        more = [plane(planes, i, rules, spacing[axis]) for i in range(-width, len(planes) + width)]
        data = np.moveaxis(np.array(more), 0, axis)
    return data


def ball_levels(radii):
    """The sum of (d / r)^2 over the box around a ball."""
    axes = [np.arange(-int(r + 1e-6), int(r + 1e-6) + 1) / (r or 1) for r in radii]
    return sum(part**2 for part in np.meshgrid(*axes, indexing="ij"))


def ball(radii):
    return ball_levels(radii) <= 1 + 1e-9


def squared_distances(shape, spacing=1, boundary="reflect"):
    """Between every two cells, in row-major order. On a periodic axis the shorter way counts."""
    total, spacing = 0, np.broadcast_to(spacing, len(shape))
    for index, length, h, rules in zip(
        np.indices(shape), shape, spacing, face_rules(boundary, len(shape)), strict=True
    ):
        way = np.abs(index.reshape(-1, 1) - index.reshape(1, -1))
        total += (float(h) * (np.minimum(way, length - way) if rules[0][0] in ("periodic", "wrap") else way)) ** 2
    return total


def constant_faces(shape, spacing, boundary):
    """For each constant face, its value and every cell's squared distance to the first cell beyond it."""
    spacing = np.broadcast_to(spacing, len(shape))
    for index, length, h, rules in zip(
        np.indices(shape), shape, spacing, face_rules(boundary, len(shape)), strict=True
    ):
        for (name, value), way in zip(rules, (index + 1, length - index), strict=True):
            if name == "constant":
                yield value, (float(h) * way.ravel()) ** 2


def paraboloid_dilation(data, factor, boundary="reflect", sign=1):
    """With `sign` -1, the erosion."""
    best = (sign * data.astype(float).ravel() - factor * squared_distances(data.shape, 1, boundary)).max(axis=1)
    for value, squares in constant_faces(data.shape, 1, boundary):
        best = np.maximum(best, sign * value - factor * squares)
    return sign * best.reshape(data.shape)


def squared_depths(mask, spacing, boundary):
    inside = squared_distances(mask.shape, spacing, boundary)[:, ~mask.ravel()].min(axis=1, initial=np.inf)
    walls = [squares for value, squares in constant_faces(mask.shape, spacing, boundary) if value == 0]
    return np.min([inside, *walls], axis=0)


def distance(mask, spacing=1, boundary="reflect"):
    return np.sqrt(squared_depths(mask, spacing, boundary)).reshape(mask.shape).astype(np.float32)


def local_thickness(mask, spacing=1, boundary="reflect"):
    squared_radii = squared_depths(mask, spacing, boundary)
    largest = np.where(squared_distances(mask.shape, spacing, boundary) < squared_radii, squared_radii, 0).max(axis=1)
    return np.sqrt(largest).reshape(mask.shape).astype(np.float32)
