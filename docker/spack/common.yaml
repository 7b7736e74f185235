# What the two environments share.
concretizer:
  unify: true
  # The built-in kernels pick their vector instructions at run time, so tuning for one processor gains little.
  targets:
    granularity: generic

packages:
  # To use a cluster's own MPI, declare it as an external package and name it here.
  mpi:
    require: [openmpi]
  ucx:
    require: [+cma +verbs +rc +ud +dc +mlx5_dv]
  hdf5:
    require: [~mpi +szip]
  libtiff:
    require: [+lzma +zstd]

  # The versions that tessella is tested with. CMake 4 refuses some of them.
  kokkos:
    require: [~shared]
    prefer: ["@4.6.01"]
  kokkos-kernels:
    require: [~shared]
    prefer: ["@4.6.01"]
  cli11:
    prefer: ["@2.1.2"]
  cmake:
    prefer: ["@3"]
  fmt:
    prefer: ["@9.1.0"]
  highway:
    prefer: ["@1.0.3"]
  nlohmann-json:
    prefer: ["@3.11.2"]
  yaml-cpp:
    prefer: ["@0.7.0"]
