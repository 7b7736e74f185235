# Conway's Life from the R-pentomino, which settles at generation 1103 with 116 cells.
grid: {shape: [600, 600], origin: -300}
fields:
  alive:
    type: bool
    init: "(x == 0 and abs(y) <= 1) or (y == -1 and x == 1) or (y == 0 and x == -1)"
    boundary: {constant: 0}
steps:
  - repeat:
      times: 1103
      steps:
        - update:  # three neighbours, or two and alive
            alive: >-
              2 < alive[-1, -1] + alive[-1, 0] + alive[-1, 1]
              + alive[0, -1] + alive / 2 + alive[0, 1]
              + alive[1, -1] + alive[1, 0] + alive[1, 1] < 4
  - reduce: {name: population, count: alive}
  - write: {field: alive, file: life.tif}
  - check: {that: "population == 116"}
