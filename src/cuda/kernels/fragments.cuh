// What the two tensor-core kernels share: where their boxes lie in memory, and the way from their sums to C.
#pragma once

#include "cuda/kernels/output.cuh"

namespace tilemul::internal::cuda {

/// One instruction takes 32 bytes of each line.
inline constexpr int instructions_per_box = box_width / 32;

/// Where a box starts in an operand's Rows.
struct Corner {
  int byte, row;

  /// Of the 64 lines from `line`, at a step along k.
  TILEMUL_INLINE Corner(const Rows& operand, int line, int step)
      : byte(operand.flipped ? line * 2 : step * box_width), row(operand.flipped ? step * box_rows : line) {}
};

/// Calls `visit` with the format as a constant.
template <class Visit>
TILEMUL_INLINE void with_format(Format format, Visit visit) {
  switch (format) {
    case Format::bf16: return visit(std::integral_constant<Format, Format::bf16>{});
    case Format::f16: return visit(std::integral_constant<Format, Format::f16>{});
    case Format::tf32: return visit(std::integral_constant<Format, Format::tf32>{});
    case Format::s8s8: return visit(std::integral_constant<Format, Format::s8s8>{});
    case Format::s8u8: return visit(std::integral_constant<Format, Format::s8u8>{});
    case Format::u8s8: return visit(std::integral_constant<Format, Format::u8s8>{});
    default: return visit(std::integral_constant<Format, Format::u8u8>{});
  }
}

/// A warp's shared memory for 16 x 32 sums. The padding keeps the rows that are written together in different banks.
using Staging = std::uint32_t[16][32 + 8];

template <class T>
TILEMUL_INLINE void finish_sums(const Output& output, const Place& place, const Quad<T>& sums) {
  Quad<T> c = start<T>(output, place);
  fold({output.alpha.re, 0}, sums, c);
  finish(output, place, c);
}

/// Writes a warp's part of C, which starts at `part` and is `width` wide. Each four sums are a lane's share of 16 x 8
/// elements, and those lie side by side. They pass through shared memory, so that lanes write whole sectors of C, and
/// so that the epilogue is a loop and not unrolled for each register.
template <int width, int count>
TILEMUL_INLINE void write_fragments(const TensorProduct& product, const Tile& part, const std::uint32_t (&sums)[count],
                                    Staging& staging) {
  const int lane = threadIdx.x % 32;
#pragma unroll 1
  for (int piece = 0; piece < count / 16; ++piece) {
#pragma unroll
    for (int i = 0; i < count; i += 2) {
      if (i / 16 != piece) continue;
      std::uint32_t* pair = &staging[lane / 4 + i % 4 * 4][i % 16 / 4 * 8 + lane % 4 * 2];
      *reinterpret_cast<Vector<std::uint32_t, 2>*>(pair) = {{sums[i], sums[i + 1]}};
    }
    ptx::sync_warp();
#pragma unroll 1
    for (int row = lane / 8; row < 16; row += 4) {
      const int column = lane % 8 * 4;
      const Place place(product.output, part, piece * 32 / width * 16 + row, piece * 32 % width + column);
      if (place.count == 0) continue;
      const auto bits = *reinterpret_cast<const Quad<std::uint32_t>*>(&staging[row][column]);
      if (product.format >= Format::s8s8)
        finish_sums(product.output, place, bits);
      else
        finish_sums(product.output, place, each(bits, [](std::uint32_t x) { return __uint_as_float(x); }));
    }
    ptx::sync_warp();
  }
}

}  // namespace tilemul::internal::cuda
