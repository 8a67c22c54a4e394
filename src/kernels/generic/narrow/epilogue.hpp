// What happens to a row of sums on its way out.
#pragma once

#include "kernels/generic/narrow/lanes.hpp"

namespace tilemul::internal {

template <class L>
struct Epilogue {
  using Raw = typename L::Raw;
  using Word = typename L::Word;

  static void settle(Byte* sums, Index count, const Offsets& given) {
    const Offsets offsets = given;
    L::template each<Word>(sums, count, [&](Word sum, Index at) {
      return sum - (L::get(offsets.zeros + at) - L::words(offsets.w_centre)) * L::words(offsets.x_sum) -
             L::get(offsets.totals + at) * L::words(offsets.x_zero);
    });
  }

  static void rescale(Byte* sums, Index count, const Byte* scales, float x_scale) {
    L::template each<Word>(sums, count, [&](Word sum, Index at) {
      return L::fma(L::load(scales + at) * x_scale, L::to_float(sum), Raw{});
    });
  }

  static void finish(Byte* sums, Index count, const Byte* bias, Activation activation, const Byte* residual) {
    if (bias != nullptr) L::each(sums, count, [&](Raw sum, Index at) { return sum + L::load(bias + at); });
    if (activation != Activation::identity) {
      L::pad(sums, count, Raw{});  // comparing a NaN would raise the invalid flag
      L::each(sums, count, [&](Raw sum, Index) { return Activations<L>::apply(activation, sum); });
    }
    if (residual != nullptr) L::each(sums, count, [&](Raw sum, Index at) { return sum + L::load(residual + at); });
  }

  static void scale(Byte* values, Index count, Type type, double factor) {
    if (is_integer(type))
      return L::template each<Word>(values, count, [&](Word value, Index) { return value * whole(factor); });
    L::pad(values, count, L::unused());
    L::each(values, count, [&](Raw value, Index) { return value * static_cast<float>(factor); });
  }

  static void combine(Byte* sums, Index count, Type type, double alpha, const Byte* c) {
    if (is_integer(type))
      return L::template each<Word>(sums, count,
                                    [&](Word sum, Index at) { return sum * whole(alpha) + L::get(c + at); });
    L::pad(sums, count, L::unused());
    L::each(sums, count,
            [&](Raw sum, Index at) { return L::fma(L::all(static_cast<float>(alpha)), sum, L::load(c + at)); });
  }

 private:
  [[gnu::always_inline]] static Word whole(double value) { return L::words(static_cast<std::int32_t>(value)); }
};

}  // namespace tilemul::internal
