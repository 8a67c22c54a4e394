// The contract of the vector kernels, which serve levels 1 and 2 of the BLAS. docs/internals/arithmetic.md has their
// orders.
#pragma once

#include "core/columns.hpp"
#include "kernels/common.hpp"

namespace tilemul::internal {

/// The partial sums of a lone vector, and of each among many. A run has `run_length` terms for each.
inline constexpr Index lone_sums_bytes = 256, dots_sums_bytes = 64;

/// A division would take as long as a short call's arithmetic.
constexpr Index elements_in(Index bytes, Type type) {
  return bytes >> (is_single(type) ? 2 : 3) >> (parts_of(type) - 1);
}

constexpr Index sum_run(Type type) { return elements_in(run_length * lone_sums_bytes, type); }
constexpr Index dot_run(Type type) { return sum_run(type) >> (parts_of(type) - 1); }
constexpr Index dots_run(Type type) { return elements_in(run_length * dots_sums_bytes, type); }

/// Elements that are `step` apart.
struct Strided {
  Byte* data;
  Index step;
};

/// What happens to each element of two vectors, given two scalars a and b.
enum class Map : std::uint8_t {
  copy,       // y = x
  conjugate,  // y = conj(x)
  swap,
  scale,   // y = a x
  axpy,    // y = a x + y
  axpby,   // y = a x + b y
  rotate,  // (x, y) = (a.re x + a.im y, b.re x + b.im y)
};
inline constexpr int map_count = 7;

/// A sum of squares, of values that were first multiplied by `norm_unit` to the power `scale`: -1, 0 or 1.
struct Squares {
  double sum;
  int scale;
};
constexpr double norm_unit(Type type) { return is_single(type) ? 0x1p80 : 0x1p600; }

struct Extreme {
  Index index;
  double magnitude;
};

/// A block of a Columns that is read once, for the sums of its rows, of its columns, or both. Each vector starts with
/// the block. Sums are stored as `Write::sums` does, in whole cache lines. The block's last row meets its last column
/// within the storage.
struct Sweep {
  Range rows, columns;
  Strided across;    // what the row sums multiply by
  const Byte* down;  // what the column sums multiply by
  Byte *row_sums, *column_sums;
  Index sums_column;
  bool prefetches = false;
};
using SweepFunction = void (*)(const Columns& a, const Sweep& sweep);

/// Adds x (alpha y)' to a block, and for rank 2 then y (alpha x)'. Each vector starts with the block.
struct RankUpdate {
  Range rows, columns;
  Scalar alpha;
  const Byte *x_down, *y_down;
  Strided x_across, y_across;
  bool conjugates;  // what goes across
  bool hermitian;
  bool prefetches = false;
};

/// The diagonal blocks of a triangular panel, within which the terms are added one by one.
inline constexpr Index textbook_size = 8;

struct VectorKernels {
  /// Elements go in order, unless the vectors are contiguous and either the same or apart.
  void (*map[map_count])(Index count, Strided x, Strided y, Scalar a, Scalar b);

  // These take at most one run.
  Scalar (*dot)(Index count, Strided x, Strided y, bool conjugate_x);
  double (*dot_of_floats)(Index count, Strided x, Strided y);  // in the kernels for float64 alone
  double (*asum)(Index count, Strided x);
  Squares (*squares)(Index count, Strided x);
  Extreme (*find[2])(Index count, Strided x);  // the greatest, and the least; a NaN comes before both

  /// y = alpha A x + beta y in the order of dot products. The rows of A, and x and y, are contiguous.
  void (*dots)(const Update& update, Index rows, Index depth, const Byte* a, Index a_row, const Byte* x, Byte* y,
               bool in_memory);

  SweepFunction sum_rows, sum_columns;
  SweepFunction sum_symmetric;  // both, of one triangle; its diagonal is real, and adds only to the row sums

  /// x = op(T) x or inv(op(T)) x within one panel, by [solves][transposed]. x starts with the panel.
  void (*triangle[2][2])(const Columns& t, Range panel, bool unit, Strided x);

  void (*update[2])(const Columns& a, const RankUpdate& update);  // of rank 1 and 2
};

}  // namespace tilemul::internal
