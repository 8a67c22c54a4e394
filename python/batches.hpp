// The leading axes of three arrays, as batches for the library. They broadcast to those of the last.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "arrays.hpp"

namespace tilemul::python {

inline constexpr std::array<float, 2> single_one = {1, 0};
inline constexpr std::array<double, 2> double_one = {1, 0}, zero = {};
inline constexpr std::int32_t integer_one = 1;

inline const void* one_for(tilemul_type c) {
  if (c == TILEMUL_INT32) return &integer_one;
  return c == TILEMUL_FLOAT64 || c == TILEMUL_COMPLEX128 ? static_cast<const void*>(&double_one) : &single_one;
}

/// An axis of the stack, with the steps of A, B and C along it.
struct Axis {
  Index size = 1, a = 0, b = 0, c = 0;
};

inline Axis axis_of(const Array& a, const Array& b, const Array& c, std::size_t axis) {
  for (const Index size : {a.size(axis), b.size(axis)})
    if (size != 1 && size != c.size(axis)) throw nb::value_error("the stacks do not broadcast to that of c");
  return {c.size(axis), a.stride(axis), b.stride(axis), c.stride(axis)};
}

/// Makes `outer` a part of `inner`, if it goes on where that ends.
inline bool absorb(Axis& inner, const Axis& outer) {
  if (inner.size == 1) inner = {1, outer.a, outer.b, outer.c};
  if (outer.a != inner.size * inner.a || outer.b != inner.size * inner.b || outer.c != inner.size * inner.c)
    return false;
  inner.size *= outer.size;
  return true;
}

/// Calls `run` with the three offsets at each index of the axes.
void for_each_index(std::span<const Axis> axes, const auto& run, Index a = 0, Index b = 0, Index c = 0) {
  if (axes.empty()) return run(a, b, c);
  const Axis& axis = axes.back();
  for (Index i = 0; i < axis.size; ++i)
    for_each_index(axes.first(axes.size() - 1), run, a + i * axis.a, b + i * axis.b, c + i * axis.c);
}

/// Calls `visit(count, a, b, c)` on as few batches as make up the stacks. With `joins_rows`, matrices that share their
/// B and follow one another become one tall matrix.
void for_each_batch(const Array& a, const Array& b, const Array& c, bool joins_rows, const auto& visit) {
  Axis rows = {c.size(1), a.stride(1), 0, c.stride(1)};
  std::vector<Axis> axes;
  for (std::size_t i = 2; i < std::max({a.axes(), b.axes(), c.axes()}); ++i) {
    const Axis axis = axis_of(a, b, c, i);
    if (axis.size == 0) return;
    if (axis.size == 1 || (joins_rows && axis.b == 0 && absorb(rows, axis))) continue;
    if (axes.empty() || !absorb(axes.back(), axis)) axes.push_back(axis);
  }
  Axis batch;
  if (!axes.empty()) {
    const auto longest = std::max_element(axes.begin(), axes.end(), [](auto& x, auto& y) { return x.size < y.size; });
    batch = *longest;
    axes.erase(longest);
  }

  tilemul_matrix left = a.matrix(), right = b.matrix(), result = c.matrix();
  left.batch_stride = batch.a;
  right.batch_stride = batch.b;
  result.batch_stride = batch.c;
  if (joins_rows) {
    left.rows = result.rows = rows.size;
    left.row_stride = rows.a;
    result.row_stride = rows.c;
  }
  for_each_index(axes, [&](Index a_offset, Index b_offset, Index c_offset) {
    left.data = a.data(a_offset);
    right.data = b.data(b_offset);
    result.data = c.data(c_offset);
    visit(batch.size, left, right, result);
  });
}

}  // namespace tilemul::python
