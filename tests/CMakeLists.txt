find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

# Tests run side by side, so a thread that waits must give up its core.
set(share_cores OMP_WAIT_POLICY=passive)

add_executable(tessella_tests)
tessella_add_sources(tessella_tests FOLDERS support core arrays distributed io formula morphology regions stencil solve problem
                     EXCEPT distributed/host_program USES GTest::gtest)
target_link_libraries(tessella_tests PRIVATE tessella::problem)
target_include_directories(tessella_tests PRIVATE support)
target_include_directories(tessella_tests_host PRIVATE support)
tessella_precompile_headers(tessella_tests <Kokkos_Core.hpp> <gtest/gtest.h>)
tessella_precompile_headers(tessella_tests_host <random> <gtest/gtest.h>)
# A Cuda program does not start without a GPU, so the tests are listed when they run, not when they are built.
gtest_discover_tests(tessella_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     PROPERTIES ENVIRONMENT OMP_PROC_BIND=false ENVIRONMENT_MODIFICATION OMP_WAIT_POLICY=set:passive)

file(GLOB_RECURSE driver_tests CONFIGURE_DEPENDS driver/test_*.py)
foreach(file IN LISTS driver_tests)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME driver.${name} COMMAND Python3::Interpreter -B -m pytest -q -p no:cacheprovider ${file})
  # Two mpiruns would race to make and remove one session folder.
  set(environment TESSELLA_DRIVER=$<TARGET_FILE:tessella_driver> ${share_cores}
                  OMPI_MCA_orte_tmpdir_base=${CMAKE_CURRENT_BINARY_DIR}/mpi/${name})
  # The costliest tests start first, and the many short C++ tests fill the end.
  set(cost 10)
  if(name MATCHES "ranks|decompositions|docs|examples|survival|costs|slurm")
    set(cost 100)
  endif()
  set_tests_properties(driver.${name} PROPERTIES ENVIRONMENT "${environment}" COST ${cost})
endforeach()

foreach(example IN ITEMS two_stage_blur api_tour)
  add_executable(${example} ${PROJECT_SOURCE_DIR}/examples/${example}.cpp)
  tessella_compile_options(${example})
  target_link_libraries(${example} PRIVATE tessella::tessella)
  add_test(NAME example.${example} COMMAND ${example} 48)
  set_tests_properties(example.${example} PROPERTIES ENVIRONMENT ${share_cores})
endforeach()

add_executable(cpp_calls EXCLUDE_FROM_ALL peers/cpp_calls.cpp)
tessella_compile_options(cpp_calls)
target_link_libraries(cpp_calls PRIVATE tessella::io)

if(TESSELLA_MPI_TARGET)
  add_executable(on_ranks ${PROJECT_SOURCE_DIR}/examples/on_ranks.cpp)
  tessella_compile_options(on_ranks)
  tessella_use_mpi(on_ranks)
  target_link_libraries(on_ranks PRIVATE tessella::problem)
  add_test(NAME example.on_ranks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/mpirun.sh -n 4 $<TARGET_FILE:on_ranks>)

  # For the linter; embedding.installed builds and runs it.
  add_executable(own_blocks EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/own_blocks.cpp)
  tessella_compile_options(own_blocks)
  tessella_use_mpi(own_blocks)
  target_link_libraries(own_blocks PRIVATE tessella::problem)

  add_executable(host_on_ranks distributed/host_program.cpp)
  tessella_compile_options(host_on_ranks)
  tessella_use_mpi(host_on_ranks)
  target_link_libraries(host_on_ranks PRIVATE tessella::problem GTest::gtest)
  add_test(NAME host_on_ranks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/mpirun.sh -n 4 $<TARGET_FILE:host_on_ranks>)
  set_tests_properties(example.on_ranks host_on_ranks PROPERTIES ENVIRONMENT "OMP_NUM_THREADS=1;OMP_PROC_BIND=false"
                                                                 RESOURCE_LOCK mpirun)
endif()

if(TESSELLA_BUILD_FUZZER)
  add_executable(tessella_fuzz fuzz/parsers.cpp)
  tessella_compile_options(tessella_fuzz)
  target_link_libraries(tessella_fuzz PRIVATE tessella::problem)
  target_link_options(tessella_fuzz PRIVATE -fsanitize=fuzzer)
endif()

# Each public header compiles alone.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR}/lib/tessella/*.hpp
     ${PROJECT_SOURCE_DIR}/lib/tessella/*/*.hpp)
if(NOT TESSELLA_MPI_TARGET)
  list(REMOVE_ITEM headers tessella/distributed/mpi.hpp)
endif()
add_library(tessella_headers OBJECT EXCLUDE_FROM_ALL)
tessella_use_mpi(tessella_headers)
tessella_compile_options(tessella_headers)
target_link_libraries(tessella_headers PRIVATE Kokkos::kokkos)
if(TESSELLA_PRECOMPILE_HEADERS AND NOT TESSELLA_HAS_DEVICE)
  target_precompile_headers(tessella_headers PRIVATE <Kokkos_Core.hpp>)
endif()
foreach(header IN LISTS headers)
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.cpp)
  file(CONFIGURE OUTPUT ${unit} CONTENT "#include <${header}>\n")
  target_sources(tessella_headers PRIVATE ${unit})
  # Only a header that brings in Kokkos itself may find it precompiled.
  file(STRINGS ${PROJECT_SOURCE_DIR}/lib/${header} kokkos REGEX "^#include .*/detail/[a-z]+/(bridges|policy|views)[.]hpp")
  if(NOT kokkos)
    set_source_files_properties(${unit} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  endif()
endforeach()
add_test(NAME headers_alone COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target tessella_headers)

foreach(way IN ITEMS installed subdirectory fetch)
  add_test(NAME embedding.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/embedding/run.sh ${PROJECT_BINARY_DIR} ${way})
endforeach()
set_tests_properties(headers_alone embedding.installed embedding.subdirectory embedding.fetch PROPERTIES COST 200 TIMEOUT 3000)
# One at a time, so that the later way to embed finds the earlier one's objects in ccache.
set_tests_properties(headers_alone embedding.installed embedding.subdirectory embedding.fetch PROPERTIES RESOURCE_LOCK compiler)
