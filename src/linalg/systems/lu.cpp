// LU with partial pivoting. Once a panel of columns is factored, it updates those after it:
//
//   P | A11 A12 | = | L11   | | U11 U12 |      U12 = inv(L11) A12
//     | A21 A22 |   | L21 I | |     S22 |      S22 = A22 - L21 U12
//
// A panel of a whole run updates by gemm. Within a run each sum starts from its element of A, so any cut gives the bits
// of the textbook loop: one thread cuts by halves, and a team in narrow panels.
#include "linalg/systems/lu.hpp"

#include "cpu/gemm/gemm.hpp"
#include "cpu/triangular/exchange.hpp"
#include "device/trailing.hpp"
#include "linalg/systems/work.hpp"
#include "linalg/triangular.hpp"

namespace tilemul::internal::linalg {
namespace {

constexpr Index team_panel = 32;
constexpr Index solved_together = 96;  // columns, which stay in L2 beside L11
constexpr Index column_unit = 12;      // that tiles of any width cover

/// `panel` and `rest` have the same rows, from the panel's diagonal down. Without pivots, the rows are exchanged
/// already.
void update(const Matrix& panel, const Pivots& pivots, const Matrix& rest, int threads) {
  const PanelKernels& kernels = panel_kernels(rest.type);
  const Range top{0, panel.columns}, bottom{panel.columns, panel.rows};
  const Matrix l11 = panel.row_block(top), l21 = panel.row_block(bottom);
  const Matrix u12 = rest.row_block(top), a22 = rest.row_block(bottom);
  const auto solve = [&](Range columns) {
    for (const Range some : split(columns, solved_together)) {
      if (pivots.data != nullptr) cpu::swap_rows(rest.column_block(some), pivots, top);
      kernels.eliminate(l11, u12.column_block(some));
    }
  };
  if (threads == 1) {
    solve({0, rest.columns});
  } else {
    share(rest.columns, solved_together / 2, product_cycles(rest.type, top.end, rest.columns, top.end) / 2, threads,
          solve);
  }
  if (panel.columns == run_length) return cpu::gemm(-1, l21, u12, 1, a22, threads);
  if (threads == 1) return kernels.subtract(l21, u12, a22);
  share(a22.rows, kernels.strip_rows, product_cycles(a22.type, a22.rows, a22.columns, top.end), threads,
        [&](Range rows) { kernels.subtract(l21.row_block(rows), u12, a22.row_block(rows)); });
}

void factor_halves(const Matrix& a, const Pivots& pivots, int threads) {
  const PanelKernels& kernels = panel_kernels(a.type);
  if (a.columns <= kernels.leaf_columns) return kernels.lu(a, pivots, false);
  const Index unit =
      a.columns > kernels.strip_rows ? std::max(kernels.strip_rows, kernels.leaf_columns) : kernels.leaf_columns;
  const Range left{0, (a.columns / 2 + unit - 1) & -unit}, right{left.end, a.columns};
  factor_halves(a.column_block(left), pivots, threads);
  update(a.column_block(left), pivots, a.column_block(right), threads);
  factor_halves(a.block({left.end, a.rows}, right), pivots.from(left.end), threads);
  cpu::swap_rows(a.column_block(left), pivots, right);
}

/// A has no more columns than rows.
void factor(const Matrix& a, const Pivots& pivots, int requested) {
  const Index n = a.columns;
  // Within a run, the cores pass each other all that they compute, which takes as long as several calls.
  constexpr double passing = 8;
  const double cycles = product_cycles(a.type, a.rows - n / 3, n, n) / 2;
  const int threads = threads_for(cycles / passing, requested);
  if (n <= (threads == 1 ? run_length : 2 * team_panel)) return factor_halves(a, pivots, threads);

  const Index width = n > run_length ? run_length : team_panel;
  const auto from = [&](Index row, Range columns) { return a.block({row, a.rows}, columns); };
  factor(a.column_block({0, width}), pivots, threads);
  for (const Range next : split({width, n}, width)) {
    const Range panel{next.begin - width, next.begin};
    const auto update_columns = [&](Range columns, int team) {
      update(from(panel.begin, panel), pivots.from(panel.begin), from(panel.begin, columns), team);
    };
    const auto factor_next = [&](int team) { factor(from(next.begin, next), pivots.from(next.begin), team); };
    // To look ahead, one thread updates fewer columns and then factors the next panel, which costs as much as
    // updating about its own width.
    const Index fair = (n - next.begin + width) / threads - width;
    if (threads == 1 || 2 * fair < width || next.end == n) {
      update_columns({next.begin, n}, threads);
      factor_next(threads);
      continue;
    }
    const Index ahead = std::max(next.end, next.begin + round_down(fair, column_unit));
    parallel_for(threads, threads, [&](Index task) {
      if (task == 0) {
        update_columns({next.begin, ahead}, 1);
        factor_next(1);
      } else if (const Range own = part(n - ahead, threads - 1, task - 1, column_unit); !own.empty()) {
        update_columns({ahead + own.begin, ahead + own.end}, 1);
      }
    });
  }
  // Each column of L takes all of its later exchanges at once.
  const Index groups = (n - 1) / width * width / team_panel;
  parallel_for(groups, threads, [&](Index group) {
    const Range columns = piece(n, team_panel, group);
    cpu::swap_rows(a.column_block(columns), pivots, {round_up(columns.end, width), n});
  });
}

[[gnu::noinline]] bool factor_with_devices(const Matrix& a, const Pivots& pivots, int threads) {
  const device::Elimination lu{
      .kind = device::Elimination::lu, .a = a, .right = a, .pivots = pivots, .threads = threads};
  return device::divert(lu, [&](device::Trailing& trailing, Range run) {
    factor(a.block({run.begin, a.rows}, run), pivots.from(run.begin), trailing.threads());
    trailing.exchange(run);
    update(a.block(run, run), {}, a.block(run, {run.end, a.columns}), trailing.threads());  // U12 = inv(L11) A12
    return true;
  });
}

}  // namespace

Index lu_in_panels(const Matrix& a, const Pivots& pivots, int threads, bool routed) {
  const Index size = std::min(a.rows, a.columns);
  if (size == 0) return 0;
  if (routed && factor_with_devices(a, pivots, threads)) return before_zero_on_diagonal(a);
  const PanelKernels& kernels = panel_kernels(a.type);
  // A few columns do not repay the copy that `short_lu` makes.
  if (a.rows <= kernels.short_rows && size > std::max<Index>(4, a.rows / 3)) {
    kernels.short_lu(a.column_block({0, size}), pivots, rounds_products(a.type, a.rows, a.columns));
  } else if (a.columns <= std::min(size, kernels.leaf_columns)) {
    kernels.lu(a, pivots, rounds_products(a.type, a.rows, a.columns));
  } else if (size <= team_panel && a.rows <= run_length) {
    factor_halves(a.column_block({0, size}), pivots, 1);
  } else {
    factor(a.column_block({0, size}), pivots, threads);
  }
  if (a.columns > size) {
    const Matrix beyond = a.column_block({size, a.columns});
    swap_rows(beyond, pivots, {0, size}, false, threads);
    for (const Range run : split(size, run_length))
      update(a.block({run.begin, size}, run), {}, beyond.row_block({run.begin, size}), threads);
  }
  return before_zero_on_diagonal(a);
}

void lu_solve(const Matrix& factors, bool transposed, const Pivots& pivots, const Matrix& b, int threads, bool routed) {
  using enum Structure;
  if (!transposed) swap_rows(b, pivots, {0, b.rows}, false, threads);
  eliminate_twice(factors.with(transposed ? triangular : unit_triangular, true),
                  factors.with(transposed ? unit_triangular : triangular, false), b, threads, routed);
  if (transposed) swap_rows(b, pivots, {0, b.rows}, true, threads);
}

void swap_rows(const Matrix& a, const Pivots& pivots, Range rows, bool undo, int threads) {
  constexpr double exchange_cycles = 2;
  const double cycles = exchange_cycles * static_cast<double>(rows.size()) * static_cast<double>(a.columns);
  if (cycles < thread_cycles) return cpu::swap_rows(a, pivots, rows, undo);
  share(a.columns, team_panel, cycles, threads,
        [&](Range columns) { cpu::swap_rows(a.column_block(columns), pivots, rows, undo); });
}

}  // namespace tilemul::internal::linalg
