// Elementary functions of float32. Like the activations, they call no maths library, and so have the same bits
// everywhere. docs/internals/arithmetic.md has their errors.
#pragma once

#include "core/activation.hpp"

namespace tilemul::internal {

/// The values of tilemul_function. Those of Activation, which lie below, are functions too.
enum class Function : std::uint8_t { exp = 32, log, tanh, erf, sigmoid, sin, cos };

/// F is as for Activations, and also gives `Word`, the unsigned integers of Raw's size, and `as<To>(from)`, a bit cast.
/// Each function gives NaN for NaN.
template <class F>
class Functions {
  using Raw = typename F::Raw;
  using Word = typename F::Word;
  using Base = Activations<F>;

 public:
  /// 2^n takes two factors, so that the result may overflow or be subnormal.
  TILEMUL_ANYWHERE static Raw exp(Raw x) {
    const Raw near = at_most(at_least(x, -104), 89);
    const Raw biased = Base::biased_exponent(near);
    const Raw half = F::fma(biased - rounder, F::all(0.5F), F::all(rounder));
    return Base::exp_of_rest(near, biased) * power_of_two(half) * power_of_two(biased - (half - rounder));
  }

  /// exp(x) for x <= 0, as softmax needs it. It is 0 below -87, so no weight is subnormal.
  TILEMUL_ANYWHERE static Raw weight(Raw x) {
    const Raw near = at_least(x, -87);
    const Raw biased = Base::biased_exponent(near);
    return x < -87.0F ? F::all(0) : Base::exp_of_rest(near, biased) * power_of_two(biased);
  }

  /// x = 2^n (1 + f), where 1 + f lies within a factor of sqrt(2) from 1.
  TILEMUL_ANYWHERE static Raw log(Raw x) {
    constexpr std::uint32_t root_of_half = 0x3f3504f3, exponent_bias = 128;
    const auto is_tiny = x < 0x1p-126F;
    const Word moved = bits(x * (is_tiny ? F::all(0x1p24F) : F::all(1))) - root_of_half;
    const Raw n = value(bits(F::all(rounder)) + ((moved + (exponent_bias << 23)) >> 23)) -
                  (is_tiny ? F::all(rounder + exponent_bias + 24) : F::all(rounder + exponent_bias));
    const Raw f = value((moved & 0x7fffff) + root_of_half) - 1.0F;
    const Raw rest = Base::polynomial(f, -0.499999881F, 0.333333254F, -0.250016004F, 0.20002F, -0.166087627F,
                                      0.14181219F, -0.132446885F, 0.129084989F, -0.0762286186F);
    const Raw y = F::fma(n, F::all(ln2_high), f + F::fma(f * f, rest, n * ln2_low));
    const Raw limit = x < 0.0F ? F::all(__builtin_nanf("")) : x == 0.0F ? F::all(-__builtin_inff()) : x;
    return x > 0.0F ? (x < __builtin_inff() ? y : x) : limit;
  }

  TILEMUL_ANYWHERE static Raw tanh(Raw x) {
    const Raw a = at_most(magnitude(x), 10);
    const Raw rest = Base::polynomial(a * a, -0.333333254F, 0.133330643F, -0.053937111F, 0.0216958355F, -0.0083315596F,
                                      0.00265065883F, -0.000482290372F);
    const Raw e = weight(a * -2.0F);
    return with_sign_of(x, a < 0.875F ? F::fma(a * (a * a), rest, a) : 1.0F - (e + e) / (e + 1.0F));
  }

  /// From 1 on, the logarithm of erfc is a polynomial.
  TILEMUL_ANYWHERE static Raw erf(Raw x) {
    const Raw a = at_most(magnitude(x), 4);
    const Raw near = Base::polynomial(a * a, 0.128379166F, -0.37612626F, 0.112835787F, -0.0268533472F, 0.0051871622F,
                                      -0.00079978531F, 7.80690316e-05F);
    const Raw far = Base::polynomial(a, 0.128697157F, 0.634958327F, 0.106549017F, -0.024025403F, 0.00376459584F,
                                     -0.000352313131F, 1.41316605e-05F);
    return with_sign_of(x, a < 1.0F ? F::fma(a, near, a) : 1.0F - weight(-F::fma(a, far, a)));
  }

  TILEMUL_ANYWHERE static Raw sigmoid(Raw x) {
    const Raw e = exp(-magnitude(x));
    return (x < 0.0F ? e : F::all(1)) / (e + 1.0F);
  }

 private:
  static constexpr std::uint32_t sign = 1U << 31;

  TILEMUL_ANYWHERE static Word bits(Raw x) { return F::template as<Word>(x); }
  TILEMUL_ANYWHERE static Raw value(Word word) { return F::template as<Raw>(word); }
  TILEMUL_ANYWHERE static Raw magnitude(Raw x) { return value(bits(x) & ~sign); }
  TILEMUL_ANYWHERE static Raw with_sign_of(Raw x, Raw a) { return value(bits(a) | (bits(x) & sign)); }
  TILEMUL_ANYWHERE static Raw at_least(Raw x, float least) { return x < least ? F::all(least) : x; }
  TILEMUL_ANYWHERE static Raw at_most(Raw x, float most) { return x > most ? F::all(most) : x; }
  TILEMUL_ANYWHERE static Raw power_of_two(Raw biased) { return F::shifted(F::all(1), biased); }
};

}  // namespace tilemul::internal
