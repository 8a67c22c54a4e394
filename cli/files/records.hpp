// Splits delimited text into records of cells.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

namespace tilemul::files {

struct Cell {
  std::string_view text;  ///< without its quotes and the spaces around it
  bool quoted = false;
};

struct Record {
  std::size_t line = 0;     ///< from 1
  std::string_view text;    ///< without its line break
  std::vector<Cell> cells;  ///< up to the last one that is not empty
  bool unterminated = false;
  std::size_t blank_line = 0;  ///< the last one passed over since the record before, if any
  std::size_t empty_row = 0;   ///< the same, of those with delimiters or quotes

  /// The first cell from `column` on that is not empty.
  std::size_t first_filled(std::size_t column = 0) const {
    while (column < cells.size() && cells[column].text.empty()) ++column;
    return column;
  }
};

/// A position in the text; copy it to look ahead. A space as the delimiter means any run of spaces and tabs.
class Records {
 public:
  Records(std::string_view text, char delimiter, std::size_t skipped_lines);

  /// Passes over comments and records without content. False at the end.
  bool next(Record& record);

 private:
  bool at_line_end() const { return rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r'; }
  bool at_delimiter() const {
    return !rest_.empty() && (rest_[0] == delimiter_ || (delimiter_ == ' ' && rest_[0] == '\t'));
  }
  bool at_comment() const;
  void skip_blanks();
  void skip_to_line_end() { rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size())); }
  void skip_line_break();
  bool take_quoted(Cell& cell);
  Cell take_cell();

  std::string_view rest_;
  char delimiter_;
  std::size_t line_ = 1;
};

}  // namespace tilemul::files
