if(TARGET tilemul_python AND TARGET tilemul_files AND TARGET openmp_executor)
  add_pytest(python PYTHONPATH=set:${PROJECT_BINARY_DIR}/python PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin)
elseif(TILEMUL_BUILD_PYTHON AND NOT TILEMUL_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  # Fails when run, not here, so that the library's own tests need none of these.
  add_test(NAME python COMMAND sh -c
    "echo 'These tests need nanobind, the whole command and the examples; run scripts/test.'; exit 1")
endif()
