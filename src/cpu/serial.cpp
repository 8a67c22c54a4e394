#include <cstring>

#include "cpu/loops.hpp"
#include "cpu/small.hpp"
#include "runtime/pool.hpp"
#include "runtime/scratch.hpp"

namespace tilemul::internal {
namespace {

/// A panel of B stays in L3, a block of A in L2, and a sliver of B in L1.
void multiply_blocks(const Product& product, Byte* block_buffer, Byte* panel) {
  const auto& [kernel, plan, problem, update, run_stride] = product;
  for (const Range columns : split(problem.n, plan.block_columns)) {
    const Range all_rows = problem.c.stored_rows({0, problem.m}, columns);
    for (const Range depth : split(problem.k, plan.block_depth)) {
      pack_b(product, {all_rows, columns, depth}, panel);
      for (const Range rows : split(all_rows, plan.block_rows)) {
        const Block block{rows, columns, depth};
        multiply_block(product, block, prepare_a(product, block, block_buffer), locate_b(product, block, panel));
      }
    }
  }
}

void multiply_strips(const Product& product) {
  const bool in_place = product.plan.path == Path::direct;
  for (const Range depth : split(product.problem.k, run_length)) {
    const Problem run = product.problem.runs(depth);
    if (!run.c.general()) {
      multiply_small_triangle(product.kernel, run, in_place);
      continue;
    }
    Line line = line_of(run);
    line.a_ahead = in_place ? product.plan.a_ahead : 0;
    (in_place ? multiply_small_in_place : multiply_small_packing)(product.kernel, line, run.n, run.a.data, run.b.data,
                                                                  run.c.data);
  }
}

[[gnu::noinline]] void multiply_streaming(const Product& product) {
  const auto& [kernel, plan, problem, update, run_stride] = product;
  alignas(cache_line) Byte sums[stack_bytes];
  Line line = line_of(problem);
  line.a_ahead = plan.a_ahead;
  for (const Range rows : split(problem.m, plan.block_rows)) {
    line.rows = rows.size();
    line.c_column = sums_column(rows.size(), problem.type);
    for (const Range run : split(problem.k, run_length)) {
      line.depth = run.size();
      std::memset(sums, 0, line.c_column * problem.n);
      kernel.streaming[problem.n - 1](line, problem.a.at(rows.begin, run.begin), problem.b.at(run.begin, 0), sums);
      kernel.fold(update_from(update, run.begin), sums, line.c_column, problem.c.from(rows.begin, 0), rows.size(),
                  problem.n);
    }
  }
}

[[gnu::noinline]] void multiply_on_stack(const Product& product) {
  alignas(cache_line) Byte buffer[stack_bytes];
  const Plan plan = frugal_plan(product.problem, product.kernel);
  multiply_blocks({product.kernel, plan, product.problem, product.update, product.run_stride}, buffer,
                  buffer + block_bytes(plan, product.problem.type));
}

}  // namespace

void multiply_serial(const Product& product) {
  const Plan& plan = product.plan;
  if (plan.small) return multiply_strips(product);
  if (plan.path == Path::streaming) return multiply_streaming(product);
  if (panel_bytes(plan, product.problem.type) > most_private_panel_bytes && plan.block_columns > plan.tile_columns &&
      on_worker()) {
    Plan narrower = plan;
    narrower.block_columns = round_up(plan.block_columns / 2, plan.tile_columns);
    return multiply_serial({product.kernel, narrower, product.problem, product.update, product.run_stride});
  }
  const bool packs_a = plan.path == Path::packed;
  Byte* block = packs_a ? scratch(Scratch::block, block_bytes(plan, product.problem.type)) : nullptr;
  Byte* panel = plan.packs_b ? scratch(Scratch::panel, panel_bytes(plan, product.problem.type)) : nullptr;
  if ((packs_a && block == nullptr) || (plan.packs_b && panel == nullptr)) return multiply_on_stack(product);
  multiply_blocks(product, block, panel);
}

}  // namespace tilemul::internal
