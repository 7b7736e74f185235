find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

add_executable(tessella_tests)
tessella_add_sources(tessella_tests FOLDERS support core arrays morphology stencil solve problem USES GTest::gtest)
target_link_libraries(tessella_tests PRIVATE tessella::problem)
target_include_directories(tessella_tests PRIVATE support)
target_include_directories(tessella_tests_host PRIVATE support)
# A Cuda program does not start without a GPU, so the tests are listed when they run, not when they are built.
gtest_discover_tests(tessella_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES ENVIRONMENT OMP_PROC_BIND=false)

file(GLOB driver_tests CONFIGURE_DEPENDS driver/test_*.py)
foreach(file IN LISTS driver_tests)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME driver.${name} COMMAND Python3::Interpreter -B -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(driver.${name} PROPERTIES ENVIRONMENT TESSELLA_DRIVER=$<TARGET_FILE:tessella_driver>)
endforeach()

foreach(example IN ITEMS two_stage_blur)
  add_executable(${example} ${PROJECT_SOURCE_DIR}/examples/${example}.cpp)
  tessella_compile_options(${example})
  target_link_libraries(${example} PRIVATE tessella::tessella)
  add_test(NAME example.${example} COMMAND ${example} 48)
endforeach()

if(TESSELLA_BUILD_FUZZER)
  add_executable(tessella_fuzz fuzz/parsers.cpp)
  tessella_compile_options(tessella_fuzz)
  target_link_libraries(tessella_fuzz PRIVATE tessella::problem)
  target_link_options(tessella_fuzz PRIVATE -fsanitize=fuzzer)
endif()

# Each public header compiles alone.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR}/lib/tessella/*.hpp
     ${PROJECT_SOURCE_DIR}/lib/tessella/*/*.hpp)
add_library(tessella_headers OBJECT EXCLUDE_FROM_ALL)
tessella_compile_options(tessella_headers)
target_link_libraries(tessella_headers PRIVATE Kokkos::kokkos)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT headers/${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(tessella_headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.cpp)
endforeach()
add_test(NAME headers_alone COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target tessella_headers)

foreach(way IN ITEMS installed subdirectory fetch)
  add_test(NAME embedding.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/embedding/run.sh ${PROJECT_BINARY_DIR} ${way})
endforeach()
set_tests_properties(headers_alone embedding.installed embedding.subdirectory embedding.fetch PROPERTIES RUN_SERIAL ON TIMEOUT 3000)
