# Spinodal decomposition by the Cahn-Hilliard equation: benchmark 1a of PFHub (Jokisaari and others, Computational
# Materials Science 126, 2017). The free energy is 298.1, 167.2 and 136.5 at t = 10, 50 and 100.
grid: {shape: [200, 200], boundary: periodic}
parameters: {rho: 5, c_a: 0.3, c_b: 0.7, kappa: 2, M: 5}
define:
  bulk: rho * (c - c_a)^2 * (c_b - c)^2
  mu: 2 * rho * (c - c_a) * (c_b - c) * (c_a + c_b - 2 * c) - kappa * laplacian(c)
  energy_density: bulk + kappa / 2 * ((c[0, 1] - c)^2 + (c[1, 0] - c)^2)
fields:
  c:
    init: >-
      0.5 + 0.01 * (cos(0.105 * x) * cos(0.11 * y) + (cos(0.13 * x) * cos(0.087 * y))^2
      + cos(0.025 * x - 0.15 * y) * cos(0.07 * x - 0.02 * y))
steps:
  - evolve:
      rates: {c: M * laplacian(mu)}
      method: euler
      dt: 0.002
      to: 100
      steps:
        - reduce: {name: energy, sum: energy_density, interval: 10}
        - write: {field: c, file: spinodal.vtkhdf, interval: 10}
  - write: {results: [energy], file: energy.csv}
  - check: {that: "abs(energy - 136.5) < 0.1"}
