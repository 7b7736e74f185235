# The driver with OpenMP and MPI, and the example problems. From the repository's root:
#
#   docker build -f docker/Dockerfile -t tessella .
#   docker run --rm --read-only --user "$(id -u):$(id -g)" -v "$PWD:/data" tessella \
#     run /usr/local/share/tessella/inputs/quick_start.yaml
#
# BASE_IMAGE may be any Debian 12 image.
ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY . .
RUN CCACHE_DISABLE=1 TESSELLA_CMAKE_ARGS=-DTESSELLA_MPI=ON ./dev build \
 && cmake --install build --component tessella_runtime --prefix /opt/tessella --strip

FROM ${BASE_IMAGE}
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
      libfmt9 libgomp1 libhdf5-103-1 libhwy1 libpng16-16 libpugixml1v5 libstdc++6 libtiff6 libyaml-cpp0.7 libzip4 \
      openmpi-bin zlib1g \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && install -d -m 1777 /data
COPY --from=build /opt/tessella/ /usr/local/

# OMP_PROC_BIND and OMP_PLACES stay unset: containers that share a host would all bind to the same cores.
USER 65534:65534
WORKDIR /data
ENTRYPOINT ["tessella"]
CMD ["help"]
