# Gray-Scott reaction and diffusion from a disturbed patch. Both fields change together, each from the old values.
# The expected sums come from the same scheme in NumPy.
grid: {shape: [32, 32]}
parameters: {Du: 0.2, Dv: 0.1, F: 0.04, k: 0.06}
fields:
  u: {init: "where(12 <= iy < 18 and 10 <= ix < 20, 0.5, 1)", boundary: periodic}
  v: {init: "where(12 <= iy < 18 and 10 <= ix < 20, 0.25, 0)", boundary: periodic}
steps:
  - repeat:
      times: 100
      steps:
        - update:
            u: "u + Du * laplacian(u) - u * v^2 + F * (1 - u)"
            v: "v + Dv * laplacian(v) + u * v^2 - (F + k) * v"
  - reduce: {name: sum_u, sum: u}
  - reduce: {name: sum_v, sum: v}
  - write: {field: v, file: gray_scott.npy}
  - check: {that: "abs(sum_u - 877.9926450509594) < 1e-9 and abs(sum_v - 64.97586151883222) < 1e-9"}
