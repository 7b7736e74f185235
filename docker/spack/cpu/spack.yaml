# tessella with OpenMP and MPI, built from this checkout. From the repository's root:
#
#   spack -e docker/spack/cpu install
spack:
  specs:
    - tessella +mpi ~cuda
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
      require: ["@5 ~cuda ~fortran fabrics=ucx"]
