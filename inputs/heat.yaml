# Heat in the unit cube with cold walls, by explicit steps. The starting state is an eigenvector of the scheme, so each
# step multiplies it by 1 - 12 dt sin(pi h / 2)^2 / h^2. After 100 steps the centre is 0.6964221923830112.
parameters:
  cells: 31  # odd, so that one lies at the centre
  passes: 100
  h: 1 / (cells + 1)
  dt: h^2 / 8  # stable up to h^2 / 6
grid: {shape: [cells, cells, cells], spacing: h, origin: h}
fields:
  u: {init: "sin(pi * x) * sin(pi * y) * sin(pi * z)", boundary: {constant: 0}}
steps:
  - repeat:
      times: passes
      steps:
        - update: {u: "u + dt * laplacian(u)"}
  - probe: {name: centre, field: u, at: ["(cells - 1) / 2", "(cells - 1) / 2", "(cells - 1) / 2"]}
  - write: {field: u, file: heat.npy}
  - check: {that: "abs(centre - (1 - 12 * dt * sin(pi * h / 2)^2 / h^2)^passes) < 1e-12"}
