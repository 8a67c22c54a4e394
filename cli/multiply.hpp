// tilemul multiply: the product of two files. See docs/files.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "files/table.hpp"

namespace tilemul::cli {

struct MultiplyOptions {
  std::string a, b;
  std::string output = "-";
  std::string format;  ///< npy, csv, tsv or txt; if empty, the output's extension or the inputs decide
  std::array<files::TextOptions, 2> text;  ///< for A and for B
  std::array<Index, 2> zero_points{};      ///< likewise
  std::int64_t memory_mib = 256;           ///< for blocks of C and converted blocks of A and B
  int threads = 0;
  bool mpi = false;
  std::optional<bool> progress;  ///< by default, once the product has taken a while
};

int multiply(const MultiplyOptions& options);

}  // namespace tilemul::cli
