// From the sums of a run to C: the arithmetic of docs/internals/arithmetic.md that is not the inner loop.
#pragma once

#include "kernels/generic/vec.hpp"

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
  [[gnu::always_inline]] Raw fold(Raw s, Raw c) const { return fold(s, c, turns_); }

  /// Whether it has an imaginary part. A loop may ask once, and pass the answer on.
  [[gnu::always_inline]] bool turns() const { return turns_; }
  [[gnu::always_inline]] Raw fold(Raw s, Raw c, bool turns) const {
    c = V::fma(re_, s, c);
    return turns ? V::fma(im_, V::swap_parts(s), c) : c;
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
      negates_first_ = conjugate_a;
      second_signs_ = conjugate_a ? (conjugate_b ? V::pairs(-1, -1) : V::pairs(1, 1))
                                  : (conjugate_b ? V::pairs(1, -1) : V::pairs(-1, 1));
    }
  }

  /// A real column passes its one accumulator twice. Products with a sign are exact, so this rounds as one addition.
  [[gnu::always_inline]] Raw operator()(Raw first, Raw second) const { return (*this)(first, second, negates_first_); }

  /// Whether ir changes its sign. A loop may ask once, and pass the answer on.
  [[gnu::always_inline]] bool negates_first() const { return negates_first_; }
  [[gnu::always_inline]] Raw operator()(Raw first, Raw second, bool negates_first) const {
    if constexpr (V::parts == 1) return first;
    return V::fma(V::swap_parts(second), second_signs_, negates_first ? first * V::pairs(1, -1) : first);
  }

 private:
  Raw second_signs_{};
  bool negates_first_ = false;
};

/// An Update, spread over the lanes.
template <class V>
class Folder {
 public:
  using Raw = typename V::Raw;

  [[gnu::always_inline]] explicit Folder(const Update& update)
      : alpha_(update.alpha), beta_(update.beta), combine_(update.conjugate_a, update.conjugate_b) {}

  /// Applies beta to a vector of C, which it reads only if it must.
  [[gnu::always_inline]] Raw start(Write write, const Byte* c, auto... mask) const {
    if (write == Write::replace) return Raw{};
    return write == Write::scale ? beta_.scale(V::operand(c, mask...)) : V::operand(c, mask...);
  }

  [[gnu::always_inline]] Raw fold(Raw first, Raw second, Raw c) const {
    return alpha_.fold(combine_(first, second), c);
  }

 private:
  Factor<V> alpha_, beta_;
  Combine<V> combine_;
};

/// The part of each column that a view stores.
template <class V>
class StoredRows {
 public:
  [[gnu::always_inline]] StoredRows(const View& view, Index rows, Index columns)
      : rows_(rows),
        above_(view.structure != Structure::general && view.lower ? -view.diagonal : -columns),
        below_(view.structure != Structure::general && !view.lower ? 1 - view.diagonal : rows) {}

  /// As offsets in a contiguous column.
  [[gnu::always_inline]] Range bytes(Index j) const {
    return {(j + above_ > 0 ? j + above_ : 0) * V::element, V::least(rows_, j + below_) * V::element};
  }

 private:
  Index rows_, above_, below_;
};

template <class V>
[[gnu::always_inline]] inline void fold_columns(const Folder<V>& folder, Write write, const Byte* sums,
                                                Index sums_column, const View& view, Index rows, Index columns) {
  const Index row_stride = view.row_stride;
  const Index column_stride = view.column_stride;
  const StoredRows<V> stored(view, rows, columns);
  Byte* c = view.data;
  for (Index j = 0; j < columns; ++j, c += column_stride) {
    const auto result = [&](Index at, const Byte* from, auto... mask) __attribute__((always_inline)) {
      const typename V::Raw start = folder.start(write, from, mask...);
      if (sums == nullptr) return start;
      const Byte* first = sums + j * sums_column + at;
      const Byte* second = first + (V::parts - 1) * (sums_column >> 1);
      return folder.fold(V::operand(first, mask...), V::operand(second, mask...), start);
    };
    auto [at, end] = stored.bytes(j);
    if (row_stride == V::element && end - at >= V::bytes) {
      // The last vector overlaps the one before it, which spares a mask. So it is read first.
      const typename V::Raw last = result(end - V::bytes, c + end - V::bytes);
      for (; at < end - V::bytes; at += V::bytes) V::store(c + at, result(at, c + at));
      V::store(c + end - V::bytes, last);
      continue;
    }
    const Index count = row_stride == V::element && end > at ? (end - at) / V::element : 1;
    const auto mask = V::first(count);
    for (Byte* to = c + at / V::element * row_stride; at < end; at += count * V::element, to += row_stride)
      V::store(to, result(at, to, mask), mask);
  }
}

template <class V>
void fold_sums(const Update& update, const Byte* sums, Index sums_column, const View& c, Index rows, Index columns) {
  const Folder<V> folder(update);
  // The usual cases get loops without tests.
  const bool usual = sums != nullptr && c.row_stride == V::element;
  if (usual && update.write == Write::add) return fold_columns(folder, Write::add, sums, sums_column, c, rows, columns);
  if (usual && update.write == Write::replace)
    return fold_columns(folder, Write::replace, sums, sums_column, c, rows, columns);
  fold_columns(folder, update.write, sums, sums_column, c, rows, columns);
}

}  // namespace tilemul::internal
