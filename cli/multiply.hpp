// tilemul multiply: the product of two files. See docs/reference/files.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "files/matrix_reader.hpp"

namespace tilemul::cli {

struct MultiplyOptions {
  std::string a, b;
  std::string output = "-";
  std::string format;  ///< one of files::format_names; if empty, the output's extension or the inputs decide
  std::array<files::TextOptions, 2> text;  ///< for A and for B
  files::IntegerOptions integers;
  std::int64_t memory_mib = 256;  ///< for blocks of C and converted blocks of A and B
  int threads = 0;
  bool mpi = false;
  std::optional<bool> progress;  ///< by default, once the product has taken a while
};

int multiply(const MultiplyOptions& options);

}  // namespace tilemul::cli
