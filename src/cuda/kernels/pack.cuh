// Copies an operand that a product cannot take as it is.
#pragma once

#include "cuda/kernels/output.cuh"

namespace tilemul::internal::cuda {

/// A block moves a square. It reads along the shorter stride and writes along k, turning it in shared memory. A load
/// may bring only one byte, so each thread has sixteen in flight.
struct Pack {
  using Arguments = Packing;
  static constexpr int threads = 256, blocks = 4, rows = 64, columns = rows, apart = threads / columns;
  using Square = std::uint32_t[rows][columns + 1];
  static constexpr int shared_bytes = sizeof(Square);

  template <class From, class To>
  static TILEMUL_INLINE void move(const Packing& packing) {
    Square& square = *reinterpret_cast<Square*>(ptx::shared_memory());
    const Lines& lines = packing.lines;
    const Tile tile = locate(packing.grid, blockIdx.x, rows, columns);
    const int height = within(lines.count - tile.row, rows), width = within(packing.k - tile.column, columns);
    const int across = threadIdx.x % columns, down = threadIdx.x / columns;

    const bool along_k = lines.along_k;
    const Index near = along_k ? lines.depth_stride : lines.step, far = along_k ? lines.step : lines.depth_stride;
    const int present = across >= (along_k ? width : height) ? 0 : (along_k ? height : width) - down;
    const Byte* from = lines.data + tile.item * lines.batch_stride + tile.row * lines.step +
                       tile.column * lines.depth_stride + across * near + down * far;
    std::uint32_t loaded[rows / apart] = {};
#pragma unroll
    for (int i = 0; i < rows; i += apart, from += apart * far)
      if (i < present) loaded[i / apart] = *reinterpret_cast<const From*>(from);
#pragma unroll
    for (int i = 0; i < rows; i += apart)
      square[along_k ? down + i : across][along_k ? across : down + i] = loaded[i / apart];
    ptx::sync_block();

    if (across >= width) return;
    Byte* to =
        packing.to + (tile.item * lines.count + tile.row + down) * packing.pitch + (tile.column + across) * sizeof(To);
#pragma unroll 4
    for (int line = down; line < height; line += apart, to += apart * packing.pitch) {
      if constexpr (std::is_same_v<To, float>)
        *reinterpret_cast<To*>(to) = widen(static_cast<std::uint16_t>(square[line][across]), packing.type);
      else
        *reinterpret_cast<To*>(to) = static_cast<To>(square[line][across]);
    }
  }

  static TILEMUL_INLINE void run(const Packing& packing) {
    ptx::follow_earlier_kernels();
    if (packing.widen) return move<std::uint16_t, float>(packing);
    if (has_16_bits(packing.type)) return move<std::uint16_t, std::uint16_t>(packing);
    if (packing.type == TILEMUL_FLOAT32) return move<std::uint32_t, std::uint32_t>(packing);
    move<std::uint8_t, std::uint8_t>(packing);
  }
};

}  // namespace tilemul::internal::cuda
