"""Formulas by their definition: on arrays that are padded far enough, and then cut."""

import numpy as np
from reference import face_rules, plane


class Padded:
    """A grid with `width` ghost cells. A face's value may be a function of the positions."""

    def __init__(self, shape, spacing, origin=0, width=6):
        self.shape, self.width = shape, width
        self.spacing = np.broadcast_to(spacing, len(shape)).astype(float)
        self.origin = np.broadcast_to(origin, len(shape)).astype(float)
        self.positions = np.meshgrid(*(self.line(axis, width) for axis in range(len(shape))), indexing="ij")

    def line(self, axis, width):
        return self.origin[axis] + self.spacing[axis] * np.arange(-width, self.shape[axis] + width)

    def pad(self, cells, boundary):
        lines = [self.line(axis, 0) for axis in range(cells.ndim)]
        for axis, rules in enumerate(face_rules(boundary, cells.ndim)):
            h, own = self.spacing[axis], lines[axis]
            faces = [own[0] - h / 2, own[-1] + h / 2]
            valued = [self.on_face(rule, lines, axis, face) for rule, face in zip(rules, faces, strict=True)]
            indices = range(-self.width, len(own) + self.width)
            cells = np.stack([plane(np.moveaxis(cells, axis, 0), index, valued, h) for index in indices], axis)
            copies = [
                not isinstance(rule[1], dict) and rule[0] not in ("constant", "dirichlet", "neumann") for rule in rules
            ]
            lines[axis] = np.array([plane(own, i, rules, h) if copies[i >= 0] else own[0] + h * i for i in indices])
        return cells

    @staticmethod
    def on_face(rule, lines, axis, position):
        name, given = rule
        value = given["value"] if name == "robin" else given
        if callable(value):
            places = np.meshgrid(*lines[:axis], [position], *lines[axis + 1 :], indexing="ij")
            value = value(*places).squeeze(axis)
        return name, given | {"value": value} if name == "robin" else value

    def inside(self, cells):
        return cells[tuple(slice(self.width, -self.width) for _ in self.shape)]

    @staticmethod
    def at(cells, *offset):
        return np.roll(cells, [-step for step in offset], range(cells.ndim))

    def d(self, cells, axis):
        return (np.roll(cells, -1, axis) - np.roll(cells, 1, axis)) / (2 * self.spacing[axis])

    def laplacian(self, cells):
        return sum(
            (np.roll(cells, -1, a) + np.roll(cells, 1, a) - 2 * cells) / h**2 for a, h in enumerate(self.spacing)
        )
