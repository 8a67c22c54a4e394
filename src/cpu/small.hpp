// One run, in strips: each is one tile high, and stays in L1 while it crosses B. Products too small to
// plan reach their tiles this way in a few branches, with no allocation, lock or atomic write.
#pragma once

#include <tuple>

#include "cpu/cost.hpp"
#include "cpu/kernel.hpp"

namespace tilemul::internal {

/// Whether a problem's operands fit any L2, and it is over before a second thread could help.
[[gnu::always_inline]] inline bool is_brief(const Problem& problem) {
  constexpr Index most_bytes = Index{128} << 10,
                  most_work = Index{512} << 10;  // bytes of A times columns; writing C counts as two values of k
  const auto [m, n, k] = std::tuple(problem.m, problem.n, problem.k);
  const Index element = size_of(problem.type);
  return (m | n | k) < 32 ||
         ((m | n) < most_strip_columns && k <= run_length && (m * k + k * n + m * n) * element <= most_bytes &&
          m * n * (k + 2) * element * parts_of(problem.type) <= most_work);
}

/// Whether a problem that multiplies takes the small path as it is oriented.
[[gnu::always_inline]] inline bool is_small(const Problem& problem) {
  return is_brief(problem) && problem.c.row_stride == size_of(problem.type) && !problem.structured() &&
         (problem.m > 2 || problem.n * problem.k <= 2048);  // else the lanes are better filled with columns
}

/// Whether its tiles read A where it is.
[[gnu::always_inline]] inline bool reads_in_place(const Problem& problem) {
  return problem.a.row_stride == size_of(problem.type) &&
         (problem.n <= 2 * max_tile_columns || !conflicts(problem.a.column_stride, problem.k));
}

/// The next strip of a small product. Few columns leave registers for a taller tile, which hides the fma's latency; and
/// one tile takes all the rows that are left if it can be that tall and still efficient.
inline Index strip_rows(const Kernel& kernel, Index rows, Index columns) {
  if (rows <= kernel.tile_rows) return rows;
  if (rows <= kernel.tiles.tallest[std::min<Index>(columns, 4)]) return rows;
  if (columns >= kernel.tile_columns) return kernel.tile_rows;
  const Index tallest = kernel.tiles.tallest[columns];
  return rows >= 2 * tallest ? tallest : (rows / 2 + kernel.lanes - 1) & -Index{kernel.lanes};
}

/// Calls `emit(function, first_column)` for the one or two lines of tiles that cover a strip, each as wide as the other
/// to within a column, with `line` set up for it.
template <class Emit>
[[gnu::always_inline]] inline void cover_strip(const TileFamily& family, Index columns, Line& line, const Emit& emit) {
  if (columns <= family.columns) {
    line.count = 1;
    return emit(family.by_width[columns - 1], 0);
  }
  const auto n = static_cast<std::uint16_t>(columns);  // a narrow division is several times as fast
  const auto tiles = static_cast<std::uint16_t>(static_cast<std::uint16_t>(n + family.columns - 1) /
                                                static_cast<std::uint16_t>(family.columns));
  const Index narrow = n / tiles;
  const Index wide_tiles = n % tiles;
  const auto cover = [&](Index count, Index width, Index first) {
    line.count = count;
    line.b_next = width * line.b_column;
    line.c_next = width * line.c_column;
    emit(family.by_width[width - 1], first);
  };
  if (wide_tiles > 0) cover(wide_tiles, narrow + 1, 0);
  cover(tiles - wide_tiles, narrow, wide_tiles * (narrow + 1));
}

/// `line` describes the whole product, as `line_of` makes it.
void multiply_small_in_place(const Kernel& kernel, Line& line, Index columns, const Byte* a, const Byte* b, Byte* c);
void multiply_small_packing(const Kernel& kernel, Line& line, Index columns, const Byte* a, const Byte* b, Byte* c);

/// The same for one triangle of C.
void multiply_small_triangle(const Kernel& kernel, const Problem& problem, bool in_place);

[[gnu::always_inline]] inline void multiply_small(const Kernel& kernel, const Problem& problem) {
  Line line = line_of(problem);
  const Byte* a = problem.a.data;
  const Byte* b = problem.b.data;
  if (!reads_in_place(problem)) return multiply_small_packing(kernel, line, problem.n, a, b, problem.c.data);
  if (problem.m <= kernel.tiles.rows) {
    const TileFamily& family = kernel.tiles[problem.m];
    if (problem.n <= family.columns) return family.by_width[problem.n - 1](line, a, b, problem.c.data);
  }
  multiply_small_in_place(kernel, line, problem.n, a, b, problem.c.data);
}

}  // namespace tilemul::internal
