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

/// What a loop of tensor-core instructions must know at compile time.
template <Format format_, bool flip_a_ = false, bool flip_b_ = false>
struct Variant {
  static constexpr Format format = format_;
  static constexpr bool flip_a = flip_a_, flip_b = flip_b_;
};

template <Format format, class Visit>
TILEMUL_INLINE void with_flips(const TensorProduct& product, Visit visit) {
  if (product.a.flipped)
    return product.b.flipped ? visit(Variant<format, true, true>{}) : visit(Variant<format, true>{});
  return product.b.flipped ? visit(Variant<format, false, true>{}) : visit(Variant<format>{});
}

template <class Visit>
TILEMUL_INLINE void with_variant(const TensorProduct& product, Visit visit) {
  switch (product.format) {
    case Format::bf16: return with_flips<Format::bf16>(product, visit);
    case Format::f16: return with_flips<Format::f16>(product, visit);
    case Format::tf32: return visit(Variant<Format::tf32>{});
    case Format::s8s8: return visit(Variant<Format::s8s8>{});
    case Format::s8u8: return visit(Variant<Format::s8u8>{});
    case Format::u8s8: return visit(Variant<Format::u8s8>{});
    default: return visit(Variant<Format::u8u8>{});
  }
}

/// Where a lane's even sum i lies in its warp's 16 rows. The next sum is its right neighbour.
TILEMUL_INLINE int row_of_sum(int lane, int i) { return lane / 4 + i % 4 * 4; }
TILEMUL_INLINE int column_of_sum(int lane, int i) { return i / 4 * 8 + lane % 4 * 2; }

/// A warp's shared memory for 16 x 32 sums. The padding keeps the rows that are written together in different banks.
using Staging = std::uint32_t[16][32 + 8];

template <class T>
TILEMUL_INLINE void finish_sums(const Output& output, const Place<4>& place, const Quads<T, 4>& sums) {
  Quads<T, 4> c = start<T>(output, place);
#pragma unroll
  for (int i = 0; i < 4; ++i) fold({output.alpha.re, 0}, sums.at[i], c.at[i]);
  finish(output, place, c);
}

/// Writes the first pieces of 16 x 32 of a warp's part of C, which starts at `part` and is `width` wide. Each four sums
/// are a lane's share of 16 x 8 elements, and those lie side by side. They pass through shared memory, so that lanes
/// write whole sectors of C, and so that the epilogue is a loop and not unrolled for each register.
template <int width, int count>
TILEMUL_INLINE void write_fragments(const TensorProduct& product, const Tile& part, const std::uint32_t (&sums)[count],
                                    int pieces, Staging& staging) {
  const int lane = threadIdx.x % 32, row = lane / 8 * 4, column = lane % 8 * 4;
#pragma unroll 1
  for (int piece = 0; piece < pieces; ++piece) {
#pragma unroll
    for (int i = 0; i < count; i += 2) {
      if (i / 16 != piece) continue;
      std::uint32_t* pair = &staging[row_of_sum(lane, i)][column_of_sum(lane, i % 16)];
      *reinterpret_cast<Vector<std::uint32_t, 2>*>(pair) = {{sums[i], sums[i + 1]}};
    }
    ptx::sync_warp();
    const Place<4> place(product.output, part, piece * 32 / width * 16 + row, piece * 32 % width + column);
    if (!place.empty()) {
      Quads<std::uint32_t, 4> bits;
#pragma unroll
      for (int i = 0; i < 4; ++i) bits.at[i] = *reinterpret_cast<const Quad<std::uint32_t>*>(&staging[row + i][column]);
      if (product.format >= Format::s8s8)
        finish_sums(product.output, place, bits);
      else
        finish_sums(product.output, place, each(bits, [](std::uint32_t x) { return __uint_as_float(x); }));
    }
    ptx::sync_warp();
  }
}

}  // namespace tilemul::internal::cuda
