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

add_library(test_support STATIC support/blas_call.cpp support/call.cpp support/main.cpp support/operand.cpp
                                support/spec.cpp ../cli/selftest/reference.cpp)
target_include_directories(test_support PUBLIC support ../cli/selftest ../include)
target_compile_features(test_support PUBLIC cxx_std_20)
target_compile_options(test_support PRIVATE -O2 PUBLIC -ffp-contract=off -Wno-missing-field-initializers)
target_link_libraries(test_support PUBLIC GTest::gtest Threads::Threads ${CMAKE_DL_LIBS})

# The time goes into the support library, so the tests themselves are not worth optimising.
function(add_test_program name library)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support ${library})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
endfunction()

# add_suite(NAME COMMAND ... [SETTINGS VARIABLE=value ...]) runs with no other setting from the user's environment.
function(add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" "COMMAND;SETTINGS")
  set(changes TILEMUL_ISA TILEMUL_NUM_THREADS OMP_NUM_THREADS TILEMUL_BATCH_INVARIANT TILEMUL_PIN TILEMUL_VERBOSE)
  list(TRANSFORM changes APPEND "=unset:")
  list(TRANSFORM suite_SETTINGS REPLACE "=" "=set:")
  add_test(NAME ${name} COMMAND ${suite_COMMAND} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION "${changes};${suite_SETTINGS}" LABELS library)
endfunction()

add_test_program(library_tests tilemul api/api_test.cpp api/bits_test.cpp api/memory_test.cpp blas/blas_test.cpp
                 runtime/executor_test.cpp runtime/threads_test.cpp)

foreach(isa IN ITEMS avx512 avx2 portable)
  add_suite(library.${isa} COMMAND library_tests SETTINGS TILEMUL_ISA=${isa} TILEMUL_TEST_EXPECTED_ISA=${isa})
  set_tests_properties(library.${isa} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
add_suite(library.batch_invariant COMMAND library_tests --gtest_filter=*emv*:Kernel.* SETTINGS TILEMUL_BATCH_INVARIANT=1)

add_test_program(process_tests tilemul runtime/process_test.cpp)
add_suite(library.process COMMAND process_tests)

add_executable(unload runtime/unload.cpp)
target_include_directories(unload PRIVATE ../include)
target_compile_features(unload PRIVATE cxx_std_20)
target_link_libraries(unload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_test(NAME library.unload COMMAND unload $<TARGET_FILE:tilemul>)

if(TARGET tilemul_files)
  add_subdirectory(files)
endif()
add_subdirectory(python)
