# Sod's shock tube: the Euler equations with minmod slopes and Rusanov's flux. U holds density, momentum and energy.
grid: {shape: [400], spacing: 1 / 400, origin: 1 / 800}
define:
  start: ["where(x < 0.5, 1, 0.125)", 0, "where(x < 0.5, 2.5, 0.25)"]
  minmod(a, b): where(a * b > 0, sign(a) * min(abs(a), abs(b)), 0)
  left(i): U(i) + minmod(U(i) - U(i)[-1], U(i)[1] - U(i)) / 2  # the two states at a cell's high face
  right(i): (2 * U(i) - left(i))[1]
  p(q): 0.4 * (q(2) - q(1)^2 / q(0) / 2)
  speed(q): abs(q(1) / q(0)) + sqrt(1.4 * p(q) / q(0))
  f(q, i): q(1) / q(0) * (q(i) + (i == 2) * p(q)) + (i == 1) * p(q)
  flux(i): (f(left, i) + f(right, i) - max(speed(left), speed(right)) * (right(i) - left(i))) / 2
fields:
  U(i): {components: 3, init: start(i)}
steps:
  - reduce: {name: fastest, max: speed(U)}
  - evolve:
      rates: {U(i): "(flux(i)[-1] - flux(i)) / hx"}
      dt: 0.4 * hx / fastest
      to: 0.2
      steps: [reduce: {name: fastest, max: speed(U)}]
  - probe: {name: rarefied, field: U(0), points: [0.58]}
  - probe: {name: shocked, field: U(0), points: [0.77]}
  - check: {that: "abs(rarefied - 0.42632) < 1e-3 and abs(shocked - 0.26557) < 1e-3"}
