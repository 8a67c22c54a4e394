// What the two POWER engines share. Each sums one run of a tile of 4 vectors by 8 real columns from packed
// micro-panels, and leaves the sums laid out as the generic tile has them, so that the write-back is the generic one.
#pragma once

#include <type_traits>

#include "kernels/generic/tile.hpp"

namespace tilemul::internal {

inline constexpr int engine_height = 4, engine_width = 8;

/// Between steps in a packed micro-panel of A, or in a sliver of weights.
inline constexpr Index engine_a_step = engine_height * 16;

/// Stores engine_width columns of engine_height vectors.
using SumRun = void (*)(const Byte* a, const Byte* b, Index depth, void* sums);

// A `Sums` type holds a tile's sums in registers. Its `Step` is the operands of one value of k, or of one word of them,
// with `b_step` bytes of B; `load(step, v, a, b)` loads a quarter of them, and `add(step, v)` does a quarter of the
// work.

/// A loop whose index is a constant, so that the arrays that it walks become registers.
template <int count, class Visit>
[[gnu::always_inline]] inline void repeat(const Visit& visit) {
  if constexpr (count > 0) {
    repeat<count - 1>(visit);
    visit(std::integral_constant<int, count - 1>{});
  }
}

template <class Sums>
[[gnu::always_inline]] inline void add_steps(Sums& sums, const Byte*& a, const Byte*& b, Index depth) {
  for (; depth > 0; --depth, a += engine_a_step, b += Sums::b_step) {
    typename Sums::Step step;
    repeat<engine_height>([&](auto v) { Sums::load(step, v, a, b); });
    repeat<engine_height>([&](auto v) { sums.add(step, v); });
  }
}

/// The same, with the loads `ahead` steps early and spread among the arithmetic. Nothing is read beyond the run.
template <int ahead, int unroll, class Sums>
[[gnu::always_inline]] inline void add_steps_pipelined(Sums& sums, const Byte* a, const Byte* b, Index depth) {
  constexpr int slots = ahead + 1;
  static_assert(unroll % slots == 0);
  const auto advance = [&] {
    a += engine_a_step;
    b += Sums::b_step;
  };
  Index rounds = (depth - ahead) / unroll;
  const Index plain = rounds > 0 ? depth - ahead - rounds * unroll : depth;
  add_steps(sums, a, b, plain);
  if (rounds > 0) {
    typename Sums::Step ring[slots];
    repeat<ahead>([&](auto p) {
      repeat<engine_height>([&](auto v) { Sums::load(ring[p], v, a, b); });
      advance();
    });
    for (; rounds > 0; --rounds)
      repeat<unroll>([&](auto p) {
        repeat<engine_height>([&](auto v) {
          sums.add(ring[p % slots], v);
          Sums::load(ring[(p + ahead) % slots], v, a, b);
        });
        advance();
      });
    repeat<ahead>([&](auto p) { repeat<engine_height>([&](auto v) { sums.add(ring[p], v); }); });
  }
}

template <class AnyTile>
[[gnu::always_inline]] inline void write_tile(const AnyTile& tile, const TileCall& call, Byte* c) {
  if (call.update.write == Write::scale) tile.scale(call.update.beta, c, call.c_column);
  tile.write(call.update, c, call.c_column);
}

/// Writes the first rows and columns of a tile, a vector at a time.
template <class V, class WholeTile>
void write_edge(const WholeTile& tile, const TileCall& call, Index columns, Byte* c) {
  for (Index j = 0; j < columns; ++j)
    for (Index v = 0; v * V::lanes < call.rows; ++v) {
      Tile<V, 1, 1, true> piece;
      piece.cover(V::least(call.rows - v * V::lanes, V::lanes));
      for (int part = 0; part < V::parts; ++part)
        piece.sums[part][0] = piece.load(reinterpret_cast<const Byte*>(&tile.sums[j * V::parts + part][v]), 0);
      write_tile(piece, call, c + j * call.c_column + v * V::bytes);
    }
}

template <class V>
[[gnu::always_inline]] inline bool is_whole(const TileCall& call, Index columns) {
  return call.rows == engine_height * V::lanes && columns * V::parts == engine_width;
}

template <class V>
void multiply_tiles_by(SumRun sum_run, const TileCall& call, Index columns, const Byte* a, const Byte* b, Byte* c) {
  Tile<V, engine_height, engine_width / V::parts> tile;
  for (Index t = 0; t < call.count; ++t, a += call.a_next, b += call.b_next, c += call.c_next) {
    if (call.fetch != nullptr) tile.prefetch(*call.fetch, c);
    sum_run(a, b, call.depth, tile.sums);
    if (is_whole<V>(call, columns)) {
      write_tile(tile, call, c);
    } else {
      write_edge<V>(tile, call, columns, c);
    }
  }
}

}  // namespace tilemul::internal
