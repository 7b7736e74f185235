# From a noisy CT volume to its connected pore space: porosity, specific surface and the distribution of pore sizes.
# On your own scan: --set fields.scan.file=scan.tif --set expected=0
# Lengths are in the unit of its spacing. To state that: --set fields.scan.spacing=1.3
grid: {shape: [48, 56, 64]}
parameters:
  speck: 27  # solid parts with fewer cells are noise
  expected: 0.42635091  # the made-up scan's connected porosity, from scikit-image; 0 skips the comparison
fields:
  scan:
    init: >-
      where(sin(x / 3) * cos(y / 4) + sin(y / 4) * cos(z / 5) + sin(z / 5) * cos(x / 3) < 0.2 - 1.2 * sin(x / 20)^8, 60, 150)
      + 200 * (random(1) - 0.3) * random(2)
steps:
  - median: {input: scan, output: denoised, element: {box: 3}}
  - threshold: {input: denoised, output: solid, name: level}
  - label: {input: solid, output: parts}
  - select: {labels: parts, output: parts, keep: "cells >= speck"}
  - update: {void: "parts == 0"}
  - label: {input: void, output: pores, name: pore_count}
  - select: {labels: pores, output: connected, keep: "touches_z_low and touches_z_high"}

  - reduce: {name: porosity, mean: void}
  - reduce: {name: connected_porosity, mean: "connected > 0"}
  - reduce: {name: scan_volume, sum: "hz * hy * hx + 0 * scan"}
  - surface: {input: connected, name: wall_area}
  - compute: {specific_surface: "wall_area / scan_volume"}
  - write: {results: [level, porosity, connected_porosity, specific_surface], file: summary.csv}

  # A cell's pore size is the diameter of the largest ball in the pores that covers it.
  - local_thickness: {input: connected, output: radius}
  - histogram: {name: pore_sizes, input: "2 * radius", bins: 24, where: connected}
  - write: {results: [pore_sizes], file: pore_sizes.csv}
  - measure: {labels: pores, name: each_pore, columns: [volume, diameter, surface, touches_z_low, touches_z_high]}
  - write: {results: [each_pore], file: pores.csv}

  # For any scan, the pores that span it have all of the connected volume.
  - reduce: {name: spanning, sum: each_pore.volume, where: "each_pore.touches_z_low and each_pore.touches_z_high"}
  - check:
      that: >-
        abs(spanning / scan_volume - connected_porosity) < 1e-9
        and (expected == 0 or abs(connected_porosity / expected - 1) < 1e-6)
