// The tile kernels: a table of every height and width, with packing and folding.
#pragma once

#include <algorithm>
#include <utility>

#include "kernels/generic/mix.hpp"
#include "kernels/generic/pack.hpp"
#include "kernels/generic/shallow.hpp"
#include "kernels/generic/stream.hpp"
#include "kernels/generic/tile.hpp"

namespace tilemul::internal {

template <class V, int height, bool ragged, bool transposing, int... column>
consteval TilesOfHeight tiles_of_height(std::integer_sequence<int, column...> /*widths*/) {
  return {height, sizeof...(column), {multiply_tiles<V, height, column + 1, ragged, transposing>...}};
}

/// Extends the table by the tiles of `height` vectors. A lone vector and the fastest tile get a second
/// form, for rows that fill them.
template <class V, int height, int width, bool transposing = false>
consteval void add_tiles(TileTable& table) {
  constexpr std::make_integer_sequence<int, width> widths;
  const auto add = [&](const TilesOfHeight& tiles, int rows) {
    if (rows <= table.rows) return;
    const int index = table.rows == 0 ? 0 : table.height_of[table.rows] + 1;
    table.heights[index] = tiles;
    while (table.rows < rows) table.height_of[++table.rows] = index;
    for (int columns = 1; columns <= width; ++columns) table.tallest[columns] = rows;
  };
  if constexpr (height == 1 || height == V::Isa::tile_vectors) {
    if constexpr (V::lanes > 1) add(tiles_of_height<V, height, true, transposing>(widths), height * V::lanes - 1);
    add(tiles_of_height<V, height, false, transposing>(widths), height * V::lanes);
  } else {
    add(tiles_of_height<V, height, (V::lanes > 1), transposing>(widths), height * V::lanes);
  }
}

/// A few rows use a narrower vector: it needs no mask where it fits, and crosses fewer cache lines where it does not.
template <class V, int height>
consteval void add_tiles_up_to(TileTable& table) {
  if constexpr (height > 1) {
    add_tiles_up_to<V, height - 1>(table);
  } else if constexpr (V::bytes > 16) {
    add_tiles_up_to<typename V::Half, 1>(table);
  }
  if constexpr (widest_tile<V>(height) > 0) add_tiles<V, height, widest_tile<V>(height)>(table);
}

template <class V>
double multiply_add_only(Index steps) {
  constexpr int chains = V::Isa::registers * 3 / 4;
  volatile typename V::Real opaque = 0.5;
  const typename V::Raw half = V::all(opaque);
  typename V::Raw sums[chains];
#pragma GCC unroll 64
  for (auto& sum : sums) sum = V::all(opaque);
  for (Index step = 0; step < steps; ++step)
#pragma GCC unroll 64
    for (auto& sum : sums) sum = V::fma(sum, half, half);
#pragma GCC unroll 64
  for (auto& sum : sums) opaque = sum[0] + sum[V::reals - 1];
  return 2.0 * V::reals * chains * static_cast<double>(steps);
}

template <class V>
consteval TileKernels make_tile_kernels() {
  constexpr int height = V::Isa::tile_vectors;
  constexpr int width = widest_tile<V>(height);
  static_assert((height & (height - 1)) == 0, "strips are cut with masks");
  TileKernels kernel{};
  kernel.isa = V::Isa::name;
  kernel.type = V::type;
  kernel.lanes = V::lanes;
  kernel.tile_rows = height * V::lanes;
  kernel.tile_columns = width;
  add_tiles_up_to<V, 8>(kernel.tiles);
  add_tiles<V, 1, max_tile_columns / V::parts, true>(kernel.transposing);
  add_tiles<V, 2, (V::Isa::registers > 8 ? 4 : 2) / V::parts, true>(kernel.transposing);
  [&]<int... column>(std::integer_sequence<int, column...>) {
    ((kernel.streaming[column] = stream_run<V, column + 1>), ...);
  }
  (std::make_integer_sequence<int, max_streaming_columns / V::parts>{});
  [&]<int... p>(std::integer_sequence<int, p...>) { ((kernel.shallow[p] = multiply_shallow<V, p + 1>), ...); }
  (std::make_integer_sequence<int, max_shallow_depth / V::parts>{});
  if constexpr (requires(typename V::Raw x) { V::Isa::fma_in_place(x, x, x); })
    kernel.packed = multiply_tiles<V, height, width, false, false, true>;
  kernel.pack = pack_micropanels<V>;
  kernel.pack_transposing = pack_micropanels_transposing<V>;
  kernel.fold = fold_sums<V>;
  kernel.gather = mix<V, true>;
  kernel.spread = mix<V, false>;
  kernel.peak = multiply_add_only<V>;
  return kernel;
}

template <class V>
struct TileFamily {
  static consteval TileKernels kernels() { return make_tile_kernels<V>(); }
};

}  // namespace tilemul::internal
