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
/// Every other band runs backwards, and so starts with the columns of B that are still there.
TILEMUL_INLINE Tile locate(const Grid& grid, unsigned index, int rows, int columns) {
  const unsigned per_item = grid.rows * grid.columns, in_item = index % per_item;
  const unsigned band = in_item / grid.columns / grid.band, top = band * grid.band;
  const unsigned in_band = in_item - top * grid.columns;
  const unsigned height = grid.rows - top < grid.band ? grid.rows - top : grid.band;
  const unsigned column = band % 2 == 0 ? in_band / height : grid.columns - 1 - in_band / height;
  return {Index{top + in_band % height} * rows, Index{column} * columns, static_cast<int>(index / per_item)};
}

/// How many of `most` elements lie before an edge that is `distance` away.
TILEMUL_INLINE int within(Index distance, int most) {
  return distance >= most ? most : distance > 0 ? static_cast<int>(distance) : 0;
}

}  // namespace tilemul::internal::cuda
