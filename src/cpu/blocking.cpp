#include "cpu/blocking.hpp"

#include "cpu/cost.hpp"

namespace tilemul::internal {

constexpr Index most_block_bytes = Index{2} << 20;

/// The main tile, unless a taller one covers all the rows at once, or too few columns leave registers free.
void choose_tile(Plan& plan, const Problem& problem, const Machine& machine) {
  const Kernel& kernel = *machine.kernel;
  const TileTable& tiles = plan.path == Path::transposing ? kernel.transposing : kernel.tiles;
  Index rows = kernel.tile_rows;
  if (plan.path == Path::transposing) {
    // A second vector hides the latency, but memory serves only so many streams well.
    const bool cached = !in_memory(problem, machine.caches);
    rows = (cached || tiles.rows <= 16) && problem.n <= tiles[tiles.rows].columns ? tiles.rows : kernel.lanes;
  } else if (!plan.uses_engine) {
    if (problem.n < kernel.tile_columns) rows = tiles.tallest[problem.n];
    if (problem.m <= kernel.tile_rows + kernel.lanes && problem.m <= tiles.rows) rows = std::max(rows, problem.m);
  }
  plan.tile_rows = plan.uses_engine ? rows : std::min(rows, problem.m);
  plan.tile_columns = plan.uses_engine ? kernel.tile_columns : even_piece(problem.n, tiles[plan.tile_rows].columns);
}

void choose_blocks(Plan& plan, const Problem& problem, const Machine& machine, Index panel_limit) {
  const Index element = size_of(problem.type);
  const Index l2 = machine.caches.l2;
  const Index run = std::min(problem.k, run_length);
  // A long run gives a tile of C time to arrive. With short ones, its columns are streams that the hardware follows.
  plan.prefetches_c = plan.path == Path::packed && run >= 128 && problem.m * problem.n * element > l2;

  // Packed, A comes from L2 a few steps ahead. In place, each column is a stream that the next tiles continue.
  const bool cold = footprint(problem) > static_cast<double>(l2);
  const bool far = in_memory(problem, machine.caches);
  plan.a_ahead = plan.path == Path::packed ? 8 * packed_step(plan.tile_rows, problem.type) : cold ? 5 * cache_line : 0;

  Index budget = std::min(l2 / 2, most_block_bytes);
  if (problem.n <= 64) budget /= 2;  // A passes through L2 about as fast as it is used
  if (plan.path != Path::packed && problem.n <= 4 * plan.tile_columns) budget = l2 / 8;
  const Index elements = budget / element;
  if (plan.path == Path::streaming) {
    const Index sums_bytes = std::min(machine.caches.l1 * 3 / 4, stack_bytes);
    plan.block_rows =
        even_piece(problem.m, sums_bytes / (element * parts_of(problem.type) * problem.n), cache_line / element);
    plan.block_depth = run;
    if (!far) plan.a_ahead = 0;
  } else if (plan.path == Path::transposing) {
    // So many rows outnumber the ways of L1 if they are whole pages apart, and leave little room to prefetch into.
    const bool crowded = plan.tile_rows > 8 && plan.tile_rows > machine.kernel->lanes;
    plan.staggers = crowded && problem.a.row_stride % (page_bytes / 2) == 0 && problem.k > run_length;
    plan.a_ahead = far ? (crowded ? 3 : 5) * cache_line : 0;
    // Rows this short end before the hardware has learnt them, so each tile fetches those of the next.
    if (cold && problem.k * element <= 1024) plan.a_ahead = plan.tile_rows * problem.a.row_stride;
    // Whole rows, so that memory is read in long streams.
    plan.block_depth = even_piece(problem.k, l2 / 4 / (element * std::max<Index>(problem.n, 4)), run_length);
    plan.block_rows = even_piece(problem.m, 32 * plan.tile_rows, plan.tile_rows);
  } else {
    // Pieces shorter than a page cost a TLB miss each, and a stride of whole pages crowds them into a part of L2.
    const bool long_rows = problem.a.column_stride == element && problem.n <= 64;
    const Index depth = long_rows ? std::min(problem.k, 2 * page_bytes / element) : run;
    plan.block_rows = even_piece(problem.m, elements / depth, plan.tile_rows);
    plan.block_depth = even_piece(problem.k, budget / packed_step(plan.block_rows, problem.type), run_length);
  }
  plan.block_depth = std::min(plan.block_depth, problem.k);
  // Read across its layout, B touches a line, and perhaps a page, for each value of k.
  if (!plan.packs_b && std::abs(problem.b.row_stride) > 4 * cache_line) plan.block_depth = run;
  plan.block_columns = problem.n;
  if (plan.packs_b) {
    // A panel that only one block of rows reads should still be in L2 when it does.
    if (plan.block_rows >= problem.m) plan.block_depth = run;
    if (4 * problem.m * run * element <= l2) panel_limit = std::min(panel_limit, l2 / 4);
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
  const bool passes_again = problem.k > 128 || (problem.m > plan.tile_rows && problem.n > 32);
  if (!fits || plan.packs_b || !problem.a.general() || problem.c.row_stride != element ||
      problem.n >= most_strip_columns ||
      (passes_again && footprint(problem) > static_cast<double>(6 * machine.caches.l2)))
    return false;
  plan.small = true;
  plan.block_rows = plan.tile_rows;
  plan.block_depth = run;
  return true;
}

Plan plain_plan(const Problem& problem, const Kernel& kernel) {
  const bool in_place = problem.a.general() && problem.a.row_stride == size_of(problem.type);
  Plan plan{.path = in_place ? Path::direct : Path::packed, .packs_b = !problem.b.general()};
  plan.tile_rows = std::min<Index>(problem.m, kernel.tile_rows);
  plan.tile_columns = std::min<Index>(problem.n, kernel.tile_columns);
  plan.block_rows = problem.m;
  plan.block_columns = problem.n;
  plan.block_depth = problem.k;
  return plan;
}

Plan frugal_plan(const Problem& problem, const Kernel& kernel) {
  Plan plan{.packs_b = !problem.b.general()};
  plan.tile_rows = plan.block_rows = kernel.lanes;
  plan.tile_columns = std::min<Index>(kernel.tiles[kernel.lanes].columns, 32 / size_of(problem.type));
  plan.block_columns = plan.packs_b ? plan.tile_columns : problem.n;
  plan.block_depth = run_length;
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

}  // namespace tilemul::internal
