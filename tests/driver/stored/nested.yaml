# checkpoint_1.h5 is what this problem saved under format version 1. Neither file may change.
parameters: {n: 2}
fields:
  u: {type: int32, values: [[1, 2, 3], [4, 5, 6]], spacing: [2, 0.5], boundary: {y: periodic, x: {constant: 7}}}
steps:
  - histogram: {name: spread, input: u, bins: 2}
  - repeat:
      times: n
      steps:
        - for:
            each: r
            in: [3, 5]
            steps:
              - update: {u: "u[1, 1] + r + 2 * x"}
              - reduce: {name: total, sum: u}
              - checkpoint: {file: state.h5}
              - reduce: {name: average, mean: u}
  - write: {results: [total, average], file: results.csv}
  - write: {field: u, file: u.npy}
