# Heat in the unit cube with cold walls, by implicit steps that are 100 times as long as an explicit one may be. Each
# solves (u - old) / dt = laplacian(u). The starting state is the sum of two eigenvectors of the scheme, and each step
# divides them by `slow` and by `fast`.
parameters:
  cells: 31  # odd, so that one lies at the centre
  passes: 5
  h: 1 / (cells + 1)
  dt: 100 * h^2 / 6
  slow: 1 + 12 * dt * sin(pi * h / 2)^2 / h^2
  fast: 1 + 4 * dt * (2 * sin(pi * h / 2)^2 + sin(3 * pi * h / 2)^2) / h^2
grid: {shape: [cells, cells, cells], spacing: h, origin: h}
fields:
  u: {init: "(sin(pi * x) + sin(3 * pi * x)) * sin(pi * y) * sin(pi * z)", boundary: {constant: 0}}
steps:
  - repeat:
      times: passes
      steps:
        - update: {old: u}
        - solve: {unknown: u, reaction: 1 / dt, source: old / dt}
  - probe: {name: centre, field: u, at: ["(cells - 1) / 2", "(cells - 1) / 2", "(cells - 1) / 2"]}
  - write: {field: u, file: implicit_heat.npy}
  - check: {that: "abs(centre - (slow^-passes - fast^-passes)) < 1e-7"}
