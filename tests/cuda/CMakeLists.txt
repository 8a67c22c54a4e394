if(NOT TARGET tilemul_cuda)
  # Fails when run, not here, so that the library's own tests need no nvcc.
  add_test(NAME cuda COMMAND sh -c "echo 'These tests need nvcc 13; run scripts/test.'; exit 1")
  return()
endif()

# The plug-in again, from the same host objects and the same kernel source, with the emulator in place of CUDA.
add_library(emulated_cuda MODULE emulator/block.cpp emulator/hopper.cpp emulator/instructions.cpp emulator/kernels.cpp
                                 emulator/runtime.cpp)
target_include_directories(emulated_cuda PRIVATE emulator ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(emulated_cuda PRIVATE tilemul_cuda_host)
target_compile_options(emulated_cuda PRIVATE -O1 -fno-strict-aliasing -Wno-unknown-pragmas -fcf-protection=none
  $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-march=native>)  # where fma is otherwise a call
target_link_options(emulated_cuda PRIVATE LINKER:--no-undefined)
set_target_properties(emulated_cuda PROPERTIES OUTPUT_NAME tilemul_device_cuda CXX_VISIBILITY_PRESET hidden)
set_source_files_properties(emulator/hopper.cpp emulator/instructions.cpp PROPERTIES COMPILE_OPTIONS -O2)
# A GPU faults on a vector that is not aligned.
set_source_files_properties(emulator/kernels.cpp PROPERTIES
  COMPILE_OPTIONS "-fsanitize=alignment;-fsanitize-undefined-trap-on-error")

add_pytest(cuda PYTHONPATH=set:${PROJECT_BINARY_DIR}/python TILEMUL_PLUGIN_DIR=set:${CMAKE_CURRENT_BINARY_DIR})
