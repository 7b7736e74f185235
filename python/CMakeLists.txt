# The extension module and the `tessella` command of the Python package. See backend/tessella_build.py.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# nanobind's flags are not for a GPU's compiler, so the files with Kokkos are a library of their own.
add_library(tessella_python_spaces STATIC native/spaces.kokkos.cpp ../app/kokkos_lifetime.kokkos.cpp)
tessella_compile_options(tessella_python_spaces)
tessella_use_kokkos(tessella_python_spaces)
target_link_libraries(tessella_python_spaces PRIVATE tessella::problem)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
list(FILTER sources EXCLUDE REGEX "[.]kokkos[.]cpp$")
nanobind_add_module(tessella_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
set_target_properties(tessella_python PROPERTIES OUTPUT_NAME _native)
tessella_compile_options(tessella_python)
target_include_directories(tessella_python PRIVATE ../app)
target_link_libraries(tessella_python PRIVATE tessella_python_spaces Threads::Threads)
# Another extension may hold another Kokkos.
target_link_options(tessella_python PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)

set_target_properties(tessella_python tessella_driver PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS tessella_python LIBRARY DESTINATION tessella COMPONENT python EXCLUDE_FROM_ALL)
install(FILES tessella_command.py DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS tessella_driver RUNTIME DESTINATION tessella/bin COMPONENT python EXCLUDE_FROM_ALL)
