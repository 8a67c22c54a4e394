// From the sums of a run to C: the arithmetic of docs/arithmetic.md that is not the inner loop.
#pragma once

#include "cpu/kernels/vec.hpp"

namespace tilemul::internal {

/// A scalar, spread over the lanes.
template <class V>
class Factor {
 public:
  using Raw = typename V::Raw;
  using Real = typename V::Real;

  [[gnu::always_inline]] Factor(double re, double im) : re_(V::all(static_cast<Real>(re))) {
    if constexpr (V::parts == 2) {
      im_ = V::pairs(-static_cast<Real>(im), static_cast<Real>(im));
      turns_ = im != 0;
    }
  }
  [[gnu::always_inline]] explicit Factor(const Scalar& scalar) : Factor(scalar.re, scalar.im) {}

  /// c + scalar * s
  [[gnu::always_inline]] Raw fold(Raw s, Raw c) const {
    c = V::fma(re_, s, c);
    return turns_ ? V::fma(im_, V::swap_parts(s), c) : c;
  }

  /// scalar * c
  [[gnu::always_inline]] Raw scale(Raw c) const { return V::parts == 2 ? fold(c, Raw{}) : re_ * c; }

 private:
  Raw re_, im_{};
  bool turns_ = false;
};

/// Makes one sum of a column's accumulators. A complex column has two: (rr, ir) from B's real part, and (ri, ii).
template <class V>
class Combine {
 public:
  using Raw = typename V::Raw;

  [[gnu::always_inline]] Combine(bool conjugate_a, bool conjugate_b) {
    if constexpr (V::parts == 2) {
      first_signs_ = conjugate_a ? V::pairs(1, -1) : V::all(1);
      second_signs_ = V::swap_parts(first_signs_) * (conjugate_b ? V::pairs(1, -1) : V::pairs(-1, 1));
    }
  }

  /// A real column passes its one accumulator twice. Products with a sign are exact, so this rounds as one addition.
  [[gnu::always_inline]] Raw operator()(Raw first, Raw second) const {
    return V::parts == 2 ? V::fma(V::swap_parts(second), second_signs_, first * first_signs_) : first;
  }

 private:
  Raw first_signs_{}, second_signs_{};
};

/// Applies beta to a vector of C, which it reads only if it must.
template <class V>
[[gnu::always_inline]] inline typename V::Raw start_of_c(const Update& update, const Byte* c, auto... mask) {
  if (update.write == Write::replace) return typename V::Raw{};
  return update.write == Write::scale ? Factor<V>(update.beta).scale(V::load(c, mask...)) : V::load(c, mask...);
}

template <class V>
void fold_sums(const Update& shared, const Byte* sums, Index sums_column, const View& view, Index rows, Index columns) {
  const Update update = shared;
  const View c = view;
  const Factor<V> alpha(update.alpha);
  const Combine<V> combine(update.conjugate_a, update.conjugate_b);
  const bool triangle = c.structure != Structure::general;
  for (Index j = 0; j < columns; ++j) {
    const auto fold = [&](Index i, auto... mask) __attribute__((always_inline)) {
      Byte* to = c.data + i * c.row_stride + j * c.column_stride;
      typename V::Raw value = start_of_c<V>(update, to, mask...);
      if (sums != nullptr) {
        const Byte* first = sums + i * V::element + j * sums_column;
        const Byte* second = first + (V::parts - 1) * (sums_column / 2);
        value = alpha.fold(combine(V::load(first, mask...), V::load(second, mask...)), value);
      }
      V::store(to, value, mask...);
    };
    Index i = triangle && c.lower && j > c.diagonal ? j - c.diagonal : 0;
    const Index end = triangle && !c.lower ? V::least(rows, j - c.diagonal + 1) : rows;
    if (c.row_stride != V::element)
      for (; i < end; ++i) fold(i, V::first(1));
    for (; i + V::lanes <= end; i += V::lanes) fold(i);
    if (i < end) fold(i, V::first(end - i));
  }
}

}  // namespace tilemul::internal
