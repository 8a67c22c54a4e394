# `cpack` makes a Debian package of the build, which registers the stand-alone libraries as the system's.
foreach(script postinst prerm)
  configure_file(cmake/alternatives.in debian/${script} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/${script})
endforeach()
file(CONFIGURE OUTPUT debian/triggers CONTENT "activate-noawait ldconfig\n")
list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/triggers)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tilemul authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_SET_DESTDIR ON)  # the run paths of the stand-alone libraries name the prefix
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_COMPONENTS_ALL runtime development)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_PROVIDES "libblas.so.3, liblapack.so.3, libblas64.so.3, liblapack64.so.3")
if(NOT dgedmd IN_LIST reference_lapack_names)  # a later LAPACKE would not load
  set(CPACK_DEBIAN_PACKAGE_BREAKS "liblapacke (>= 3.12), liblapacke64 (>= 3.12)")
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libopencl1)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "While this package is installed, tilemul is the system's BLAS and LAPACK.")
include(CPack)
