# The files under outputs/ are what the first release wrote for this problem. None of them may change.
fields:
  volume: {type: uint16, shape: [2, 3, 4], init: "12 * iz + 4 * iy + ix"}
  image: {type: uint8, shape: [3, 4], init: "4 * iy + ix"}
  mask: {type: bool, shape: [2, 3, 4], init: "ix % 3 == 0"}
  scan: {type: float32, shape: [2, 3, 4], init: "12 * iz + 4 * iy + ix", spacing: [3, 0.5, 0.3], origin: [-6, 1.5, 10]}
  slice: {type: int16, shape: [3, 4], init: "4 * iy + ix", spacing: [0.5, 0.3], origin: [1.5, 10]}
  solid: {type: bool, like: scan, init: "ix % 3 == 0"}
  column: {values: [1.5, -2, 1000]}
  pairs: {values: [[1.5, 2], [3, 4.25]]}
  whole_pairs: {values: [[1, 5], [2, 5]]}
  triples: {values: [[1, 200, 300], [4, 500, 600]]}
  row: {values: [[1, 2, 3]]}
steps:
  - write: {field: volume, file: volume.tif}
  - write: {field: image, file: image.tif}
  - write: {field: mask, file: mask.tif}
  - write: {field: scan, file: scan.tif}
  - write: {field: slice, file: slice.tif}
  - write: {field: solid, file: solid.tif}
  - write: {field: scan, file: scan_packed.tif, compress: true}
  - write: {field: image, file: image_packed.tif, compress: true}
  - write: {field: scan, file: scan.h5}
  - write: {field: mask, file: mask.h5}
  - write: {field: scan, file: scan.nrrd}
  - write: {field: slice, file: slice.nhdr, compress: true}
  - write: {field: scan, file: scan.vtkhdf}
  - write: {field: slice, file: slice.vtkhdf}
  - write: {field: volume, file: volume.npy}
  - write: {field: volume, file: volume.npz}
  - write: {field: image, file: image.png}
  - write: {field: column, file: column.csv}
  - write: {field: pairs, file: pairs.csv}
  - write: {field: whole_pairs, file: whole_pairs.csv}
  - write: {field: triples, file: triples.csv}
  - write: {field: row, file: row.csv}
  - repeat:
      times: 2
      steps:
        - update: {scan: "scan + 1"}
        - reduce: {name: top, max: scan}
        - write: {field: scan, file: series.vtkhdf}
  - write: {results: [top], file: results.csv}
