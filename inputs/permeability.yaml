# Stokes flow along x by lattice Boltzmann (D3Q19, BGK, halfway bounce-back), and the permeability in cells squared.
# A slit of 8 open rows in 16 has 8^3 / (12 * 16) = 2.667.
# For a scan: --set fields.solid.file=mask.tif --set expected=0
grid: {shape: [4, 16, 4], boundary: periodic}
parameters: {tau: 0.5 + sqrt(1 / 8), force: 1e-5, viscosity: (tau - 0.5) / 3, expected: 8 / 3}
define:
  c:  # the velocities as [z, y, x]; the opposite of number q is 18 - q
    [[-1, -1, 0], [-1, 0, -1], [-1, 0, 0], [-1, 0, 1], [-1, 1, 0], [0, -1, -1], [0, -1, 0], [0, -1, 1], [0, 0, -1],
     [0, 0, 0], [0, 0, 1], [0, 1, -1], [0, 1, 0], [0, 1, 1], [1, -1, 0], [1, 0, -1], [1, 0, 0], [1, 0, 1], [1, 1, 0]]
  weights: [1 / 3, 1 / 18, 1 / 36]
  w(q): weights(sum(c(q, a)^2 for a in range(3)))
  upstream(u, q): u[-c(q, 0), -c(q, 1), -c(q, 2)]
  arrived(q): where(upstream(solid, q), f(18 - q), upstream(f(q), q))
  density: sum(arrived(q) for q in range(19))
  momentum(a): sum(c(q, a) * arrived(q) for q in range(19))
  equilibrium(q): w(q) * (density + 3 * sum(c(q, a) * momentum(a) for a in range(3)))
fields:
  solid: {type: bool, init: iy >= 8}
  f: {components: 19, like: solid}  # less their values at rest
steps:
  - compute: {k: 0}
  - repeat:
      times: 1000000
      until: change <= 1e-6 * k
      steps:
        - repeat:
            times: 100
            steps:
              - update:
                  f(q): arrived(q) + (equilibrium(q) - arrived(q)) / tau + 3 * w(q) * c(q, 2) * force
        - reduce: {name: flow, mean: "where(solid, 0, momentum(2) + force / 2)"}
        - compute: {change: abs(viscosity * flow / force - k), k: viscosity * flow / force}
  - write: {results: [k], file: permeability.csv}
  - check: {that: "expected == 0 or abs(k / expected - 1) < 1e-5"}
