// One BLAS call to time, and its one-line notation.
#pragma once

#include <cstdint>
#include <string>

namespace tilemul::cli {

/// A column-major call, as the product of an m x k and a k x n matrix.
struct Shape {
  std::string group = "given";
  char type = 'd';      ///< s, d, c or z
  std::string routine;  ///< without the type
  std::string flags;    ///< the routine's own, in its order
  std::int64_t m = 0, n = 0, k = 0;
  std::int64_t ld = 0;  ///< the least leading dimension of each matrix
  std::int64_t batch = 1;
  bool update = false;  ///< C = C - A B on unaligned blocks of larger matrices, as in a factorisation

  /// Reads "[class] routine [flags][+] (size | m n k) [ld=N] [batch=N]"; throws std::invalid_argument.
  static Shape parse(const std::string& text);

  /// Without the class.
  std::string text() const;
  double flops() const;
  /// What must be read and written, if each element moves only once.
  double bytes() const;
};

}  // namespace tilemul::cli
