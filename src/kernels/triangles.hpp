// The contract of the triangle kernels: one diagonal block of a lower triangular T, on right-hand sides that each have
// a lane of their own.
#pragma once

#include "core/matrix.hpp"
#include "kernels/tiles.hpp"

namespace tilemul::internal {

/// docs/internals/arithmetic.md has the orders.
enum class Triangular : std::uint8_t {
  multiply,   // B = T B, as trmm
  solve,      // B = inv(T) B, as trsm
  eliminate,  // the same as in a factorisation, where each sum starts from its element of B
};
inline constexpr int triangular_count = 3;

/// The rows of T that a tile takes. To eliminate, a complex column needs only half the registers.
[[gnu::always_inline]] constexpr int micropanel_rows(Triangular operation, Type type, int tile_columns) {
  return operation == Triangular::eliminate && is_complex(type) ? 2 * tile_columns : tile_columns;
}

/// How to divide by one diagonal element: turn by w, then multiply by the factor or divide by it.
struct Divisor {
  double w_re, w_im, factor;
  bool divides;
};

/// At most one run.
struct TriangleBlock {
  Index size;
  Index first_rows;  // of T's first micro-panel: the short one goes where its sums are shortest
  Micropanels t;     // the others, which have `micropanel_rows`
  const Byte* t_first;
  bool unit, conjugate;
  Scalar alpha;             // of `multiply`
  const Divisor* divisors;  // of the others
  // If not null, a lone real right-hand side goes on from these sums, of the columns of T before the block.
  const Byte* sums = nullptr;
  Index sums_step = 0;
};

/// A block that is read in place.
[[gnu::always_inline]] inline TriangleBlock triangle_block(Index width, const View& t, Index size, const Scalar& alpha,
                                                           const Divisor* divisors) {
  const Index first_rows = size <= width ? size : (size - 1) % width + 1;
  return {.size = size,
          .first_rows = first_rows,
          .t = {t.at(first_rows, 0), width * t.row_stride, t.row_stride, t.column_stride},
          .t_first = t.data,
          .unit = t.structure == Structure::unit_triangular,
          .conjugate = t.conjugate,
          .alpha = {alpha.re, alpha.im},
          .divisors = divisors};
}

/// Whole strips side by side, by the ends of their first row.
struct Strips {
  Byte *begin, *end;
  Index row_bytes;
};
using TriangleFunction = void (*)(const TriangleBlock& block, const Strips& strips);

inline constexpr Index tiny_triangle_rows = 12;

struct TriangleKernels {
  void (*invert)(const View& t, Index size, Divisor* divisors);
  TriangleFunction apply[triangular_count][2];  // on strips of the tile kernels' `lanes`, and of their `tile_rows`

  /// Multiplies or solves with up to `tiny_triangle_rows`, straight from a B of any strides.
  void (*apply_tiny)(bool solves, const Scalar& alpha, const Matrix& t, const Matrix& b);
};

}  // namespace tilemul::internal
