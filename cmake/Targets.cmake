function(tessella_compile_options target)
  # Kernels spell out each fused multiply-add, so that tiles, layouts and spaces round alike.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno -fno-trapping-math
                                           $<$<BOOL:${TESSELLA_WARNINGS_AS_ERRORS}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict) # GCC 12 sees an overlap in any "text" + std::string
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_compile_definitions(${target} PRIVATE $<$<BOOL:${TESSELLA_HAS_DEVICE}>:TESSELLA_HAS_DEVICE>)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

function(tessella_use_kokkos target)
  target_link_libraries(${target} PRIVATE Kokkos::kokkos)
  if((Kokkos_ENABLE_CUDA OR Kokkos_DEVICES MATCHES "CUDA") AND NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    target_compile_options(${target} PRIVATE --fmad=false)
  endif()
endfunction()

# Most files spend half of their time in the standard library's headers. More arguments name more headers.
function(tessella_precompile_headers target)
  if(TESSELLA_PRECOMPILE_HEADERS AND NOT TESSELLA_HAS_DEVICE)
    # Once <string> is precompiled, GCC 12 reports overflows inside it that cannot happen.
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
      target_compile_options(${target} PRIVATE -Wno-stringop-overflow -Wno-array-bounds)
    endif()
    target_precompile_headers(${target} PRIVATE <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map>
                                                <memory> <optional> <set> <span> <string> <vector> ${ARGN})
  endif()
endfunction()

# Compiles the sources in FOLDERS into the existing target. A file's name says who builds it:
#   *.kokkos.cpp  includes Kokkos, so a GPU build gives it to the GPU's compiler;
#   *.device.cpp  likewise, and only a GPU build links it;
#   other *.cpp   include no Kokkos header, and go to the host compiler: Highway and fmt do not compile under nvcc.
# Those last may use the libraries in USES.
# Files whose path from the current folder matches the pattern EXCEPT are left out.
function(tessella_add_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCEPT" "FOLDERS;USES")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB_RECURSE plain CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_FOLDERS})
  if(arg_EXCEPT)
    list(FILTER plain EXCLUDE REGEX "${arg_EXCEPT}")
  endif()
  set(kokkos ${plain})
  set(device ${plain})
  list(FILTER plain EXCLUDE REGEX "\\.(kokkos|device)\\.cpp$")
  list(FILTER kokkos INCLUDE REGEX "\\.kokkos\\.cpp$")
  list(FILTER device INCLUDE REGEX "\\.device\\.cpp$")

  tessella_compile_options(${target})
  tessella_use_kokkos(${target})
  target_sources(${target} PRIVATE ${kokkos})
  if(plain)
    add_library(${target}_host OBJECT ${plain})
    tessella_compile_options(${target}_host)
    target_link_libraries(${target}_host PRIVATE ${arg_USES})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_host>)
  endif()
  target_link_libraries(${target} PRIVATE ${arg_USES})
  if(TESSELLA_HAS_DEVICE)
    target_sources(${target} PRIVATE ${device})
  elseif(device AND PROJECT_IS_TOP_LEVEL)
    # Never built; it gives the linter their compile commands.
    add_library(${target}_device OBJECT EXCLUDE_FROM_ALL ${device})
    tessella_compile_options(${target}_device)
    tessella_use_kokkos(${target}_device)
  endif()
endfunction()

# For the targets whose sources include <mpi.h>, of which they need only the C interface.
function(tessella_use_mpi target)
  if(TESSELLA_MPI_TARGET)
    target_compile_definitions(${target} PRIVATE TESSELLA_HAS_MPI OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
    target_link_libraries(${target} PRIVATE ${TESSELLA_MPI_TARGET})
  endif()
endfunction()

function(tessella_add_library name)
  add_library(tessella_${name})
  add_library(tessella::${name} ALIAS tessella_${name})
  tessella_add_sources(tessella_${name} ${ARGN})
  set_target_properties(tessella_${name} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY TESSELLA_LIBRARIES tessella_${name})
endfunction()
