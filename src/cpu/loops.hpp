// The loops over blocks, for one thread and for a team.
#pragma once

#include "cpu/block.hpp"

namespace tilemul::internal {

/// On this thread, whatever the plan's schedule. Without scratch memory it takes a slower path to the same bits.
void multiply_serial(const Product& product);

/// By the plan's schedule.
void multiply_parallel(const Product& product);

}  // namespace tilemul::internal
