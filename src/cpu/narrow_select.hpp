// The choice of narrow kernels, within the instruction set in use.
#pragma once

#include "cpu/narrow_kernel.hpp"

namespace tilemul::internal {

const NarrowKernels& narrow_kernels();

/// The best kernel for weights stored as `w` and so many rows of an X that needs at least the bits of `x`; with
/// `groups`, one that has `multiply_groups`. Null only for 16-bit floats, on a machine with no engine for them.
const WordKernel* word_kernel(Type w, Type x, Index rows, bool groups);

}  // namespace tilemul::internal
