// With few columns of B, A is read just once, and fastest along its own layout: a few long columns at a time. The sums
// then wait in L1 instead of registers.
#pragma once

#include "cpu/kernels/tile.hpp"

namespace tilemul::internal {

/// Takes `count` more values of k into the sums of every row, a cache line of each column at a time.
template <class V, int width, int count>
[[gnu::always_inline]] inline void stream_columns(const Line& line, const Byte* a, const Byte* b, Byte* sums) {
  constexpr int height = width * V::parts * cache_line / V::bytes <= 8 ? cache_line / V::bytes : 1;
  const Index ahead = line.a_ahead;
  const Index a_step = line.a_step;
  const Index b_step = line.b_step;
  const Index b_column = line.b_column;
  const Index column = line.c_column;
  const auto add = [&](auto& tile, Index at) __attribute__((always_inline)) {
    tile.resume(sums + at, column);
    if (ahead != 0) {
#pragma GCC unroll 8
      for (int p = 0; p < count; ++p) __builtin_prefetch(a + at + p * a_step + ahead);
    }
    const Byte* row = b;
#pragma GCC unroll 8
    for (int p = 0; p < count; ++p, row += b_step) {
      if (width * V::parts > 1) row = V::opaque(row);  // one column's values stay in registers
      tile.step(a + at + p * a_step, row, b_column);
    }
    tile.save(sums + at, column);
  };
  const Index bytes = line.rows * V::element;
  Index at = 0;
  for (Tile<V, height, width> tile; at + height * V::bytes <= bytes; at += height * V::bytes) add(tile, at);
  for (Tile<V, 1, width, true> tile; at < bytes; at += V::bytes) {
    tile.mask = V::first(V::least(bytes - at, V::bytes) / V::element);
    add(tile, at);
  }
}

template <class V, int width>
[[gnu::flatten]] void stream_run(const Line& line, const Byte* a, const Byte* b, Byte* __restrict sums) {
  constexpr int streams = 8;
  Index p = 0;
  for (; p + streams <= line.depth; p += streams)
    stream_columns<V, width, streams>(line, a + p * line.a_step, b + p * line.b_step, sums);
  for (; p < line.depth; ++p) stream_columns<V, width, 1>(line, a + p * line.a_step, b + p * line.b_step, sums);
}

}  // namespace tilemul::internal
