add_executable(tessella_driver)
set_target_properties(tessella_driver PROPERTIES OUTPUT_NAME tessella)
tessella_add_sources(tessella_driver FOLDERS . USES hwy::hwy CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_link_libraries(tessella_driver PRIVATE tessella::problem)
target_include_directories(tessella_driver_host PRIVATE .) # Highway includes a kernel's file again for each target
tessella_use_mpi(tessella_driver_host)
target_link_libraries(tessella_driver PRIVATE ${TESSELLA_MPI_TARGET})
