#!/usr/bin/env bash
# Builds Kokkos and Kokkos Kernels with OpenMP from Debian's trilinos source package and installs them in PREFIX.
# Debian 12 packages only a Serial Kokkos. The package comes from this machine's own apt mirror, through a private
# source list, so apt's configuration stays as it is.
set -euo pipefail
prefix=$(realpath -m "${1:?usage: debian-kokkos.sh PREFIX}")
work=$prefix.work
rm -rf "$work"
mkdir -p "$work"/{lists/partial,cache/archives/partial,parts,source}
cd "$work"

mirror() {
  # shellcheck disable=SC2016  # apt expands these fields itself
  apt-get indextargets "$@" --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' |
    awk '($2 == "bookworm" || $2 == "stable" || $2 == "oldstable") && $3 == "main" && !seen[$1]++ { print $1 }'
}
mirrors=$(mirror 'Origin: Debian')
[ -n "$mirrors" ] || mirrors=$(mirror --no-release-info)
[ -n "$mirrors" ] || { echo "apt has no Debian 12 mirror to take the trilinos source package from" >&2; exit 1; }

apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/parts"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
for uri in $mirrors; do
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $uri bookworm main" >sources.list
  if "${apt[@]}" update && "${apt[@]}" source --download-only trilinos >/dev/null; then break; fi
done
tar -xf trilinos_*.orig.tar.* -C source --strip-components=2 --wildcards \
  '*/packages/kokkos/*' '*/packages/kokkos-kernels/*'

build() {
  local name=$1
  shift
  {
    cmake -S "source/$name" -B "$name" -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_STANDARD=17 \
      -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_INSTALL_PREFIX="$prefix" "$@" &&
      cmake --build "$name" --target install
  } >"$name.log" 2>&1 || { cat "$name.log" >&2; exit 1; }
}
build kokkos -DKokkos_ENABLE_OPENMP=ON -DKokkos_ENABLE_SERIAL=ON
build kokkos-kernels -DKokkos_ROOT="$prefix" -DKokkosKernels_ADD_DEFAULT_ETI=OFF -DKokkosKernels_INST_DOUBLE=OFF
touch "$prefix/complete"
cd /
rm -rf "$work"
