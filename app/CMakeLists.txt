add_executable(tessella_driver)
set_target_properties(tessella_driver PROPERTIES OUTPUT_NAME tessella)
if(TESSELLA_BUILD_BENCHMARKS)
  set(left_out "^no_bench[.]cpp$")
else()
  set(left_out "^bench([.]cpp$|/)")
endif()
tessella_add_sources(tessella_driver FOLDERS . EXCEPT "${left_out}"
                     USES hwy::hwy CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_link_libraries(tessella_driver PRIVATE tessella::problem)
target_include_directories(tessella_driver_host PRIVATE .) # Highway includes a kernel's file again for each target
tessella_precompile_headers(tessella_driver_host <fmt/format.h>)
tessella_use_mpi(tessella_driver_host)
target_link_libraries(tessella_driver PRIVATE ${TESSELLA_MPI_TARGET})
