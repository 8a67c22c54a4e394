#include "cpu/multiply.hpp"

#include <cstring>

#include "cpu/loops.hpp"
#include "cpu/pack.hpp"
#include "runtime/pool.hpp"
#include "runtime/scratch.hpp"
#include "runtime/settings.hpp"

namespace tilemul::internal {
namespace {

/// Clears the imaginary parts of a Hermitian C's diagonal after `update`, and before it too: the caller need not set
/// them, and they must raise no flag.
template <class Update>
void with_real_diagonal(const Problem& problem, const Update& update) {
  const Index count = problem.c.structure == Structure::hermitian && is_complex(problem.type) ? problem.n : 0;
  const Index half = size_of(problem.type) / 2;
  const auto clear = [&] {
    Byte* part = problem.c.data + half;
    const Index step = problem.c.row_stride + problem.c.column_stride;
    for (Index i = 0; i < count; ++i, part += step) half == 4 ? std::memset(part, 0, 4) : std::memset(part, 0, 8);
  };
  clear();
  update();
  clear();
}

void scale(const Kernel& kernel, Problem problem) {
  if (std::abs(problem.c.row_stride) > std::abs(problem.c.column_stride)) problem = problem.transposed();
  kernel.fold(update_of(problem), nullptr, 0, problem.c, problem.m, problem.n);
}

/// Writes a brief product's one symmetric or Hermitian operand out in full, and goes on in strips. False if there is no
/// memory for that.
[[gnu::noinline]] bool multiply_written_out(const Kernel& kernel, const Problem& problem) {
  constexpr Index room = Index{16} << 10;
  alignas(cache_line) Byte local[room];
  const Index element = size_of(problem.type);
  const Index column = packed_step(problem.k, problem.type);
  Byte* buffer = problem.k * column <= room ? local : scratch(Scratch::panel, problem.k * column);
  if (buffer == nullptr) return false;
  const bool left = !problem.a.general();
  const View& square = left ? problem.a : problem.b;
  pack(kernel, square, problem.k, problem.k, {buffer, 0, element, column}, problem.k);
  const View full{buffer, element, column, square.conjugate};
  multiply_small(kernel, {problem.type, problem.m, problem.n, problem.k, problem.alpha, problem.beta,
                          left ? full : problem.a, left ? problem.b : full, problem.c, 1});
  return true;
}

/// A brief product with a structured matrix, whose C has contiguous rows. At worst it needs blocks, but no planning.
void multiply_structured(const Kernel& kernel, const Problem& problem) {
  if (problem.c.general() && problem.a.general() != problem.b.general() && multiply_written_out(kernel, problem))
    return;
  with_real_diagonal(problem, [&] {
    if (problem.a.general() && problem.b.general())
      return multiply_small_triangle(kernel, problem, reads_in_place(problem));
    multiply_serial({kernel, plain_plan(problem, kernel), problem});
  });
}

}  // namespace

Machine this_machine(Type type, int threads) { return {&kernel_for(type), caches(), thread_limit(threads)}; }

int worth_waking(int threads, double cycles) {
  constexpr double waking_cycles = 60'000;
  return threads == 1 || cycles > waking_cycles || workers_are_wanted() ? threads : 1;
}

void plan_and_multiply(const Problem& given) {
  if (given.m == 0 || given.n == 0 || (!given.multiplies() && given.beta.is(1))) return;
  const Kernel& kernel = kernel_for(given.type);
  if (!given.multiplies()) {
    with_real_diagonal(given, [&] { scale(kernel, given); });
    return;
  }
  const Index element = size_of(given.type);
  if (given.structured() && is_brief(given)) {
    if (given.c.row_stride == element) return multiply_structured(kernel, given);
    if (given.c.column_stride == element) return multiply_structured(kernel, given.transposed());
  }
  const Problem problem = normalised(given);
  if (is_small(problem)) {
    multiply_small(kernel, problem);
  } else if (is_small(problem.transposed())) {
    multiply_small(kernel, problem.transposed());
  } else {
    Plan plan = recall_plan(problem, this_machine(problem.type, problem.threads));
    if (worth_waking(plan.threads, plan.cycles * plan.threads) < plan.threads)
      plan = recall_plan(problem, this_machine(problem.type, 1));
    multiply_planned(plan.transposed ? problem.transposed() : problem, plan);
  }
}

void multiply_planned(const Problem& problem, const Plan& plan) {
  with_real_diagonal(problem, [&] { multiply_parallel({kernel_for(problem.type), plan, problem}); });
}

void multiply_rank_2k(const Problem& problem) {
  const bool hermitian = problem.c.structure == Structure::hermitian;
  plan_and_multiply(problem);
  // Built field by field, since a wide copy of what the entry has just stored would stall.
  plan_and_multiply({problem.type,
                     problem.m,
                     problem.n,
                     problem.k,
                     {problem.alpha.re, hermitian ? -problem.alpha.im : problem.alpha.im},
                     {1, 0},
                     problem.b.transposed().conjugated(hermitian),
                     problem.a.transposed().conjugated(hermitian),
                     problem.c.from(0, 0),
                     problem.threads});
}

}  // namespace tilemul::internal
