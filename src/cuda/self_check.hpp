#pragma once

#include "cuda/launch.hpp"

namespace tilemul::internal::cuda {

/// Runs each kernel of a family on a small product of these types, and waits. Returns what is wrong, if anything.
std::string self_check(const Queue& queue, FamilyIndex family, std::int32_t a_type, std::int32_t b_type);

}  // namespace tilemul::internal::cuda
