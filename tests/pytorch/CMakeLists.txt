# scripts/test --hosts makes this environment.
if(TARGET tilemul_python AND hosts IN_LIST TILEMUL_TEST_TIERS)
  set(interpreter ${PROJECT_SOURCE_DIR}/build/environments/pytorch/bin/python)
  add_pytest(pytorch PYTHONPATH=set:${PROJECT_BINARY_DIR}/python)
endif()
