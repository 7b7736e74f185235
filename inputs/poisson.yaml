# Poisson's equation in the unit cube, with the solution sin(pi x) sin(pi y) sin(pi z). The 7-point scheme
# overestimates it by the factor (pi h / 2)^2 / sin(pi h / 2)^2.
# That is an error of 8.035777e-4 here, and a quarter of it with --set cells=63.
parameters:
  cells: 31  # odd, so that one lies at the centre
  h: 1 / (cells + 1)
grid: {shape: [cells, cells, cells], spacing: h, origin: h}
fields:
  exact: {init: "sin(pi * x) * sin(pi * y) * sin(pi * z)"}
  u: {boundary: {constant: 0}}
steps:
  - solve: {unknown: u, source: "3 * pi^2 * exact", name: poisson}
  - reduce: {name: error, max: "abs(u - exact)"}
  - write: {field: u, file: poisson.npy}
  - check: {that: "abs(1 + error - (pi * h / 2)^2 / sin(pi * h / 2)^2) < 1e-7"}
