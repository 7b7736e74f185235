# tessella with Cuda and a Cuda-aware MPI, built from this checkout. Set the GPU's architecture below.
# From the repository's root:
#
#   spack -e docker/spack/cuda install
spack:
  specs:
    - tessella +mpi +cuda cuda_arch=90
  view: true
  include:
    - ../common.yaml
  repos:
    tessella: $env/../spack_repo/tessella
  develop:
    tessella:
      spec: tessella@develop
      path: ../../..
  packages:
    openmpi:
      require: ["@5 +cuda ~fortran fabrics=ucx"]
    cuda:
      prefer: ["@12.9"]
