// Finds out how a text spells its table: the delimiter, the decimal mark, and where the numbers start.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "files/error.hpp"
#include "files/records.hpp"
#include "files/table.hpp"

namespace tilemul::files {

/// The part of a table below its title and header.
struct Body {
  Records rows;
  Record first;            ///< the record that `rows` gives next
  std::size_t labels = 0;  ///< columns that are passed over
  std::size_t margin = 0;  ///< the first column of numbers; those between the labels and it are empty
};

char find_delimiter(std::string_view text, const TextOptions& options);

/// A line above the body that may be a damaged row is an error.
Body find_body(Records records, char delimiter, const TextOptions& options, std::vector<std::string>& notes);

char find_decimal_mark(Body body, char delimiter);

/// The error for a cell that should hold a number.
FormatError bad_cell(const Record& record, std::size_t column, std::string_view advice = "");

}  // namespace tilemul::files
