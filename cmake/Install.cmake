option(TESSELLA_INSTALL "Generate tessella's install rules" ${PROJECT_IS_TOP_LEVEL})
if(NOT TESSELLA_INSTALL)
  return()
endif()
include(CMakePackageConfigHelpers)

# Follows a library's links. Sets `libraries` to the components it needs, each after its own needs and itself last,
# and `imports` to the other packages' targets that those link.
function(tessella_requirements library)
  set(all_libraries "")
  set(all_imports "")
  get_target_property(links ${library} LINK_LIBRARIES)
  foreach(link IN LISTS links)
    if(link MATCHES "^tessella(::|_)(.+)$")
      tessella_requirements(tessella_${CMAKE_MATCH_2})
      list(APPEND all_libraries ${libraries})
      list(APPEND all_imports ${imports})
    elseif(link MATCHES "^[A-Za-z0-9_-]+::" OR TARGET "${link}")
      list(APPEND all_imports ${link})
    endif()
  endforeach()
  get_target_property(component ${library} EXPORT_NAME)
  list(APPEND all_libraries ${component})
  list(REMOVE_DUPLICATES all_libraries)
  list(REMOVE_DUPLICATES all_imports)
  set(libraries "${all_libraries}" PARENT_SCOPE)
  set(imports "${all_imports}" PARENT_SCOPE)
endfunction()

# What a site gave in CMAKE_INSTALL_RPATH stays, and comes first.
function(tessella_append_rpath target folder)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "${folder}")
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# Two install components: tessella_runtime runs problem files, and tessella_development builds against the libraries.
function(tessella_install)
  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tessella)
  get_property(targets GLOBAL PROPERTY TESSELLA_LIBRARIES)

  # An export set for each library, so that a user of one needs none of the others' dependencies.
  set(components "")
  set(requirements "")
  foreach(target IN LISTS targets)
    get_target_property(component ${target} EXPORT_NAME)
    tessella_append_rpath(${target} "$ORIGIN")
    install(TARGETS ${target} EXPORT tessella-${component}
            LIBRARY COMPONENT tessella_runtime
            ARCHIVE COMPONENT tessella_development)
    install(EXPORT tessella-${component} NAMESPACE tessella:: FILE ${component}Targets.cmake
            DESTINATION ${package_dir} COMPONENT tessella_development)
    tessella_requirements(${target})
    list(APPEND components ${component})
    string(APPEND requirements "set(_tessella_libraries_${component} \"${libraries}\")\n"
                               "set(_tessella_imports_${component} \"${imports}\")\n")
  endforeach()

  configure_file(${PROJECT_SOURCE_DIR}/cmake/tessellaConfig.cmake.in package-files/tessellaConfig.cmake @ONLY)
  write_basic_package_version_file(${PROJECT_BINARY_DIR}/package-files/tessellaConfigVersion.cmake
                                   COMPATIBILITY AnyNewerVersion)
  install(FILES ${PROJECT_BINARY_DIR}/package-files/tessellaConfig.cmake
                ${PROJECT_BINARY_DIR}/package-files/tessellaConfigVersion.cmake
          DESTINATION ${package_dir} COMPONENT tessella_development)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/cmake/modules DESTINATION ${package_dir} COMPONENT tessella_development)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/lib/tessella DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}
          COMPONENT tessella_development FILES_MATCHING PATTERN "*.hpp")
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/tessella
          COMPONENT tessella_runtime)

  if(TARGET tessella_driver)
    file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    tessella_append_rpath(tessella_driver "$ORIGIN/${to_libraries}")
    install(TARGETS tessella_driver RUNTIME COMPONENT tessella_runtime)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/inputs DESTINATION ${CMAKE_INSTALL_DATADIR}/tessella
            COMPONENT tessella_runtime)
  endif()
endfunction()
tessella_install()

# A build has one CPack configuration, and it belongs to the top project.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME tessella-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/build(-[^/]*)?/" "/[.]git/" "_cache/" "/__pycache__/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
