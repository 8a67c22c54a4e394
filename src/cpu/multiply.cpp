#include "cpu/multiply.hpp"

#include <cstring>

#include "cpu/loops.hpp"
#include "cpu/pack.hpp"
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
    for (Index i = 0; i < count; ++i) std::memset(problem.c.at(i, i) + half, 0, half);
  };
  clear();
  update();
  clear();
}

void scale(const Kernel& kernel, Problem problem) {
  if (std::abs(problem.c.row_stride) > std::abs(problem.c.column_stride)) problem = problem.transposed();
  kernel.fold(update_of(problem), nullptr, 0, problem.c, problem.m, problem.n);
}

/// A brief product with a structured matrix, in the orientation that suits C. The smallest such matrices are written
/// out in full on the stack; the others need blocks, but no planning.
[[gnu::noinline]] void multiply_structured(const Kernel& kernel, const Problem& problem) {
  constexpr Index room = Index{16} << 10;
  alignas(cache_line) Byte buffer[room];
  const Index element = size_of(problem.type);
  const Index column = packed_step(problem.k, problem.type);
  Problem full = problem;
  if (!problem.c.general()) {
    full.c = {buffer, element, sums_column(problem.m, problem.type)};
    // The other triangle is wasted, but costs less than clipping tiles while its multiply-adds are few.
    const Index bytes = problem.m * full.c.column_stride;
    if ((bytes <= room / 8 || (bytes <= room && bytes * problem.k <= 4 * room)) && is_small(full)) {
      multiply_small(kernel, full, {{}, {}, Write::sums});
      return kernel.fold(update_of(problem), buffer, full.c.column_stride, problem.c, problem.m, problem.n);
    }
  } else if (problem.k * column <= room / 2) {
    View& square = problem.a.general() ? full.b : full.a;
    pack(kernel, square, problem.k, problem.k, {buffer, 0, element, column}, problem.k);
    square = {buffer, element, column, square.conjugate};
    if (is_small(full)) return multiply_small(kernel, full);
  }
  multiply_serial({kernel, plain_plan(problem, kernel), problem});
}

/// Whether planning would cost more than it can gain over taking each run as a brief product of its own.
bool is_a_few_brief_runs(const Problem& problem) {
  if (problem.k <= run_length || problem.k > 8 * run_length || !problem.a.general() || !problem.b.general())
    return false;
  Problem run = problem.runs({0, run_length});
  if (problem.c.general() && !is_small(run)) return false;
  run.m = ceil_div(problem.m * problem.k, run_length);  // as much work as all of them
  return is_brief(run);
}

}  // namespace

Machine this_machine(Type type, int threads) { return {&kernel_for(type), caches(), thread_limit(threads)}; }

void plan_and_multiply(const Problem& given) {
  if (given.m == 0 || given.n == 0 || (!given.multiplies() && given.beta.is(1))) return;
  const Kernel& kernel = kernel_for(given.type);
  if (!given.multiplies()) {
    with_real_diagonal(given, [&] { scale(kernel, given); });
  } else if (const Problem problem = normalised(given); problem.structured() && is_brief(problem)) {
    with_real_diagonal(problem, [&] {
      multiply_structured(kernel, problem.c.row_stride == size_of(problem.type) ? problem : problem.transposed());
    });
  } else if (is_small(problem)) {
    multiply_small(kernel, problem);
  } else if (is_small(problem.transposed())) {
    multiply_small(kernel, problem.transposed());
  } else if (is_a_few_brief_runs(problem)) {
    for (const Range run : split(problem.k, run_length)) multiply(problem.runs(run));
  } else {
    const Plan plan = make_plan(problem, this_machine(problem.type, problem.threads));
    multiply_planned(plan.transposed ? problem.transposed() : problem, plan);
  }
}

void multiply_planned(const Problem& problem, const Plan& plan) {
  with_real_diagonal(problem, [&] { multiply_parallel({kernel_for(problem.type), plan, problem}); });
}

void multiply_rank_2k(const Problem& problem) {
  const bool hermitian = problem.c.structure == Structure::hermitian;
  Problem second = problem;
  second.a = problem.b.transposed().conjugated(hermitian);
  second.b = problem.a.transposed().conjugated(hermitian);
  second.alpha = hermitian ? problem.alpha.conjugated() : problem.alpha;
  second.beta = {1, 0};
  plan_and_multiply(problem);
  plan_and_multiply(second);
}

}  // namespace tilemul::internal
