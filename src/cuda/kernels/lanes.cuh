// A warp's part of an exact kernel's tile. Each lane holds `rows` x `columns` sums, and adds `depth` terms in a step.
#pragma once

#include "cuda/kernels/output.cuh"

namespace tilemul::internal::cuda {

/// On the ordinary cores. The lanes form a grid of 4 x 8 and hold patches one vector wide and high. They are numbered
/// in Z order, because shared memory serves a vector in half the time if lanes 1 or 2 apart read the same one.
template <class T, int rows_, int columns_>
struct Lanes {
  using Real = T;
  static constexpr int rows = rows_, columns = columns_, warp_rows = 4 * rows, warp_columns = 8 * columns;
  static constexpr int width = 16 / sizeof(Real), depth = 1;

  static TILEMUL_INLINE int row(int lane, int i) {
    return (i / width * 4 + lane / 16 * 2 + lane % 2) * width + i % width;
  }
  static TILEMUL_INLINE int column(int lane, int j) { return (j / width * 8 + lane / 2 % 8) * width + j % width; }
  /// Flips bits of the columns of c in shared memory, so that the rows of neighbouring lanes lie in different banks.
  static TILEMUL_INLINE int swizzle(int row) { return (row & width) * 4; }

  using Patch = Vector<Real, width>;
  Patch x[rows / width], y[columns / width];

  /// Where a lane starts to load in the slices. In that of A, it is at its first row.
  static TILEMUL_INLINE int first_p(int /*lane*/) { return 0; }
  static TILEMUL_INLINE int first_of_b(int lane) { return column(lane, 0); }

  TILEMUL_INLINE void load(const Real* a, const Real* b) {
#pragma unroll
    for (int i = 0; i < rows; i += width) x[i / width] = *reinterpret_cast<const Patch*>(a + row(0, i));
#pragma unroll
    for (int j = 0; j < columns; j += width) y[j / width] = *reinterpret_cast<const Patch*>(b + column(0, j));
  }

  /// Back and forth, so that each instruction shares a register with the one before.
  TILEMUL_INLINE void multiply(Real (&sums)[rows][columns]) const {
#pragma unroll
    for (int i = 0; i < rows; ++i)
#pragma unroll
      for (int turn = 0; turn < columns; ++turn) {
        const int j = i % 2 == 0 ? turn : columns - 1 - turn;
        sums[i][j] = multiply_add(x[i / width].at[i % width], y[j / width].at[j % width], sums[i][j]);
      }
  }
};

/// On the float64 tensor cores. The manual gives them the precision of fma but no order, so they are used only where
/// the self-check finds ours. Even and odd lines go to different instructions, so that a lane loads them as one vector
/// and ends up with all four sums of a complex element.
template <int warp_rows_, int warp_columns_>
struct TensorLanes {
  using Real = double;
  static constexpr int warp_rows = warp_rows_, warp_columns = warp_columns_, rows = warp_rows / 8;
  static constexpr int columns = warp_columns / 4, width = 2, depth = 4;

  static TILEMUL_INLINE int row(int lane, int i) { return i / 2 * 16 + lane / 4 * 2 + i % 2; }
  static TILEMUL_INLINE int column(int lane, int j) { return j / 4 * 16 + lane % 4 * 4 + j % 4; }
  static TILEMUL_INLINE int swizzle(int row) { return row & 2; }

  using Patch = Vector<Real, 2>;
  Patch x[warp_rows / 16], y[warp_columns / 16];

  static TILEMUL_INLINE int first_p(int lane) { return lane % 4; }
  static TILEMUL_INLINE int first_of_b(int lane) { return row(lane, 0); }

  TILEMUL_INLINE void load(const Real* a, const Real* b) {
#pragma unroll
    for (int i = 0; i < warp_rows; i += 16) x[i / 16] = *reinterpret_cast<const Patch*>(a + i);
#pragma unroll
    for (int j = 0; j < warp_columns; j += 16) y[j / 16] = *reinterpret_cast<const Patch*>(b + j);
  }

  TILEMUL_INLINE void multiply(Real (&sums)[rows][columns]) const {
#pragma unroll
    for (int i = 0; i < rows; i += 2)
#pragma unroll
      for (int line = 0; line < columns / 2; ++line) {
        const int j = line / 2 * 4 + line % 2;
        ptx::mma_float64(sums[i][j], sums[i][j + 2], sums[i + 1][j], sums[i + 1][j + 2], x[i / 2].at[0], x[i / 2].at[1],
                         y[line / 2].at[line % 2]);
      }
  }
};

}  // namespace tilemul::internal::cuda
