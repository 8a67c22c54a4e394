// Arm's matrix instructions multiply 8 bytes of each of two outputs by 8 bytes of each of two rows. A tag gives one as
// mmla(sums, w, x).
#pragma once

#include "kernels/arm/neon.hpp"
#include "kernels/generic/narrow/engine.hpp"

namespace tilemul::internal {

template <class Isa, Type w_type, Type x_type>
struct Mmla {
  using L = Lanes<Isa>;
  using Unit = std::uint64_t;
  static constexpr Type w = w_type, x = x_type;
  static constexpr bool whole_words = traits(w).bits == traits(x).bits;

  /// Half a sliver at a time, since the sums of a whole one would take every register.
  [[gnu::noinline]] static void sum(const Byte* sliver, const Byte* rows, Index lines, EngineBlock<L>& block) {
    constexpr Index w_step = whole_words ? 2 * line_bytes : line_bytes;
    for (int half = 0; half < 2; ++half) {
      uint32x4_t sums[4][4] = {};  // by pairs of rows, then pairs of outputs
      const Byte* from = sliver + 2 * half * L::bytes;
      const Byte* end = from + lines * line_bytes;
      for (const Byte* units = rows; from < end; from += w_step, units += engine_rows * sizeof(Unit)) {
        uint32x4_t pairs[4];
#pragma GCC unroll 2
        for (int v = 0; v < 2; ++v) {
          // Two words; or the even and the odd values of one of 4 bits, which is the order that X then has.
          const uint32x4_t word = L::get(from + v * L::bytes);
          const uint32x4_t first = whole_words ? word : word & 0x0f0f0f0f;
          const uint32x4_t second = whole_words ? L::template get<uint32x4_t>(from + v * L::bytes + line_bytes)
                                                : reinterpret_cast<uint32x4_t>(reinterpret_cast<uint8x16_t>(word) >> 4);
          pairs[2 * v] = vzip1q_u32(first, second);
          pairs[2 * v + 1] = vzip2q_u32(first, second);
        }
#pragma GCC unroll 4
        for (int r = 0; r < 4; ++r)
#pragma GCC unroll 4
          for (int j = 0; j < 4; ++j) sums[r][j] = Isa::mmla(sums[r][j], pairs[j], L::get(units + r * L::bytes));
      }
#pragma GCC unroll 4
      for (int r = 0; r < 4; ++r)
#pragma GCC unroll 2
        for (int v = 0; v < 2; ++v) {
          block[2 * r][2 * half + v] = vuzp1q_u32(sums[r][2 * v], sums[r][2 * v + 1]);
          block[2 * r + 1][2 * half + v] = vuzp2q_u32(sums[r][2 * v], sums[r][2 * v + 1]);
        }
    }
  }
};

}  // namespace tilemul::internal
