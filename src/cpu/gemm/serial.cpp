#include <cstring>

#include "cpu/gemm/loops.hpp"
#include "cpu/gemm/small.hpp"
#include "runtime/pool.hpp"
#include "runtime/scratch.hpp"

namespace tilemul::internal::cpu {
namespace {

/// A panel of B stays in L3, a block of A in L2, and a micro-panel of B in L1.
void multiply_blocks(const Job& job, Byte* block_buffer, Byte* panel) {
  const auto& [kernel, plan, problem, update, run_stride, steps, fetch] = job;
  for (const Range columns : split(problem.n, plan.block_columns)) {
    const Range all_rows = problem.c.stored_rows({0, problem.m}, columns);
    for (const Range depth : split(problem.k, plan.block_depth)) {
      steps->pack_b(job, {all_rows, columns, depth, columns.begin}, panel);
      for (const Range rows : split(all_rows, plan.block_rows)) {
        const Block block{rows, columns, depth, columns.begin};
        steps->multiply(job, block, steps->prepare_a(job, block, block_buffer), panel);
      }
    }
  }
}

void multiply_strips(const Job& job) {
  const bool in_place = job.plan.path == Path::direct;
  for (const Range depth : split(job.problem.k, run_length)) {
    const Problem run = job.problem.runs(depth);
    if (!run.c.general()) {
      multiply_small_triangle(job.kernel, run, in_place);
      continue;
    }
    TileCall call = tile_call_of(run);
    call.a_ahead = job.plan.a_ahead;
    (in_place ? multiply_small_in_place : multiply_small_packing)(job.kernel, call, run.n, run.a.data, run.b.data,
                                                                  run.c.data);
  }
}

[[gnu::noinline]] void multiply_streaming(const Job& job) {
  const auto& [kernel, plan, problem, update, run_stride, steps, fetch] = job;
  alignas(cache_line) Byte sums[stack_bytes];
  TileCall call = tile_call_of(problem);
  call.a_ahead = plan.a_ahead;
  for (const Range rows : split(problem.m, plan.block_rows)) {
    call.rows = rows.size();
    call.c_column = sums_column(rows.size(), problem.type);
    for (const Range run : split(problem.k, run_length)) {
      call.depth = run.size();
      std::memset(sums, 0, call.c_column * problem.n);
      kernel.streaming[problem.n - 1](call, problem.a.at(rows.begin, run.begin), problem.b.at(run.begin, 0), sums);
      kernel.fold(update_from(update, run.begin), sums, call.c_column, problem.c.from(rows.begin, 0), rows.size(),
                  problem.n);
    }
  }
}

[[gnu::noinline]] void multiply_on_stack(const Job& job) {
  alignas(cache_line) Byte buffer[stack_bytes];
  const Plan plan = stack_plan(job.problem, job.kernel, job.steps == &plain_steps ? 0 : job.plan.block_depth);
  multiply_blocks(job.with(plan), buffer, buffer + block_bytes(plan, job.problem.type));
}

}  // namespace

void multiply_serial(const Job& job) {
  const Plan& plan = job.plan;
  if (plan.small) return multiply_strips(job);
  if (plan.path == Path::streaming) return multiply_streaming(job);
  if (plan.path == Path::shallow) {
    TileCall call = tile_call_of(job.problem);
    return multiply_shallow(job.kernel, call, job.problem.n, job.problem.a.data, job.problem.b.data, job.problem.c);
  }
  if (panel_bytes(plan, job.problem.type) > most_private_panel_bytes && plan.block_columns > plan.tile_columns &&
      on_worker()) {
    Plan narrower = plan;
    narrower.block_columns = round_up(plan.block_columns / 2, plan.tile_columns);
    return multiply_serial(job.with(narrower));
  }
  const bool packs_a = plan.path == Path::packed;
  Byte* block = packs_a ? scratch(Scratch::block, block_bytes(plan, job.problem.type)) : nullptr;
  Byte* panel = plan.packs_b ? scratch(Scratch::panel, panel_bytes(plan, job.problem.type)) : nullptr;
  if ((packs_a && block == nullptr) || (plan.packs_b && panel == nullptr)) return multiply_on_stack(job);
  multiply_blocks(job, block, panel);
}

}  // namespace tilemul::internal::cpu
