// LU, Cholesky and triangular solves have one shape. The CPU finishes a panel of A, which is one run of its columns,
// and then the trailing matrix, which is all that comes after the panel, loses a product:
//
//   A[rows, after] -= A[rows, run] * R[run, after]
//
// R is U in LU, and L' in Cholesky. A solve is transposed: A holds the right-hand sides, and R is the triangle. Runs
// are folded into an element one by one, so it has the same bits whether it takes each at once, or all when it is due.
#pragma once

#include "core/matrix.hpp"
#include "core/pivots.hpp"

namespace tilemul::internal::device {

struct Elimination {
  enum Kind : std::uint8_t { lu, cholesky, solve };

  Kind kind;
  Matrix a;         // in Cholesky, its lower triangle
  Matrix right;     // R, as a general matrix
  Scalar beta = 1;  // scales the trailing matrix, before it loses the first run
  Pivots pivots{};  // in LU
  int threads = 0;

  /// How many columns belong to panels.
  Index size() const { return kind == lu ? std::min(a.rows, a.columns) : a.columns; }

  /// Those that lose a run.
  Range rows_after(Range run) const { return {kind == solve ? 0 : run.end, a.rows}; }
  Range columns_after(Range run) const { return {run.end, a.columns}; }

  Range panel_after(Range run) const { return {run.end, std::min(size(), run.end + run_length)}; }
};

}  // namespace tilemul::internal::device
