// The parts of `explain` and `multiply` that concern clusters. Neither needs MPI in this process.
#pragma once

#include <string>

#include "mpi/plan.hpp"

namespace tilemul::cli {

struct ExplainOptions;
struct MultiplyOptions;

struct ClusterExplanation {
  std::string type;
  internal::mpi::Job job;
  internal::mpi::Plan plan;
  internal::mpi::Volume volume;
  internal::mpi::Rates rates;
  internal::mpi::Times times;
};

int explain_ranks(const ExplainOptions& options);

/// Becomes one rank of the program that does the work.
int multiply_on_ranks(const MultiplyOptions& options);

}  // namespace tilemul::cli
