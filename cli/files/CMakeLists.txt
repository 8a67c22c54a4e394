# Needs only tilemul's headers, so that the fuzzers build in seconds.
add_library(tilemul_files STATIC
  dialect.cpp
  encoding.cpp
  input_file.cpp
  matrix_reader.cpp
  matrix_writer.cpp
  npy.cpp
  number.cpp
  output_file.cpp
  records.cpp
  table.cpp
)
target_include_directories(tilemul_files PUBLIC .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tilemul_files PUBLIC fmt::fmt-header-only)
