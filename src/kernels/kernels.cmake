# Each instruction set has one object for each family of kernels, so that a change to one family rebuilds only that.
set(TILEMUL_LEAVE_OUT "" CACHE STRING "Instruction sets to build no kernels for, such as avx512; or cuda")

# Only these files get instruction-set flags.
function(tilemul_kernel_file file)
  target_sources(tilemul_objects PRIVATE ${file})
  # Tiles are unrolled by hand and live in registers only when optimised, so every build type compiles them alike.
  set(level -O2)
  if(TILEMUL_SANITIZE)
    # Only each load and store is checked, and by a call: anything more takes many minutes to compile.
    set(level -O1 -fno-sanitize=undefined -fno-sanitize-address-use-after-scope
              $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  endif()
  set_source_files_properties(${file} PROPERTIES COMPILE_OPTIONS "${level};-g0;-falign-loops=64;-fno-math-errno;${ARGN}")
endfunction()

# Stamps the generic families from the `tag` in kernels/`path`.hpp, unless a file such as `path`_tiles.cpp does.
# With BORROWS, the families that have no use for a matrix engine are those of another set.
function(tilemul_instruction_set path tag)
  cmake_parse_arguments(PARSE_ARGV 2 set "" BORROWS FLAGS)
  cmake_path(GET path FILENAME isa)
  if(isa IN_LIST TILEMUL_LEAVE_OUT AND NOT isa STREQUAL portable)
    return()
  endif()
  string(TOUPPER TILEMUL_WITH_${isa} macro)
  set_property(SOURCE kernels/instruction_sets.cpp APPEND PROPERTY COMPILE_DEFINITIONS ${macro})
  set_property(TARGET tilemul_objects APPEND PROPERTY INSTRUCTION_SETS ${isa})
  # Where speed does not count, only the tiles may repay optimising: under a sanitizer, and in the portable kernels of an
  # architecture where every CPU with a fused multiply-add has better ones.
  if(TILEMUL_SANITIZE OR (isa STREQUAL portable AND CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|ppc64le|x86_64"))
    set(quick_build -Og)
    if(only_checks)
      set(quick_tiles -Og ${no_forced_inlining})
    endif()
  endif()
  foreach(Family IN ITEMS Tile Triangle Vector Panel Reflector Eigenvalue)
    string(TOLOWER ${Family} family)
    set(${family}s ${isa}_${family}s)
    if(set_BORROWS AND NOT set_BORROWS IN_LIST TILEMUL_LEAVE_OUT AND NOT family MATCHES "tile|triangle")
      set(${family}s ${set_BORROWS}_${family}s)
      continue()
    endif()
    set(file kernels/${path}_${family}s.cpp)
    if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${file})
      configure_file(kernels/family.cpp.in ${file} @ONLY)
      set(file ${CMAKE_CURRENT_BINARY_DIR}/${file})
    endif()
    set(options ${quick_build})
    if(family STREQUAL tile)
      set(options ${quick_tiles})
    elseif(family STREQUAL eigenvalue)
      # GCC 12 fuses a scalar complex product into vfmaddsub, whatever -ffp-contract says.
      list(APPEND options -fno-tree-slp-vectorize)
    endif()
    tilemul_kernel_file(${file} ${set_FLAGS} ${options})
  endforeach()
  configure_file(kernels/set.cpp.in kernels/${path}_set.cpp @ONLY)
  tilemul_kernel_file(${CMAKE_CURRENT_BINARY_DIR}/kernels/${path}_set.cpp)
  tilemul_kernel_file(kernels/${path}_narrow.cpp ${set_FLAGS})
endfunction()

# Further narrow kernels, for CPUs that have more than the set which starts the file's name.
function(tilemul_extension path)
  cmake_path(GET path FILENAME name)
  string(REGEX REPLACE "_.*" "" isa ${name})
  if(NOT isa IN_LIST TILEMUL_LEAVE_OUT)
    tilemul_kernel_file(kernels/${path}.cpp ${ARGN})
  endif()
endfunction()

# GCC's scheduler moves all of a step's loads to its start, and then spills the sums to make room.
set(source_order $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns> $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns2>)

tilemul_instruction_set(generic/portable Portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma)
  tilemul_instruction_set(x86/avx2 Avx2 FLAGS -mavx2 -mfma -mf16c)
  tilemul_instruction_set(x86/avx512 Avx512 FLAGS ${avx512})
  tilemul_extension(x86/avx512_vnni ${avx512} -mavx512vnni)
  tilemul_extension(x86/avx512_amx)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL ppc64le)
  tilemul_instruction_set(power/vsx Vsx FLAGS -mcpu=power8 -mtune=power9 ${source_order})
  tilemul_instruction_set(power/mma Mma BORROWS vsx FLAGS -mcpu=power10 ${source_order})
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  tilemul_instruction_set(arm/neon Neon FLAGS ${source_order})
  tilemul_extension(arm/neon_dotprod -march=armv8.2-a+dotprod ${source_order})
  tilemul_extension(arm/neon_i8mm -march=armv8.2-a+i8mm ${source_order})
endif()
