// Reads a matrix from text: a table of delimited cells, or a Matrix Market file. docs/reference/files.md states the
// rules.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "files/buffer.hpp"
#include "files/bytes.hpp"
#include "files/layout.hpp"

namespace tilemul::files {

/// What is not given is found out from a table's text. Matrix Market leaves nothing open.
struct TextOptions {
  std::optional<char> delimiter{};  ///< a space means any run of spaces and tabs
  std::optional<char> decimal{};
  std::optional<std::size_t> skip_lines{};
  std::optional<std::size_t> skip_columns{};
  bool must_be_market = false;
  std::size_t most_bytes = memory_limit();  ///< for the values
};

struct TextMatrix {
  Layout layout;                   ///< float64 or complex128
  Buffer<double> values;           ///< two for each complex element
  std::vector<std::string> notes;  ///< on what the text cannot tell
};

/// Throws a FormatError that names the place and the cause if the text is no matrix, or could be more than one.
TextMatrix read_text(Bytes bytes, const TextOptions& options = {});

}  // namespace tilemul::files
