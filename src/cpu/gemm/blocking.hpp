// The sizes of a plan, from the registers and the caches. Each step needs the plan's path and what it packs.
#pragma once

#include "cpu/gemm/plan.hpp"

namespace tilemul::internal::cpu {

void choose_tile(Plan& plan, const Problem& problem, const Machine& machine);

/// After the tile. A packed panel of B stays within `panel_limit` bytes. A `depth` other than 0 fixes that of a
/// plan that packs both operands.
void choose_blocks(Plan& plan, const Problem& problem, const Machine& machine, Index panel_limit, Index depth = 0);

/// After the blocks: replaces them by strips, and says so, if the problem can go in those.
bool choose_strips(Plan& plan, const Problem& problem, const Machine& machine);

}  // namespace tilemul::internal::cpu
