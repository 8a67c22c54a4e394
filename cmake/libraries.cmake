# A library that lives in other people's processes. It brings no libstdc++ with it, exports only what the version script
# allows, and is never unloaded, since threads and callbacks may still run its code.
function(tilemul_guest_library target exports)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:-z,nodelete LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports})
endfunction()

# Makes the target tilemul_<kind>, a device plug-in. It lies beside libtilemul.so in the build, an install and a wheel.
function(tilemul_plugin kind)
  set(target tilemul_${kind})
  add_library(${target} MODULE ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME tilemul_device_${kind}
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  tilemul_guest_library(${target} ${PROJECT_SOURCE_DIR}/src/plugin/exports.map)
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
endfunction()
