# The package is laid out in <build>/python for the tests, and installed only into a wheel.
if(SKBUILD)
  set(python_demand REQUIRED)
else()
  set(python_demand QUIET)
endif()
find_package(Python 3.10 ${python_demand} COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG ${python_demand})
endif()
if(NOT nanobind_FOUND OR nanobind_VERSION VERSION_LESS 2.10)
  if(SKBUILD)
    message(FATAL_ERROR "tilemul needs nanobind 2.10 or later, but found ${nanobind_VERSION}")
  endif()
  message(STATUS "Leaving out the Python package, which needs Python's headers and nanobind 2.10 or later")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/tilemul)
nanobind_add_module(tilemul_python STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS gil.cpp native.cpp
  NOMINSIZE)  # exact.hpp has loops to vectorise
get_target_property(nanobind_library tilemul_python LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX "^nanobind-static")  # its name goes on to tell the ABI
set_source_files_properties(gil.cpp PROPERTIES COMPILE_OPTIONS -fno-exceptions)
target_link_libraries(tilemul_python PRIVATE tilemul)
# As in the library: loading the system's libstdc++ first can break conda's SciPy.
target_link_options(tilemul_python PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
set_target_properties(tilemul_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
# nanobind's own sources are not ours to warn about or to lint.
set_target_properties(${nanobind_library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(${nanobind_library} PRIVATE -w)

# A wheel's prefix is the package's folder.
install(TARGETS tilemul_python DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(FILES _tilemul_command.py DESTINATION .. COMPONENT python EXCLUDE_FROM_ALL)

if(SKBUILD)
  set_property(TARGET tilemul PROPERTY VERSION)  # a wheel cannot hold links, so the file takes the soname
else()
  file(MAKE_DIRECTORY ${package})
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tilemul tilemul/*.py* tilemul/torch)
  foreach(source IN LISTS sources)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tilemul/${source} ${package}/${source} SYMBOLIC)
  endforeach()
endif()
