#!/usr/bin/env bash
# Builds the image and runs an example in it, with no daemon and no registry, then removes everything it made.
# With an argument, it first saves the image to that file, as `docker save` would.
# The base image comes from this machine's own apt mirror. Needs root on Debian 12, and about 6 GB in TMPDIR.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
example=/usr/local/share/tessella/inputs/quick_start.yaml
search_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

fail() {
  echo "$*" >&2
  exit 1
}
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
"${buildah[@]}" build --pull-never --build-arg BASE_IMAGE=tessella-base -f "$root/docker/Dockerfile" -t tessella "$root"
"${buildah[@]}" images tessella
container=$("${buildah[@]}" from --pull-never tessella)

echo "== As the image's own user"
# shellcheck disable=SC2016  # the container's shell expands these
"${buildah[@]}" run "$container" -- sh -ec '
  [ "$(id -u)" -ne 0 ] || { echo "The image runs as root." >&2; exit 1; }
  if env | grep -E "^G?OMP_"; then echo "The image sets OpenMP variables." >&2; exit 1; fi
  if command -v c++ || command -v cmake; then echo "The image holds build tools." >&2; exit 1; fi
  tessella run "$1"' sh "$example"

echo "== On two ranks"
# shellcheck disable=SC2016  # the container's shell expands these
"${buildah[@]}" run "$container" -- sh -ec '
  tessella run "$1" --quiet --output-dir one
  mpirun --oversubscribe -n 2 tessella run "$1" --output-dir two --report two/report.json
  grep -q "\"ranks\": 2" two/report.json
  cmp one/balls.tif two/balls.tif' sh "$example"

echo "== As a user unknown to the image, on a read-only root"
# buildah run has no read-only mode, so this mounts the container's files itself, in a mount namespace of its own.
install -d -m 1777 "$work/data"
files=$("${buildah[@]}" mount "$container")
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
"${inside[@]}" tessella run "$4" </dev/null
END
echo "The image works."
[ $# -eq 0 ] || "${buildah[@]}" push --quiet tessella "docker-archive:$1:tessella:latest"
