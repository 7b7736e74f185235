# The driver with OpenMP and MPI, and the example problems. From the repository's root:
#
#   docker build -f docker/Dockerfile -t tessella .
#   docker run --rm --read-only --user "$(id -u):$(id -g)" -v "$PWD:/data" tessella \
#     run /usr/local/share/tessella/inputs/quick_start.yaml
#
# BASE_IMAGE may be any Debian 12 image. MPI is openmpi or mpich; a build with mpich is untested.
ARG BASE_IMAGE=debian:12-slim
ARG MPI=openmpi

FROM ${BASE_IMAGE} AS build
ARG MPI
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "lib${MPI}-dev"
WORKDIR /src
COPY . .
RUN CCACHE_DISABLE=1 TESSELLA_CMAKE_ARGS="-DTESSELLA_MPI=ON -DMPI_C_COMPILER=/usr/bin/mpicc.${MPI}" ./dev build \
 && cmake --install build --component tessella_runtime --prefix /opt/tessella --strip

FROM ${BASE_IMAGE}
ARG MPI
# build-and-test.sh reads this line, for a Cuda prefix that was built against the same libraries.
ARG LIBRARIES="libblosc1 libfmt9 libgomp1 libhdf5-103-1 libhwy1 libnifti2-2 libpng16-16 libpugixml1v5 libtiff6 libyaml-cpp0.7 libzip4 libzstd1"
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
      ${LIBRARIES} "$([ "${MPI}" = mpich ] && echo mpich || echo openmpi-bin)" \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && install -d -m 1777 /data
COPY --from=build /opt/tessella/ /usr/local/

# OMP_PROC_BIND and OMP_PLACES stay unset: containers that share a host would all bind to the same cores.
USER 65534:65534
WORKDIR /data
ENTRYPOINT ["tessella"]
CMD ["help"]
