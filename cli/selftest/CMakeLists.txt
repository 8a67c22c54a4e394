# The seeded products, for `tilemul selftest` and for the tests.
add_library(tilemul_selftest STATIC gemv_dots.cpp householder.cpp level1.cpp level2.cpp narrow.cpp operators.cpp
                                    products.cpp spectra.cpp systems.cpp)
target_include_directories(tilemul_selftest PUBLIC .)
target_link_libraries(tilemul_selftest PUBLIC tilemul_reference)
target_compile_options(tilemul_selftest PRIVATE -ffp-contract=off $<IF:${sanitized},-Og,-O1>)
if(only_checks)
  set_target_properties(tilemul_selftest PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
