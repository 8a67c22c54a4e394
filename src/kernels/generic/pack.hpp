// Vector copies into micro-panels. Both functions touch exactly the elements that they are given, so they also unpack.
// A count of rows that fills no whole number of vectors is covered by vectors that overlap, which needs no masks.
#pragma once

#include "kernels/generic/transpose.hpp"
#include "kernels/tiles.hpp"

namespace tilemul::internal {

/// `columns` columns of each of `micro-panels` micro-panels, which are `bytes` high.
template <class V, int columns>
[[gnu::always_inline]] inline void copy_columns(const Byte* from, Index from_step, Index bytes, Index micropanels,
                                                Byte* to, Index step, Index next, bool cached) {
  const auto copy = [&](Index at, auto... mask) __attribute__((always_inline)) {
    typename V::Raw vectors[columns];
#pragma GCC unroll 8
    for (int p = 0; p < columns; ++p) vectors[p] = V::load(from + at + p * from_step, mask...);
#pragma GCC unroll 8
    for (int p = 0; p < columns; ++p) V::store(to + at + p * step, vectors[p], mask...);
  };
  for (; micropanels > 0; --micropanels, from += bytes, to += next) {
    // Columns of a block are too short for the hardware to learn, so each asks for its successor in the next group.
    if (columns > 1 && !cached)
#pragma GCC unroll 8
      for (int p = columns; p < 2 * columns; ++p) __builtin_prefetch(from + p * from_step);
    if (V::bytes == 16 && bytes < 16) {
      copy(0, V::first(bytes / V::element));
      continue;
    }
    for (Index at = 0; at < bytes - V::bytes; at += V::bytes) copy(at);
    copy(bytes - V::bytes);
  }
}

/// A few columns at a time through all micro-panels: each is read as one stream, and each micro-panel gets whole lines.
template <class V>
void copy_micropanels(const Byte* from, Index from_step, Index bytes, Index micropanels, Index depth, Byte* to,
                      Index step, Index next, bool cached) {
  if constexpr (V::bytes > 16)
    if (bytes < V::bytes)
      return copy_micropanels<typename V::Half>(from, from_step, bytes, micropanels, depth, to, step, next, cached);
  constexpr int group = 8;
  for (; depth >= group; depth -= group, from += group * from_step, to += group * step)
    copy_columns<V, group>(from, from_step, bytes, micropanels, to, step, next, cached);
  for (; depth > 0; --depth, from += from_step, to += step)
    copy_columns<V, 1>(from, from_step, bytes, micropanels, to, step, next, cached);
}

template <class V>
void pack_micropanels(const View& from, Index rows, Index depth, const Micropanels& to, Index height) {
  assert(from.row_stride == V::element && height >= 1);
  const Index whole = rows <= height ? 0 : rows / height;
  const Index done = whole * height;
  if (whole > 0)
    copy_micropanels<V>(from.data, from.column_stride, height * V::element, whole, depth, to.data, to.step, to.next,
                        to.cached);
  if (done < rows)
    copy_micropanels<V>(from.data + done * V::element, from.column_stride, (rows - done) * V::element, 1, depth,
                        to.data + whole * to.next, to.step, 0, to.cached);
}

/// Up to `V::lanes` rows that are contiguous along k, into one vector for each value of k.
template <class V>
[[gnu::flatten]] void transpose_vector(const Byte* from, Index row_stride, Index rows, Index depth, Byte* to,
                                       Index step, bool cached) {
  using Block = Transposed<V>;
  if constexpr (V::bytes > 16)
    if (rows <= V::Half::lanes)
      return transpose_vector<typename V::Half>(from, row_stride, rows, depth, to, step, cached);
  const auto mask = V::first(rows);
  const auto whole_groups = [&](const auto& transpose, const auto& store) {
    for (; depth >= Block::width; depth -= Block::width, from += Block::width * V::element) {
      // The next rows start on other pages, where the hardware would take a while to catch up.
      if (!cached && depth * V::element % cache_line < Block::width * V::element) {
        const Byte* row = from + rows * row_stride;
#pragma GCC unroll 16
        for (Index i = 0; i < V::lanes; ++i, row = V::opaque(row + row_stride)) __builtin_prefetch(row, 0, 2);
      }
      const Block block = transpose();
#pragma GCC unroll 8
      for (int p = 0; p < Block::width; ++p, to += step) store(block[p]);
    }
  };
  if (rows == V::lanes) {
    whole_groups([&] { return Block(from, row_stride); }, [&](auto column) { V::store(to, column); });
  } else if constexpr (V::bytes > 16) {
    const Index second = rows - V::Half::lanes;
    whole_groups([&] { return Block(from, row_stride, second); },
                 [&](auto column) {
                   V::Half::store(to, V::template half<0>(column));
                   V::Half::store(to + second * V::element, V::template half<1>(column));
                 });
  }
  for (; depth > 0; depth -= Block::width, from += Block::width * V::element) {
    const Block block(from, row_stride, rows, V::least(depth, Block::width));
#pragma GCC unroll 8
    for (int p = 0; p < Block::width; ++p, to += step)
      if (p < depth) V::store(to, block[p], mask);
  }
}

/// Whole vectors of rows that are too short to repay a call each, or a prefetch. Their last group of columns overlaps
/// the one before it.
template <class V>
[[gnu::flatten]] void transpose_short_rows(const Byte* from, Index row_stride, Index vectors, Index depth, Byte* to,
                                           Index step) {
  using Block = Transposed<V>;
  const auto put = [&](const Block& block, Byte* at, Index count) {
#pragma GCC unroll 8
    for (int p = 0; p < Block::width; ++p, at += step)
      if (p < count) V::store(at, block[p]);
  };
  const Index last = depth - Block::width;
  for (; vectors > 0; --vectors, from += V::lanes * row_stride, to += V::bytes) {
    if (last < 0) {
      put(Block(from, row_stride, V::lanes, depth), to, depth);
      continue;
    }
    for (Index p = 0;; p = V::least(p + Block::width, last)) {
      put(Block(from + p * V::element, row_stride), to + p * step, Block::width);
      if (p == last) break;
    }
  }
}

template <class V>
void pack_micropanels_transposing(const View& from, Index rows, Index depth, const Micropanels& to, Index height) {
  assert(height >= 1);
  Byte* micropanel = to.data;
  for (Index first = 0; first < rows; first += height, micropanel += to.next) {
    const Index count = V::least(height, rows - first);
    const Index short_vectors = depth * V::element <= 4 * cache_line ? count / V::lanes : 0;
    transpose_short_rows<V>(from.data + first * from.row_stride, from.row_stride, short_vectors, depth, micropanel,
                            to.step);
    for (Index i = short_vectors * V::lanes; i < count; i += V::lanes)
      transpose_vector<V>(from.data + (first + i) * from.row_stride, from.row_stride, V::least(V::lanes, count - i),
                          depth, micropanel + i * V::element, to.step, to.cached);
  }
}

}  // namespace tilemul::internal
