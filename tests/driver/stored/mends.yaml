# mends.h5 is this problem's checkpoint in format version 1, which let the noise add up, the heat blow up, the scan
# round, the origins differ and two writes share a name. Neither file may change.
grid: {shape: [4, 6], origin: 100}
parameters: {n: 60}
fields:
  walk: {init: 0}
  heat: {init: "random(2)"}
  scan: {file: depth.tif}
  a: {init: 2, origin: 0}
  b: {init: 3}
steps:
  - repeat:
      times: n
      steps:
        - update: {walk: "walk + random(1) - 0.5"}
        - update: {heat: "heat + 0.3 * laplacian(heat)"}
        - update: {scan: "scan + 1.25"}
        - checkpoint: {file: mends.h5}
  - update: {moment: "b * a * x"}
  - write: {field: walk, file: walk.npy}
  - write: {field: scan, file: scan.npy}
  - write: {field: heat, file: heat.npy}
  - write: {field: moment, file: heat.npy}
