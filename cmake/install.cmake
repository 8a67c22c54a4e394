# The component "runtime" is all that `tilemul run` needs; "development" adds what programs compile against.
# Every installed file finds the others by relative paths, so a prefix can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tilemul)

install(TARGETS tilemul EXPORT tilemul LIBRARY COMPONENT runtime)
install(DIRECTORY include/tilemul TYPE INCLUDE COMPONENT development)

install(EXPORT tilemul NAMESPACE tilemul:: FILE tilemul-config.cmake DESTINATION ${package_dir} COMPONENT development)
write_basic_package_version_file(tilemul-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tilemul-config-version.cmake DESTINATION ${package_dir} COMPONENT development)

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tilemul.pc.in tilemul.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tilemul.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

install(FILES LICENSE TYPE DOC COMPONENT runtime)
install(FILES NOTICE TYPE DOC RENAME copyright COMPONENT runtime)
if(PROJECT_IS_TOP_LEVEL AND has_reference_lapack)
  include(cmake/debian.cmake)
endif()
