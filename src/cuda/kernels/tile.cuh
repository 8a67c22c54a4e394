// Which part of a product a block computes.
#pragma once

#include "cuda/kernels/ptx.cuh"

namespace tilemul::internal::cuda {

/// A tile of C, by its first element.
struct Tile {
  Index row, column;
  int item;  // of the batch
};

/// Consecutive tiles fill bands of a few rows, column by column, so that those in flight share their operands in L2.
template <int rows, int columns>
TILEMUL_INLINE Tile locate(const Grid& grid, unsigned index) {
  constexpr unsigned band_rows = 16;
  const unsigned per_item = grid.rows * grid.columns, in_item = index % per_item;
  const unsigned top = in_item / grid.columns / band_rows * band_rows, in_band = in_item - top * grid.columns;
  const unsigned height = grid.rows - top < band_rows ? grid.rows - top : band_rows;
  return {Index{top + in_band % height} * rows, Index{in_band / height} * columns, static_cast<int>(index / per_item)};
}

/// How many of `most` elements lie before an edge that is `distance` away.
TILEMUL_INLINE int within(Index distance, int most) {
  return distance >= most ? most : distance > 0 ? static_cast<int>(distance) : 0;
}

}  // namespace tilemul::internal::cuda
