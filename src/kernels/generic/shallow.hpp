// With a short k, the time goes into reading and writing C, and tiles would spend it on starting and ending. So each
// column of B waits in registers while its column of C passes, as one stream.
#pragma once

#include "kernels/generic/tile.hpp"

namespace tilemul::internal {

/// `usual` promises that beta is 0 or 1 and alpha is real; `reads` then tells which beta, and `negates` whether A is
/// conjugated.
template <class V, int depth, bool usual, bool reads = true, bool negates = false>
[[gnu::always_inline]] inline void shallow_columns(const TileCall& call, const Byte* a, const Byte* b,
                                                   const View& view) {
  using Raw = typename V::Raw;
  const Folder<V> folder(call.update);
  const Factor<V> alpha(call.update.alpha);
  const Combine<V> combine(call.update.conjugate_a, call.update.conjugate_b);
  const Write write = call.update.write;
  const Index a_step = call.a_step, b_step = call.b_step, c_column = view.column_stride;
  const StoredRows<V> stored(view, call.rows, call.count);
  Byte* c = view.data;
  for (Index j = 0; j < call.count; ++j, b += call.b_column, c += c_column) {
    Raw factors[depth][V::parts];
#pragma GCC unroll 8
    for (int i = 0; i < depth * V::parts; ++i)
      factors[i / V::parts][i % V::parts] = Tile<V, 1, 1>::broadcast(b + i / V::parts * b_step, 0, i % V::parts);
    const auto result = [&](Index at, auto... mask) __attribute__((always_inline)) {
      Raw sums[V::parts]{};
#pragma GCC unroll 8
      for (Index p = 0; p < depth; ++p) {
        const Raw loaded = V::operand(a + p * a_step + at, mask...), rows = V::parts == 2 ? V::held(loaded) : loaded;
#pragma GCC unroll 2
        for (int part = 0; part < V::parts; ++part) sums[part] = V::fma(rows, factors[p][part], sums[part]);
      }
      if constexpr (!usual) return folder.fold(sums[0], sums[V::parts - 1], folder.start(write, c + at, mask...));
      return alpha.fold(combine(sums[0], sums[V::parts - 1], negates), reads ? V::operand(c + at, mask...) : Raw{},
                        false);
    };
    const auto [begin, end] = stored.bytes(j);
    if (end - begin <= V::bytes) {
      if (end <= begin) continue;
      const auto mask = V::first((end - begin) / V::element);
      V::store(c + begin, result(begin, mask), mask);
      continue;
    }
    // The ends overlap the vectors between them, so they are read first.
    const Index last = end - V::bytes;
    const Raw head = result(begin), tail = result(last);
    Index at = (begin + V::bytes) & -V::bytes;
    for (; at + V::bytes < last; at += 2 * V::bytes) {
      __builtin_prefetch(c + c_column + at);
      const Raw first = result(at), second = result(at + V::bytes);
      V::store(c + at, first);
      V::store(c + at + V::bytes, second);
    }
    if (at < last) V::store(c + at, result(at));
    V::store(c + begin, head);
    V::store(c + last, tail);
  }
}

template <class V, int depth>
[[gnu::flatten]] void multiply_shallow(const TileCall& call, const Byte* a, const Byte* b, const View& c) {
  assert(call.depth == depth && call.a_row == V::element && call.update.write != Write::sums);
  const Update& update = call.update;
  if (update.write == Write::scale || (V::parts == 2 && update.alpha.im != 0))
    return shallow_columns<V, depth, false>(call, a, b, c);
  const bool reads = update.write == Write::add;
  if constexpr (V::parts == 2) {
    if (update.conjugate_a && reads) return shallow_columns<V, depth, true, true, true>(call, a, b, c);
    if (update.conjugate_a) return shallow_columns<V, depth, true, false, true>(call, a, b, c);
  }
  if (reads) return shallow_columns<V, depth, true, true>(call, a, b, c);
  shallow_columns<V, depth, true, false>(call, a, b, c);
}

}  // namespace tilemul::internal
