#include "cpu/gemm/blocking.hpp"

#include <bit>

#include "cpu/gemm/cost.hpp"

namespace tilemul::internal::cpu {

constexpr Index most_block_bytes = Index{2} << 20;

/// The main tile, unless a taller one covers all the rows at once, or too few columns leave registers free.
void choose_tile(Plan& plan, const Problem& problem, const Machine& machine) {
  const TileKernels& kernel = *machine.kernel;
  const TileTable& tiles = plan.path == Path::transposing ? kernel.transposing : kernel.tiles;
  Index rows = kernel.tile_rows;
  if (plan.path == Path::transposing) {
    // A second vector hides the latency, but memory serves only so many streams well.
    const bool cached = !in_memory(problem, machine.caches);
    rows = (cached || tiles.rows <= limits::transposing_lines) && problem.n <= tiles[tiles.rows].columns ? tiles.rows
                                                                                                         : kernel.lanes;
  } else if (plan.path == Path::shallow) {
    plan.tile_rows = kernel.lanes;
    plan.tile_columns = 1;
    return;
  } else if (!plan.uses_engine) {
    if (problem.n < kernel.tile_columns) rows = tiles.tallest[problem.n];
    if (problem.m <= kernel.tile_rows + kernel.lanes && problem.m <= tiles.rows) rows = std::max(rows, problem.m);
  }
  plan.tile_rows = plan.uses_engine ? rows : std::min(rows, problem.m);
  plan.tile_columns = plan.uses_engine ? kernel.tile_columns : even_piece(problem.n, tiles[plan.tile_rows].columns);
}

void choose_blocks(Plan& plan, const Problem& problem, const Machine& machine, Index panel_limit, Index depth) {
  const Index element = size_of(problem.type);
  const Index l2 = machine.caches.l2;
  const Index run = std::min(problem.k, run_length);
  // A long run gives a tile of C time to arrive. With short ones, its columns are streams that the hardware follows.
  plan.prefetches_c =
      plan.path == Path::packed && run >= limits::c_prefetch_depth && problem.m * problem.n * element > l2;

  // Packed, A comes from L2 a few steps ahead. In place, each column is a stream that the next tiles continue.
  const bool cold = footprint(problem) > static_cast<double>(l2);
  const bool far = in_memory(problem, machine.caches);
  plan.a_ahead = cold ? limits::bytes_ahead : 0;
  if (plan.path == Path::packed) plan.a_ahead = limits::packed_steps_ahead * packed_step(plan.tile_rows, problem.type);

  Index budget = std::min(share_of(l2, limits::block_of_l2), most_block_bytes);
  if (problem.n <= limits::few_columns) budget /= 2;  // A passes through L2 about as fast as it is used
  if (plan.path != Path::packed && problem.n <= limits::few_tiles * plan.tile_columns)
    budget = share_of(l2, limits::direct_block_of_l2);
  const Index elements = budget / element;
  const Index near_panel = share_of(l2, limits::near_panel_of_l2);
  if (plan.path == Path::streaming) {
    const Index sums_bytes = std::min(share_of(machine.caches.l1, limits::roomy), stack_bytes);
    plan.block_rows =
        even_piece(problem.m, sums_bytes / (element * parts_of(problem.type) * problem.n), cache_line / element);
    plan.block_depth = run;
    if (!far) plan.a_ahead = 0;
  } else if (plan.path == Path::transposing) {
    // So many rows outnumber the ways of L1 if they are whole pages apart, and leave little room to prefetch into.
    const bool crowded = plan.tile_rows > limits::l1_ways && plan.tile_rows > machine.kernel->lanes;
    plan.staggers = crowded && problem.a.row_stride % limits::crowding_bytes == 0 && problem.k > run_length;
    plan.a_ahead = !far ? 0 : crowded ? limits::crowded_bytes_ahead : limits::bytes_ahead;
    // Rows this short end before the hardware has learnt them, so each tile fetches those of the next.
    if (cold && problem.k * element <= limits::learnt_row_bytes) plan.a_ahead = plan.tile_rows * problem.a.row_stride;
    // Whole rows, so that memory is read in long streams.
    plan.block_depth = even_piece(
        problem.k, near_panel / (element * std::max(problem.n, limits::least_transposing_columns)), run_length);
    plan.block_rows = even_piece(problem.m, limits::transposing_block_tiles * plan.tile_rows, plan.tile_rows);
  } else if (plan.path == Path::shallow) {
    plan.block_rows = even_piece(problem.m, limits::shallow_a_bytes / (element * problem.k));
    plan.block_depth = problem.k;
  } else if (depth != 0) {
    // Each block of the fast mode touches a page for each column of up to four parts of C, so it pays to be tall.
    const Index tall = std::min(share_of(l2, limits::roomy), most_block_bytes);
    plan.block_rows = even_piece(problem.m, tall / element / depth, plan.tile_rows);
    plan.block_depth = depth;
  } else {
    // Pieces shorter than a page cost a TLB miss each, and a stride of whole pages crowds them into a part of L2.
    const bool long_rows = problem.a.column_stride == element && problem.n <= limits::few_columns;
    const Index least_depth = long_rows ? std::min(problem.k, limits::long_row_bytes / element) : run;
    plan.block_rows = even_piece(problem.m, elements / least_depth, plan.tile_rows);
    plan.block_depth = even_piece(problem.k, budget / packed_step(plan.block_rows, problem.type), run_length);
  }
  plan.block_depth = std::min(plan.block_depth, problem.k);
  // Read across its layout, B touches a line, and perhaps a page, for each value of k.
  if (!plan.packs_b && std::abs(problem.b.row_stride) > limits::followed_step_bytes) plan.block_depth = run;
  // With few columns, much of the time goes into copying A. Each run of a tile can fetch a row of it, or adjacent rows.
  const Index runs = ceil_div(problem.n, plan.tile_columns) * ceil_div(plan.block_depth, run_length);
  plan.cold = cold;
  plan.prefetches_a =
      cold && run >= limits::c_prefetch_depth && plan.path == Path::packed && !plan.packs_b &&
      plan.schedule != Schedule::shared && problem.a.general() && problem.a.column_stride == element &&
      problem.n <= limits::prefetching_columns &&
      ceil_div(plan.tile_rows, machine.kernel->lanes) * machine.kernel->lanes >= machine.kernel->tile_rows &&
      plan.tile_columns * parts_of(problem.type) >= least_streaming_width &&
      (runs >= plan.tile_rows || are_adjacent(problem.a, plan.block_depth * element));
  // A B in place that is read only once arrives during the first tile of each column, and the others can fetch ahead.
  plan.prefetches_b = !plan.prefetches_a && run >= limits::c_prefetch_depth && plan.path == Path::packed &&
                      !plan.packs_b && problem.b.row_stride == element && problem.c.general() &&
                      plan.tile_rows < problem.m && problem.m <= limits::few_rows && plan.tile_columns < problem.n &&
                      problem.n * problem.k * element > l2;
  plan.block_columns = problem.n;
  if (plan.packs_b) {
    // A panel that only one block of rows reads should still be in L2 when it does.
    if (plan.block_rows >= problem.m && depth == 0) plan.block_depth = run;
    if (problem.m * run * element <= near_panel) panel_limit = std::min(panel_limit, near_panel);
    plan.block_columns = even_piece(problem.n, panel_limit / (plan.block_depth * element), plan.tile_columns);
  }
}

/// Strips copy A only into L1, and have the better tiles at their edges. But they take one run at a time, and each
/// passes through all of B and C, so operands far beyond L2 suit them only if k is short and the strips or columns few.
bool choose_strips(Plan& plan, const Problem& problem, const Machine& machine) {
  const Index element = size_of(problem.type);
  const Index run = std::min(problem.k, run_length);
  const bool fits =
      plan.path == Path::direct || (plan.path == Path::packed && plan.tile_rows * run * element <= stack_bytes);
  const bool passes_again =
      problem.k > limits::strip_depth || (problem.m > plan.tile_rows && problem.n > limits::strip_columns);
  if (!fits || plan.packs_b || !problem.a.general() || problem.c.row_stride != element ||
      problem.n >= most_strip_columns ||
      (passes_again && footprint(problem) > static_cast<double>(limits::strip_l2s * machine.caches.l2)))
    return false;
  plan.small = true;
  plan.prefetches_a = plan.prefetches_b = false;
  // A transposing copy asks for all its next rows at once, which pays only if they are in memory.
  if (!plan.cold || (problem.a.row_stride != element && !in_memory(problem, machine.caches))) plan.a_ahead = 0;
  plan.block_rows = plan.tile_rows;
  plan.block_depth = run;
  return true;
}

Plan single_block_plan(const Problem& problem, const TileKernels& kernel) {
  const bool in_place = problem.a.general() && problem.a.row_stride == size_of(problem.type);
  Plan plan{.path = in_place ? Path::direct : Path::packed, .packs_b = !problem.b.general()};
  plan.tile_rows = std::min<Index>(problem.m, kernel.tile_rows);
  plan.tile_columns = std::min<Index>(problem.n, kernel.tile_columns);
  plan.block_rows = problem.m;
  plan.block_columns = problem.n;
  plan.block_depth = problem.k;
  return plan;
}

Plan stack_plan(const Problem& problem, const TileKernels& kernel, Index depth) {
  const Index element = size_of(problem.type);
  Plan plan{.packs_b = depth != 0 || !problem.b.general(), .block_depth = depth != 0 ? depth : run_length};
  const Index step_bytes = stack_bytes / plan.block_depth;
  plan.tile_rows = plan.block_rows =
      std::min<Index>(kernel.lanes, std::bit_floor<std::uint64_t>(step_bytes * 2 / 3) / element);
  plan.tile_columns = std::min<Index>(kernel.tiles[plan.tile_rows].columns,
                                      (step_bytes - packed_step(plan.tile_rows, problem.type)) / element);
  plan.block_columns = plan.packs_b ? plan.tile_columns : problem.n;
  return plan;
}

Index block_bytes(const Plan& plan, Type type) {
  if (plan.path != Path::packed || plan.small) return 0;
  return ceil_div(plan.block_rows, plan.tile_rows) * packed_step(plan.tile_rows, type) * plan.block_depth;
}

Index panel_bytes(const Plan& plan, Type type) {
  return plan.packs_b ? round_up(plan.block_columns, plan.tile_columns) * plan.block_depth * size_of(type) : 0;
}

Index sums_bytes(const Plan& plan, const Problem& problem) {
  return plan.task_depth / run_length * sums_column(problem.m, problem.type) * problem.n;
}

}  // namespace tilemul::internal::cpu
