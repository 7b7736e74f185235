# The tortuosity factors of a porous volume: the steady diffusive flux through straight channels of the same porosity,
# over the flux through its pores. A solve along z then gives the concentration itself.
# On your own scan: --set fields.scan.file=scan.tif --set level=90 --set expected=0
# If its file does not give the spacing on every axis, add: --set fields.scan.spacing=1
grid: {shape: [36, 28, 32]}
parameters:
  level: 90  # darker cells are pores
  expected: 2.26757  # along z, for the made-up scan, from a direct solve in SciPy; 0 skips the comparison
fields:
  scan:
    init: "95 + 50 * (sin(x / 2) * cos(y / 3) + sin(y / 3) * cos(z / 2) + sin(z / 2) * cos(x / 2)) + 8 * random(1)"
  concentration: {like: scan}
steps:
  - update: {pores: "scan < level"}
  - tortuosity: {input: pores, name: tortuosity}
  - solve: {unknown: concentration, conductivity: pores, boundary: {z: [{dirichlet: 1}, {dirichlet: 0}]}}
  - write: {field: concentration, file: concentration.npy}
  - check: {that: "tortuosity_z > 0.9999 and (expected == 0 or abs(tortuosity_z / expected - 1) < 1e-5)"}
