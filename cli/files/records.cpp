#include "files/records.hpp"

#include "files/number.hpp"

namespace tilemul::files {

Records::Records(std::string_view text, char delimiter, std::size_t skipped_lines)
    : rest_(text), delimiter_(delimiter) {
  while (line_ <= skipped_lines && !rest_.empty()) {
    skip_to_line_end();
    skip_line_break();
  }
}

bool Records::next(Record& record) {
  record.cells.clear();
  record.blank_line = record.empty_row = 0;
  while (record.cells.empty() && !rest_.empty()) {
    const std::string_view start = rest_;
    record.line = line_;
    skip_blanks();
    if (rest_.starts_with('%') || rest_.starts_with("```")) skip_to_line_end();
    while (!at_line_end() && !at_comment()) {
      record.cells.push_back(take_cell());
      if (at_delimiter()) rest_.remove_prefix(1);
      skip_blanks();
    }
    skip_to_line_end();
    record.text = start.substr(0, start.size() - rest_.size());
    record.unterminated = rest_.empty();
    skip_line_break();
    const bool has_cells = !record.cells.empty();
    while (!record.cells.empty() && record.cells.back().text.empty()) record.cells.pop_back();
    if (has_cells && record.cells.empty()) record.empty_row = record.line;
    if (has_cells ? record.cells.empty() : trim(record.text).empty()) record.blank_line = record.line;
  }
  return !record.cells.empty();
}

// A spreadsheet's #N/A or #DIV/0! is a cell. As a comment it would hide its row.
bool Records::at_comment() const {
  if (!rest_.starts_with('#')) return false;
  const std::size_t end = std::min(rest_.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", 1), rest_.size());
  const std::string_view after = rest_.substr(end);
  const bool error_value = rest_.starts_with("#N/") || rest_.substr(0, end) == "#NV" ||
                           (end > 2 && (after.starts_with('!') || after.starts_with('?')));
  return !error_value;
}

void Records::skip_blanks() {
  while (rest_.starts_with(' ') || (delimiter_ != '\t' && rest_.starts_with('\t'))) rest_.remove_prefix(1);
}

void Records::skip_line_break() {
  if (rest_.starts_with("\r\r\n")) rest_.remove_prefix(1);  // CRLF written through a text stream on Windows
  if (rest_.starts_with('\r')) rest_.remove_prefix(1);
  if (rest_.starts_with('\n')) rest_.remove_prefix(1);
  ++line_;
}

// A quote that does not enclose a whole cell is an ordinary character.
bool Records::take_quoted(Cell& cell) {
  std::size_t close = rest_.find('"', 1);
  while (close != rest_.npos && rest_.substr(close).starts_with("\"\"")) close = rest_.find('"', close + 2);
  if (close == rest_.npos) return false;

  Records after = *this;
  after.rest_.remove_prefix(close + 1);
  if (!after.at_delimiter()) after.skip_blanks();
  if (!after.at_delimiter() && !after.at_line_end()) return false;

  const std::string_view inside = rest_.substr(1, close - 1);
  cell = {trim(inside), true};
  rest_ = after.rest_;
  line_ += static_cast<std::size_t>(std::count(inside.begin(), inside.end(), '\n'));
  return true;
}

Cell Records::take_cell() {
  if (Cell cell; rest_.starts_with('"') && take_quoted(cell)) return cell;
  const std::string_view start = rest_;
  for (bool after_space = false; !at_line_end() && !at_delimiter(); rest_.remove_prefix(1)) {
    if (after_space && at_comment()) break;
    after_space = rest_[0] == ' ';
  }
  return {trim(start.substr(0, start.size() - rest_.size())), false};
}

}  // namespace tilemul::files
