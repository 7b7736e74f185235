# Separates the ground from buildings in a surface model whose no-data cells are NaN. An opening removes whatever is
# narrower than its window, and `nan: skip` keeps the gaps from spreading. Beside a gap as wide as the window, a roof
# can pass for ground.
# On your own model: --set fields.surface.file=surface.tif --set window=21 --set expected=0
grid: {shape: [240, 320]}
parameters:
  window: 21  # cells; wider than any building
  clearance: 2  # what stands higher above the ground is an object
  expected: 6514  # the made-up buildings' cells that have data; 0 skips the comparison
fields:
  surface:  # hills, 48 buildings of 10 by 14 cells, scattered gaps and a pond
    type: float32
    init: >-
      where(random(1) < 0.03 or (x - 200)^2 + (y - 120)^2 < 12^2, nan,
      100 + 0.02 * x + 2 * sin(x / 50) * cos(y / 40) + 8 * (15 <= iy % 40 < 25 and 13 <= ix % 40 < 27))
steps:
  - opening: {input: surface, output: ground, element: {box: window}, nan: skip, boundary: ignore}
  - update: {objects: "surface - ground > clearance"}
  - reduce: {name: object_cells, count: objects}
  - reduce: {name: gaps_before, count: "isnan(surface)"}
  - reduce: {name: gaps_after, count: "isnan(ground)"}
  - write: {field: ground, file: ground.tif}
  - write: {field: objects, file: objects.tif}

  # For any model, each cell with data gets a ground height, at or below the surface.
  - reduce: {name: misfits, count: "not isnan(surface) and not ground <= surface"}
  - check: {that: "misfits == 0 and (expected == 0 or object_cells == expected)"}
