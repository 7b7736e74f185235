"""The recipe has no URL: it builds a checkout, which an environment names under `develop`."""

from spack.package import EnvironmentModifications, conflicts, depends_on, license, requires, variant, version, when
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Tessella(CMakePackage, CudaPackage):  # type: ignore[misc]  # mypy runs without Spack
    """Morphology, stencils and array kernels on Kokkos, as a library and as a driver for YAML files."""

    license("MIT")

    version("develop")

    variant("driver", default=True, description="Build the solver, the file formats, problem files and the driver")
    variant("mpi", default=True, description="Split fields among MPI ranks")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("highway@1.0.3:")
    depends_on("kokkos@4: +openmp +pic cxxstd=20")
    depends_on("kokkos ~cuda ~rocm ~sycl", when="~cuda")
    depends_on("mpi", when="+mpi")

    # Spack has no nifti_clib, stb or DejaVu Sans, so CMake takes those from the system.
    with when("+driver"):
        depends_on("c-blosc@1")
        depends_on("cli11@2.1:")
        depends_on("fmt@9:")
        depends_on("hdf5@1.10.5:1")
        depends_on("kokkos-kernels +openmp")
        depends_on("libpng")
        depends_on("libtiff@4.5:")
        depends_on("libzip@1.7:")
        depends_on("nlohmann-json@3.11:")
        depends_on("pugixml@1.11:")
        depends_on("yaml-cpp@0.7:")
        depends_on("zlib-api")
        depends_on("zstd")

    # +wrapper is how Spack builds Kokkos itself with nvcc. +cmake_lang would turn off kokkos_launch_compiler, which
    # sends tessella's Kokkos files to nvcc and leaves the others to the host compiler.
    depends_on("kokkos +cuda +wrapper ~cmake_lang", when="+cuda")
    depends_on("kokkos +cuda_lambda", when="+cuda ^kokkos@:4")
    depends_on("cuda@12:", when="+cuda")
    requires("%cxx=gcc", when="+cuda", msg="the Cuda build needs GCC as nvcc's host compiler")
    conflicts("cuda_arch=none", when="+cuda", msg="name the GPU's architecture, such as cuda_arch=90")

    for arch in CudaPackage.cuda_arch_values:
        depends_on(f"kokkos cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")
        depends_on(f"kokkos-kernels +cuda cuda_arch={arch}", when=f"+driver +cuda cuda_arch={arch}")

    # Kokkos's recipe finds out only while installing that a version is too old for a GPU.
    for arch, first in {"87": "4.7", "100": "4.7", "120": "4.7", "103": "5.1", "121": "5.1"}.items():
        depends_on(f"kokkos@{first}:", when=f"+cuda cuda_arch={arch}")

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        if self.spec.satisfies("+cuda"):
            # kokkos_launch_compiler's default is the compiler that built Kokkos, which here is an nvcc_wrapper.
            env.set("NVCC_WRAPPER_DEFAULT_COMPILER", self.compiler.cxx)

    # The quotes are for the old Pythons that Spack still runs on.
    def cmake_args(self) -> "list[str]":
        arguments = [
            self.define_from_variant("TESSELLA_BUILD_PROBLEM", "driver"),
            self.define_from_variant("TESSELLA_REQUIRE_DEVICE", "cuda"),
            self.define_from_variant("TESSELLA_MPI", "mpi"),
        ]
        if self.spec.satisfies("+cuda"):
            # Not Kokkos's kokkos_cxx: Highway and fmt do not compile under nvcc. Not Spack's compiler wrapper either:
            # files that go to nvcc would miss the flags that it adds.
            arguments.append(self.define("CMAKE_CXX_COMPILER", self.compiler.cxx))
        return arguments
