# Porosity and pore sizes of a CT volume. A cell's pore radius is that of the largest ball in the pores that covers it.
# On your own scan: --set fields.scan.file=scan.tif --set level=90 --set expected=0
# Radii are in the unit of its spacing. To state that: --set fields.scan.spacing=1.3
grid: {shape: [48, 56, 64]}
parameters:
  level: 90  # darker cells are pores
  expected: 5.2122879  # the made-up scan's mean pore radius, from NumPy; 0 skips the comparison
fields:
  scan:
    init: "110 + 50 * (sin(x / 4) * cos(y / 5) + sin(y / 5) * cos(z / 6) + sin(z / 6) * cos(x / 4)) + 8 * random(1)"
steps:
  - update: {pores: "scan < level"}
  - reduce: {name: porosity, mean: pores}
  - local_thickness: {input: pores, output: radius}
  - reduce: {name: mean_radius, mean: radius, where: pores}
  - reduce: {name: largest_radius, max: radius}
  - histogram: {name: pore_sizes, input: radius, bins: 32, range: [0, largest_radius], where: pores}
  - write: {results: [pore_sizes], file: pore_sizes.csv}
  - write: {field: radius, file: pore_radius.tif}
  - preview: {field: radius, file: pore_radius.png}

  # For any scan, a pore cell lies in its own ball, and the largest ball is centred farthest from the solid.
  - distance: {input: pores, output: depth}
  - reduce: {name: deepest, max: depth}
  - reduce: {name: misfits, count: "radius < 0.999999 * depth or (radius > 0) != pores"}
  - check:
      that: >-
        misfits == 0 and abs(largest_radius / deepest - 1) < 1e-6
        and (expected == 0 or abs(mean_radius / expected - 1) < 1e-6)
