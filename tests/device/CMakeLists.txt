set(plugins ${CMAKE_CURRENT_BINARY_DIR}/plugins)
add_library(tilemul_device_fake SHARED fake.cpp)
target_include_directories(tilemul_device_fake PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
set_target_properties(tilemul_device_fake PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${plugins})

add_executable(device_tests buffer_test.cpp schedule_test.cpp share_test.cpp verify_test.cpp)
set_target_properties(device_tests PROPERTIES UNITY_BUILD ON)
target_link_libraries(device_tests PRIVATE test_main tilemul_objects tilemul_device_fake)

if(TILEMUL_SANITIZE)
  add_suite(device device_tests EFFORT 0.1 SETTINGS TILEMUL_PLUGIN_DIR=${plugins})
else()
  add_suite(device device_tests SETTINGS TILEMUL_PLUGIN_DIR=${plugins})
endif()
