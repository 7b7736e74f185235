# A whole study: a folder of scans gives one table of all their grains, and a figure for each scan.
# On your own folder: --set 'steps.0.for.files=scans/*.nii.gz' --set expected=0
# For files without a unit, add: --set steps.0.for.steps.0.read.length_unit=mm
parameters:
  neck: 1  # in um: two grains are split where their joint is narrower than both by this much on each side
  expected: 295  # the number of grains in the made-up scans; 0 skips the comparison
steps:
  - for:
      each: f
      files: made_up_scans/sample_*
      steps:
        - read: {output: scan, file: "{f}", convert_to: um}
        - threshold: {input: scan, output: solid, name: level}
        - distance: {input: solid, output: depth}
        - maxima: {input: depth, output: peaks, height: neck}
        - watershed: {input: depth, markers: peaks, mask: solid, output: labels, descend: true}

        - measure: {labels: labels, intensity: scan, name: grains, columns: [volume, diameter, centroid, mean]}
        - histogram: {name: sizes, input: grains.diameter, bins: 12, range: [0, 60]}
        - reduce: {name: count, count: grains.label}
        - preview: {field: labels, colours: labels, over: scan, title: "{f.stem}: {count} grains", file: "{f.stem}.png"}
  - write: {results: [grains], file: grains.csv}
  - preview: {results: [sizes], x_label: diameter (µm), label: grains, file: sizes.png}
  - reduce: {name: total, count: grains.label}
  - reduce: {name: median_diameter, median: grains.diameter}
  - check: {that: "expected == 0 or total == expected"}
