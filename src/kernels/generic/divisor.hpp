// Dividing by a diagonal element.
#pragma once

#include <limits>

#include "kernels/generic/elements.hpp"
#include "kernels/generic/fold.hpp"
#include "kernels/triangles.hpp"

namespace tilemul::internal {

/// The power of two that brings a number's magnitude into [1/4, 1/2), but no less than 1/2.
template <class V, class Real = typename V::Real>
[[gnu::always_inline]] inline Real normalising_factor(Real number) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
  constexpr int fraction_bits = std::numeric_limits<Real>::digits - 1;
  constexpr int bias = std::numeric_limits<Real>::max_exponent - 1;
  const Index exponent = (__builtin_bit_cast(Bits, number) >> fraction_bits & (2 * bias + 1)) - bias;
  return __builtin_bit_cast(Real, static_cast<Bits>(bias - V::least(exponent + 2, 1)) << fraction_bits);
}

/// Smith's method, scaled so that nothing overflows or underflows unless the quotient does: see
/// docs/internals/arithmetic.md.
template <class V>
[[gnu::always_inline]] inline Divisor divisor_of(const Byte* d, bool conjugate) {
  using Real = typename V::Real;
  constexpr Real smallest = std::numeric_limits<Real>::min();
  const auto magnitude = [](Real x) { return __builtin_isless(x, 0) ? -x : x; };
  Real large = V::read(d);
  Real e = large;
  Divisor divisor{};
  if constexpr (V::parts == 2) {
    const Real re = large;
    const Real im = conjugate ? -V::read(d + sizeof(Real)) : V::read(d + sizeof(Real));
    const bool flat = __builtin_isgreaterequal(magnitude(re), magnitude(im));
    const Real small = flat ? im : re;
    large = flat ? re : im;
    const Real ratio = flat && im == 0 ? 0 : small / large;
    const Real scale = ratio == 0 ? 1 : normalising_factor<V>(large);
    divisor.w_re = flat ? scale : ratio * scale;
    divisor.w_im = flat ? -ratio * scale : -scale;
    e = V::fma(V::all(ratio * scale), V::all(small), V::all(large * scale))[0];
  }
  divisor.divides = !__builtin_isgreaterequal(magnitude(large), smallest) || magnitude(large) > 1 / smallest;
  divisor.factor = divisor.divides ? e : 1 / e;
  return divisor;
}

template <class V, int height>
[[gnu::always_inline]] inline void divide(typename V::Raw (&row)[height], const Divisor& divisor) {
  const typename V::Raw factor = V::all(static_cast<typename V::Real>(divisor.factor));
  if constexpr (V::parts == 2)
    each<height>([&](int v) { row[v] = Factor<V>(divisor.w_re, divisor.w_im).scale(row[v]); });
  if (divisor.divides) {
    each<height>([&](int v) { row[v] /= factor; });
  } else {
    each<height>([&](int v) { row[v] *= factor; });
  }
}

}  // namespace tilemul::internal
