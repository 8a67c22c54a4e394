// Vector copies into slivers. Both functions write exactly the elements that they read, so they also unpack.
#pragma once

#include "cpu/kernels/transpose.hpp"

namespace tilemul::internal {

template <class V>
void pack_slivers(const View& from, Index rows, Index depth, const Slivers& to, Index height) {
  if constexpr (V::bytes > 16)
    if (V::least(rows, height) <= V::Half::lanes) return pack_slivers<typename V::Half>(from, rows, depth, to, height);
  // A few columns at a time through all slivers: each is read as one stream, and each sliver gets whole lines.
  constexpr Index group = 8;
  const Index source_step = from.column_stride;
  const Index step = to.step;
  for (Index p = 0; p < depth; p += group) {
    const Index columns = V::least(group, depth - p);
    Byte* sliver = to.data + p * step;
    for (Index i = 0; i < rows; i += height, sliver += to.next) {
      const Byte* source = from.data + i * V::element + p * source_step;
      const Index bytes = V::least(height, rows - i) * V::element;
      Index done = 0;
      for (; done + V::bytes <= bytes; done += V::bytes)
#pragma GCC unroll 8
        for (Index q = 0; q < group; ++q)
          if (q < columns) V::store(sliver + done + q * step, V::load(source + done + q * source_step));
      if (done == bytes) continue;
      const auto mask = V::first((bytes - done) / V::element);
#pragma GCC unroll 8
      for (Index q = 0; q < group; ++q)
        if (q < columns) V::store(sliver + done + q * step, V::load(source + done + q * source_step, mask), mask);
    }
  }
}

/// Up to `V::lanes` rows that are contiguous along k, into one vector for each value of k.
template <class V, bool ragged>
[[gnu::always_inline]] inline void transpose_rows(const Byte* from, Index row_stride, Index rows, Index depth, Byte* to,
                                                  Index step) {
  constexpr int group = Transposed<V>::width;
  const auto mask = V::first(rows);
  const auto put = [&](const Transposed<V>& block, Index count) __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (int p = 0; p < group; ++p)
      if (p < count) ragged ? V::store(to + p * step, block[p], mask) : V::store(to + p * step, block[p]);
  };
  for (; depth >= group; depth -= group, from += group * V::element, to += group * step)
    put(ragged ? Transposed<V>(from, row_stride, rows, group) : Transposed<V>(from, row_stride), group);
  if (depth > 0) put(Transposed<V>(from, row_stride, rows, depth), depth);
}

template <class V>
void transpose_vector(const Byte* from, Index row_stride, Index rows, Index depth, Byte* to, Index step) {
  if constexpr (V::bytes > 16)
    if (rows <= V::Half::lanes) return transpose_vector<typename V::Half>(from, row_stride, rows, depth, to, step);
  rows == V::lanes ? transpose_rows<V, false>(from, row_stride, V::lanes, depth, to, step)
                   : transpose_rows<V, true>(from, row_stride, rows, depth, to, step);
}

template <class V>
void pack_slivers_transposing(const View& from, Index rows, Index depth, const Slivers& to, Index height) {
  Byte* sliver = to.data;
  for (Index first = 0; first < rows; first += height, sliver += to.next) {
    const Index count = V::least(height, rows - first);
    for (Index i = 0; i < count; i += V::lanes)
      transpose_vector<V>(from.data + (first + i) * from.row_stride, from.row_stride, V::least(V::lanes, count - i),
                          depth, sliver + i * V::element, to.step);
  }
}

}  // namespace tilemul::internal
