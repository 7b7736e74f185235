# A surface as a scanning probe sees it: the image is the surface dilated by the tip. Eroding the image by the same tip
# gives the tightest upper bound on the surface. Heights and the tip's radius are in cells.
# On your own surface: --set fields.surface.file=surface.tif --set tip_radius=8 --set expected=0
grid: {shape: [128, 192]}
parameters:
  tip_radius: 8  # of curvature
  # A spike of height H appears as a paraboloid of volume pi R H^2. There are six, 20 high; 0 skips the comparison.
  expected: 6 * pi * tip_radius * 20^2
fields:
  surface: {type: float32, init: "20 * (iy % 64 == 32 and ix % 64 == 32)"}
steps:
  - dilate: {input: surface, output: image, element: &tip {paraboloid: "1 / (2 * tip_radius)"}}
  - erode: {input: image, output: bound, element: *tip}
  - reduce: {name: volume, sum: image}
  - write: {field: image, file: image.tif}
  - write: {field: bound, file: bound.tif}

  # For any surface, the bound lies between surface and image, and the tip cannot tell it from the surface.
  - dilate: {input: bound, output: again, element: *tip}
  - reduce: {name: scale, max: "abs(image)"}
  - reduce: {name: misfit, max: "max(max(surface - bound, bound - image), abs(again - image))"}
  - check: {that: "misfit <= 1e-6 * scale and (expected == 0 or abs(volume / expected - 1) < 1e-3)"}
