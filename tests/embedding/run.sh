#!/usr/bin/env bash
# Builds and runs this folder's project with the compiler and dependencies of a finished tessella build.
set -euo pipefail
usage="usage: run.sh BUILD_DIR installed|subdirectory|fetch"
[[ $# -eq 2 && $2 =~ ^(installed|subdirectory|fetch)$ && -f $1/CMakeCache.txt ]] || { echo "$usage" >&2; exit 2; }
build=$(cd "$1" && pwd -P)
way=$2
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
work=$build/embedding/$way
rm -rf "$work"
mkdir -p "$work"
cd "$work"

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
cmake=$(cached CMAKE_COMMAND)

# Speed is not under test, and -O0 with one set of vector instructions compiles several times faster.
options=(--no-warn-unused-cli -G "$(cached CMAKE_GENERATOR)" "-DEMBED_WAY=$way" -DCMAKE_BUILD_TYPE=None
  "-DCMAKE_CXX_FLAGS=$(cached CMAKE_CXX_FLAGS) -O0 -DHWY_COMPILE_ONLY_STATIC")
for name in CMAKE_MAKE_PROGRAM CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_EXE_LINKER_FLAGS \
  CMAKE_PREFIX_PATH CUDAToolkit_ROOT Kokkos_DIR KokkosKernels_DIR hwy_DIR yaml-cpp_DIR fmt_DIR nlohmann_json_DIR \
  libzip_DIR pugixml_DIR TIFF_INCLUDE_DIR TIFF_LIBRARY_RELEASE {Blosc,Zstd,Nifti}_{INCLUDE_DIR,LIBRARY} \
  Nifti_ZNZ_LIBRARY Stb_INCLUDE_DIR TESSELLA_FONT; do
  value=$(cached "$name")
  [[ -z $value || $value == *-NOTFOUND ]] || options+=("-D$name=$value")
done

# The kernels must need nothing but Kokkos and Highway.
kernels_only=()
for name in KokkosKernels yaml-cpp TIFF HDF5 PNG ZLIB libzip pugixml Blosc Zstd Nifti nlohmann_json CLI11 fmt; do
  kernels_only+=("-DCMAKE_DISABLE_FIND_PACKAGE_$name=ON")
done

# subdirectory and fetch have the same layout below their folders, so with relative paths they share ccache's entries.
export CCACHE_BASEDIR=$work

build_and_run() {
  local program=$1
  shift
  "$cmake" -S "$here" -B "$program" "${options[@]}" "$@"
  "$cmake" --build "$program"
  (cd "$program" && "./$program")
}

compare_blocks_with_one_rank() {
  local ranks
  for ranks in 1 3 4 8; do
    mkdir "on-$ranks"
    OMP_NUM_THREADS=1 OMP_PROC_BIND=false OMPI_MCA_orte_tmpdir_base=$work/mpi \
      "$here/../support/mpirun.sh" -n "$ranks" framework/own_blocks "on-$ranks" >"on-$ranks/printed.txt"
    [ -s "on-$ranks/rise.npy" ]
    diff -r on-1 "on-$ranks"
  done
}

copy_source() {
  mkdir "$1"
  cp -Rp "$here"/../../{CMakeLists.txt,LICENSE,cmake,lib} "$1"
}

case $way in
  installed)
    "$(cached CMAKE_CPACK_COMMAND)" --config "$build/CPackConfig.cmake" -B "$work/package"
    mkdir prefix
    tar -xf package/tessella-*.tar.gz -C prefix --strip-components=1
    rm -rf package
    options+=("-Dtessella_ROOT=$work/prefix" "-DEMBED_VERSION=$(cached CMAKE_PROJECT_VERSION)")
    build_and_run kernels "${kernels_only[@]}"
    build_and_run files -DEMBED_COMPONENT=io
    with_mpi=$([ -x "$build/bin/on_ranks" ] && echo ON || echo OFF)
    build_and_run framework -DEMBED_COMPONENT=problem "-DEMBED_WITH_MPI=$with_mpi"
    [ "$with_mpi" = OFF ] || compare_blocks_with_one_rank

    outside=$(mktemp -d)
    trap 'rm -rf "$outside"' EXIT
    mv prefix "$outside"
    cd "$outside"
    TESSELLA_CACHE_DIR=$outside/cache prefix/bin/tessella run prefix/share/tessella/inputs/quick_start.yaml
    ;;
  subdirectory)
    copy_source tessella
    build_and_run kernels "${kernels_only[@]}" "-DEMBED_SOURCE=$work/tessella"

    # A site's search path must stay beside tessella's own. The install script shows it, with nothing built.
    "$cmake" -S "$here" -B site "${options[@]}" "-DEMBED_SOURCE=$work/tessella" -DTESSELLA_INSTALL=ON \
      -DBUILD_SHARED_LIBS=ON -DCMAKE_INSTALL_RPATH=/site/lib
    grep -E 'RPATH "/site/lib:[\]?[$]ORIGIN' site/tessella/cmake_install.cmake
    ;;
  fetch)
    # A repository made from the working tree has the uncommitted changes, and exists without a checkout's .git.
    # Neither the user's git settings nor the variables of a calling git hook may reach it.
    for name in $(git rev-parse --local-env-vars); do unset "$name"; done
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    copy_source origin
    git -C origin init --quiet --initial-branch=main
    git -C origin add .
    git -C origin -c user.name=test -c user.email=test@example.invalid commit --quiet -m "The working tree"
    build_and_run kernels "${kernels_only[@]}" "-DEMBED_SOURCE=$work/tessella" "-DEMBED_URL=file://$work/origin" \
      "-DEMBED_TAG=$(git -C origin rev-parse HEAD)"
    ;;
esac
