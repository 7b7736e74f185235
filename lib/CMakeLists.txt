# Only tessella::problem links MPI, so the one file that calls it is built there.
tessella_add_library(tessella FOLDERS tessella/core tessella/arrays tessella/distributed tessella/morphology
                                      tessella/regions tessella/stencil
                     EXCEPT /mpi/ USES hwy::hwy)
set_target_properties(tessella_tessella PROPERTIES OUTPUT_NAME tessella)
target_link_libraries(tessella_tessella PUBLIC Kokkos::kokkos)
target_compile_features(tessella_tessella PUBLIC cxx_std_20)
target_compile_definitions(tessella_tessella INTERFACE $<$<BOOL:${TESSELLA_HAS_DEVICE}>:TESSELLA_HAS_DEVICE>)
target_include_directories(tessella_tessella PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
tessella_precompile_headers(tessella_tessella <Kokkos_Core.hpp>)
tessella_precompile_headers(tessella_tessella_host)

if(NOT TESSELLA_BUILD_PROBLEM)
  return()
endif()

tessella_add_library(solve FOLDERS tessella/solve)
target_link_libraries(tessella_solve PUBLIC tessella::tessella PRIVATE Kokkos::kokkoskernels)

tessella_add_library(io FOLDERS tessella/io
                     USES TIFF::TIFF HDF5::HDF5 PNG::PNG ZLIB::ZLIB libzip::zip pugixml::pugixml Blosc::Blosc Zstd::Zstd
                          Nifti::Nifti $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_link_libraries(tessella_io PUBLIC tessella::tessella)
tessella_precompile_headers(tessella_io_host)
target_include_directories(tessella_io_host SYSTEM PRIVATE ${Stb_INCLUDE_DIR})
target_compile_definitions(tessella_io_host PRIVATE TESSELLA_FONT="${TESSELLA_FONT}")

tessella_add_library(problem FOLDERS tessella/formula tessella/distributed/detail/mpi tessella/problem
                     USES hwy::hwy ${TESSELLA_YAML} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> ${CMAKE_DL_LIBS})
target_link_libraries(tessella_problem PUBLIC tessella::io tessella::solve)
tessella_precompile_headers(tessella_problem_host)
tessella_use_mpi(tessella_problem_host)
target_link_libraries(tessella_problem PRIVATE ${TESSELLA_MPI_TARGET})
