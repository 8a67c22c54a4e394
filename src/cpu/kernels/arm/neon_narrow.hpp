#pragma once

#include "cpu/kernels/arm/neon.hpp"

namespace tilemul::internal {
namespace {

/// Plain NEON has no dot product. So the even elements go to the low half of a vector and the odd ones to the high
/// half, once for all the rows of a tile, and each half takes a widening multiply-add.
struct NeonNarrow : Neon {
  template <class Halves>
  [[gnu::always_inline]] static float32x4_t from_float16(Halves halves) {
    return vcvt_f32_f16(reinterpret_cast<float16x4_t>(halves));
  }

  [[gnu::always_inline]] static uint32x4_t dot16(uint32x4_t sums, uint32x4_t w, uint32x4_t x) {
    const auto mixed = reinterpret_cast<int16x8_t>(w);
    const int16x8_t apart = __builtin_shufflevector(mixed, mixed, 0, 2, 4, 6, 1, 3, 5, 7);
    const auto pair = reinterpret_cast<int16x8_t>(x);
    const int32x4_t half = vmlal_laneq_s16(reinterpret_cast<int32x4_t>(sums), vget_low_s16(apart), pair, 0);
    return reinterpret_cast<uint32x4_t>(vmlal_high_laneq_s16(half, apart, pair, 1));
  }

  [[gnu::always_inline]] static uint32x4_t dot8_short(uint32x4_t sums, uint32x4_t w, uint32x4_t x) {
    const auto apart = [](uint32x4_t word) {
      const auto mixed = reinterpret_cast<int8x16_t>(word);
      return __builtin_shufflevector(mixed, mixed, 0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15);
    };
    const int16x8_t half = vmlal_s8(reinterpret_cast<int16x8_t>(sums), vget_low_s8(apart(w)), vget_low_s8(apart(x)));
    return reinterpret_cast<uint32x4_t>(vmlal_high_s8(half, apart(w), apart(x)));
  }
};

}  // namespace

}  // namespace tilemul::internal
