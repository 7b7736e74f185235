# The reference dilation, out[i] = max over k of signal[i + k] + heights[k], for 2^20 outputs and 2^14 taps in float32.
parameters:
  outputs: 1048576
  taps: 16384
  expected: 2087072.4954137802  # the outputs' sum, from NumPy; float64 holds it exactly
fields:
  signal: {type: float32, shape: ["outputs + taps - 1"], init: "random(1)"}
  heights: {type: float32, shape: [taps], init: "random(2)"}
steps:
  - dilate: {input: signal, output: out, element: {heights: heights}, extent: valid, reflect_element: false}
  - reduce: {name: total, sum: out}
  - check: {that: "total == expected"}
