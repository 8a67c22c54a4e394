#pragma once

#include "cuda/launch.hpp"

namespace tilemul::internal::cuda {

/// Runs a family's kernels on a small product of these types, and waits for them. Returns what is wrong, if anything.
/// Only a lack of memory is thrown, since that says nothing about the kernels.
std::string self_check(const Queue& queue, FamilyIndex family, std::int32_t a_type, std::int32_t b_type);

}  // namespace tilemul::internal::cuda
