# libblas.so.3 and liblapack.so.3, and their forms with 64-bit integers, which are thin over libtilemul.so and
# libtilemul_lapack.so. They have a folder to themselves, so that installing tilemul replaces nobody's BLAS.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|aarch64|ppc64le")
  message(STATUS "Leaving out libblas.so.3, which has no jumps for ${CMAKE_SYSTEM_PROCESSOR}")
  return()
endif()

set(folder ${CMAKE_INSTALL_LIBDIR}/tilemul)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/tilemul/blas)

# Through a link, such as that of update-alternatives, $ORIGIN is the link's folder. So installing adds the prefix to
# the run path, in the room that this padding keeps.
string(REPEAT "/." 500 padding)
set(run_path "$ORIGIN:$ORIGIN/..")

function(add_thin_library target name)
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PRIVATE ..)
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-lto)
  tilemul_guest_library(${target} ${PROJECT_SOURCE_DIR}/src/exports.map)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tilemul
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${run_path}:$ORIGIN${padding}")
  install(TARGETS ${target} EXPORT tilemul LIBRARY DESTINATION ${folder} COMPONENT runtime NAMELINK_COMPONENT development)
  if(SKBUILD)  # a wheel's prefix is not known yet
    set_property(TARGET ${target} PROPERTY INSTALL_RPATH ${run_path})
    return()
  endif()
  install(CODE "
    cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE libraries)
    cmake_path(APPEND libraries \"${CMAKE_INSTALL_LIBDIR}\")
    file(RPATH_SET FILE \"\$ENV{DESTDIR}\${libraries}/tilemul/$<TARGET_FILE_NAME:${target}>\"
         NEW_RPATH \"${run_path}:\${libraries}/tilemul:\${libraries}\")" COMPONENT runtime)
endfunction()

function(add_pkg_config package place)
  cmake_path(ABSOLUTE_PATH place BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full_place)
  file(RELATIVE_PATH to_libraries ${full_place} ${CMAKE_INSTALL_FULL_LIBDIR}/tilemul)
  file(RELATIVE_PATH to_headers ${full_place} ${CMAKE_INSTALL_FULL_INCLUDEDIR}/tilemul/blas)
  configure_file(library.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc DESTINATION ${place} COMPONENT development)
endfunction()

# Makes lib<name>.so.3, the target tilemul::<name> and the pkg-config files. BELOW is a library that it brings along.
function(add_standalone name bits description)
  cmake_parse_arguments(PARSE_ARGV 3 "" "" BELOW "SOURCES;NEEDS")
  set(library tilemul_lib${name})
  add_thin_library(${library} ${name} xerbla.cpp ${_SOURCES})
  add_library(tilemul::lib${name} ALIAS ${library})
  set_target_properties(${library} PROPERTIES SOVERSION 3 EXPORT_NAME lib${name})
  target_compile_definitions(${library} PRIVATE TILEMUL_BITS=${bits})
  target_link_libraries(${library} PRIVATE ${_NEEDS} tilemul)
  target_link_options(${library} PRIVATE LINKER:--no-as-needed)

  # Link options precede every library, so ours come before any BLAS that another library brings. libtilemul.so is named
  # too, so that a program which has lost its run path cannot quietly take the system's BLAS.
  set(interface tilemul_use_${name})
  add_library(${interface} INTERFACE)
  add_library(tilemul::${name} ALIAS ${interface})
  set_target_properties(${interface} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(${interface} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/tilemul/blas> $<INSTALL_INTERFACE:${headers}>)
  target_compile_definitions(${interface} INTERFACE CBLAS_INT=int${bits}_t)
  set(files "\"$<TARGET_FILE:tilemul::tilemul>\"")
  set(flags "")
  foreach(part ${name} ${_BELOW})
    target_link_libraries(${interface} INTERFACE $<LINK_ONLY:tilemul> tilemul_lib${part})
    string(APPEND files " \"$<TARGET_FILE:tilemul::lib${part}>\"")
    string(APPEND flags " -l${part}")
  endforeach()
  target_link_options(${interface} INTERFACE "SHELL:-Wl,--push-state,--no-as-needed ${files} -Wl,--pop-state")
  install(TARGETS ${interface} EXPORT tilemul)

  add_pkg_config(tilemul-${name} ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  add_pkg_config(${name} ${folder}/pkgconfig)
endfunction()

add_thin_library(tilemul_blas_threads blis-threads-of-tilemul threads.cpp)
target_compile_definitions(tilemul_blas_threads PRIVATE TILEMUL_VERSION="${PROJECT_VERSION}")
target_link_libraries(tilemul_blas_threads PRIVATE tilemul)

foreach(bits 32 64)
  string(REPLACE 32 "" width ${bits})
  add_standalone(blas${width} ${bits} "The BLAS and CBLAS" SOURCES announce.cpp auxiliary.cpp jumps.cpp
    NEEDS ${CMAKE_DL_LIBS})
  add_dependencies(tilemul_libblas${width} tilemul_blas_threads)
  if(has_reference_lapack)
    add_standalone(lapack${width} ${bits} LAPACK BELOW blas${width} SOURCES lapack.cpp
      NEEDS tilemul_libblas${width} tilemul_lapack)
    target_include_directories(tilemul_liblapack${width} PRIVATE ${PROJECT_BINARY_DIR}/src/lapack)
  endif()
endforeach()
