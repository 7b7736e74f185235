# Removes uneven background from a microscope stack whose slices lie five pixels apart. The ball is given in
# micrometres, so it is round in the specimen. What it cannot enter from below is signal.
# On your own stack: --set fields.stack.file=stack.tif --set radius=1.2 --set expected=0
grid: {shape: [16, 120, 160], spacing: [0.5, 0.1, 0.1]}
parameters:
  radius: 1.2  # larger than the objects to keep
  expected: 6.728166  # the made-up stack's mean signal, from SciPy; 0 skips the comparison
fields:
  stack:  # a glow, beads 4 micrometres apart, and noise
    type: float32
    init: >-
      200 + 300 * exp(-((x - 6)^2 + (y - 5)^2) / 80 - z / 20)
      + 900 * exp(-((x % 4 - 2)^2 + (y % 4 - 2)^2 + (z % 4 - 2)^2) / 0.18)
      + 4 * random(1)
steps:
  - white_tophat: {input: stack, output: signal, element: &ball {ball: radius, units: physical}, boundary: ignore}
  - reduce: {name: mean_signal, mean: signal}
  - write: {field: signal, file: signal.tif}

  # For any stack, the signal is not negative, and it reaches 0 somewhere in every ball.
  - erode: {input: signal, output: left_over, element: *ball, boundary: ignore}
  - reduce: {name: misfits, count: "signal < 0 or left_over != 0"}
  - check: {that: "misfits == 0 and (expected == 0 or abs(mean_signal / expected - 1) < 1e-5)"}
