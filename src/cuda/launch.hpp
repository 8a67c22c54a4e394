#pragma once

#include "cuda/plan.hpp"
#include "cuda/runtime.hpp"

namespace tilemul::internal::cuda {

/// Queues the kernels of a product. All memory is taken before the first that writes to C.
void enqueue(const Queue& queue, const Product& product, const Plan& plan);

}  // namespace tilemul::internal::cuda
