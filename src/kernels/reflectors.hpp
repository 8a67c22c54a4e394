// The contract of the kernels for Householder reflectors, H = I - tau v v'. docs/internals/lapack.md has their orders.
#pragma once

#include "core/matrix.hpp"
#include "kernels/common.hpp"

namespace tilemul::internal {

/// Reflectors as LAPACK stores them: column j of `v` is 0 above row j and 1 in it, whatever memory holds there.
/// Their product is Q = H(0) H(1) ..., and either view may be conjugated.
struct Reflectors {
  Matrix v, tau;

  Index count() const { return v.columns; }
  /// They act on the rows from `some.begin`.
  Reflectors part(Range some) const { return {v.block({some.begin, v.rows}, some), tau.row_block(some)}; }
};

/// The lower triangle of a Hermitian matrix, and where its reduction leaves the real diagonals and the reflectors' tau.
struct Tridiagonal {
  Matrix a, d, e, tau;
};

/// The real diagonals of a bidiagonal matrix, and the tau of the reflectors on its left and right.
struct Bidiagonal {
  Matrix d, e, left, right;
};

/// A group is 4 real or 2 complex reflectors that are applied together. Its record holds what every slab needs of it.
inline constexpr Index group_reals = 4, record_bytes = 2 * group_reals * group_reals * sizeof(double);

/// A slab's sums restart after this many rows, which stay in L1 from one group's update to the next group's sums.
inline constexpr Index slab_run = 128;

/// Any vector's reflector, for the cases that a kernel does not take. It returns tau.
using MakeReflector = Scalar (*)(const Matrix& x);

/// One pass over some columns of a padded matrix: A -= P Q' for a P and Q of two columns, and then both products with
/// the new A. *Padded* means aligned, and filled up with zeros to whole lines. All vectors start at index 0.
struct Pass {
  Byte* a;
  Index height;  // of a column, in bytes
  Range columns;
  const Byte *p[2], *q[2], *v;
  Byte* column_sums;  // = A' v
  Byte* row_sums;     // += A v, or A times the row

  // Of a general matrix.
  Index step = 0;       // between columns
  Index first_row = 0;  // `v` is 0 above it, and the lines above it are skipped
  Scalar tau{};
  Byte* row = nullptr;
};

/// Where row 0 of column j would lie in a padded lower triangle, whose columns start at the line of their diagonal.
[[gnu::always_inline]] constexpr Index triangle_column(Index j, Index height, Index element) {
  const Index skipped = j * element & -cache_line;
  return j * height - skipped * (j + 1) + skipped * (skipped + cache_line) / (2 * element);
}

/// The verbs of linalg/reflectors/householder.hpp in scalar code, for any size and strides.
struct TextbookKernels {
  void (*reflect)(const Reflectors& q, bool adjoint, const Matrix& c);
  void (*factor)(const Matrix& a, const Matrix& tau, MakeReflector careful);
  void (*form)(const Matrix& a, const Matrix& tau);
  void (*tridiagonalise)(const Tridiagonal& t, MakeReflector careful);
  void (*bidiagonalise)(const Matrix& a, const Bidiagonal& b, MakeReflector careful);  // to the upper form
};

struct ReflectorKernels {
  /// A slab is a few columns of a matrix, stored by rows of whole vectors, so that each lane has a column to itself.
  Index vector_bytes, slab_bytes;

  /// Writes the records of the groups in `some`, for Q or for its adjoint. `some` starts at a whole group.
  void (*record)(const Reflectors& q, Range some, bool adjoint, Byte* records);

  /// Multiplies a slab, whose rows are `step` apart, by the product of `some` reflectors or by its adjoint.
  void (*reflect)(const Reflectors& q, Range some, bool adjoint, const Byte* records, Byte* slab, Index step);

  /// The QR factorisation of a padded matrix. `work` is as large as two more columns, and then one row.
  void (*factor)(const Matrix& a, const Matrix& tau, Byte* work, MakeReflector careful);

  /// A is a padded lower triangle, and the column sums leave out its diagonal, which is real.
  void (*hermitian_pass)(const Pass& pass);
  /// The column sums are y = tau A' v, and the row is (the first row of A)' - y: what the reflector makes of it.
  void (*bidiagonal_pass)(const Pass& pass);

  TextbookKernels textbook;
};

}  // namespace tilemul::internal
