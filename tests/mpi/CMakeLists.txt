find_library(SCALAPACK_LIBRARY NAMES scalapack-openmpi scalapack REQUIRED)

# tilemul_mpi comes first, so its pdgemm hides ScaLAPACK's. test_ranks.py starts this program.
add_executable(mpi_tests pblas_test.cpp native_test.cpp errors_test.cpp devices_test.cpp limits_test.cpp main.cpp)
set_target_properties(mpi_tests PROPERTIES UNITY_BUILD ON)
target_include_directories(mpi_tests PRIVATE ../support ../../bench)
target_link_libraries(mpi_tests PRIVATE
  tilemul_mpi tilemul_mpi_plan tilemul_mpi_team tilemul_with_mpi ${SCALAPACK_LIBRARY} GTest::gtest)

if(TARGET tilemul_command)
  add_pytest(mpi)
endif()
