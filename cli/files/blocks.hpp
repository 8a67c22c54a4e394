// A product in blocks that fit in memory, with the bits of the whole one.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "files/stored_matrix.hpp"
#include "tilemul/tilemul.hpp"

namespace tilemul::files {

/// C is made a panel at a time, in the order of its file. A panel has whole rows, or a part of one row.
struct Blocks {
  Index rows, panel_columns;  ///< of a panel
  Index columns, depth;       ///< of a block of B
};

/// Gives half of `elements` to the panel, and a quarter each to a block of A and of B. m and n are positive.
inline Blocks choose_blocks(Index m, Index n, Index k, Index elements) {
  // Cutting k only between runs, and adding onto C with beta = 1, is the library's own order.
  constexpr Index run_length = 256;
  const auto whole_runs = [&](Index depth) {
    return std::min(std::max(depth / run_length, Index{1}) * run_length, std::max(k, Index{1}));
  };
  const Index block = elements / 4;
  const Index side = std::max(block / whole_runs(static_cast<Index>(std::sqrt(static_cast<double>(block)))), Index{1});
  const Index panel_columns = std::clamp(2 * block, Index{1}, n);
  const Index rows = std::clamp(2 * block / n, Index{1}, std::min(m, side));
  const Index columns = std::min(panel_columns, side);
  return {rows, panel_columns, columns, whole_runs(block / std::max(rows, columns))};
}

/// Hands each panel of A B to `emit(elements, count)`, and after each block the share that is done to `advance`.
/// The matrices are read as elements of A and B, and summed in T.
template <class A, class B, class T, class Emit, class Advance>
void multiply_in_blocks(const StoredMatrix& a, const StoredMatrix& b, std::array<Index, 2> zero_points,
                        Index memory_bytes, const Options& options, const Emit& emit, const Advance& advance) {
  const Index m = a.rows(), n = b.columns(), k = a.columns();
  if (m == 0 || n == 0) return;
  const Blocks blocks = choose_blocks(m, n, k, memory_bytes / Index{sizeof(T)});
  const auto each = [](Span whole, Index step, const auto& body) {
    for (Index done = 0; done < whole.size; done += step)
      body(Span{whole.first + done, std::min(step, whole.size - done)});
  };
  const auto share = [](Span part, Index whole) { return static_cast<double>(part.size) / static_cast<double>(whole); };

  std::vector<T> panel(static_cast<std::size_t>(blocks.rows * blocks.panel_columns));  // stays zero if k is 0
  std::vector<A> a_buffer;
  std::vector<B> b_buffer;
  double done = 0;
  each({0, m}, blocks.rows, [&](Span rows) {
    each({0, n}, blocks.panel_columns, [&](Span panel_columns) {
      const View<T> c = row_major(panel.data(), rows.size, panel_columns.size);
      each({0, k}, blocks.depth, [&](Span depth) {
        const View<const A> a_block = a.block(rows, depth, a_buffer).with_zero_point(zero_points[0]);
        each(panel_columns, blocks.columns, [&](Span columns) {
          gemm(1, a_block, b.block(depth, columns, b_buffer).with_zero_point(zero_points[1]), depth.first == 0 ? 0 : 1,
               c.block(0, columns.first - panel_columns.first, rows.size, columns.size), options);
          advance(done += share(rows, m) * share(columns, n) * share(depth, k));
        });
      });
      emit(panel.data(), rows.size * panel_columns.size);
    });
  });
}

}  // namespace tilemul::files
