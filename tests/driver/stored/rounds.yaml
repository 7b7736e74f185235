# rounds_1.h5 and rounds_2.h5 are what this problem saved under format version 1: after the last pass of round 1, and
# after the first pass of round 2, where `top` is still that of round 1. None of the files may change.
fields:
  u: {shape: [2]}
steps:
  - for:
      each: r
      in: [1, 2]
      steps:
        - update: {u: "1"}
        - repeat:
            times: 100
            until: "top < 0.01"
            steps:
              - update: {u: "0.9 * u"}
              - reduce: {name: top, max: u, every: 10}
              - checkpoint: {file: "rounds_{r}.h5"}
        - probe: {name: last, field: u, at: [0]}
