# A 3-D acoustic wave at order 8 in space: a Ricker point source above a faster layer, a damping layer on every face,
# and a receiver 160 m away. The direct wave arrives there before any echo, with the amplitude 1 / (4 pi r).
# Units are metres and seconds.
execution: {flush_subnormals: true}  # the values ahead of the front are tiny, and subnormal arithmetic is slow on CPUs
grid: {shape: [56, 44, 60], spacing: 10}
parameters:
  dt: 0.001
  frequency: 20
  delay: 0.06
  layer: 10  # cells of damping
fields:
  u: {type: float32, boundary: {constant: 0}}
  before: {type: float32, boundary: {constant: 0}}
  peak: {type: float32}
  velocity: {type: float32, init: "where(z < 400, 2000, 2600)"}
  source: {type: float32, init: "(iz == 22 and iy == 22 and ix == 22) / (hx * hy * hz)"}
  damping:
    type: float32
    init: >-
      200 * dt / layer^2 * (max(0, layer - min(iz, nz - 1 - iz))^2
      + max(0, layer - min(iy, ny - 1 - iy))^2 + max(0, layer - min(ix, nx - 1 - ix))^2)
steps:
  - repeat:
      times: 240
      steps:
        - compute: {phase: "pi * frequency * (step * dt - delay)"}
        - compute: {ricker: "(1 - 2 * phase^2) * exp(-phase^2)"}
        - update:
            u: >-
              (2 * u - (1 - damping) * before + (velocity * dt)^2 * (laplacian(u, 8) + ricker * source)) / (1 + damping)
            before: u
            peak: "max(peak, u)"
        - probe: {name: pressure, field: u, at: [22, 22, 38]}
  - write: {results: [pressure], file: trace.csv}
  - probe: {name: amplitude, field: peak, at: [22, 22, 38]}
  - check: {that: "abs(amplitude * 4 * pi * 160 - 1) < 0.005"}
