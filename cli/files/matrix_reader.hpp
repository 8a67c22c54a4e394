// Opens a matrix or vector in either format.
#pragma once

#include <string>
#include <vector>

#include "files/input_file.hpp"
#include "files/stored_matrix.hpp"
#include "files/table.hpp"

namespace tilemul::files {

class MatrixReader {
 public:
  /// The contents decide the format, but a name that ends in .npy must be true.
  MatrixReader(const std::string& path, const TextOptions& options);

  const std::string& name() const { return name_; }
  bool is_npy() const { return is_npy_; }
  const Layout& layout() const { return table_.layout; }
  bool is_vector() const { return layout().shape.size() == 1; }
  const std::vector<std::string>& notes() const { return table_.notes; }

  /// A vector becomes one row as the left operand, and one column as the right.
  StoredMatrix as_left() const { return matrix(0); }
  StoredMatrix as_right() const { return matrix(1); }

 private:
  StoredMatrix matrix(int new_axis) const;

  std::string name_;
  InputFile file_;
  bool is_npy_;
  Table table_;  ///< of a .npy file, only the layout
  const char* data_ = nullptr;
};

/// That of A B. Throws if their shapes or types do not fit.
Layout product_layout(const MatrixReader& a, const MatrixReader& b);

}  // namespace tilemul::files
