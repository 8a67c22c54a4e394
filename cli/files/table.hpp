// Reads a matrix from delimited text. docs/files.md states the rules.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/layout.hpp"

namespace tilemul::files {

/// What is not given is found out from the text.
struct TextOptions {
  std::optional<char> delimiter;  ///< a space means any run of spaces and tabs
  std::optional<char> decimal;
  std::optional<std::size_t> skip_lines;
  std::optional<std::size_t> skip_columns;
};

struct Table {
  Layout layout;                   ///< float64 or complex128, by rows
  std::vector<double> values;      ///< two for each complex element
  std::vector<std::string> notes;  ///< the guesses that the user should hear of
};

/// Throws a FormatError that names the place and the cause if the text is no matrix, or could be more than one.
Table read_table(std::string_view bytes, const TextOptions& options = {});

}  // namespace tilemul::files
