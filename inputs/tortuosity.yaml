# The tortuosity factor of a porous volume along z: the steady diffusive flux through straight channels of the same
# porosity, over the flux through its pores.
# On your own scan: --set fields.scan.file=scan.tif --set level=90 --set expected=0
# If its file does not give the spacing on every axis, add: --set fields.scan.spacing=1
grid: {shape: [36, 28, 32]}
parameters:
  level: 90  # darker cells are pores
  expected: 2.26757  # for the made-up scan, from a direct solve in SciPy; 0 skips the comparison
fields:
  scan:
    init: "95 + 50 * (sin(x / 2) * cos(y / 3) + sin(y / 3) * cos(z / 2) + sin(z / 2) * cos(x / 2)) + 8 * random(1)"
  concentration:
    like: scan
    boundary: {z: [{dirichlet: 1}, {dirichlet: 0}], y: reflect, x: reflect}
steps:
  - update: {pores: "scan < level"}
  - reduce: {name: porosity, mean: pores}
  - solve: {unknown: concentration, conductivity: pores, name: flux}
  - reduce: {name: straight_flux, mean: "pores * (ny * hy * nx * hx / (nz * hz))"}
  - compute: {tortuosity: "straight_flux / abs(flux_z_high)"}
  - write: {field: concentration, file: concentration.npy}

  # For any scan, what enters also leaves, and no pores conduct better than straight channels.
  - check:
      that: >-
        abs(flux_z_low + flux_z_high) < 1e-4 * straight_flux and tortuosity > 0.9999
        and (expected == 0 or abs(tortuosity / expected - 1) < 1e-5)
