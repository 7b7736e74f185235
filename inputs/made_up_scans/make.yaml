# Makes the scans in this folder: grains of three sizes, as three instruments might save them.
grid: {shape: [64, 80, 88], spacing: 2.5}
fields:
  scan: {type: uint8, length_unit: um}
  wide: {type: uint16, length_unit: um}
steps:
  - compute: {seed: 1, radius: 15, density: 2.6e-4}
  - for:
      each: once
      in: [1]
      steps: &grains
        - update: {away: "random(seed) + 0 * scan > density"}
        - distance: {input: away, output: away}
        - update: {grains: "away < radius * (1 + 0.25 * sin(x / 31 + y / 43) * cos(z / 37))"}
        - gaussian: {input: grains, output: grains, sigma: 0.7}
        - update: {scan: "40 + 8 * floor(16 * grains + 2 * random(seed + 10))"}
  - write: {field: scan, file: sample_1.nii.gz}

  - compute: {seed: 2, radius: 19, density: 1.5e-4}
  - for: {each: once, in: [1], steps: *grains}
  - crop: {input: scan, output: part, to: [56, 80, 80]}
  - write: {field: part, file: sample_2.mha, compress: true}

  - compute: {seed: 3, radius: 11, density: 5e-4}
  - for: {each: once, in: [1], steps: *grains}
  - update: {wide: "256 * scan"}
  - crop: {input: wide, output: part, to: [48, 72, 72]}
  - write: {field: part, file: sample_10.ome.zarr}
