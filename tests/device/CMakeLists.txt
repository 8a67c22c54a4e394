set(plugins ${CMAKE_CURRENT_BINARY_DIR}/plugins)
add_library(tilemul_device_fake SHARED fake.cpp)
target_include_directories(tilemul_device_fake PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
set_target_properties(tilemul_device_fake PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${plugins})

add_executable(device_tests buffer_test.cpp schedule_test.cpp share_test.cpp solver_test.cpp verify_test.cpp)
set_target_properties(device_tests PROPERTIES UNITY_BUILD ON)
target_link_libraries(device_tests PRIVATE test_main tilemul_objects tilemul_device_fake)

if(TILEMUL_SANITIZE)
  set(skipped Solvers.*:*At2048*:*WhatFits*:Schedule.Ends*:Buffers.AChain*)
  if(TILEMUL_SANITIZE STREQUAL thread)
    string(APPEND skipped :Buffers.RandomWork*:Verified.FaultsOfAnyKind*)  # shorter tests start the same threads
  endif()
  add_suite(device.runtime device_tests FILTER -${skipped} EFFORT 0.1 SETTINGS TILEMUL_PLUGIN_DIR=${plugins})
  add_suite(device.solvers device_tests EFFORT 0.1 SETTINGS TILEMUL_PLUGIN_DIR=${plugins} TILEMUL_DEVICE=fake
    FILTER Solvers.Threads*:Solvers.ATriangle*)
  return()
endif()
add_suite(device.runtime device_tests FILTER -Solvers.* SETTINGS TILEMUL_PLUGIN_DIR=${plugins})
add_suite(device.solvers device_tests FILTER Solvers.* SETTINGS TILEMUL_PLUGIN_DIR=${plugins} TILEMUL_DEVICE=fake)

# The library's own tests of every routine and interface, sent the other way.
set(diverted TILEMUL_PLUGIN_DIR=${plugins} TILEMUL_DEVICE=fake:0,cpu,fake:1 TILEMUL_DEVICE_MEMORY=2M TILEMUL_VERIFY=1)
add_suite(device.library library_tests EFFORT 0.03 SETTINGS ${diverted}
  FILTER *RandomCalls*:Values.*:Memory.*:Huge*:Overlap.*:GroupedBatch.*:Callers.*:*Mode.*:Flush*:Digest.*:Batch*)
add_suite(device.process process_tests FILTER Exit.*:Limits.AStack* SETTINGS ${diverted})

if(TARGET tilemul_python AND TARGET tilemul_command)
  add_pytest(device)
endif()
