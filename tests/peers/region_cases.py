"""The cases of regions, and their peers. `library` is NumPy or CuPy, whose SciPy and scikit-image have the same calls.

Blobs are uniform noise, blurred by sigma 4 and cut at its 40% quantile; grains are cut at 10%. Noise has 31% of its
cells set.
"""

import functools
import importlib
from dataclasses import dataclass

import numpy as np
from cases import ROUNDING, Case, Input, Trial, clocked, random_array

COLUMNS = ("label", "area", "centroid", "bbox", "intensity_mean", "intensity_min", "intensity_max")
# scikit-image parts a plateau by the order of its queue.
TIES = 0.05


def ndimage_of(library):
    return importlib.import_module({"numpy": "scipy.ndimage", "cupy": "cupyx.scipy.ndimage"}[library])


def skimage_of(library, part):
    return importlib.import_module({"numpy": "skimage.", "cupy": "cucim.skimage."}[library] + part)


def on_host(array):
    return array.get() if hasattr(array, "get") else array


@functools.cache
def made(kind, side, library):
    """An input, in that library's memory."""
    xp, ndimage = importlib.import_module(library), ndimage_of(library)

    def other(name):
        return made(name, side, library)

    def peaks():
        morphology = skimage_of(library, "morphology")
        return morphology.local_maxima(morphology.reconstruction(other("lowered"), other("depth")))

    return {
        "uniform": lambda: xp.asarray(random_array("float32", (side,) * 3)),
        "noise": lambda: other("uniform") < 0.31,
        "smooth": lambda: ndimage.gaussian_filter(other("uniform"), 4),
        "blobs": lambda: other("smooth") < xp.quantile(other("smooth")[::2, ::2, ::2], 0.4),
        "matrix": lambda: other("smooth") >= xp.quantile(other("smooth")[::2, ::2, ::2], 0.1),
        "grains": lambda: ndimage.label(~other("matrix"))[0],
        "depth": lambda: ndimage.distance_transform_edt(other("blobs")).astype("float32"),
        "lowered": lambda: other("depth") - 2,
        "markers": lambda: ndimage.label(peaks(), np.ones((3, 3, 3)))[0],
    }[kind]()


@dataclass(frozen=True)
class Shapes(Input):
    library: str = "numpy"

    def array(self):
        return on_host(made(self.kind, self.side, self.library))


def peer(library, call, finish=on_host):
    """Times `call` on the arrays in that library's memory."""

    def trial(*arrays):
        xp = importlib.import_module(library)
        arrays = [xp.asarray(array) for array in arrays]
        wait = xp.cuda.runtime.deviceSynchronize if library == "cupy" else lambda: None
        return Trial(finish(call(*arrays)), clocked(lambda: call(*arrays), wait))

    return trial


def label_peers(library, connectivity):
    def by_ndimage(mask):
        ndimage = ndimage_of(library)
        return ndimage.label(mask, ndimage.generate_binary_structure(3, connectivity))[0]

    def by_cc3d(mask):
        import cc3d

        return cc3d.connected_components(mask, connectivity={1: 6, 3: 26}[connectivity])

    def in_scipys_order(labels):
        _, firsts = np.unique(np.append(0, labels), return_index=True)
        return np.argsort(np.argsort(firsts))[labels]

    if library == "cupy":
        return {"CuPy": peer(library, by_ndimage)}
    return {"SciPy": peer(library, by_ndimage), "cc3d": peer(library, by_cc3d, in_scipys_order)}


def all_cases(side, library):
    scipy, skimage = ("SciPy", "scikit-image") if library == "numpy" else ("CuPy", "cuCIM")

    def case(row, kind, inputs, peers, **keys):
        """`inputs` maps the step's keys to kinds of input, in the order in which the peers take them."""
        fields = {key: Shapes(name, side, library=library) for key, name in inputs.items()}
        step = {key: source.name for key, source in fields.items()} | keys.pop("step", {})
        step |= {"name": "table"} if kind == "measure" else {"output": "out"}
        fields = {source.name: source for source in fields.values()}
        return Case(f"{row}, {side}^3", fields, {kind: step}, peers, bench_row=row, **keys)

    def measure(labels, intensity):
        return skimage_of(library, "measure").regionprops_table(labels, intensity, properties=COLUMNS)

    def as_rows(table):
        titles = sorted(table, key=lambda title: (COLUMNS.index(title.split("-")[0]), title))
        return np.column_stack([on_host(table[title]) for title in titles])

    def watershed(depth, markers, mask):
        return skimage_of(library, "segmentation").watershed(-depth, markers, mask=mask)

    columns = [
        "cells",
        *(f"{name}_{axis}" for name in ("centroid", "from", "to") for axis in "zyx"),
        "mean",
        "min",
        "max",
    ]
    cases = [
        case(
            f"label {mask}, connectivity {n}",
            "label",
            {"input": mask},
            label_peers(library, n),
            step={"connectivity": n},
        )
        for mask in ("blobs", "noise")
        for n in (1, 3)
    ]
    peers = {skimage: peer(library, measure, as_rows)}
    inputs = {"labels": "grains", "intensity": "smooth"}
    cases += [
        case(
            "measure grains",
            "measure",
            inputs,
            peers,
            step={"columns": columns},
            output="table",
            is_table=True,
            tolerance=ROUNDING,
        )
    ]
    peers = {scipy: peer(library, lambda mask: ndimage_of(library).binary_fill_holes(mask))}
    cases += [case("fill holes", "fill_holes", {"input": "matrix"}, peers)]
    peers = {skimage: peer(library, lambda *arrays: skimage_of(library, "morphology").reconstruction(*arrays))}
    cases += [case("reconstruct distances", "reconstruct", {"input": "lowered", "mask": "depth"}, peers)]
    peers = {scipy: peer(library, lambda cells: ndimage_of(library).uniform_filter(cells, 51))}
    cases += [
        case(
            "local mean, box 51",
            "local_mean",
            {"input": "smooth"},
            peers,
            step={"element": {"box": 51}},
            tolerance=ROUNDING,
        )
    ]
    if library == "numpy":  # cuCIM has no watershed
        inputs, peers = {"input": "depth", "markers": "markers", "mask": "blobs"}, {skimage: peer(library, watershed)}
        cases += [case("watershed of distances", "watershed", inputs, peers, step={"descend": True}, may_differ=TIES)]
    return cases
