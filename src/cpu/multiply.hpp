// The CPU's entry points. They take checked problems, whose output overlaps no input, and cannot fail.
#pragma once

#include "cpu/select.hpp"
#include "cpu/small.hpp"

namespace tilemul::internal {

Machine this_machine(Type type, int threads);

/// `threads`, or 1 if work of so many cycles would be over before a sleeping worker could join it.
int worth_waking(int threads, double cycles);

/// Any problem.
void plan_and_multiply(const Problem& problem);

/// A problem that multiplies, in the orientation of its plan.
void multiply_planned(const Problem& problem, const Plan& plan);

/// Any problem. Inlined into an entry point, it passes a small product's arguments straight to a tile.
[[gnu::always_inline]] inline void multiply(const Problem& problem) {
  if (problem.multiplies() && is_small(problem)) [[likely]]
    return multiply_small(kernel_for(problem.type), problem);
  plan_and_multiply(Problem(problem));  // only this copy needs to exist in memory
}

/// Adds to the problem's product its own transpose or, if C is Hermitian, its adjoint.
void multiply_rank_2k(const Problem& problem);

/// A problem with one column, whose A is contiguous along k, in the order of dot products.
void multiply_many_dots(const Problem& problem);

/// The same. Inlined into an entry point, it passes a small problem's arguments straight to the kernel.
[[gnu::always_inline]] inline void multiply_dots(const Problem& problem) {
  const Index element = size_of(problem.type);
  if (!problem.multiplies() || !is_brief(problem) || problem.b.row_stride != element || problem.c.row_stride != element)
    return multiply_many_dots(Problem(problem));
  kernel_for(problem.type)
      .dots(update_of(problem), problem.m, problem.k, problem.a.data, problem.a.row_stride, problem.b.data,
            problem.c.data, false);
}

void multiply_triangular(const TriangularProblem& problem);

}  // namespace tilemul::internal
