// Blocked trsm and trmm. With T lower triangular, and its diagonal block T11 one run long:
//
//   | T00     | | X0 |   | B0 |
//   | T10 T11 | | X1 | = | B1 |
//
// An upper triangle is a lower one whose rows and columns are numbered from the last.
#include "linalg/triangular.hpp"

#include "cpu/gemm/gemm.hpp"
#include "cpu/triangular/triangle.hpp"
#include "device/trailing.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal::linalg {
namespace {

/// Runs `work` on parts of the right-hand sides, which are independent.
template <class Work>
void share_columns(const Matrix& b, Index tasks, Index unit, int threads, const Work& work) {
  parallel_for(tasks, threads, [&](Index task) {
    if (const Range columns = part(b.columns, tasks, task, unit); !columns.empty()) work(b.column_block(columns));
  });
}

void apply_diagonal(Triangular operation, Scalar alpha, const Matrix& t11, const Matrix& b1, int threads) {
  const Index lanes = tile_kernels(b1.type).lanes;
  share_columns(b1, std::min<Index>(threads, ceil_div(b1.columns, lanes)), lanes, threads,
                [&](const Matrix& some) { cpu::apply_triangle(operation, alpha, t11, some); });
}

void solve_blocks(Triangular operation, Scalar alpha, const Matrix& t, const Matrix& b, int threads) {
  for (const Range run : split(t.rows, run_length)) {
    const Range above{0, run.begin};
    const Matrix t10 = t.block(run, above).general(), x0 = b.row_block(above), b1 = b.row_block(run);
    if (!above.empty()) cpu::gemm(-1, t10, x0, alpha, b1, threads);                        // B1 = alpha B1 - T10 X0
    apply_diagonal(operation, above.empty() ? alpha : 1, t.block(run, run), b1, threads);  // X1 = inv(T11) B1
  }
}

/// A device takes the transposed problem, in which a run of X is a panel of columns.
[[gnu::noinline]] bool solve_with_devices(Triangular operation, Scalar alpha, const Matrix& t, const Matrix& b,
                                          int threads) {
  const device::Elimination solve{.kind = device::Elimination::solve,
                                  .a = b.transposed(),
                                  .right = t.general().transposed(),
                                  .beta = alpha,
                                  .threads = threads};
  return device::divert(solve, [&](device::Trailing& trailing, Range run) {
    apply_diagonal(operation, run.begin == 0 ? alpha : 1, t.block(run, run), b.row_block(run), trailing.threads());
    return true;
  });
}

/// From the last rows, since each block needs those above it as they were.
void multiply_blocks(Triangular operation, Scalar alpha, const Matrix& t, const Matrix& b, int threads) {
  for (Index i = ceil_div(t.rows, run_length) - 1; i >= 0; --i) {
    const Range run = piece(t.rows, run_length, i), above{0, run.begin};
    const Matrix t10 = t.block(run, above).general(), b0 = b.row_block(above), b1 = b.row_block(run);
    apply_diagonal(operation, alpha, t.block(run, run), b1, threads);  // B1 = alpha T11 B1
    if (!above.empty()) cpu::gemm(alpha, t10, b0, 1, b1, threads);     // B1 += alpha T10 B0
  }
}

[[gnu::noinline]] void apply_on_threads(Triangular operation, Scalar alpha, const Matrix& t, const Matrix& b,
                                        int requested) {
  const auto apply_blocks = operation == Triangular::multiply ? multiply_blocks : solve_blocks;
  const TileKernels& tiles = tile_kernels(b.type);
  const auto size = static_cast<double>(t.rows);
  const auto vectors = static_cast<double>(ceil_div(b.columns, tiles.lanes) * parts_of(b.type));
  const int threads =
      threads_for(size * (size / 2 / cpu::rates::pipes + cpu::rates::triangle_row_cycles) * vectors, requested);
  // Threads that own whole right-hand sides never wait for each other, but each packs all of the triangle.
  if (t.rows > run_length && b.columns < Index{threads} * run_length / 2)
    return apply_blocks(operation, alpha, t, b, threads);
  const Index unit = b.columns >= 4 * Index{threads} * tiles.tile_rows ? tiles.tile_rows : tiles.lanes;
  // A small triangle costs a task little to set up, so threads can even out their shares.
  const bool evens_out = threads > 1 && t.rows <= run_length / 2;
  const Index each = evens_out ? std::clamp<Index>(b.columns / (8 * unit * threads), 1, 8) : 1;
  share_columns(b, each * threads, unit, threads,
                [&](const Matrix& some) { apply_blocks(operation, alpha, t, some, 1); });
}

[[gnu::always_inline]] inline void apply_lower(Triangular operation, Scalar alpha, const Matrix& t, const Matrix& b,
                                               int threads, bool routed) {
  if (operation != Triangular::eliminate && b.rows <= tiny_triangle_rows &&
      b.rows * b.columns <= cpu::limits::tiny_triangle_elements)
    return triangle_kernels(b.type).apply_tiny(operation == Triangular::solve, alpha, t, b);
  if (cpu::skips_planner(b.type, b.rows, b.columns, b.rows)) return cpu::apply_triangle(operation, alpha, t, b);
  if (routed && operation != Triangular::multiply && solve_with_devices(operation, alpha, t, b, threads)) return;
  apply_on_threads(operation, alpha, t, b, threads);
}

}  // namespace

void triangular(Triangular operation, Scalar alpha, const Matrix& t, const Matrix& b, int threads, bool routed) {
  if (b.empty()) return;
  if (alpha.is(0)) return cpu::set_zero(b);
  if (t.view.lower) return apply_lower(operation, alpha, t, b, threads, routed);
  apply_lower(operation, alpha, t.rows_reversed().columns_reversed().with(t.view.structure, true), b.rows_reversed(),
              threads, routed);
}

}  // namespace tilemul::internal::linalg
