# libtilemul_lapack.so: LAPACK at both integer widths and under every spelling. `tilemul run` preloads it, and
# liblapack.so.3 is thin over it.
#
# Every Fortran name in the reference's archives, whether defined or called, becomes tilemul_private_<bits>_<name>_.
# libtilemul.so defines such names for the BLAS, for xerbla and for our own LAPACK routines. It is linked first, so the
# linker takes from the archives only what it lacks.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|aarch64|ppc64le")
  message(STATUS "Leaving out LAPACK, which has no gate for ${CMAKE_SYSTEM_PROCESSOR}")
  return()
endif()

include(${PROJECT_SOURCE_DIR}/cmake/reference_lapack.cmake)
set(has_reference_lapack ${has_reference_lapack} PARENT_SCOPE)

add_library(tilemul_lapack SHARED names.cpp)
target_include_directories(tilemul_lapack PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(tilemul_lapack PRIVATE -ffp-contract=off -fno-math-errno -fno-exceptions -fno-lto -fno-sanitize=all)
target_link_libraries(tilemul_lapack PRIVATE tilemul)
tilemul_guest_library(tilemul_lapack ${PROJECT_SOURCE_DIR}/src/exports.map)
set_target_properties(tilemul_lapack PROPERTIES CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN"
  EXPORT_NAME private_lapack LINK_DEPENDS_NO_SHARED ON)
install(TARGETS tilemul_lapack EXPORT tilemul LIBRARY COMPONENT runtime)

# Sets `names` to the Fortran names in nm's listing that have one of these kinds, without their underscore.
function(select_names listing kinds)
  string(REGEX MATCHALL " [${kinds}] [a-z][a-z0-9_]*_\n" names "${listing}")
  list(TRANSFORM names REPLACE " . (.*)_\n" "\\1")
  list(REMOVE_DUPLICATES names)
  set(names ${names} PARENT_SCOPE)
endfunction()

set(rows "")
if(has_reference_lapack)
  target_sources(tilemul_lapack PRIVATE elementary.cpp runtime.cpp shortcuts.cpp tuning.cpp)
  execute_process(COMMAND ${CMAKE_NM} --extern-only ${reference_lapack_32}
    OUTPUT_VARIABLE listing ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
  select_names("${listing}" T)
  list(REMOVE_ITEM names xerbla xerbla_array)
  set(reference_lapack_names ${names} PARENT_SCOPE)
  foreach(name IN LISTS names)
    string(TOUPPER ${name} NAME)
    string(APPEND rows "\\\n  ROW(${name}, ${NAME}) ")
  endforeach()

  select_names("${listing}" TU)
  foreach(bits 32 64)
    set(archive ${CMAKE_CURRENT_BINARY_DIR}/reference${bits}.a)
    list(TRANSFORM names REPLACE ".+" "\\0_ tilemul_private_${bits}_\\0_\n" OUTPUT_VARIABLE renames)
    foreach(letter s d)  # of the one Fortran module
      list(APPEND renames "__la_xisnan_MOD_${letter}isnan la_xisnan_${bits}_${letter}isnan\n")
    endforeach()
    list(JOIN renames "" renames)
    file(CONFIGURE OUTPUT renames${bits}.txt CONTENT "${renames}")
    add_custom_command(OUTPUT ${archive} DEPENDS ${reference_lapack_${bits}} ${CMAKE_CURRENT_BINARY_DIR}/renames${bits}.txt
      COMMAND ${CMAKE_OBJCOPY} --redefine-syms=renames${bits}.txt ${reference_lapack_${bits}} ${archive})
    target_sources(tilemul_lapack PRIVATE ${archive})
    target_link_libraries(tilemul_lapack PRIVATE ${archive})
    foreach(name sstemr dstemr cstemr zstemr slalsd dlalsd clalsd zlalsd  # of shortcuts.cpp
                 sbdsqr dbdsqr cbdsqr zbdsqr iparmq
                 ilaenv ilaenv2stage)                                     # of tuning.cpp
      target_link_options(tilemul_lapack PRIVATE LINKER:--wrap=tilemul_private_${bits}_${name}_)
    endforeach()
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${reference_lapack_32})
  install(FILES ${reference_lapack_notice} DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME LAPACK-copyright COMPONENT runtime)
endif()
configure_file(reference_routines.hpp.in reference_routines.hpp @ONLY)
if(NOT TILEMUL_SANITIZE)
  target_link_options(tilemul_lapack PRIVATE LINKER:-z,defs LINKER:--discard-locals)
endif()
