# The tests that drive the built command and library from Python.
set(TILEMUL_TEST_TIERS "" CACHE STRING "Further tiers of tests to run: hosts, slow")

# add_pytest(FOLDER [SETTING ...]) runs tests/FOLDER. A setting is as in the property ENVIRONMENT_MODIFICATION. The
# caller may set `interpreter` to another Python than the build's.
function(add_pytest folder)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  if(NOT interpreter)
    set(interpreter ${Python_EXECUTABLE})
  endif()
  set(left_out hosts slow)
  list(REMOVE_ITEM left_out ${TILEMUL_TEST_TIERS} "")
  list(TRANSFORM left_out PREPEND "not ")
  list(JOIN left_out " and " selection)
  add_test(NAME ${folder} COMMAND ${interpreter} -m pytest -q -m "${selection}" tests/${folder}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${folder} PROPERTIES TIMEOUT 14400 LABELS pytest
    ENVIRONMENT_MODIFICATION "TILEMUL_BUILD=set:${PROJECT_BINARY_DIR};${ARGN}")
endfunction()

# Sanitized libraries cannot be preloaded into other programs, nor can those of another architecture.
if(TARGET tilemul_command AND NOT TILEMUL_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_pytest(cli)
  add_pytest(dropin)
endif()
