# The scalar programs of docs/internals/arithmetic.md, for `tilemul selftest` and for the tests.
add_library(tilemul_reference STATIC copies.cpp factorisations.cpp fast.cpp formats.cpp inverses.cpp layers.cpp level1.cpp
                                     level2.cpp operators.cpp products.cpp rotations.cpp triangular.cpp)
target_include_directories(tilemul_reference PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include
                                             PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Sanitizers would spend most of their time here, and not in the library.
target_compile_options(tilemul_reference PRIVATE -ffp-contract=off -O1 $<${sanitized}:-fno-sanitize=all>)
if(only_checks)
  set_target_properties(tilemul_reference PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
