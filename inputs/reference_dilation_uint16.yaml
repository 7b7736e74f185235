# The reference dilation, out[i] = max over k of signal[i + k] + heights[k], for 2^20 outputs and 2^14 taps in uint16.
# Values and heights lie below 32768, so no sum saturates.
parameters:
  outputs: 1048576
  taps: 16384
  expected: 68388119010  # the outputs' sum, from NumPy
fields:
  signal: {type: uint16, shape: ["outputs + taps - 1"], init: "floor(32768 * random(1))"}
  heights: {type: uint16, shape: [taps], init: "floor(32768 * random(2))"}
steps:
  - dilate: {input: signal, output: out, element: {heights: heights}, extent: valid, reflect_element: false}
  - reduce: {name: total, sum: out}
  - check: {that: "total == expected"}
