# film.h5 (format version 1, after 2 passes) and film.vtkhdf (3 passes) are from one run. None of the files may change.
parameters: {n: 3}
fields:
  u: {values: [[1, 2, 3], [4, 5, 6]], spacing: [2, 0.5]}
steps:
  - repeat:
      times: n
      steps:
        - update: {u: "u + 1"}
        - write: {field: u, file: film.vtkhdf}
        - checkpoint: {file: film.h5, every: 2}
