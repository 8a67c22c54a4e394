#include "files/table.hpp"

#include <algorithm>
#include <utility>

#include "files/dialect.hpp"
#include "files/encoding.hpp"
#include "files/number.hpp"

namespace tilemul::files {
namespace {

/// Collects the rows of a body, each of which must look like the first.
class Rows {
 public:
  Rows(const Body& body, char delimiter, const TextOptions& options, Table& table)
      : body_(body),
        decimal_(options.decimal ? *options.decimal : find_decimal_mark(body, delimiter)),
        may_split_numbers_(!options.delimiter && (delimiter == ',' || delimiter == ' ')),
        table_(table) {
    table_.layout.shape = {0, static_cast<Index>(body.first.cells.size() - body.margin)};
  }

  void add(const Record& row) {
    if (const std::size_t filled = row.first_filled(body_.labels); filled < std::min(body_.margin, row.cells.size()))
      throw bad_cell(body_.first, filled, fmt::format("line {} has a value there", row.line));
    for (std::size_t j = body_.margin; j < row.cells.size(); ++j) append(read(row, j));
    if (row.cells.size() != body_.first.cells.size()) throw ragged(row);
    check_last_number(row);
    note_gap(row);
    ++table_.layout.shape[0];
  }

 private:
  Number read(const Record& row, std::size_t j) const {
    const auto [text, quoted] = row.cells[j];
    const auto number = parse_number(text, decimal_);
    if (!number && is_number(text))
      throw bad_cell(row, j, fmt::format("the decimal mark of this file is '{}'", decimal_));
    if (!number) throw bad_cell(row, j, row.unterminated && j + 1 == row.cells.size() ? "is the file truncated?" : "");
    if (!number->in_range)
      throw FormatError("line {}, column {}: {} is outside the range of float64", row.line, j + 1, excerpt(text));
    if (may_split_numbers_ && j > body_.margin && !quoted && text.size() > 1 && text[0] == '0' && is_digit(text[1]))
      throw FormatError(
          "line {}, column {}: {} may be the rest of the number before it, as in 1,05 or 1 000; name "
          "the delimiter with --delimiter",
          row.line, j + 1, excerpt(text));
    return *number;
  }

  void append(const Number& number) {
    if (number.is_complex && table_.layout.type != TILEMUL_COMPLEX128) {
      std::vector<double> pairs(2 * table_.values.size());
      for (std::size_t i = 0; i < table_.values.size(); ++i) pairs[2 * i] = table_.values[i];
      table_.values = std::move(pairs);
      table_.layout.type = TILEMUL_COMPLEX128;
    }
    table_.values.push_back(number.value.real());
    if (table_.layout.type == TILEMUL_COMPLEX128) table_.values.push_back(number.value.imag());
  }

  FormatError ragged(const Record& row) const {
    const std::size_t found = row.cells.size() - std::min(body_.margin, row.cells.size());
    const bool cut = row.unterminated && row.cells.size() < body_.first.cells.size();
    return FormatError("line {} has {} number{}, but line {} has {}: {}", row.line, found, found == 1 ? "" : "s",
                       body_.first.line, table_.layout.shape[1],
                       cut ? "the file seems truncated" : "the rows are ragged");
  }

  /// A program writes all numbers in one format and ends each line. 1.2345e+0 after many like 1.2345e+02 was cut.
  void check_last_number(const Record& row) {
    for (std::size_t j = body_.margin; j < row.cells.size() && uniform_; ++j) {
      const std::string_view text = row.cells[j].text;
      const std::size_t tail = text.size() - std::min(text.find(decimal_), text.size());
      if (row.unterminated && j + 1 == row.cells.size() && table_.values.size() > 3 && tail_ > 4 && tail < tail_)
        throw FormatError(
            "line {}, column {}: {} is shorter than all other numbers and no line break follows: the "
            "file seems truncated",
            row.line, j + 1, excerpt(text));
      uniform_ = tail > 0 && (tail_ == 0 || tail == tail_);
      tail_ = tail;
    }
  }

  /// A row of missing values looks just like a spacer.
  void note_gap(const Record& row) {
    const bool first = table_.layout.shape[0] == 0;
    const std::size_t line = table_.layout.shape[1] == 1 ? row.blank_line : first ? 0 : row.empty_row;
    if (line > 0 && !std::exchange(noted_gap_, true))
      table_.notes.push_back(fmt::format("line {} is empty, and is passed over like any other such line", line));
  }

  const Body& body_;
  char decimal_;
  bool may_split_numbers_;
  Table& table_;
  bool noted_gap_ = false;
  bool uniform_ = true;   ///< whether all numbers so far have a tail of the same length
  std::size_t tail_ = 0;  ///< from the decimal mark to the end
};

/// Excel's first line "sep=;".
std::optional<char> declared_delimiter(std::string_view text) {
  return text.starts_with("sep=") && text.find_first_of("\r\n") == 5 ? std::optional(text[4]) : std::nullopt;
}

}  // namespace

Table read_table(std::string_view bytes, const TextOptions& options) {
  std::string storage;
  const std::string_view text = decode_text(bytes, storage);
  const std::size_t skipped = options.skip_lines.value_or(0);
  TextOptions known = options;
  if (!known.delimiter) known.delimiter = declared_delimiter(text);
  const char delimiter = known.delimiter ? *known.delimiter : find_delimiter(text, options);

  Table table;
  const Body body = find_body(Records(text, delimiter, skipped), delimiter, known, table.notes);
  Rows rows(body, delimiter, known, table);
  Records records = body.rows;
  for (Record row; records.next(row);) rows.add(row);
  return table;
}

}  // namespace tilemul::files
