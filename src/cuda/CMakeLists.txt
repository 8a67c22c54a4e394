# One file needs nvcc, so it gets a rule of its own, and the host's code is compiled as the library's is.
find_program(TILEMUL_NVCC nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin DOC "nvcc 13 or later")
if(TILEMUL_NVCC)
  execute_process(COMMAND ${TILEMUL_NVCC} --version OUTPUT_VARIABLE about)
  string(REGEX MATCH "release ([0-9]+)" about "${about}")
  set(release ${CMAKE_MATCH_1})
  file(REAL_PATH ${TILEMUL_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH bin)
  set(roots ${bin}/.. ${bin}/../targets/${CMAKE_SYSTEM_PROCESSOR}-linux ${bin}/../targets/sbsa-linux)
  # The runtime must be this nvcc's. A prefix may hold another, or PyTorch's, which lacks some of the headers.
  set(beside_nvcc HINTS ${roots} NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH)
  find_path(TILEMUL_CUDA_HEADERS cuda_runtime_api.h ${beside_nvcc} PATH_SUFFIXES include)
  find_library(TILEMUL_CUDA_RUNTIME cudart_static ${beside_nvcc} PATH_SUFFIXES lib64 lib)
endif()
if(cuda IN_LIST TILEMUL_LEAVE_OUT)
  return()
elseif(NOT release GREATER_EQUAL 13 OR NOT TILEMUL_CUDA_HEADERS OR NOT TILEMUL_CUDA_RUNTIME)
  message(STATUS "Leaving out the CUDA plug-in, which needs nvcc 13 or later and its static runtime")
  return()
endif()

find_package(Threads REQUIRED)
add_library(tilemul_cuda_runtime INTERFACE)
target_link_libraries(tilemul_cuda_runtime INTERFACE ${TILEMUL_CUDA_RUNTIME} Threads::Threads ${CMAKE_DL_LIBS} rt)

# tilemul_nvcc(SOURCE FLAG...) compiles to <stem>.o. What ptxas says of each kernel goes to <stem>.log.
function(tilemul_nvcc source)
  cmake_path(GET source STEM stem)
  add_custom_command(OUTPUT ${stem}.o BYPRODUCTS ${stem}.log DEPENDS ${source} DEPFILE ${stem}.d
    COMMENT "Building CUDA object ${stem}.o" COMMAND_EXPAND_LISTS
    # The bits depend on every fma being one that the source wrote.
    COMMAND ${TILEMUL_NVCC} -std=c++20 -O2 -fmad=false --expt-relaxed-constexpr -Xptxas=-v ${ARGN}
            -Xcompiler=-fPIC,-fvisibility=hidden $<$<BOOL:${TILEMUL_WERROR}>:-Werror=all-warnings>
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include -MD -MF ${stem}.d
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${CMAKE_CURRENT_BINARY_DIR}/${stem}.o
            2> ${stem}.log || (cat ${stem}.log && false))
endfunction()

# Machine code for Ampere and Ada, for the two kinds of Blackwell, and for Hopper, with wgmma; and PTX, which the drivers
# of later GPUs compile.
tilemul_nvcc(kernels/table.cu -gencode=arch=compute_80,code=[sm_80,sm_100,sm_120,compute_80]
                              -gencode=arch=compute_90a,code=sm_90a --threads=2 --keep)

add_library(tilemul_cuda_host OBJECT launch.cpp plan.cpp plugin.cpp self_check.cpp)
target_include_directories(tilemul_cuda_host PUBLIC .. ${PROJECT_SOURCE_DIR}/include)
target_include_directories(tilemul_cuda_host SYSTEM PUBLIC ${TILEMUL_CUDA_HEADERS})
target_compile_options(tilemul_cuda_host PRIVATE -O1 -Wno-missing-field-initializers)
set_target_properties(tilemul_cuda_host PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

tilemul_plugin(cuda ${CMAKE_CURRENT_BINARY_DIR}/table.o)
target_link_libraries(tilemul_cuda PRIVATE tilemul_cuda_host tilemul_cuda_runtime)
