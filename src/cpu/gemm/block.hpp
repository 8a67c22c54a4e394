// One block of a planned product: its operands made ready for the tiles, and the loops over those tiles.
#pragma once

#include "cpu/gemm/plan.hpp"
#include "runtime/tasks.hpp"

namespace tilemul::internal::cpu {

struct Block {
  Range rows, columns, depth;
  Index panel_begin = 0;  // the first column of its panel of B

  bool empty() const { return rows.empty() || columns.empty() || depth.empty(); }
};

struct Job;

/// The block's part of A, in place or packed into `buffer`.
Micropanels prepare_a(const Job& job, const Block& block, Byte* buffer);

/// Where the block's part of B lies: in place, or in `panel` once `pack_b` has put it there.
Micropanels locate_b(const Job& job, const Block& block, Byte* panel);
void pack_b(const Job& job, const Block& block, Byte* panel);

void multiply_block(const Job& job, const Block& block, const Micropanels& a, Byte* panel);

/// What the loops over blocks and panels do. The fast mode derives steps of its own, and so does a simulation.
struct Steps {
  decltype(&cpu::prepare_a) prepare_a = cpu::prepare_a;
  decltype(&cpu::pack_b) pack_b = cpu::pack_b;
  decltype(&multiply_block) multiply = multiply_block;
  void (*await)(const Counter& counter, Index least) = [](const Counter& counter, Index least) {
    counter.await(least);
  };
};
inline constexpr Steps plain_steps;

/// A problem in the orientation of its plan.
struct Job {
  const TileKernels& kernel;
  const Plan& plan;
  Problem problem;
  Update update = update_of(problem);
  Index run_stride = 0;  // if the update stores sums: from those of one run to the next
  const Steps* steps = &plain_steps;
  const Fetch* fetch = nullptr;  // in place of what the plan prefetches

  Job with(const Plan& other) const { return {kernel, other, problem, update, run_stride, steps}; }
};

}  // namespace tilemul::internal::cpu
