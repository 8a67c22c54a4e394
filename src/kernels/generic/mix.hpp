// The additions of the fast mode, between a kernel's type and its reals.
#pragma once

#include "kernels/generic/vec.hpp"
#include "kernels/tiles.hpp"

namespace tilemul::internal {

template <class V>
struct PartShuffles {
  template <int part>
  static constexpr int only(int i) {
    return 2 * i + part;
  }
  template <int half>
  static constexpr int twice(int i) {
    return (half * V::reals + i) / 2;
  }
};

template <class V, bool to_reals>
void mix(Scalar weight, const View& from, const View& to, Index rows, Index columns, Index ahead) {
  using Real = typename V::Real;
  using Shuffles = PartShuffles<V>;
  constexpr Index real = sizeof(Real);
  constexpr Index from_size = to_reals ? V::element : real, to_size = to_reals ? real : V::element;
  const Real w[2] = {static_cast<Real>(weight.re), static_cast<Real>(weight.im)};
  const typename V::Raw re = V::all(w[0]), im = V::all(w[1]), both = V::pairs(w[0], w[1]);
  const Index from_step = from.row_stride, to_step = to.row_stride;
  const Index vectors = from_step == from_size && to_step == to_size ? rows / V::reals : 0;
  for (Index j = 0; j < columns; ++j) {
    const Byte* x = from.at(0, j);
    Byte* y = to.at(0, j);
    const auto vector = [&]() __attribute__((always_inline)) {
      const typename V::Raw first = V::load(x);
      if constexpr (V::parts == 1) {
        V::store(y, V::fma(re, first, V::load(y)));
      } else if constexpr (to_reals) {
        const typename V::Raw second = V::load(x + V::bytes);
        const typename V::Raw sum =
            V::fma(re, V::template shuffle<Shuffles::template only<0>>(first, second), V::load(y));
        V::store(y, V::fma(im, V::template shuffle<Shuffles::template only<1>>(first, second), sum));
      } else {
        V::store(y, V::fma(both, V::template shuffle<Shuffles::template twice<0>>(first, first), V::load(y)));
        V::store(y + V::bytes,
                 V::fma(both, V::template shuffle<Shuffles::template twice<1>>(first, first), V::load(y + V::bytes)));
      }
      x += V::reals * from_size;
      y += V::reals * to_size;
    };
    constexpr Index in_line = (cache_line - 1) / (V::reals * from_size) + 1;
    Index left = vectors;
    for (; left >= in_line; left -= in_line) {
      if (to_reals) __builtin_prefetch(x + ahead);
#pragma GCC unroll 4
      for (Index v = 0; v < in_line; ++v) vector();
    }
    if (to_reals) __builtin_prefetch(x + ahead);  // a column may end in one more line
    for (; left > 0; --left) vector();
    for (Index i = vectors * V::reals; i < rows; ++i, x += from_step, y += to_step)
      for (int part = 0; part < V::parts; ++part) {
        Byte* sum = to_reals ? y : y + part * real;
        const Real value = V::scalar_fma(w[part], V::read(to_reals ? x + part * real : x), V::read(sum));
        __builtin_memcpy(sum, &value, real);
      }
  }
}

}  // namespace tilemul::internal
