#include "files/dialect.hpp"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "files/number.hpp"

namespace tilemul::files {
namespace {

template <class Predicate>
std::size_t count(const Record& record, std::size_t from, const Predicate& holds) {
  std::size_t total = 0;
  for (std::size_t j = from; j < record.cells.size(); ++j) total += holds(record.cells[j].text) ? 1 : 0;
  return total;
}

bool is_filled(std::string_view text) { return !text.empty(); }
bool is_value(std::string_view text) { return is_number(text) || resembles_number(text); }
bool is_word(std::string_view text) { return is_filled(text) && !is_value(text); }

/// The first cell after the margin that holds no number, or the count of cells.
std::size_t first_non_number(const Record& record, std::size_t labels) {
  std::size_t j = record.first_filled(labels);
  while (j < record.cells.size() && is_number(record.cells[j].text)) ++j;
  return j;
}

bool is_row(const Record& record, std::size_t labels) {
  return labels < record.cells.size() && first_non_number(record, labels) == record.cells.size();
}

/// 0, 1, 2, ..: what pandas calls columns that have no names.
bool counts_from_zero(const Record& record, std::size_t from) {
  for (std::size_t j = from; j < record.cells.size(); ++j)
    if (record.cells[j].text != std::to_string(j - from)) return false;
  return true;
}

/// How many columns of `row` are labels by the header above it: it leaves their names empty, as pandas and
/// spreadsheets do, or out, as R does.
std::size_t label_columns(const Record& header, const Record& row) {
  const std::size_t named = header.first_filled();
  if (header.cells.size() == row.cells.size() && row.first_filled() < named) return named;
  const bool one_less = !header.cells.empty() && header.cells.size() + 1 == row.cells.size();
  return one_less && header.cells[0].quoted && row.cells[0].quoted && !row.cells[1].quoted ? 1 : 0;
}

FormatError damaged_row(const Record& record, std::size_t labels, bool has_rows_below) {
  const std::size_t column = std::min(first_non_number(record, labels), record.cells.size() - 1);
  if (has_rows_below)
    return bad_cell(record, column, fmt::format("if the line is a title or header, pass --skip-lines {}", record.line));
  const bool label = column == record.first_filled(labels) && is_row(record, column + 1);
  return bad_cell(record, column, label ? fmt::format("if it is a label, pass --skip-columns {}", column + 1) : "");
}

FormatError no_rows(Records records, std::size_t labels) {
  std::optional<Record> likeliest;
  for (Record record; records.next(record);) {
    const std::size_t values = count(record, labels, is_value);
    if (values > (likeliest ? count(*likeliest, labels, is_value) : 0)) likeliest = record;
    if (values > count(record, labels, is_word)) break;
  }
  return likeliest ? damaged_row(*likeliest, labels, false) : FormatError("the file holds no numbers");
}

Body find_first_row(const Records& start, const TextOptions& options) {
  Body body{start, {}};
  Record above;
  for (Records records = start; records.next(body.first); body.rows = records, above = body.first) {
    body.labels = options.skip_columns.value_or(label_columns(above, body.first));
    body.margin = body.first.first_filled(body.labels);
    if (!is_row(body.first, body.labels)) continue;
    Record below;
    const bool names_columns = body.margin > 0 && counts_from_zero(body.first, body.margin) &&
                               Records(records).next(below) && label_columns(body.first, below) > 0;
    if (!names_columns) return body;
  }
  throw no_rows(start, options.skip_columns.value_or(0));
}

/// Whether a line with something like numbers in it still cannot be a row of `width` numbers with a slip in it.
bool is_title(const Record& record, std::size_t labels, std::size_t width) {
  const std::size_t values = count(record, labels, is_value);
  const std::size_t words = count(record, labels, is_word);
  if (words > values) return true;
  if (words + values == width || values >= width) return false;
  const std::string_view first = record.cells[record.first_filled(labels)].text;
  return is_word(first) || (values == 1 && !is_number(first) && first.find_first_of(";\t,") == first.npos);
}

/// Everything above the body must be a title or header, and a header must fit the body.
void check_heading(Records records, const Body& body, char delimiter, std::vector<std::string>& notes) {
  const std::size_t columns = body.first.cells.size();
  const std::size_t width = columns - body.margin;
  Record last;
  bool fits = false;
  for (Record record; records.next(record) && record.line < body.first.line; last = record) {
    fits = fits || record.cells.size() == columns;
    if (body.labels > 0 && counts_from_zero(record, body.labels)) continue;
    const bool has_values = count(record, body.labels, is_value) > 0;
    if (has_values && !is_title(record, body.labels, width)) throw damaged_row(record, body.labels, true);
    // With one column, nothing tells a second heading, or one with digits, from a spoilt number.
    const bool doubtful =
        width == 1 && (last.line > 0 || std::any_of(record.text.begin(), record.text.end(), is_digit));
    if (has_values || doubtful) notes.push_back(fmt::format("line {} is taken for a title or header", record.line));
  }
  if (fits || body.labels > 0 || last.cells.size() < 2 || last.line + 1 != body.first.line) return;

  // Spaces split a title too. There, only an indented line that names all columns but the first looks like a header.
  const bool header = delimiter == ' ' ? last.cells.size() + 1 == columns && last.text.starts_with(' ')
                                       : last.text.find(", ") == std::string_view::npos;
  if (header)
    throw FormatError("line {} names {} columns, but line {} fills {}; if it is a title, pass --skip-lines {}{}",
                      last.line, last.cells.size(), body.first.line, columns, last.line,
                      last.cells.size() + 1 == columns ? "; if the rows start with labels, --skip-columns 1" : "");
}

/// A first row of 0, 1, 2, .. may be pandas's header. Above numbers with fractions, it probably is.
void check_numbered_columns(Body body, std::vector<std::string>& notes) {
  const std::size_t width = body.first.cells.size() - body.margin;
  Record second;
  if (width < 2 || !counts_from_zero(body.first, body.margin) || !body.rows.next(second) || !body.rows.next(second))
    return;
  const std::size_t line = body.first.line;
  if (second.text.find('.') != std::string_view::npos)
    throw FormatError(
        "line {} counts from 0, so it may number the columns; pass --skip-lines {} if it does, or "
        "--skip-lines {} if it is a row",
        line, line, line - 1);
  if (width > 2)
    notes.push_back(
        fmt::format("line {} is taken for a row; if it numbers the columns, pass --skip-lines {}", line, line));
}

}  // namespace

// The delimiter that turns most of the text into numbers. Lines that it leaves whole are no evidence.
char find_delimiter(std::string_view text, const TextOptions& options) {
  const std::size_t skipped_lines = options.skip_lines.value_or(0);
  constexpr std::size_t sample_bytes = 1 << 20;
  constexpr std::size_t sample_lines = 1000;
  char best = options.decimal == ',' ? ';' : ',';
  std::size_t best_score = 0;
  for (const char delimiter : {';', '\t', '|', ',', ' '}) {
    if (delimiter == options.decimal) continue;
    Records records(text, delimiter, skipped_lines);
    std::size_t score = 0;
    std::size_t seen = 0;
    for (Record record; seen < sample_bytes && records.next(record) && record.line - skipped_lines <= sample_lines;) {
      seen += record.text.size();
      const bool split = record.cells.size() > 1 || (delimiter != ' ' && record.text.ends_with(delimiter));
      if (!split) continue;
      for (const Cell& cell : record.cells)
        if (is_number(cell.text)) score += cell.text.size();
    }
    if (score > best_score) std::tie(best, best_score) = std::pair(delimiter, score);
  }
  return best;
}

Body find_body(Records records, char delimiter, const TextOptions& options, std::vector<std::string>& notes) {
  Body body = find_first_row(records, options);
  check_heading(records, body, delimiter, notes);
  Record top;
  if (!options.skip_lines && records.next(top) && top.line == body.first.line) check_numbered_columns(body, notes);
  if (body.labels > 0 && !options.skip_columns)
    notes.push_back(fmt::format("column {} has no name in the header, and is taken for row labels", body.labels));
  return body;
}

// The first cell that only one mark can read decides. 1,234 alone does not; nor does 1.234 between semicolons, since
// those are what the countries of the decimal comma use.
char find_decimal_mark(Body body, char delimiter) {
  std::string doubt;
  for (Record row; body.rows.next(row);)
    for (std::size_t j = body.margin; j < row.cells.size(); ++j) {
      const std::string_view text = row.cells[j].text;
      if (text.find_first_of(".,") == text.npos) continue;
      const bool point = parse_number(text, '.').has_value();
      if (point != parse_number(text, ',').has_value()) return point ? '.' : ',';
      if (point && doubt.empty() && (delimiter == ';' || text.find(',') != text.npos))
        doubt = fmt::format("line {}, column {}: {}", row.line, j + 1, excerpt(text));
    }
  if (!doubt.empty())
    throw FormatError(
        "{} is ambiguous: its mark may start decimals or group thousands; pass --decimal point or "
        "--decimal comma",
        doubt);
  return '.';
}

FormatError bad_cell(const Record& record, std::size_t column, std::string_view advice) {
  const std::string_view text = record.cells[column].text;
  return FormatError("line {}, column {}: {}{}{}", record.line, column + 1,
                     text.empty() ? "the cell is empty" : excerpt(text) + " is not a number",
                     advice.empty() ? "" : "; ", advice);
}

}  // namespace tilemul::files
