#include "cpu/multiply.hpp"

#include <cstring>

#include "cpu/loops.hpp"
#include "runtime/settings.hpp"

namespace tilemul::internal {
namespace {

/// Before a product too: the imaginary parts that the caller need not set must raise no flag.
void make_diagonal_real(const Problem& problem) {
  if (problem.c.structure != Structure::hermitian || !is_complex(problem.type)) return;
  const Index half = size_of(problem.type) / 2;
  for (Index i = 0; i < problem.n; ++i) std::memset(problem.c.at(i, i) + half, 0, half);
}

void scale(const Kernel& kernel, Problem problem) {
  if (std::abs(problem.c.row_stride) > std::abs(problem.c.column_stride)) problem = problem.transposed();
  fold(kernel, update_of(problem), nullptr, 0, problem.c, problem.m, problem.n);
}

bool is_a_few_small_runs(const Problem& problem) {
  const Index runs = ceil_div(problem.k, run_length);
  Problem run = problem.runs({0, run_length});
  if (runs < 2 || runs > 8 || !is_small(run)) return false;
  run.m *= runs;
  return is_brief(run);
}

}  // namespace

Machine this_machine(Type type, int threads) { return {&kernel_for(type), caches(), thread_limit(threads)}; }

void plan_and_multiply(const Problem& given) {
  if (given.m == 0 || given.n == 0 || (!given.multiplies() && given.beta.is(1))) return;
  const Kernel& kernel = kernel_for(given.type);
  if (!given.multiplies()) {
    make_diagonal_real(given);
    scale(kernel, given);
    make_diagonal_real(given);
  } else if (const Problem problem = normalised(given); is_small(problem)) {
    multiply_small(kernel, problem);
  } else if (is_small(problem.transposed())) {
    multiply_small(kernel, problem.transposed());
  } else if (is_a_few_small_runs(problem)) {
    for (const Range run : split(problem.k, run_length)) multiply_small(kernel, problem.runs(run));
  } else if (is_brief(problem) && !(problem.a.general() && problem.b.general() && problem.c.general())) {
    const Problem oriented = problem.c.row_stride == size_of(problem.type) ? problem : problem.transposed();
    multiply_planned(oriented, plain_plan(oriented, kernel));
  } else {
    const Plan plan = make_plan(problem, this_machine(problem.type, problem.threads));
    multiply_planned(plan.transposed ? problem.transposed() : problem, plan);
  }
}

void multiply_planned(const Problem& problem, const Plan& plan) {
  make_diagonal_real(problem);
  multiply_parallel({kernel_for(problem.type), plan, problem});
  make_diagonal_real(problem);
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
