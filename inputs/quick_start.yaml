# Grows 60 single cells into balls of radius 3, each of which holds 123 cells.
grid: {shape: [48, 64, 80]}
fields:
  seeds: {type: uint8, init: "iz % 16 == 8 and iy % 16 == 8 and ix % 16 == 8"}
steps:
  - dilate: {input: seeds, output: balls, element: {ball: 3}}
  - reduce: {name: cells, count: balls}
  - write: {field: balls, file: balls.tif}
  - check: {that: "cells == 60 * 123"}
