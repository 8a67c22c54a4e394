#pragma once

#include "cuda/plan.hpp"
#include "cuda/runtime.hpp"

namespace tilemul::internal::cuda {

/// Makes a kernel ready on the current GPU. It is left without places if it cannot run there.
void load(Kernel& kernel, const cudaDeviceProp& gpu);

/// Queues the kernels of a product. All memory is taken before the first that writes to C.
void enqueue(const Queue& queue, const Product& product, const Plan& plan);

}  // namespace tilemul::internal::cuda
