// Cholesky's factorisation A = L L', a run of columns at a time:
//
//   | A11     | = | L11   | | L11' L21' |      L21 = A21 inv(L11')
//   | A21 A22 |   | L21 I | |      S22  |      S22 = A22 - L21 L21'
//
// An upper triangle is the lower one of the transposed matrix.
#include "linalg/systems/cholesky.hpp"

#include <cmath>
#include <cstring>

#include "cpu/gemm/gemm.hpp"
#include "device/trailing.hpp"
#include "linalg/systems/work.hpp"
#include "linalg/triangular.hpp"
#include "runtime/workspace.hpp"

namespace tilemul::internal::linalg {
namespace {

[[gnu::noinline]] Index factor_run(const Matrix& a) {
  const PanelKernels& kernels = panel_kernels(a.type);
  alignas(cache_line) Byte local[40 << 10];
  const Index bytes = kernels.cholesky_bytes(a.rows, a.type);
  if (bytes <= Index{sizeof(local)}) return kernels.cholesky(a, a.rows <= kernels.strip_rows / 2 ? nullptr : local);
  return kernels.cholesky(a, Workspace(bytes).data());
}

/// A22 -= L21 L21', and then factors the first run of A22. Returns how many of its columns are complete.
Index update_and_factor(const Matrix& l21, const Matrix& a22, int requested) {
  const Range first{0, std::min(a22.rows, run_length)};
  const int threads = threads_for(product_cycles(a22.type, a22.rows, a22.rows, run_length) / 2, requested);
  // To look ahead, the thread with the top rows takes fewer, and factors while the others finish. Areas are counted
  // twice, and the factorisation costs as much as half a run's square.
  const auto area = static_cast<double>(a22.rows * a22.rows), extra = run_length * run_length / 2.0;
  const auto end_of = [&](Index task) {
    const double rows = std::sqrt(std::max(0.0, (area + extra) * static_cast<double>(task + 1) / threads - extra));
    return task + 1 == threads ? a22.rows : static_cast<Index>(rows) & -16;
  };
  if (threads == 1 || end_of(0) < run_length) {
    cpu::gemm(-1, l21, l21.adjoint(), 1, a22, threads);
    return factor_run(a22.block(first, first));
  }
  Index done = 0;
  parallel_for(threads, threads, [&](Index task) {
    const Range rows{task == 0 ? 0 : end_of(task - 1), end_of(task)}, before{0, rows.begin};
    const Matrix own = l21.row_block(rows);
    cpu::gemm(-1, own, own.adjoint(), 1, a22.block(rows, rows), 1);
    cpu::gemm(-1, own, l21.row_block(before).adjoint(), 1, a22.block(rows, before).general(), 1);
    if (task == 0) done = factor_run(a22.block(first, first));
  });
  return done;
}

/// L21 = A21 inv(L11')
void solve_below(const Matrix& l11, const Matrix& a21, int threads) {
  eliminate(l11.with(Structure::triangular, true).conjugated(), a21.transposed(), threads);
}

[[gnu::noinline]] bool factor_with_devices(const Matrix& a, int threads, Index& done) {
  const device::Elimination cholesky{
      .kind = device::Elimination::cholesky, .a = a, .right = a.general().adjoint(), .threads = threads};
  return device::divert(cholesky, [&](device::Trailing& trailing, Range run) {
    done = run.begin + factor_run(a.block(run, run));
    if (done == run.end) solve_below(a.block(run, run), a.block({run.end, a.rows}, run).general(), trailing.threads());
    return done == run.end;
  });
}

[[gnu::noinline]] Index factor_runs(const Matrix& a, int threads, bool routed) {
  // The caller need not set the diagonal's imaginary parts, and they must raise no flag in gemm.
  const Index half = size_of(a.type) / 2;
  for (Index i = 0; i < a.rows && is_complex(a.type); ++i) std::memset(a.view.at(i, i) + half, 0, half);
  if (Index done = 0; routed && factor_with_devices(a, threads, done)) return done;
  Index done = factor_run(a.block({0, run_length}, {0, run_length}));
  for (Index j = 0; done == j + run_length && done < a.rows; j += run_length) {
    const auto [l11, a21, a22] = a.block({j, a.rows}, {j, a.rows}).split_lower(run_length);
    solve_below(l11, a21, threads);
    done += update_and_factor(a21, a22, threads);
  }
  return done;
}

}  // namespace

Index cholesky(const Matrix& a, int threads, bool routed) {
  const Matrix lower = a.view.lower ? a.block({0, a.rows}, {0, a.rows}) : a.transposed();
  if (a.rows <= tiny_cholesky_rows && !is_complex(a.type)) return panel_kernels(a.type).tiny_cholesky(lower);
  return a.rows <= run_length ? factor_run(lower) : factor_runs(lower, threads, routed);
}

void cholesky_solve(const Matrix& factor, const Matrix& b, int threads, bool routed) {
  const Matrix l = (factor.view.lower ? factor : factor.adjoint()).with(Structure::triangular, true);
  eliminate_twice(l, l.adjoint(), b, threads, routed);
}

}  // namespace tilemul::internal::linalg
