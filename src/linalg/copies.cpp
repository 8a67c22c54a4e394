// A block is moved, and then scaled while it is in the cache.
#include "linalg/copies.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/gemm/limits.hpp"
#include "cpu/gemm/pack.hpp"
#include "linalg/vectors.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"
#include "runtime/workspace.hpp"

namespace tilemul::internal::linalg {
namespace {

/// Of a block that is transposed. One that is not has as many bytes, in columns as long as they come.
constexpr Index block_rows = 128, block_row_bytes = 256;

bool by_columns(const Matrix& a) { return a.view.row_stride == size_of(a.type); }

/// B = alpha A, one vector after another. A may be B.
void scale_block(Scalar alpha, const Matrix& a, const Matrix& b) {
  const auto scale_vector = [&](const Matrix& x, const Matrix& y) __attribute__((always_inline)) {
    const bool copies = x.view.conjugate || (alpha.is(1) && x.view.data != y.view.data);
    if (copies) copy(x, y, 1);
    if (!alpha.is(1)) scale(alpha, copies ? y : x, y, 1);
  };
  const Index column = b.rows * size_of(b.type), size = b.rows * b.columns;
  if (a.view.column_stride == column && b.view.column_stride == column)
    return scale_vector({a.type, size, 1, a.view}, {b.type, size, 1, b.view});
  constexpr Index shortest_column = 6;  // that repays a call
  if (b.rows < std::min(shortest_column, b.columns)) {
    for (const Range i : split(b.rows, 1)) scale_vector(a.row_block(i).transposed(), b.row_block(i).transposed());
  } else {
    for (const Range j : split(b.columns, 1)) scale_vector(a.column_block(j), b.column_block(j));
  }
}

/// What remains of B = alpha A once the elements have moved.
void finish(Scalar alpha, const Matrix& a, const Matrix& b) {
  if (a.view.conjugate || !alpha.is(1)) scale_block(alpha, b.conjugated(a.view.conjugate), b);
}

[[gnu::flatten]] void copy_scaled(Scalar alpha, const Matrix& a, const Matrix& b) {
  if (by_columns(a)) return scale_block(alpha, a, b);
  cpu::copy(tile_kernels(a.type), a.view, b.view, b.rows, b.columns);
  finish(alpha, a, b);
}

/// Calls `visit(down, across)` for each block of B, on as many threads as a copy of it repays.
void for_each_block(const Matrix& b, Index height, Index width, const auto& visit) {
  if (b.rows <= height && b.columns <= width) return visit(Range{0, b.rows}, Range{0, b.columns});
  const double bytes = 2.0 * static_cast<double>(b.rows * b.columns * size_of(b.type));
  const double cycles = bytes / cpu::rates::passed_bytes_per_cycle;
  const Index down = ceil_div(b.rows, height), count = down * ceil_div(b.columns, width);
  const int threads = threads_for(cycles, 0);
  const Index tasks = std::min(count, tasks_for(cycles, threads));
  parallel_for(tasks, threads, [&](Index task) {
    const Range own = part(count, tasks, task);
    for (Index i = own.begin; i < own.end; ++i)
      visit(piece(b.rows, height, i % down), piece(b.columns, width, i / down));
  });
}

/// Each block under the diagonal changes places with its mirror image.
void transpose_square(const Matrix& b) {
  constexpr Index side = 32, largest_element = 16;
  const auto move = [](const Matrix& from, const Matrix& to) __attribute__((always_inline)) {
    cpu::copy(tile_kernels(to.type), from.view, to.view, to.rows, to.columns);
  };
  for_each_block(b, side, side, [&](Range down, Range across) {
    if (down.begin < across.begin) return;
    alignas(cache_line) Byte memory[side * side * largest_element];
    const Matrix lower = b.block(down, across), upper = b.transposed().block(down, across);
    const Matrix held = dense(b.type, lower.rows, lower.columns, memory, lower.rows * size_of(b.type));
    move(upper, held);
    if (down.begin != across.begin) move(lower, upper);
    move(held, lower);
  });
}

/// Changes the leading dimension, in the order that overwrites no column before it has moved.
void move_columns(Scalar alpha, const Matrix& a, const Matrix& b) {
  for (Index step = 0; step < b.columns; ++step) {
    const Index j = b.view.column_stride < a.view.column_stride ? step : b.columns - 1 - step;
    std::memmove(b.view.at(0, j), a.view.at(0, j), b.rows * size_of(b.type));
    finish(alpha, a, b.column_block({j, j + 1}));
  }
}

/// Transposes with no memory. Each element displaces the next, in a chain that starts outside B and ends outside A, or
/// in a cycle, which is taken from its lowest address.
void follow_cycles(const Matrix& a, const Matrix& b) {
  const Index element = size_of(b.type), lda = a.view.row_stride, ldb = b.view.column_stride;
  const auto in_a = [&](Index at) { return at / lda < a.rows && at % lda < a.columns * element; };
  const auto in_b = [&](Index at) { return at / ldb < b.columns && at % ldb < b.rows * element; };
  const auto target = [&](Index at) { return at / lda * element + at % lda / element * ldb; };
  const auto leads_cycle = [&](Index start) {
    Index at = target(start);
    while (at > start && in_a(at)) at = target(at);
    return at == start;
  };
  for (Index i = 0; i < a.rows; ++i)
    for (Index j = 0; j < a.columns; ++j) {
      const Index start = i * lda + j * element;
      if (in_b(start) && !leads_cycle(start)) continue;
      Byte carried[2 * sizeof(double)];
      std::memcpy(carried, b.view.data + start, element);
      Index at = start;
      do {
        at = target(at);
        std::swap_ranges(carried, carried + element, b.view.data + at);
      } while (at != start && in_a(at));
    }
}

}  // namespace

void copy_matrix(Scalar alpha, const Matrix& a, const Matrix& b) {
  if (b.empty()) return;
  if (alpha.is(0)) return cpu::set_zero(b);
  const Index element = size_of(b.type), block_bytes = block_rows * block_row_bytes;
  if (b.rows * b.columns * element <= block_bytes) return copy_scaled(alpha, a, b);
  const Index tallest =
      by_columns(a) ? block_bytes / element : block_bytes / std::min(b.columns * element, block_row_bytes);
  const Index height = std::min(b.rows, tallest);
  for_each_block(b, height, block_bytes / element / height,
                 [&](Range down, Range across) { copy_scaled(alpha, a.block(down, across), b.block(down, across)); });
}

void copy_in_place(Scalar alpha, const Matrix& a, const Matrix& b) {
  if (b.empty() || alpha.is(0)) return copy_matrix(alpha, a, b);
  const auto scale_in_place = [&] {
    if (a.view.conjugate || !alpha.is(1)) copy_matrix(alpha, b.conjugated(a.view.conjugate), b);
  };
  if (by_columns(a) && a.view.column_stride == b.view.column_stride) return scale_in_place();
  if (by_columns(a)) return move_columns(alpha, a, b);
  if (b.rows == b.columns && a.view.row_stride == b.view.column_stride) {
    transpose_square(b);
    return scale_in_place();
  }
  const Index column = b.rows * size_of(b.type);
  Workspace workspace(column * b.columns);
  if (workspace.data() == nullptr) {
    follow_cycles(a, b);
    return scale_in_place();
  }
  const Matrix held = dense(b.type, b.rows, b.columns, workspace.data(), column);
  copy_matrix(alpha, a, held);
  copy_matrix(1, held, b);
  constexpr Index most_kept = 16 << 20;
  if (column * b.columns > most_kept) workspace.release();
}

}  // namespace tilemul::internal::linalg
