// Writes a matrix, a vector or a scalar in either format, a piece at a time.
#pragma once

#include <optional>
#include <string>

#include "files/layout.hpp"
#include "files/output_file.hpp"

namespace tilemul::files {

class MatrixWriter {
 public:
  /// Text with the delimiter, or .npy without one. `layout` is row-major, in this machine's byte order.
  MatrixWriter(const std::string& path, std::optional<char> delimiter, const Layout& layout);

  /// The next `count` elements.
  void append(const void* elements, Index count);
  void commit() { file_.commit(); }

 private:
  OutputFile file_;
  std::optional<char> delimiter_;
  tilemul_type type_;
  Index columns_;
  Index written_ = 0;
};

}  // namespace tilemul::files
