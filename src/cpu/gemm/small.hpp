// One run, in strips: each is one tile high, and stays in L1 while it crosses B. Products too small to
// plan reach their tiles this way in a few branches, with no allocation, lock or atomic write.
#pragma once

#include "cpu/gemm/cost.hpp"

namespace tilemul::internal::cpu {

/// Whether a small product's tiles read A where it is.
[[gnu::always_inline]] inline bool reads_in_place(const Problem& problem) {
  return problem.a.row_stride == size_of(problem.type) &&
         (problem.n <= 2 * max_tile_columns || !conflicts(problem.a.column_stride, problem.k));
}

/// Whether a small product's columns of C repay loading their part of B, and are enough to repay a copy of A.
[[gnu::always_inline]] inline bool is_shallow(const TileKernels& kernel, const Problem& problem) {
  const Index parts = parts_of(problem.type), terms = problem.k * parts;
  return terms <= max_shallow_depth && problem.m * parts > 2 * terms * kernel.lanes + kernel.lanes / 2 &&
         (problem.a.row_stride == size_of(problem.type) ? problem.n * parts >= 3 * terms + 2
                                                        : problem.n + 1 >= problem.k);
}

/// Columns also spare a triangle its diagonal tiles.
inline bool is_shallow_triangle(const TileKernels& kernel, const Problem& problem) {
  return problem.k * parts_of(problem.type) <= max_shallow_depth &&
         (problem.a.row_stride == size_of(problem.type) || problem.m > kernel.lanes);
}

/// The next strip of a small product. Few columns leave registers for a taller tile, which hides the fma's latency; and
/// one tile takes all the rows that are left if it can be that tall and still efficient.
inline Index strip_rows(const TileKernels& kernel, Index rows, Index columns) {
  if (rows <= kernel.tile_rows) return rows;
  if (rows <= kernel.tiles.tallest[std::min<Index>(columns, 4)]) return rows;
  if (columns >= kernel.tile_columns) return kernel.tile_rows;
  const Index tallest = kernel.tiles.tallest[columns];
  return rows >= 2 * tallest ? tallest : (rows / 2 + kernel.lanes - 1) & -Index{kernel.lanes};
}

/// Calls `emit(function, first_column)` for the one or two widths of tile that cover a strip, which differ by a
/// column, with `call` set up for each.
template <class Emit>
[[gnu::always_inline]] inline void cover_strip(const TilesOfHeight& tiles, Index columns, TileCall& call,
                                               const Emit& emit) {
  if (columns <= tiles.columns) {
    call.count = 1;
    return emit(tiles.by_width[columns - 1], 0);
  }
  const auto n = static_cast<std::uint16_t>(columns);  // a narrow division is several times as fast
  const auto across = static_cast<std::uint16_t>(static_cast<std::uint16_t>(n + tiles.columns - 1) /
                                                 static_cast<std::uint16_t>(tiles.columns));
  const Index narrow = n / across;
  const Index wide_tiles = n % across;
  const auto cover = [&](Index count, Index width, Index first) {
    call.count = count;
    call.b_next = width * call.b_column;
    call.c_next = width * call.c_column;
    emit(tiles.by_width[width - 1], first);
  };
  if (wide_tiles > 0) cover(wide_tiles, narrow + 1, 0);
  cover(across - wide_tiles, narrow, wide_tiles * (narrow + 1));
}

/// `call` describes the whole product, as `tile_call_of` makes it, with an `a_ahead` if A is worth prefetching.
void multiply_small_in_place(const TileKernels& kernel, TileCall& call, Index columns, const Byte* a, const Byte* b,
                             Byte* c);
void multiply_small_packing(const TileKernels& kernel, TileCall& call, Index columns, const Byte* a, const Byte* b,
                            Byte* c);
void multiply_shallow(const TileKernels& kernel, TileCall& call, Index columns, const Byte* a, const Byte* b,
                      const View& c);

/// The same for one triangle of C.
void multiply_small_triangle(const TileKernels& kernel, const Problem& problem, bool in_place);

[[gnu::always_inline]] inline void multiply_small(const TileKernels& kernel, const Problem& problem) {
  TileCall call = tile_call_of(problem);
  const Byte* a = problem.a.data;
  const Byte* b = problem.b.data;
  const bool in_place = reads_in_place(problem);
  if (in_place && problem.m <= kernel.tiles.rows) {
    const TilesOfHeight& tiles = kernel.tiles[problem.m];
    if (problem.n <= tiles.columns) return tiles.by_width[problem.n - 1](call, a, b, problem.c.data);
  }
  if (is_shallow(kernel, problem)) return multiply_shallow(kernel, call, problem.n, a, b, problem.c.from(0, 0));
  if (in_place) return multiply_small_in_place(kernel, call, problem.n, a, b, problem.c.data);
  multiply_small_packing(kernel, call, problem.n, a, b, problem.c.data);
}

}  // namespace tilemul::internal::cpu
