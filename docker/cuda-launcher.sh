#!/bin/sh
# The Cuda image's `tessella`. The driver links libcuda, which a node with no GPU lacks, so the toolkit's stub stands in.
# The stub's folder is named only after the loader has found no other. In LD_LIBRARY_PATH, the loader's cache or a system
# folder, it could hide a library that the host adds later.
driver=/opt/tessella/bin/tessella
case $(LD_TRACE_LOADED_OBJECTS=1 "$driver" 2>&1) in
  *'libcuda.so.1 => not found'*)
    # Apptainer and some Kubernetes clusters mount the host's library here, and LD_LIBRARY_PATH may not say so.
    mounts=/.singularity.d/libs:/usr/local/nvidia/lib64
    export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$mounts:/opt/cuda-stub"
    ;;
esac
exec "$driver" "$@"
