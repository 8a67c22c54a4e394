# add_race(NAME INCLUDE folder ... LINK library ...) builds NAME.cpp against peers that were found.
function(add_race name)
  cmake_parse_arguments(PARSE_ARGV 1 race "" "" "INCLUDE;LINK")
  add_executable(${name} ${name}.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cli)
  target_include_directories(${name} SYSTEM PRIVATE ${race_INCLUDE})
  target_link_libraries(${name} PRIVATE ${race_LINK} tilemul)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

if(CMAKE_CROSSCOMPILING OR TILEMUL_SANITIZE)
  return()
endif()

add_race(verify_overhead)

find_path(LIBXSMM_INCLUDE_DIR libxsmm.h)
find_library(LIBXSMM_LIBRARY xsmm)
if(LIBXSMM_INCLUDE_DIR AND LIBXSMM_LIBRARY)
  add_race(race_libxsmm INCLUDE ${LIBXSMM_INCLUDE_DIR} LINK ${LIBXSMM_LIBRARY} ${CMAKE_DL_LIBS})
else()
  message(STATUS "Leaving out the race against LIBXSMM (Debian: libxsmm-dev)")
endif()

find_path(TILEMUL_CUBLAS_HEADERS cublas_v2.h HINTS ${TILEMUL_CUDA_HEADERS})
find_library(TILEMUL_CUBLAS NAMES cublas libcublas.so.13 HINTS ${TILEMUL_CUDA_HEADERS}/../lib64 ${TILEMUL_CUDA_HEADERS}/../lib)
if(TARGET tilemul_cuda AND TILEMUL_CUBLAS_HEADERS AND TILEMUL_CUBLAS)
  add_race(race_cublas INCLUDE ${TILEMUL_CUDA_HEADERS} ${TILEMUL_CUBLAS_HEADERS} LINK ${TILEMUL_CUBLAS} tilemul_cuda_runtime)
  target_compile_options(race_cublas PRIVATE -O1 -Wno-missing-field-initializers)
else()
  message(STATUS "Leaving out the race against cuBLAS")
endif()

# Only on request: a distribution's ggml is often built for the oldest CPUs, which would make a hollow race.
set(TILEMUL_INFERENCE_PEERS "" CACHE STRING "The prefixes that hold oneDNN 3 and ggml, to build race_inference")
if(TILEMUL_INFERENCE_PEERS)
  set(in_peers PATHS ${TILEMUL_INFERENCE_PEERS} PATH_SUFFIXES include lib lib64 NO_DEFAULT_PATH NO_CACHE REQUIRED)
  find_path(onednn_headers oneapi/dnnl/dnnl.hpp ${in_peers})
  find_path(ggml_headers ggml-cpu.h ${in_peers})
  find_library(onednn dnnl ${in_peers})
  find_library(ggml_cpu ggml-cpu ${in_peers})
  find_library(ggml_base ggml-base ${in_peers})
  find_package(CLI11 REQUIRED)
  add_race(race_inference INCLUDE ${onednn_headers} ${ggml_headers} LINK ${onednn} ${ggml_cpu} ${ggml_base} CLI11::CLI11)
  target_compile_options(race_inference PRIVATE -fopenmp)
  # conda-forge's libraries bring a newer libgomp and libstdc++, which only the loader needs to see.
  target_link_options(race_inference PRIVATE -fopenmp LINKER:--allow-shlib-undefined)
endif()

find_library(SCALAPACK_LIBRARY NAMES scalapack-openmpi scalapack)
find_library(OPENBLAS_LIBRARY NAMES libopenblas.so.0)
if(TARGET tilemul_mpi AND SCALAPACK_LIBRARY AND OPENBLAS_LIBRARY)
  # In this order, ScaLAPACK keeps its own pdgemm, and gets OpenBLAS's dgemm.
  add_race(race_scalapack
    LINK -Wl,--no-as-needed ${SCALAPACK_LIBRARY} ${OPENBLAS_LIBRARY} tilemul_mpi tilemul_with_mpi ${CMAKE_DL_LIBS})
  target_compile_options(race_scalapack PRIVATE -O1)
else()
  message(STATUS "Leaving out the race against ScaLAPACK (Debian: libscalapack-openmpi-dev libopenblas0-pthread)")
endif()
