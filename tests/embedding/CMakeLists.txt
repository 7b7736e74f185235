# A host code that uses tessella in one of three ways. run.sh drives it.
cmake_minimum_required(VERSION 3.22)
project(embedding LANGUAGES CXX)

set(EMBED_WAY installed CACHE STRING "How to get tessella: installed, subdirectory or fetch")
set(EMBED_COMPONENT tessella CACHE STRING "installed: tessella builds kernels, io files, and problem framework")
option(EMBED_WITH_MPI "problem: also build the example that has blocks of its own")
set(EMBED_VERSION "" CACHE STRING "installed: the version to ask for")
set(EMBED_SOURCE "" CACHE PATH "subdirectory: where tessella's source is; fetch: where to put it")
set(EMBED_URL "" CACHE STRING "fetch: the git repository")
set(EMBED_TAG main CACHE STRING "fetch: the commit")

# No C++ standard is set here: tessella's targets must bring it.
set(CMAKE_CXX_EXTENSIONS OFF)

if(EMBED_WAY STREQUAL "installed")
  find_package(tessella ${EMBED_VERSION} REQUIRED COMPONENTS ${EMBED_COMPONENT})
  # A second search, without components, must succeed with whichever dependencies there are.
  find_package(tessella ${EMBED_VERSION} REQUIRED)
elseif(EMBED_WAY STREQUAL "subdirectory")
  add_subdirectory(${EMBED_SOURCE} ${PROJECT_BINARY_DIR}/tessella)
elseif(EMBED_WAY STREQUAL "fetch")
  # This host brings its own Kokkos; the others leave the search to tessella.
  find_package(Kokkos REQUIRED)
  include(FetchContent)
  FetchContent_Declare(tessella GIT_REPOSITORY ${EMBED_URL} GIT_TAG ${EMBED_TAG}
                                SOURCE_DIR ${EMBED_SOURCE}
                                BINARY_DIR ${PROJECT_BINARY_DIR}/tessella)
  FetchContent_MakeAvailable(tessella)
else()
  message(FATAL_ERROR "EMBED_WAY is '${EMBED_WAY}', but must be installed, subdirectory or fetch")
endif()

if(EXISTS ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
  message(FATAL_ERROR "tessella took over its host's CPack configuration")
endif()

if(EMBED_COMPONENT STREQUAL "problem")
  add_executable(framework framework.cpp)
  target_link_libraries(framework PRIVATE tessella::problem)
  if(EMBED_WITH_MPI)
    set(MPI_CXX_SKIP_MPICXX ON)
    find_package(MPI REQUIRED COMPONENTS CXX)
    add_executable(own_blocks ../../examples/own_blocks.cpp)
    target_link_libraries(own_blocks PRIVATE tessella::problem MPI::MPI_CXX)
  endif()
elseif(EMBED_COMPONENT STREQUAL "io")
  add_executable(files files.cpp)
  target_link_libraries(files PRIVATE tessella::io)
else()
  add_executable(kernels kernels.cpp)
  target_link_libraries(kernels PRIVATE tessella::tessella)
endif()
