if(CMAKE_CROSSCOMPILING)
  # Debian ships GoogleTest's source, but no build of it for other architectures.
  set(TILEMUL_GTEST_SOURCE /usr/src/googletest/googletest CACHE PATH "GoogleTest's source, for cross builds")
  add_library(gtest STATIC ${TILEMUL_GTEST_SOURCE}/src/gtest-all.cc)
  target_include_directories(gtest SYSTEM PUBLIC ${TILEMUL_GTEST_SOURCE}/include PRIVATE ${TILEMUL_GTEST_SOURCE})
  target_compile_options(gtest PRIVATE -O0 -w)
  add_library(GTest::gtest ALIAS gtest)
else()
  find_package(GTest REQUIRED)
endif()
find_package(Threads REQUIRED)

if(TARGET tilemul_files)
  add_subdirectory(files)
endif()
add_subdirectory(python)
add_subdirectory(pytorch)

add_compile_options(-O0 -ffp-contract=off -Wno-missing-field-initializers -Wno-psabi)
if(CMAKE_CROSSCOMPILING OR TILEMUL_SANITIZE)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()
set(CMAKE_ENABLE_EXPORTS ON)

# Only the code that fills and compares matrices is worth optimising.
add_library(test_support STATIC support/blas_call.cpp support/call.cpp support/householder.cpp support/named_call.cpp
                                support/named_routines.cpp support/operand.cpp support/spec.cpp
                                cpu/layers/array.cpp cpu/layers/trial.cpp)
target_compile_options(test_support PRIVATE $<IF:${sanitized},-Og,-O1>)
# Inlining would give its frames kilobytes of the small stacks that the library is tested on.
set_source_files_properties(support/blas_call.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(test_support PUBLIC . support)
target_link_libraries(test_support PUBLIC tilemul_selftest GTest::gtest Threads::Threads ${CMAKE_DL_LIBS})
add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC test_support)
if(CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_PROCESSOR STREQUAL ppc64le)
  add_library(power8_fix OBJECT support/power8.cpp)
  target_link_libraries(test_main INTERFACE power8_fix $<TARGET_OBJECTS:power8_fix>)
endif()

# What users can see, through the shared library.
add_library(public_cases OBJECT api/api_test.cpp api/bits_test.cpp api/digest_test.cpp api/environment_test.cpp
                                api/memory_test.cpp api/narrow_test.cpp api/values_test.cpp api/vectors_test.cpp
                                api/linalg_test.cpp
                                abi/blas_test.cpp abi/handlers.cpp abi/known_values_test.cpp abi/level1_test.cpp
                                abi/level2_test.cpp abi/matcopy_test.cpp abi/named_test.cpp abi/potrf_test.cpp
                                abi/auxiliary_test.cpp abi/divide_and_conquer_test.cpp abi/indefinite_test.cpp
                                abi/schur_test.cpp
                                abi/householder_test.cpp abi/rotations_test.cpp abi/systems_test.cpp
                                runtime/executor_test.cpp runtime/threads_test.cpp)
target_link_libraries(public_cases PUBLIC test_main)
add_executable(library_tests)
target_link_libraries(library_tests PRIVATE public_cases tilemul)

add_library(layers_cases OBJECT cpu/layers/errors_test.cpp cpu/layers/layers_test.cpp
                                cpu/layers/operators_test.cpp cpu/layers/products_test.cpp)
set_target_properties(layers_cases PROPERTIES UNITY_BUILD ON)
target_link_libraries(layers_cases PUBLIC test_main)
add_executable(layers_tests)
target_link_libraries(layers_tests PRIVATE layers_cases tilemul)

# What they cannot, through its objects.
add_library(internal_cases OBJECT cpu/gemm/fast_test.cpp cpu/gemm/loops_test.cpp cpu/gemm/plan_test.cpp
                                  kernels/select_test.cpp
                                  runtime/leaders_test.cpp runtime/machine_test.cpp runtime/scratch_test.cpp)
target_include_directories(internal_cases PRIVATE ../src)
target_link_libraries(internal_cases PUBLIC test_main)
set_target_properties(test_support public_cases internal_cases PROPERTIES UNITY_BUILD ON)
add_executable(internal_tests lapack/elementary_test.cpp ../src/lapack/elementary.cpp)
target_link_libraries(internal_tests PRIVATE internal_cases tilemul_objects)

# add_suite(NAME PROGRAM [FILTER pattern] [ISA set] [CPU model] [EXPECT set] [EFFORT share] [SETTINGS NAME=value ...])
# runs free of the user's settings. ISA asks the library for an instruction set, and CPU has QEMU imitate a model.
function(add_suite name program)
  cmake_parse_arguments(PARSE_ARGV 2 suite "" "FILTER;ISA;CPU;EXPECT;EFFORT" SETTINGS)
  set(command ${program} --gtest_brief=1)
  if(suite_CPU AND NOT CMAKE_CROSSCOMPILING)
    set(command qemu-${CMAKE_SYSTEM_PROCESSOR} $<TARGET_FILE:${program}> --gtest_brief=1)
  endif()
  if(suite_FILTER)
    list(APPEND command --gtest_filter=${suite_FILTER})
  endif()
  add_test(NAME ${name} COMMAND ${command})
  set(changes TILEMUL_NUM_THREADS OMP_NUM_THREADS TILEMUL_BATCH_INVARIANT TILEMUL_PIN TILEMUL_VERBOSE
              TILEMUL_DEVICE TILEMUL_DEVICE_MEMORY TILEMUL_VERIFY TILEMUL_FAST)
  list(TRANSFORM changes APPEND "=unset:")
  set(arguments ISA CPU EXPECT EFFORT)
  set(variables TILEMUL_ISA QEMU_CPU TILEMUL_TEST_EXPECTED_ISA TILEMUL_TEST_EFFORT)
  foreach(argument variable IN ZIP_LISTS arguments variables)
    if(suite_${argument})
      list(APPEND changes ${variable}=set:${suite_${argument}})
    elseif(NOT argument STREQUAL EFFORT)
      list(APPEND changes ${variable}=unset:)
    endif()
  endforeach()
  list(TRANSFORM suite_SETTINGS REPLACE "=" "=set:")
  list(APPEND changes ${suite_SETTINGS})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION "${changes}" LABELS library SKIP_RETURN_CODE 77)
endfunction()

set(dot_tests NarrowKernels.*:*Integer*:Linear.*Quantised*:Linear.*Edge*:Linear.*Batch*)
set(bfloat16_tests NarrowKernels.*:Native*:NarrowCalls.*:NarrowProducts.Read*:Linear.*Batch*:Linear.AnInfinite*)

# Both programs, on one instruction set.
function(add_suites name)
  set(filter *)
  if(CMAKE_CROSSCOMPILING)
    set(filter -HugeOffsets.*)  # QEMU keeps a record of each page that is mapped, which would outgrow any memory
  elseif(TILEMUL_SANITIZE STREQUAL thread)
    set(filter *Thread*:Callers.*:Pool.*:Executor.*:Digest.*:*Batch.*:*_large:*_deep:*_oblong:*gemm_skinny)  # the rest are too short
  endif()
  add_suite(library.${name} library_tests FILTER ${filter} ${ARGN})
  add_suite(loops.${name} internal_tests FILTER EveryKindOfPlan.* ${ARGN})
endfunction()

if(CMAKE_CROSSCOMPILING OR TILEMUL_SANITIZE)
  add_suite(internal internal_tests FILTER -EveryKindOfPlan.*:Scratch.* EFFORT 0.1)
else()
  target_sources(internal_tests PRIVATE cpu/gemm/schedule_test.cpp runtime/topology_test.cpp)
  set_target_properties(internal_tests PROPERTIES UNITY_BUILD ON)
  add_suite(internal internal_tests FILTER -EveryKindOfPlan.*)
endif()

# The jumps of the stand-alone libraries are written for each architecture.
if(TARGET tilemul_libblas AND NOT TILEMUL_SANITIZE)
  foreach(bits 32 64)
    string(REPLACE 32 "" name blas${bits})
    add_executable(standalone_${name} programs/standalone.c)
    target_include_directories(standalone_${name} PRIVATE ../include/tilemul/blas)
    target_compile_definitions(standalone_${name} PRIVATE CBLAS_INT=int${bits}_t)
    target_link_libraries(standalone_${name} PRIVATE tilemul_lib${name})
    add_test(NAME standalone.${name} COMMAND standalone_${name})
  endforeach()
endif()

# So is LAPACK's gate, which calls a routine if it is traced, and otherwise jumps to it.
if(TARGET tilemul_liblapack AND NOT TILEMUL_SANITIZE)
  add_executable(lapack_alone programs/lapack.c)
  target_link_libraries(lapack_alone PRIVATE tilemul_liblapack)
  add_executable(lapack_spelled programs/lapack.c)
  target_compile_definitions(lapack_spelled PRIVATE INT=long SUFFIXED)
  target_link_libraries(lapack_spelled PRIVATE tilemul_lapack)
  foreach(way alone spelled)
    foreach(verbose 0 1)
      add_test(NAME lapack.${way}.${verbose} COMMAND lapack_${way})
      set_tests_properties(lapack.${way}.${verbose} PROPERTIES ENVIRONMENT TILEMUL_VERBOSE=${verbose})
    endforeach()
  endforeach()
endif()

if(CMAKE_CROSSCOMPILING)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL ppc64le)
    # POWER10 has its own tiles and triangles. Its other kernels are POWER8's, which the digests still cover here.
    add_suite(library.power10 library_tests CPU power10 EXPECT mma EFFORT 0.02
              FILTER -HugeOffsets.*:Level1.*:Level2.*:Householder.*:Schur.*:DivideAndConquer.*:BadArgument.*:Names.*)
    add_suite(loops.power10 internal_tests CPU power10 EXPECT mma EFFORT 0.02 FILTER EveryKindOfPlan.*)
    add_suite(layers.power10 layers_tests CPU power10 EXPECT mma EFFORT 0.02 FILTER -HugeOffsets.*)
    # POWER8 and POWER9 run the same kernels.
    add_suites(power8 CPU power8 EXPECT vsx EFFORT 0.02)
    add_suite(layers.power8 layers_tests CPU power8 EXPECT vsx EFFORT 0.02 FILTER -HugeOffsets.*)
    add_suite(library.power9 library_tests CPU power9 EXPECT vsx FILTER Kernel.*)
    # AltiVec's arithmetic ignores the rounding mode, and Linux has it flush subnormals.
    add_test(NAME no_altivec_arithmetic COMMAND sh -c
      "${CMAKE_OBJDUMP} -d $<TARGET_FILE:tilemul> > listing && ! grep -E 'v(madd|nmsub|add|sub)fp' listing")
  else()
    add_suites(cortex-a72 CPU cortex-a72 EXPECT neon EFFORT 0.02)
    add_suite(layers.neon layers_tests CPU cortex-a72 EXPECT neon EFFORT 0.02 FILTER -HugeOffsets.*)
    add_suite(layers.dotprod layers_tests CPU cortex-a76 EXPECT neon,neon,neon,dotprod,dotprod EFFORT 0.02
              FILTER ${dot_tests})
    add_suite(layers.i8mm layers_tests CPU max,pauth=off ISA i8mm EXPECT neon,neon,neon,i8mm,i8mm EFFORT 0.02
              FILTER ${dot_tests})
    add_suite(layers.bf16 layers_tests CPU max,pauth=off EXPECT neon,bf16,neon,i8mm,i8mm EFFORT 0.02
              FILTER ${bfloat16_tests})
  endif()
  find_program(PYTHON python3 REQUIRED)
  add_test(NAME modelled_speed COMMAND ${PYTHON} ${PROJECT_SOURCE_DIR}/bench/model_kernels.py ${PROJECT_BINARY_DIR})
  return()  # QEMU imitates neither resource limits nor a fork among threads
endif()

add_subdirectory(device)

add_suite(library.batch_invariant library_tests FILTER *emv*:Level1.*:Level2.Small*:Kernel.* EFFORT 0.1
          SETTINGS TILEMUL_BATCH_INVARIANT=1)

get_target_property(instruction_sets tilemul_objects INSTRUCTION_SETS)
foreach(isa IN LISTS instruction_sets)
  set(effort 0.1)
  if(TILEMUL_SANITIZE STREQUAL thread)
    set(effort 0.04)  # a race shows in the first round that reaches it
  endif()
  if(isa STREQUAL avx2 AND NOT TILEMUL_SANITIZE)
    set(effort 1)
  endif()
  add_suite(layers.${isa} layers_tests ISA ${isa} EXPECT ${isa} EFFORT ${effort})
  if(TILEMUL_SANITIZE AND isa STREQUAL portable)
    add_suite(library.portable library_tests ISA portable EXPECT portable FILTER Kernel.*:EveryEdge.*)
  elseif(TILEMUL_SANITIZE)
    add_suites(${isa} ISA ${isa} EXPECT ${isa} EFFORT ${effort})
  elseif(isa STREQUAL portable)
    add_suites(${isa} ISA ${isa} EXPECT ${isa} EFFORT 0.1)
  else()
    add_suites(${isa} ISA ${isa} EXPECT ${isa})
  endif()
endforeach()
if(avx2 IN_LIST instruction_sets)
  add_suite(layers.avx_vnni layers_tests ISA avx_vnni EFFORT 0.2 FILTER ${dot_tests})
endif()
if(avx512 IN_LIST instruction_sets)
  add_suite(layers.avx512_bf16 layers_tests ISA avx512_bf16 EFFORT 0.2 FILTER ${bfloat16_tests})
  add_suite(layers.avx512_vnni layers_tests ISA avx512_vnni EFFORT 0.2)
  add_suite(layers.amx layers_tests ISA amx EFFORT 0.2)
endif()
if(TILEMUL_SANITIZE)
  return()  # the rest counts threads and memory, of which a sanitizer has its own
endif()

if(NOT cuda IN_LIST TILEMUL_LEAVE_OUT)
  add_subdirectory(cuda)
endif()

add_executable(process_tests process/fork_exit_test.cpp process/jump_test.cpp process/limits_test.cpp
                             process/pool_test.cpp process/settings_test.cpp)
set_target_properties(process_tests PROPERTIES UNITY_BUILD ON)
target_link_libraries(process_tests PRIVATE test_main tilemul)
add_suite(process process_tests)

if(TARGET tilemul_mpi)
  add_subdirectory(mpi)
endif()

add_executable(unload runtime/unload.cpp)
target_include_directories(unload PRIVATE ../include)
target_link_libraries(unload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_test(NAME unload COMMAND unload $<TARGET_FILE:tilemul>)

if(TARGET tilemul_command)
  add_pytest(api)
  add_subdirectory(opencl)
endif()
if(TARGET tilemul_command AND TARGET tilemul_mpi AND TARGET tilemul_python)
  add_pytest(docs PYTHONPATH=set:${PROJECT_BINARY_DIR}/python)
endif()

if(avx2 IN_LIST instruction_sets)
  add_suite(library.unknown_cpu library_tests FILTER Kernel.* EXPECT avx2
            CPU max,vendor=HygonGenuine,family=42,model=250,-avx512f)
  add_suite(library.no_avx_state library_tests FILTER Kernel.* EXPECT portable CPU max,-xsave)

  find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h REQUIRED)
  add_executable(simde_tests kernels/avx512_simde.cpp
    "$<FILTER:$<TARGET_OBJECTS:tilemul_objects>,EXCLUDE,/kernels/(x86/avx512|instruction_sets)>")
  target_include_directories(simde_tests PRIVATE ../src ${SIMDE_INCLUDE_DIR})
  target_compile_options(simde_tests PRIVATE -mavx2 -mfma -fno-exceptions ${no_forced_inlining})
  target_link_libraries(simde_tests PRIVATE public_cases internal_cases)
  add_suite(library.avx512_simde simde_tests ISA avx512 EXPECT avx512 EFFORT 0.05 FILTER -Scratch.*)

  add_executable(model_tests kernels/avx512_models.cpp kernels/amx_permission_test.cpp
    "$<FILTER:$<TARGET_OBJECTS:tilemul_objects>,EXCLUDE,/kernels/(x86/avx512|x86/avx2_vnni|instruction_sets)>")
  target_include_directories(model_tests PRIVATE ../src ${SIMDE_INCLUDE_DIR})
  target_compile_options(model_tests PRIVATE -mavx2 -mfma -mf16c -fno-exceptions)
  target_link_libraries(model_tests PRIVATE layers_cases)
  add_suite(layers.amx_model model_tests EXPECT avx512,amx,avx512_vnni,amx,avx512_vnni EFFORT 0.05)
  add_suite(layers.avx512_bf16_model model_tests EXPECT avx512,avx512_bf16,avx512_vnni,avx512_vnni,avx512_vnni
            EFFORT 0.05 ISA avx512_bf16 FILTER ${bfloat16_tests})
  add_suite(layers.avx512_vnni_simde model_tests EXPECT avx512,avx512,avx512_vnni,avx512_vnni,avx512_vnni EFFORT 0.05
            ISA avx512_vnni FILTER ${dot_tests})
  add_suite(layers.avx512_simde model_tests ISA avx512 EXPECT avx512 EFFORT 0.05 FILTER ${dot_tests})
  add_suite(layers.avx_vnni_simde model_tests EXPECT avx2,avx2,avx_vnni,avx_vnni,avx_vnni EFFORT 0.05
            ISA avx_vnni FILTER ${dot_tests})
endif()
