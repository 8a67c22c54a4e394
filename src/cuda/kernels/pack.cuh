// Copies an operand that a product cannot take as it is.
#pragma once

#include "cuda/kernels/output.cuh"

namespace tilemul::internal::cuda {

TILEMUL_INLINE const Byte* element(const Lines& lines, Index item, Index line, Index p) {
  return lines.data + item * lines.batch_stride + line * lines.step + p * lines.depth_stride;
}

/// A block moves a square. It reads along the shorter stride and writes along k, turning it in shared memory.
struct Pack {
  using Arguments = Packing;
  static constexpr int threads = 256, blocks = 4, rows = 32, columns = 32;
  using Square = std::uint32_t[rows][columns + 1];
  static constexpr int shared_bytes = sizeof(Square);

  template <class From, class To>
  static TILEMUL_INLINE void move(const Packing& packing) {
    Square& square = *reinterpret_cast<Square*>(ptx::shared_memory());
    const Lines& lines = packing.lines;
    const Tile tile = locate<rows, columns>(packing.grid, blockIdx.x);
    const int height = within(lines.count - tile.row, rows), width = within(packing.k - tile.column, columns);
    const bool along_k = llabs(lines.depth_stride) <= llabs(lines.step);
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
#pragma unroll
    for (int i = 0; i < 32; i += threads / 32) {
      const int line = along_k ? warp + i : lane, p = along_k ? lane : warp + i;
      if (line < height && p < width)
        square[line][p] = *reinterpret_cast<const From*>(element(lines, tile.item, tile.row + line, tile.column + p));
    }
    ptx::sync_block();
    for (int line = warp; line < height && lane < width; line += threads / 32) {
      To* row = reinterpret_cast<To*>(packing.to + (tile.item * lines.count + tile.row + line) * packing.pitch);
      if constexpr (std::is_same_v<To, float>)
        row[tile.column + lane] = widen(static_cast<std::uint16_t>(square[line][lane]), packing.type);
      else
        row[tile.column + lane] = static_cast<To>(square[line][lane]);
    }
  }

  static TILEMUL_INLINE void run(const Packing& packing) {
    if (packing.widen) return move<std::uint16_t, float>(packing);
    if (has_16_bits(packing.type)) return move<std::uint16_t, std::uint16_t>(packing);
    if (packing.type == TILEMUL_FLOAT32) return move<std::uint32_t, std::uint32_t>(packing);
    move<std::uint8_t, std::uint8_t>(packing);
  }
};

}  // namespace tilemul::internal::cuda
