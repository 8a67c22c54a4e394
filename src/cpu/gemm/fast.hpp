// The fast mode: products with fewer multiplications, by a Scheme.
#pragma once

#include "cpu/gemm/plan.hpp"
#include "cpu/gemm/scheme.hpp"

namespace tilemul::internal::cpu {

/// Returns false, and leaves C alone, if the scheme saves nothing or cannot serve this problem: it takes only general
/// matrices, and inputs that are finite and too small for any sum to overflow.
bool multiply_fast(const Problem& problem, Scheme scheme, const Machine& machine);

/// Each product of a batch by the scheme, or else as `gemm` does it.
void gemm_fast(const Problem& problem, Scheme scheme, const Batch& batch = {});

}  // namespace tilemul::internal::cpu
