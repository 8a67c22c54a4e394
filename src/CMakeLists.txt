add_library(tilemul_objects OBJECT
  runtime/affinity.cpp runtime/call_log.cpp runtime/executor.cpp runtime/host_threads.cpp runtime/machine.cpp
  runtime/pool.cpp runtime/scratch.cpp runtime/settings.cpp runtime/symbols.cpp runtime/topology.cpp runtime/trace.cpp
  kernels/instruction_sets.cpp kernels/select.cpp kernels/self_check_blas.cpp kernels/self_check_narrow.cpp
  cpu/roofline.cpp
  cpu/gemm/block.cpp cpu/gemm/blocking.cpp cpu/gemm/cost.cpp cpu/gemm/fast.cpp cpu/gemm/gemm.cpp cpu/gemm/pack.cpp
  cpu/gemm/parallel.cpp cpu/gemm/plan.cpp cpu/gemm/prepared.cpp cpu/gemm/scheme.cpp cpu/gemm/serial.cpp
  cpu/gemm/shared_panels.cpp cpu/gemm/small.cpp cpu/gemm/teams.cpp
  cpu/layers/attention.cpp cpu/layers/in_rows.cpp cpu/layers/inputs.cpp cpu/layers/layer.cpp cpu/layers/method.cpp
  cpu/layers/output.cpp cpu/layers/patches.cpp cpu/layers/row_by_row.cpp cpu/layers/rows.cpp cpu/layers/values.cpp
  cpu/layers/weights.cpp
  cpu/triangular/exchange.cpp cpu/triangular/triangle.cpp
  cpu/vector/gbmv.cpp cpu/vector/gemv.cpp cpu/vector/ger.cpp cpu/vector/level1.cpp cpu/vector/symv.cpp
  device/buffer.cpp device/copy.cpp device/device.cpp device/elimination.cpp device/guard.cpp device/loader.cpp
  device/pipeline.cpp device/product.cpp device/registry.cpp device/resident.cpp device/route.cpp device/schedule.cpp
  device/share.cpp device/staging.cpp device/trailing.cpp device/trials.cpp device/verify.cpp
  linalg/copies.cpp linalg/norms.cpp linalg/products.cpp linalg/rotations.cpp linalg/substitution.cpp
  linalg/triangular.cpp
  linalg/batches/stacks.cpp
  linalg/reflectors/bidiagonal.cpp linalg/reflectors/householder.cpp linalg/reflectors/qr.cpp
  linalg/reflectors/slabs.cpp linalg/reflectors/tridiagonal.cpp
  linalg/spectra/divide_and_conquer.cpp linalg/spectra/rotation_sequences.cpp linalg/spectra/schur.cpp
  linalg/spectra/tridiagonal_values.cpp
  linalg/systems/cholesky.cpp linalg/systems/indefinite.cpp linalg/systems/inverses.cpp linalg/systems/lu.cpp
  abi/arrival.cpp abi/extensions.cpp abi/host.cpp abi/lapack_auxiliary.cpp abi/lapack_householder.cpp
  abi/lapack_indefinite.cpp abi/lapack_spectra.cpp abi/lapack_systems.cpp abi/level1.cpp abi/level2.cpp abi/level3.cpp
  abi/xerbla.cpp
  abi/digests/blas.cpp abi/digests/lapack.cpp abi/digests/log.cpp abi/digests/reader.cpp
  api/arrays.cpp api/buffers.cpp api/check.cpp api/devices.cpp api/digest.cpp api/info.cpp api/layers.cpp
  api/linalg.cpp api/operators.cpp api/overlap.cpp api/plans.cpp api/products.cpp api/vectors.cpp api/weights.cpp)
get_target_property(sources tilemul_objects SOURCES)

# A wide load of fields that were just stored one by one stalls, which a tiny product feels.
set(stalling_sources ${sources})
list(FILTER stalling_sources INCLUDE REGEX "^(abi/[el]|linalg/|cpu/(triangular|vector)/|cpu/gemm/(block\\.|gemm|pack|small))")
set_source_files_properties(${stalling_sources} PROPERTIES COMPILE_OPTIONS "-fno-tree-slp-vectorize;-fno-math-errno")

# These only arrange large copies and products, run once, or serve `tilemul check`, so they are built for size.
set(cold_sources ${sources})
list(FILTER cold_sources INCLUDE REGEX "^(device/|abi/digests/(blas|lapack)|api/buffers|api/devices|kernels/self_check)")
if(NOT only_checks)
  set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endif()

# Each routine is inlined into several names and optimised there, which takes most of its time to compile.
if(only_checks)
  target_compile_options(tilemul_objects PRIVATE -fno-math-errno)  # so that one precompiled header serves all sources
  set(entry_sources ${sources})
  list(FILTER entry_sources INCLUDE REGEX "^abi/(level|lapack_|extensions)")
  set_property(SOURCE ${entry_sources} APPEND PROPERTY COMPILE_OPTIONS -O0 ${no_forced_inlining})
endif()
if(TILEMUL_SANITIZE)
  set_property(SOURCE abi/level1.cpp abi/level2.cpp abi/level3.cpp APPEND PROPERTY COMPILE_OPTIONS
    -fno-sanitize-address-use-after-scope $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Each of its functions must end in a jump, in every type of build.
  target_sources(tilemul_objects PRIVATE abi/bare_names.cpp)
  set_source_files_properties(abi/bare_names.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all" SKIP_PRECOMPILE_HEADERS ON)
endif()

target_sources(tilemul_objects PRIVATE abi/gate.cpp abi/leading.cpp abi/survey.cpp)

include(kernels/kernels.cmake)

find_package(Threads REQUIRED)
set_target_properties(tilemul_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(tilemul_objects PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_compile_features(tilemul_objects PUBLIC cxx_std_20)
target_compile_definitions(tilemul_objects PRIVATE TILEMUL_VERSION="${PROJECT_VERSION}")
# Only debug builds check the kernels' contracts: any other may run inside a program that it must not abort.
target_compile_definitions(tilemul_objects PRIVATE $<$<NOT:$<CONFIG:Debug>>:NDEBUG>)
# The bits depend on every fma being one that the source wrote.
target_compile_options(tilemul_objects PRIVATE -ffp-contract=off -fno-exceptions -fno-rtti)
target_link_libraries(tilemul_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Most of a short file's build time goes into these. The usual build does without, and so notices a missing include.
if(only_checks)
  target_precompile_headers(tilemul_objects PRIVATE <algorithm> <array> <atomic> <bit> <chrono> <cmath> <cstdio> <cstdlib>
    <cstring> <functional> <memory> <mutex> <optional> <span> <string_view> <vector>)
  get_target_property(kernel_sources tilemul_objects SOURCES)
  list(FILTER kernel_sources INCLUDE REGEX "kernels/(generic|x86|arm|power)/")  # a header serves one set of options
  set_source_files_properties(${kernel_sources} ${entry_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  target_compile_options(tilemul_objects PRIVATE -Wno-error=invalid-pch)
endif()

add_library(tilemul SHARED)
add_library(tilemul::tilemul ALIAS tilemul)
target_link_libraries(tilemul PRIVATE $<BUILD_INTERFACE:tilemul_objects>)
target_include_directories(tilemul PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(tilemul INTERFACE cxx_std_20)
set_target_properties(tilemul PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_options(tilemul PRIVATE LINKER:-Bsymbolic-functions)  # one name leads to another with no search
tilemul_guest_library(tilemul ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
