// Whether a narrow kernel gives the bits of the portable one, on a small fixed input. These work in static memory, so
// that they cannot fail for want of any; only one may run at a time.
#pragma once

#include "cpu/narrow_kernel.hpp"

namespace tilemul::internal {

bool matches_portable(const NarrowKernels& kernels);
bool matches_portable(const WordKernel& kernel);

}  // namespace tilemul::internal
