# The scalar programs of docs/internals/arithmetic.md, for `tilemul selftest` and for the tests.
add_library(tilemul_reference STATIC copies.cpp factorisations.cpp fast.cpp formats.cpp inverses.cpp layers.cpp level1.cpp
                                     level2.cpp operators.cpp products.cpp rotations.cpp triangular.cpp)
target_include_directories(tilemul_reference PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include
                                             PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Sanitizers would spend most of their time here, and not in the library.
target_compile_options(tilemul_reference PRIVATE -ffp-contract=off -O1 $<${sanitized}:-fno-sanitize=all>)
if(only_checks)
  target_precompile_headers(tilemul_reference PRIVATE <algorithm> <array> <cmath> <complex> <functional> <vector>)
endif()
