# A 3-D acoustic wave from a Ricker source between the cells, and a line of receivers. At a distance r, the pressure is
# the wavelet r / c later, divided by 4 pi r. The run ends before any echo comes back. Units are metres and seconds.
execution: {flush_subnormals: true}
grid: {shape: [64, 64, 80], spacing: 5}
parameters: {c: 2000, frequency: 15, delay: 0.08}
define:
  ricker(s): (1 - 2 * (pi * frequency * s)^2) * exp(-(pi * frequency * s)^2)
  source: ricker(t - delay) * delta(157, 158.5, 161)
fields:
  p: {type: float32}
  v: {type: float32}  # dp/dt
steps:
  - evolve:
      rates: {p: v, v: "c^2 * (laplacian(p, 8) + source)"}
      method: rk4
      dt: 0.001
      to: delay + 100 / c  # when the peak passes the last receiver
      steps:
        - probe: {name: trace, field: p, points: {from: [157, 158.5, 201], to: [157, 158.5, 261], count: 5}}
  - write: {results: [trace], file: traces.csv}
  - probe: {name: peak, field: p, points: [157, 158.5, 261]}
  - check: {that: "abs(peak * 4 * pi * 100 - 1) < 0.02"}
