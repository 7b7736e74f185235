#!/usr/bin/env bash
# Builds an image and runs an example in it on the CPU, with no daemon and no registry, then removes everything it made.
# The base image comes from this machine's own apt mirror. Needs root on Debian 12, and about 6 GB in TMPDIR.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
example=/usr/local/share/tessella/inputs/quick_start.yaml
search_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

fail() {
  echo "$*" >&2
  exit 1
}
usage() {
  fail "usage: build-and-test.sh [--prefix DIR [--packages LIST]] [--root DIR] [ARCHIVE]

  --prefix DIR      build the Cuda image's last stage from this installed prefix, in place of the OpenMP image
  --packages LIST   the Debian packages that the prefix needs; the default is those of the OpenMP image
  --root DIR        leave the image's files in this new folder, for test-bare-root.sh
  ARCHIVE           save the image to this file, as 'docker save' would"
}
prefix='' packages='' bare_root='' archive=''
while [ $# -gt 0 ]; do
  case $1 in
    --prefix) prefix=${2:-} ;;
    --packages) packages=${2:-} ;;
    --root) bare_root=${2:-} ;;
    -*) usage ;;
    *)
      [ $# -eq 1 ] || usage
      archive=$1
      break
      ;;
  esac
  [ -n "${2:-}" ] || usage
  shift 2
done
[[ -n $prefix || -z $packages ]] || usage
[[ -z $prefix || -x $prefix/bin/tessella ]] || fail "$prefix is not an installed prefix: it has no bin/tessella."
[ ! -e "$bare_root" ] || fail "$bare_root exists already."
[ "$(id -u)" -eq 0 ] || fail "Run this as root: it makes a root file system and mounts it."
for program in mmdebstrap buildah; do
  command -v "$program" >/dev/null || fail "$program is missing: apt-get install mmdebstrap buildah"
done

# shellcheck disable=SC2016  # apt expands these fields itself
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' 'Component: main' | sed -n 1p)
[ -n "$mirror" ] || fail "apt knows no Debian 12 mirror. Has apt-get update been run?"

work=$(mktemp -d "${TMPDIR:-/var/tmp}/tessella-image.XXXXXX")
chmod 755 "$work"
export BUILDAH_ISOLATION=chroot
buildah=(buildah --storage-driver vfs --root "$work/storage" --runroot "$work/run")
trap 'rm -rf --one-file-system "$work"' EXIT

echo "== The base image"
bootstrap=(--variant=minbase)
[[ $mirror != https:* ]] || bootstrap+=(--include=ca-certificates)
# apt in the image must reach the mirror as this machine's apt does.
while IFS= read -r setting; do
  bootstrap+=("--aptopt=$setting")
done < <(apt-config dump | grep -iE '^Acquire::(https?::Proxy|Check-Valid-Until|Check-Date) ')
mmdebstrap "${bootstrap[@]}" bookworm "$work/base.tar" "$mirror"
container=$("${buildah[@]}" from scratch)
"${buildah[@]}" add --quiet "$container" "$work/base.tar" /
"${buildah[@]}" config --env "PATH=$search_path" "$container"
"${buildah[@]}" commit --quiet --rm "$container" tessella-base

echo "== The image"
image=tessella
recipe=(-f "$root/docker/Dockerfile")
if [ -n "$prefix" ]; then
  image=tessella-cuda
  packages=${packages:-$(sed -n 's/^ARG LIBRARIES="\(.*\)"$/\1/p' "$root/docker/Dockerfile") openmpi-bin}
  recipe=(-f "$root/docker/Dockerfile.cuda" --ignorefile "$root/docker/Dockerfile.cuda.dockerignore"
    --build-context "prefix=$(realpath "$prefix")" --build-arg "PACKAGES=$packages")
fi
"${buildah[@]}" build --pull-never --build-arg BASE_IMAGE=tessella-base "${recipe[@]}" -t $image "$root"
"${buildah[@]}" images $image
container=$("${buildah[@]}" from --pull-never $image)
files=$("${buildah[@]}" mount "$container")
[ -z "$bare_root" ] || cp -a "$files" "$bare_root"

if [ -n "$prefix" ]; then
  echo "== The host's libcuda comes before the stub"
  # A copy of the stub plays the host's library. Before that, ldconfig gets its chance to put the stub in the cache.
  "${buildah[@]}" run --user 0 "$container" -- sh -eu <<'END'
loads() {
  LD_DEBUG=libs tessella help 2>&1 | grep -q "calling init: .*$1/libcuda.so.1" && return
  echo "The driver does not load $1/libcuda.so.1." >&2
  exit 1
}
as_host() {
  install -D /opt/cuda-stub/libcuda.so.1 "$1/libcuda.so.1"
  $2
  loads "${1#/usr}"
  rm "$1/libcuda.so.1"
  ldconfig
}
ldconfig
loads /opt/cuda-stub
as_host "/usr/lib/$(uname -m)-linux-gnu" true     # a plain mount
as_host "/usr/lib/$(uname -m)-linux-gnu" ldconfig # NVIDIA's container toolkit
as_host /usr/lib64 "ldconfig /usr/lib64"          # CDI, which keeps the host's folder
as_host /usr/local/nvidia/lib64 true              # Kubernetes
as_host /.singularity.d/libs "export LD_LIBRARY_PATH=/.singularity.d/libs" # Apptainer
END
fi

echo "== As the image's own user"
# shellcheck disable=SC2016  # the container's shell expands these
"${buildah[@]}" run "$container" -- sh -ec '
  [ "$(id -u)" -ne 0 ] || { echo "The image runs as root." >&2; exit 1; }
  if env | grep -E "^G?OMP_"; then echo "The image sets OpenMP variables." >&2; exit 1; fi
  if command -v c++ || command -v cmake; then echo "The image holds build tools." >&2; exit 1; fi
  tessella help >/dev/null
  tessella check "$1"
  tessella run "$1" --space openmp' sh "$example"

echo "== On two ranks"
# shellcheck disable=SC2016  # the container's shell expands these
"${buildah[@]}" run "$container" -- sh -ec '
  tessella run "$1" --space openmp --quiet --output-dir one
  export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  mpirun -n 2 tessella run "$1" --space openmp --output-dir two --report two/report.json
  grep -q "\"ranks\": 2" two/report.json
  cmp one/balls.tif two/balls.tif' sh "$example"

echo "== As a user unknown to the image, on a read-only root"
# buildah run has no read-only mode, so this mounts the container's files itself, in a mount namespace of its own.
install -d -m 1777 "$work/data"
unshare --mount --propagation private bash -euo pipefail -s "$files" "$work/data" "$search_path" "$example" <<'END'
files=$1
mount --bind "$files" "$files"
mount -o remount,bind,ro "$files"
for folder in dev proc sys; do mount --rbind "/$folder" "$files/$folder"; done
mount --bind "$2" "$files/data"
inside=(chroot --userspec=12345:12345 "$files" env -i -C /data "PATH=$3" HOME=/)
if "${inside[@]}" touch /tmp/written 2>/dev/null; then
  echo "The root is not read-only." >&2
  exit 1
fi
"${inside[@]}" tessella run "$4" --space openmp </dev/null
END
echo "The image works."
[ -z "$archive" ] || "${buildah[@]}" push --quiet $image "docker-archive:$archive:$image:latest"
