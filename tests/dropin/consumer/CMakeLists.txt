cmake_minimum_required(VERSION 3.21)
project(consumer CXX)

find_package(tilemul REQUIRED)
add_executable(consumer product.cpp)
target_link_libraries(consumer PRIVATE tilemul::tilemul)
