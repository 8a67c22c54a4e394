// Plans for several threads, and their cost.
#pragma once

#include "cpu/gemm/plan.hpp"

namespace tilemul::internal::cpu {

struct Choice {
  Plan plan;
  double time;  // as `price` gives it
};

/// The cheapest schedule of a serial plan for exactly `threads`. Its time is infinite if none can use so many.
Choice plan_team(const Plan& serial, const Problem& problem, const Machine& machine, int threads);

/// A serial plan as shared panels, with blocks of this depth.
Plan plan_shared(Plan plan, const Problem& problem, const Machine& machine, int threads, Index depth);

double price_team(Plan& plan, const Problem& problem, const Machine& machine);

}  // namespace tilemul::internal::cpu
