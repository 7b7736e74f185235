# depth.h5 is what this problem saved under format version 1, which took the z spacing that depth.tif lacks to be 1.
# None of the files may change.
fields:
  scan: {file: depth.tif}
steps:
  - update: {pores: "scan > 0"}
  - checkpoint: {file: depth.h5}
  - distance: {input: pores, output: depth}
  - write: {field: depth, file: depth.npy}
