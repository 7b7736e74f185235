#!/usr/bin/env bash
# Runs the Cuda image's files as a bare root on this machine's GPU, with nothing added but the host's libcuda.
# A dilation and a generated stencil, on one rank and on two, must give the files that OpenMP gives.
# Needs root and loopback, but no container engine and no other network. `build-and-test.sh --root` makes the folder.
set -euo pipefail

fail() {
  echo "$*" >&2
  exit 1
}
[[ $# =~ ^[12]$ && $1 != -* ]] || fail "usage: test-bare-root.sh ROOT [LIBCUDA]"
[ "$(id -u)" -eq 0 ] || fail "Run this as root: it mounts /dev, /proc and /sys in ROOT."
root=$(realpath -m "$1")
[[ -x $root/opt/tessella/bin/tessella && -d $root/opt/cuda-stub ]] ||
  fail "$root is not the Cuda image's root: it lacks the program opt/tessella/bin/tessella, or opt/cuda-stub."

libcuda=${2:-}
# Unlike the loader's cache, its own search follows LD_LIBRARY_PATH too.
[ -n "$libcuda" ] || libcuda=$(LD_PRELOAD=libcuda.so.1 LD_TRACE_LOADED_OBJECTS=1 /bin/true 2>/dev/null |
  awk '$1 == "libcuda.so.1" { print $3 }')
[ -f "$libcuda" ] || fail "There is no ${2:-libcuda.so.1} here. Give the path of the host's library as the second argument."
added=$root/usr/lib/$(uname -m)-linux-gnu/libcuda.so.1
[ ! -e "$added" ] || fail "$added is not the image's. Remove it."
unshare --mount --propagation private true || fail "This system refuses a mount namespace, so the test cannot run here."
chroot "$root" true || fail "This system refuses to run programs in $root under chroot, so the test cannot run here."

work=$(mktemp -d "$root/data/test.XXXXXX")
trap 'rm -rf "$work" "$added"' EXIT
cp "$libcuda" "$added"
echo "Added $libcuda"

# Every value of the stencil is exact in float32, so the order of a sum cannot matter.
cat >"$work/problem.yaml" <<'END'
grid: {shape: [48, 64, 96]}
fields:
  seeds: {type: uint8, init: "(7 * ix + 13 * iy + 29 * iz) % 251 == 0"}
  u: {type: float32, init: "(7 * ix + 13 * iy + 29 * iz) % 64", boundary: periodic}
steps:
  - dilate: {input: seeds, output: balls, element: {ball: 3}}
  - repeat: {times: 4, steps: [update: {u: "u + 0.125 * laplacian(u)"}]}
  - write: {field: balls, file: balls.npy}
  - write: {field: u, file: u.npy}
END

# Open MPI reads the OMPI and PRTE variables, which keep its ranks to shared memory and loopback. Others ignore them.
environment=(PATH=/usr/local/bin:/opt/tessella/bin:/usr/bin:/bin "HOME=${work#"$root"}" "TMPDIR=${work#"$root"}"
  TESSELLA_FORMULA_PATH=generated OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
  "OMPI_MCA_btl=self,vader" OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_oob_tcp_if_include=lo
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none)

# The mounts end with each command.
inside() {
  # shellcheck disable=SC2016  # the inner shell expands these
  unshare --mount --propagation private bash -c '
    for folder in /dev /proc /sys; do
      mount --rbind $folder "$0$folder" && continue
      echo "This system refuses to mount $folder in $0, so the test cannot run here." >&2
      exit 1
    done
    exec chroot "$0" "$@"' "$root" env -i -C "${work#"$root"}" "${environment[@]}" timeout 120 "$@" </dev/null
}

run_on_gpu() {
  local ranks=$1 entry file
  shift
  echo "== Cuda, ranks: $ranks"
  inside "$@" tessella run problem.yaml --space cuda --output-dir "$ranks" --report "$ranks.json"
  for entry in '"space": "Cuda",' "\"ranks\": $ranks," '"algorithm": "generated'; do
    grep -qF "$entry" "$work/$ranks.json" || fail "The report lacks $entry"
  done
  for file in balls.npy u.npy; do
    cmp "$work/openmp/$file" "$work/$ranks/$file" || fail "Cuda's $file differs from OpenMP's."
  done
}

inside tessella info
echo "== OpenMP"
inside tessella run problem.yaml --space openmp --output-dir openmp
run_on_gpu 1
run_on_gpu 2 mpirun -n 2
echo "The root works on the GPU."
