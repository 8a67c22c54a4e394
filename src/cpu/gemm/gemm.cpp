#include "cpu/gemm/gemm.hpp"

#include <cstring>

#include "cpu/gemm/loops.hpp"
#include "cpu/gemm/pack.hpp"
#include "runtime/scratch.hpp"
#include "runtime/threads.hpp"
#include "runtime/topology.hpp"

namespace tilemul::internal::cpu {
namespace {

/// Clears the imaginary parts of a Hermitian C's diagonal after `change`, and before it too: the caller need not set
/// them, and they must raise no flag.
template <class Change>
[[gnu::always_inline]] inline void with_real_diagonal(const Matrix& c, const Change& change) {
  const Index count = c.view.structure == Structure::hermitian && is_complex(c.type) ? c.columns : 0;
  const Index half = size_of(c.type) / 2;
  const auto clear = [&] {
    Byte* part = c.view.data + half;
    const Index step = c.view.row_stride + c.view.column_stride;
    for (Index i = 0; i < count; ++i, part += step) {
      std::memset(part, 0, 4);
      std::memset(part + half - 4, 0, 4);
    }
  };
  clear();
  change();
  clear();
}

/// Writes a small product's one symmetric or Hermitian operand out in full, and goes on in strips. False if there is no
/// memory for that.
[[gnu::noinline]] bool multiply_written_out(const TileKernels& kernel, const Problem& problem) {
  constexpr Index room = Index{16} << 10;
  alignas(cache_line) Byte local[room];
  const Index element = size_of(problem.type);
  const Index column = packed_step(problem.k, problem.type);
  Byte* buffer = problem.k * column <= room ? local : scratch(Scratch::panel, problem.k * column);
  if (buffer == nullptr) return false;
  const bool left = !problem.a.general();
  const View& square = left ? problem.a : problem.b;
  pack(kernel, square, problem.k, problem.k, {buffer, 0, element, column}, problem.k);
  const Matrix full = dense(problem.type, problem.k, problem.k, buffer, column).conjugated(square.conjugate);
  multiply_small(kernel, problem_of(problem.alpha, left ? full : problem.left(), left ? problem.right() : full,
                                    problem.beta, problem.output()));
  return true;
}

/// A small product with a structured matrix, whose C has contiguous rows. At worst it needs blocks, but no planning.
void multiply_structured(const TileKernels& kernel, const Problem& problem) {
  if (problem.c.general() && problem.a.general() != problem.b.general() && multiply_written_out(kernel, problem))
    return;
  with_real_diagonal(problem.output(), [&] {
    if (problem.a.general() && problem.b.general() && is_shallow_triangle(kernel, problem)) {
      TileCall call = tile_call_of(problem);
      return multiply_shallow(kernel, call, problem.n, problem.a.data, problem.b.data, problem.c);
    }
    if (problem.a.general() && problem.b.general())
      return multiply_small_triangle(kernel, problem, reads_in_place(problem));
    multiply_serial({kernel, single_block_plan(problem, kernel), problem});
  });
}

void plan_and_multiply(const Problem& problem) {
  Plan plan = recall_plan(problem, this_machine(problem.type, problem.threads));
  if (worth_waking(plan.threads, plan.cycles * plan.threads) < plan.threads)
    plan = recall_plan(problem, this_machine(problem.type, 1));
  multiply_planned(plan.transposed ? problem.transposed() : problem, plan);
}

void multiply_normalised(const Problem& problem) {
  const TileKernels& kernel = tile_kernels(problem.type);
  const auto [way, transposed] = dispatch_of(problem);
  switch (way) {
    case Dispatch::scaling: return scale(problem.beta, problem.output());
    case Dispatch::planned: return plan_and_multiply(problem);
    case Dispatch::small: return multiply_small(kernel, transposed ? problem.transposed() : problem);
    case Dispatch::structured:
      if (transposed) return multiply_structured(kernel, problem.transposed());
      return multiply_structured(kernel, problem);
  }
}

}  // namespace

void gemm(const Problem& problem) {
  if (is_normalised(problem) || !problem.multiplies()) return multiply_normalised(problem);
  multiply_normalised(normalised(problem));
}

void scale(Scalar factor, const Matrix& c) {
  if (c.empty() || factor.is(1)) return;
  const Matrix upright =
      std::abs(c.view.row_stride) > std::abs(c.view.column_stride) && c.columns > 1 ? c.transposed() : c;
  const Update update{0, factor, factor.is(0) ? Write::replace : Write::scale};
  with_real_diagonal(
      c, [&] { tile_kernels(c.type).fold(update, nullptr, 0, upright.view, upright.rows, upright.columns); });
}

Machine this_machine(Type type, int threads) {
  threads = thread_limit(threads);
  return {&tile_kernels(type), caches(), threads, threads > 1 ? &topology() : nullptr};
}

void multiply_planned(const Problem& problem, const Plan& plan) {
  with_real_diagonal(problem.output(), [&] { multiply_parallel({tile_kernels(problem.type), plan, problem}); });
}

}  // namespace tilemul::internal::cpu
