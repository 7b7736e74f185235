# Counts and measures bright nuclei that touch, in an image or a volume. It writes a CSV file with a row for each.
# On your own image: --set fields.image.file=nuclei.tif --set expected=0
# Lengths are in the unit of its spacing, and so is `neck`. To state that: --set fields.image.spacing=0.65
grid: {shape: [120, 180]}
parameters:
  neck: 1  # two nuclei are split where their joint is narrower than both by this much on each side
  speck: 10  # parts with fewer cells are no nuclei
  expected: 18  # the number in the made-up image, from scikit-image; 0 skips the comparison
fields:
  image:  # pairs of discs that overlap, with dark centres
    type: uint16
    init: >-
      200 + 300 * random(1) + 900 * (
      3 < sqrt((y % 40 - 17)^2 + (x % 60 - 20)^2) < 11 + x / 90 or sqrt((y % 40 - 23.3)^2 + (x % 60 - 38.4)^2) < 9 + y / 60)
steps:
  - gaussian: {input: image, output: smooth, sigma: 1}
  - threshold: {input: smooth, output: bright, name: level}
  - fill_holes: {input: bright, output: bright}

  # Each nucleus has one peak of the distance from the background, and the valleys between the peaks part them.
  - distance: {input: bright, output: depth}
  - gaussian: {input: depth, output: depth, sigma: 1}
  - update: {depth: "where(bright, depth + 2 * neck, 0)"}  # so that even the smallest stands out from the background
  - maxima: {input: depth, output: peaks, height: neck, connectivity: 1}
  - watershed: {input: depth, markers: peaks, mask: bright, output: labels, descend: true}
  - select: {labels: labels, output: labels, keep: "cells >= speck"}

  - measure:
      labels: labels
      intensity: image
      name: nuclei
      columns: [volume, diameter, length, centroid, mean, std]
  - write: {results: [nuclei], file: nuclei.csv}
  - write: {field: labels, file: nuclei_labels.tif}
  - reduce: {name: count, count: nuclei.label}
  - reduce: {name: median_diameter, median: nuclei.diameter}
  - check: {that: "expected == 0 or count == expected"}
