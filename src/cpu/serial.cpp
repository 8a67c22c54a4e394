#include "cpu/loops.hpp"
#include "runtime/scratch.hpp"

namespace tilemul::internal {
namespace {

/// The block that the loops below reach next, within one panel of columns; empty if there is none.
Block block_after(const Product& product, const Block& block, Range all_rows) {
  const auto from = [](Index begin, Index step, Index end) { return Range{begin, std::min(begin + step, end)}; };
  if (block.rows.end < all_rows.end)
    return {from(block.rows.end, product.plan.block_rows, all_rows.end), block.columns, block.depth};
  return {from(all_rows.begin, product.plan.block_rows, all_rows.end), block.columns,
          from(block.depth.end, product.plan.block_depth, product.problem.k)};
}

/// A panel of B stays in L3, a block of A in L2, and a sliver of B in L1.
void multiply_blocks(const Product& product, Byte* block_buffer, Byte* panel) {
  const auto& [kernel, plan, problem, update] = product;
  for (const Range columns : split(problem.n, plan.block_columns)) {
    const Range all_rows = problem.c.stored_rows({0, problem.m}, columns);
    for (const Range depth : split(problem.k, plan.block_depth)) {
      pack_b(product, {all_rows, columns, depth}, panel);
      for (const Range rows : split(all_rows, plan.block_rows)) {
        const Block block{rows, columns, depth};
        multiply_block(product, block, prepare_a(product, block, block_buffer), locate_b(product, block, panel),
                       block_after(product, block, all_rows));
      }
    }
  }
}

/// With few columns, A is read just once, and fastest along its own layout: a few long columns at a time.
[[gnu::noinline]] void multiply_streaming(const Product& product) {
  constexpr Index streams = 8;
  const auto& [kernel, plan, problem, update] = product;
  alignas(cache_line) Byte sums[stack_bytes];
  Plan passes = plan;
  passes.prefetches_b = passes.prefetches_c = false;
  for (const Range rows : split(problem.m, plan.block_rows)) {
    Product pass{kernel, passes, problem.block(rows, {0, problem.n}), {}};
    pass.problem.c = {sums, size_of(problem.type), sums_column(rows.size(), problem.type)};
    for (const Range run : split(problem.k, run_length)) {
      for (const Range depth : split(run, streams)) {
        const Block block{{0, rows.size()}, {0, problem.n}, depth};
        pass.update.write = depth.begin == run.begin ? Write::sums : Write::resume;
        multiply_block(pass, block, prepare_a(pass, block, nullptr), locate_b(pass, block, nullptr), {});
      }
      fold(kernel, update_from(update, run.begin), sums, pass.problem.c.column_stride, problem.c.from(rows.begin, 0),
           rows.size(), problem.n);
    }
  }
}

[[gnu::noinline]] void multiply_on_stack(const Product& product) {
  alignas(cache_line) Byte buffer[stack_bytes];
  const Plan plan = frugal_plan(product.problem, product.kernel);
  multiply_blocks({product.kernel, plan, product.problem, product.update}, buffer,
                  buffer + block_bytes(plan, product.problem.type));
}

}  // namespace

void multiply_serial(const Product& product) {
  const Plan& plan = product.plan;
  if (plan.path == Path::streaming) return multiply_streaming(product);
  const bool packs_a = plan.path == Path::packed;
  Byte* block = packs_a ? scratch(Scratch::block, block_bytes(plan, product.problem.type)) : nullptr;
  Byte* panel = plan.packs_b ? scratch(Scratch::panel, panel_bytes(plan, product.problem.type)) : nullptr;
  if ((packs_a && block == nullptr) || (plan.packs_b && panel == nullptr)) return multiply_on_stack(product);
  multiply_blocks(product, block, panel);
}

}  // namespace tilemul::internal
