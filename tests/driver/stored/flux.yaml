# flux.h5 is this problem's checkpoint in format version 1, where F took the boundary of u. Neither file may change.
parameters: {n: 2}
fields:
  u: {shape: [16], boundary: {x: [{dirichlet: 1}, {dirichlet: 0}]}}
steps:
  - repeat:
      times: n
      steps:
        - update: {F: "u[1] - u"}
        - update: {u: "u + 0.2 * (F - F[-1])"}
        - checkpoint: {file: flux.h5}
  - write: {field: u, file: u.npy}
