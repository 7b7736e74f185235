# Removes a drifting baseline from a spectrum, by rolling a wide, flat ball under the smoothed signal.
# On your own signal: --set fields.signal.file=signal.npy --set width=150 --set expected=0
grid: {shape: [4000]}
parameters:
  width: 150  # the ball's radius along the signal, in samples; wider than any peak
  depth: 2  # and its radius in the signal's units
  expected: 60 * 8 * sqrt(2 * pi) * 8  # the area of eight made-up peaks, 60 high with sigma 8; 0 skips the comparison
fields:
  signal:
    init: "50 + 4 * cos(pi * ix / nx) + 60 * exp(-(ix % 500 - 250)^2 / (2 * 8^2)) + 0.05 * random(1)"
steps:
  - gaussian: {input: signal, output: smooth, sigma: 3}
  - opening: {input: smooth, output: baseline, element: {rolling_ball: width, height: depth}, boundary: ignore}
  - update: {peaks: "smooth - baseline"}
  - reduce: {name: area, sum: "peaks * hx"}
  - write: {field: peaks, file: peaks.npy}
  - preview: {field: peaks, file: peaks.png}

  # For any signal, the baseline stays below it, up to rounding.
  - reduce: {name: lowest, min: peaks}
  - reduce: {name: scale, max: "abs(smooth) + depth"}
  - check: {that: "lowest > -1e-6 * scale and (expected == 0 or abs(area / expected - 1) < 0.01)"}
