#!/usr/bin/env bash
# Builds Kokkos and Kokkos Kernels with OpenMP from the trilinos source package and installs them in PREFIX.
# Debian 12 and 13 and Ubuntu 24.04 package only a Serial Kokkos. The source comes from this machine's own apt mirror,
# through a private source list, so apt's configuration stays as it is.
set -euo pipefail
prefix=$(realpath -m "${1:?usage: debian-kokkos.sh PREFIX}")
work=$prefix.work
rm -rf "$work"
mkdir -p "$work"/{lists/partial,cache/archives/partial,parts,source}
cd "$work"

# shellcheck source=/dev/null
read -r system release < <(. /etc/os-release && echo "$ID $VERSION_CODENAME")
component=main
[ "$system" != ubuntu ] || component=universe

mirror() {
  # shellcheck disable=SC2016  # apt expands these fields itself
  apt-get indextargets "$@" --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' |
    awk -v release="^($release|(old)*stable)\$" '$2 ~ release && $3 == "main" && !seen[$1]++ { print $1 }'
}
# A container's image often comes without apt's lists.
mirrors=$(mirror "Origin: ${system^}")
[ -n "$mirrors" ] || mirrors=$(mirror --no-release-info)
[ -n "$mirrors" ] || { echo "apt has no mirror of $release to take the trilinos source package from" >&2; exit 1; }

apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/parts"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
for uri in $mirrors; do
  echo "deb-src [signed-by=/usr/share/keyrings/$system-archive-keyring.gpg] $uri $release $component" >sources.list
  if "${apt[@]}" update && "${apt[@]}" source --download-only trilinos >/dev/null; then break; fi
done
tar -xf trilinos_*.orig.tar.* -C source --strip-components=2 --wildcards \
  '*/packages/kokkos/*' '*/packages/kokkos-kernels/*'

# Two unused methods of Kokkos Kernels 3.4 name a member that does not exist, which Clang 19 and later refuse.
find source/kokkos-kernels -name KokkosSparse_spadd_handle.hpp \
  -exec sed -i '/this->sort_option/s/this->sort_option\( = option\)\?/0/' {} +

build() {
  local name=$1
  shift
  # Kokkos 3.4 counts on other headers for <cstdint>, which those of GCC 13 and later no longer include.
  {
    cmake -S "source/$name" -B "$name" -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_STANDARD=17 \
      -DCMAKE_CXX_FLAGS="${CXXFLAGS:-} -include cstdint" -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
      -DCMAKE_INSTALL_PREFIX="$prefix" "$@" &&
      cmake --build "$name" --target install
  } >"$name.log" 2>&1 || { cat "$name.log" >&2; exit 1; }
}
build kokkos -DKokkos_ENABLE_OPENMP=ON -DKokkos_ENABLE_SERIAL=ON
build kokkos-kernels -DKokkos_ROOT="$prefix" -DKokkosKernels_ADD_DEFAULT_ETI=OFF -DKokkosKernels_INST_DOUBLE=OFF
touch "$prefix/complete"
cd /
rm -rf "$work"
