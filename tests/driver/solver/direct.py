"""The solver's finite volumes, by a sparse direct solve."""

import numpy as np
from reference import face_rules
from scipy import sparse
from scipy.sparse.linalg import splu

ACROSS_Z = {"z": [{"dirichlet": 1}, {"dirichlet": 0}], "y": "reflect", "x": "reflect"}


def face_law(name, value, h):
    """The outward flux density is k (slope * u - offset), with u in the cell at the face."""
    if name == "robin":  # the value on the face is u + h / 2 * du/dn
        return np.array([value["a"], value["value"]]) / (value["a"] * h / 2 + value["b"])
    slope = {"dirichlet": 2 / h, "constant": 1 / h}.get(name, 0)
    return slope, value if name == "neumann" else slope * value


def solve_rows(entries, right, start, is_known):
    """With refinement in long double, which a high contrast needs."""
    values, rows, columns = (np.concatenate(part) for part in zip(*entries, strict=True))
    matrix = sparse.csr_matrix((values.astype(float), (rows, columns)), shape=(right.size, right.size))
    free = ~is_known
    factors = splu(matrix[free][:, free].tocsc())
    u = np.where(is_known, start, 0).astype(np.longdouble)
    for _ in range(6):
        residual = right.copy()
        np.subtract.at(residual, rows, values * u[columns])
        u[free] += factors.solve(residual[free].astype(float))
    return u


def direct_solve(k, source, boundary, spacing, reaction=0, fixed=False, start=0):
    """Returns u and the outward flux through each face that is not periodic. No region may float."""
    cells = np.arange(k.size).reshape(k.shape)
    reaction, fixed, start = (np.broadcast_to(part, k.shape).ravel() for part in (reaction, fixed, start))
    k, right = k.ravel().astype(np.longdouble), source.ravel().astype(np.longdouble)
    is_known = fixed | ((k == 0) & (reaction == 0))
    resistance = np.divide(0.5, k, where=k > 0, out=np.where(fixed, 0, np.inf).astype(k.dtype))
    entries, faces = [(reaction, cells.ravel(), cells.ravel())], {}
    for axis, rules in enumerate(face_rules(boundary, cells.ndim)):
        h, line = spacing[axis], np.moveaxis(cells, axis, 0)
        periodic = rules[0][0] == "periodic"
        a, b = (part.ravel() for part in ((line, np.roll(line, -1, 0)) if periodic else (line[:-1], line[1:])))
        a, b = (part[~(fixed[a] & fixed[b])] for part in (a, b))
        link = 1 / (resistance[a] + resistance[b]) / h**2
        entries += [(link, a, a), (link, b, b), (-link, a, b), (-link, b, a)]
        if periodic:
            continue
        for side, layer, rule in zip(("low", "high"), (line[0], line[-1]), rules, strict=True):
            edge = np.ravel(layer)[~is_known[np.ravel(layer)]]
            slope, offset = (k[edge] * part for part in face_law(*rule, h))
            entries.append((slope / h, edge, edge))
            right[edge] += offset / h
            faces[f"{'zyx'[3 - cells.ndim + axis]}_{side}"] = (edge, slope, offset, np.prod(spacing) / h)
    u = solve_rows(entries, right, start, is_known)
    fluxes = {face: area * (slope * u[edge] - offset).sum() for face, (edge, slope, offset, area) in faces.items()}
    return u.astype(float).reshape(cells.shape), {face: float(flux) for face, flux in fluxes.items()}
