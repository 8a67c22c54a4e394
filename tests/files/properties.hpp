// What must hold for any bytes at all. The fuzzers and the mutation test share it.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "files/error.hpp"
#include "files/npy.hpp"
#include "files/stored_matrix.hpp"
#include "files/table.hpp"

namespace tilemul::files {

inline void demand(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

/// Whether `read` accepts its input. The only other outcome is a FormatError of one printable line.
template <class Read>
bool accepts(const Read& read) {
  try {
    read();
    return true;
  } catch (const FormatError& error) {
    const std::string_view message = error.what();
    demand(std::all_of(message.begin(), message.end(), [](char c) { return c >= ' ' && c <= '~'; }), "printable");
    return false;
  }
}

inline bool check_npy(std::string_view bytes) {
  const auto size = static_cast<Index>(bytes.size());
  NpyHeader header;
  if (!accepts([&] { header = parse_npy_header(bytes, size); })) return false;
  const Layout& layout = header.layout;
  demand(header.data_offset + byte_count(layout) == size, "the elements end where the file does");

  const std::string written = format_npy_header(layout);
  const Layout again = parse_npy_header(written, static_cast<Index>(written.size()) + byte_count(layout)).layout;
  demand(again.type == layout.type && again.shape == layout.shape && again.column_major == layout.column_major &&
             again.byte_swapped == layout.byte_swapped,
         "a written header reads back");

  if (layout.shape.size() == 2 && byte_count(layout) > 0) {  // for the sanitizers to watch
    const StoredMatrix matrix(bytes.data() + header.data_offset, layout);
    std::vector<std::complex<double>> buffer;
    matrix.block({0, matrix.rows()}, {0, matrix.columns()}, buffer);
  }
  return true;
}

inline bool check_text(std::string_view bytes, const TextOptions& options = {}) {
  Table table;
  if (!accepts([&] { table = read_table(bytes, options); })) return false;
  demand(!table.values.empty() && static_cast<Index>(table.values.size() * sizeof(double)) == byte_count(table.layout),
         "the values fill the shape");

  const auto per_row = static_cast<std::size_t>(table.layout.shape[1] * (is_complex(table.layout.type) ? 2 : 1));
  std::string written;
  for (std::size_t i = 0; i < table.values.size(); ++i)
    written += fmt::format("{}{}", table.values[i], (i + 1) % per_row == 0 ? '\n' : ',');
  TextOptions literal;
  literal.skip_lines = 0;
  const std::vector<double> again = read_table(written, literal).values;
  demand(std::equal(again.begin(), again.end(), table.values.begin(), table.values.end(),
                    [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); }),
         "written values read back");
  return true;
}

}  // namespace tilemul::files
