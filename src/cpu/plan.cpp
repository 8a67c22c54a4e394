#include "cpu/plan.hpp"

#include <cmath>
#include <cstdlib>
#include <limits>

#include "cpu/cost.hpp"

namespace tilemul::internal {
namespace {

// Scratch memory stays under 16 MiB, and 4 MiB a thread: a block, and either a private panel or sums.
constexpr Index most_block_bytes = Index{2} << 20;
constexpr Index most_panel_bytes = Index{4} << 20;
constexpr Index most_sums_bytes = Index{1} << 20;

/// The main tile, unless a taller one covers all the rows at once, or too few columns leave registers free.
void choose_tile(Plan& plan, const Problem& problem, const Machine& machine) {
  const Kernel& kernel = *machine.kernel;
  const TileTable& tiles = plan.path == Path::transposing ? kernel.transposing : kernel.tiles;
  Index rows = kernel.tile_rows;
  if (plan.path == Path::transposing) {
    // A second vector hides the latency, but from memory it would double the streams.
    const bool cached = 4 * footprint(problem) <= static_cast<double>(machine.caches.l3);
    rows = (cached || tiles.rows <= 8) && problem.n <= tiles[tiles.rows].columns ? tiles.rows : kernel.lanes;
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

  // Packed, A comes from L2 a few steps ahead. In place, each of its columns is a stream that the next tile goes on
  // with.
  const bool cold = footprint(problem) > static_cast<double>(l2);
  plan.a_ahead = plan.path == Path::packed ? 8 * packed_step(plan.tile_rows, problem.type) : cold ? 5 * cache_line : 0;

  Index budget = std::min(l2 / 2, most_block_bytes);
  if (problem.n <= 64) budget /= 2;  // A passes through L2 about as fast as it is used
  if (plan.path != Path::packed && problem.n <= 4 * plan.tile_columns) budget = l2 / 8;
  const Index elements = budget / element;
  if (plan.path == Path::streaming) {
    const Index sums_bytes = std::min(machine.caches.l1 / 2, stack_bytes);
    plan.block_rows =
        even_piece(problem.m, sums_bytes / (element * parts_of(problem.type) * problem.n), cache_line / element);
    plan.block_depth = run;
    if (4 * footprint(problem) <= static_cast<double>(machine.caches.l3)) plan.a_ahead = 0;
  } else if (plan.path == Path::transposing) {
    // Whole rows, so that memory is read in long streams.
    plan.block_depth = even_piece(problem.k, l2 / 4 / (element * std::max(problem.n, plan.tile_rows)), run_length);
    plan.block_rows = even_piece(problem.m, elements / std::min(plan.block_depth, problem.k), plan.tile_rows);
  } else {
    // Pieces shorter than a page cost a TLB miss each, and a stride of whole pages crowds them into a part of L2.
    const bool long_rows = problem.a.column_stride == element && problem.n <= 64;
    const Index depth = long_rows ? std::min(problem.k, 2 * page_bytes / element) : run;
    plan.block_rows = even_piece(problem.m, elements / depth, plan.tile_rows);
    plan.block_depth = even_piece(problem.k, budget / packed_step(plan.block_rows, problem.type), run_length);
  }
  plan.block_depth = std::min(plan.block_depth, problem.k);
  plan.block_columns = problem.n;
  if (plan.packs_b) {
    // A panel that only one block of rows reads should still be in L2 when it does.
    if (plan.block_rows >= problem.m) plan.block_depth = run;
    plan.block_columns = even_piece(problem.n, panel_limit / (plan.block_depth * element), plan.tile_columns);
  }
}

/// Strips copy A only into L1, and have the better tiles at their edges. They need B to stay in L2.
void choose_strips(Plan& plan, const Problem& problem, const Machine& machine) {
  const Index element = size_of(problem.type);
  const Index l2 = machine.caches.l2;
  const Index run_bytes = std::min(problem.k, run_length) * element;
  const bool cached = footprint(problem) <= static_cast<double>(3 * l2);
  const Index room = problem.b.row_stride == element ? l2 * 2 / 3 : l2 / 2;
  plan.small =
      !plan.packs_b && !problem.structured() && problem.c.row_stride == element && problem.n < most_strip_columns &&
      problem.n * run_bytes <= room &&
      (plan.path == Path::direct ? cached || problem.k <= run_length
                                 : plan.path == Path::packed && cached && plan.tile_rows * run_bytes <= stack_bytes);
  // A strip writes a line or two of each column of C. Beyond L2, that is only fast for as many as can be streams.
  if (problem.n > 32 && problem.m * problem.n * element > l2) plan.small = false;
  if (!plan.small) return;
  plan.block_rows = plan.tile_rows;
  plan.block_depth = std::min(problem.k, run_length);
}

bool can_read(const Problem& problem, Path path, const Kernel& kernel) {
  const Index element = size_of(problem.type);
  if (path == Path::packed) return true;
  if (!problem.a.general()) return false;
  if (path == Path::transposing)
    return problem.a.column_stride == element && problem.m > 1 && problem.n <= kernel.transposing[1].columns;
  if (path == Path::streaming &&
      (!problem.c.general() || !problem.b.general() || problem.n * parts_of(problem.type) > max_streaming_columns))
    return false;
  return problem.a.row_stride == element;
}

/// The cheapest way for one thread, over both orientations, the ways to read A, and packing B or not.
Plan plan_serial(const Problem& given, const Machine& machine) {
  const Kernel& kernel = *machine.kernel;
  Plan best;
  best.cycles = std::numeric_limits<double>::infinity();
  for (const bool transposed : {false, true}) {
    const Problem problem = transposed ? given.transposed() : given;
    const Index element = size_of(problem.type);
    // Writing C across its layout only pays to fill the lanes.
    if (problem.c.row_stride != element && problem.c.column_stride == element && problem.n >= kernel.lanes) continue;
    for (const Path path : {Path::direct, Path::transposing, Path::streaming, Path::packed}) {
      if (!can_read(problem, path, kernel)) continue;
      const bool may_use_engine = path == Path::packed && kernel.engine.tile != nullptr;
      for (const bool packs_b : {false, true}) {
        if (packs_b ? path == Path::streaming : !problem.b.general()) continue;
        Plan plan{.path = path, .transposed = transposed, .packs_b = packs_b, .uses_engine = may_use_engine && packs_b};
        choose_tile(plan, problem, machine);
        choose_blocks(plan, problem, machine, most_panel_bytes);
        choose_strips(plan, problem, machine);
        plan.cycles = compute_cycles(problem, plan, machine);
        if (plan.cycles < best.cycles) best = plan;
      }
    }
  }
  return best;
}

/// Where two threads share a column of C, the hardware's prefetching makes each take lines from the other.
double border_cycles(const Problem& problem, const Plan& plan) {
  const Index passes = ceil_div(problem.n, plan.grid_columns) * ceil_div(problem.k, plan.block_depth);
  return plan.grid_rows > 1 ? 200 * static_cast<double>(passes) : 0;
}

/// The serial plan on each of `rows` x `columns` parts of C.
Plan plan_grid(Plan plan, const Problem& problem, const Machine& machine, Index rows, Index columns) {
  const Problem own =
      problem.block({0, std::min(problem.m, round_up(ceil_div(problem.m, rows), machine.kernel->lanes))},
                    {0, ceil_div(problem.n, columns)});
  plan.schedule = Schedule::grid;
  plan.grid_rows = rows;
  plan.grid_columns = columns;
  choose_tile(plan, own, machine);
  choose_blocks(plan, own, machine, most_private_panel_bytes);
  choose_strips(plan, own, machine);
  plan.cycles = compute_cycles(own, plan, machine) + border_cycles(problem, plan);
  return plan;
}

/// Blocks stay as large as the caches allow, and nearly square. Two for each thread keep them from waiting on each
/// other.
Plan plan_shared(Plan plan, const Problem& problem, const Machine& machine) {
  const Index tasks = 2 * Index{plan.threads};
  const auto square = static_cast<Index>(
      std::sqrt(static_cast<double>(problem.m) * static_cast<double>(plan.block_columns) / static_cast<double>(tasks)));
  plan.schedule = Schedule::shared;
  plan.small = false;
  choose_blocks(plan, problem, machine, most_panel_bytes);
  plan.block_rows = even_piece(problem.m, std::min(plan.block_rows, 2 * square), plan.tile_rows);
  plan.grid_rows = ceil_div(problem.m, plan.block_rows);
  plan.grid_columns = std::min(ceil_div(tasks, plan.grid_rows), ceil_div(plan.block_columns, plan.tile_columns));

  Plan repacking = plan;
  repacking.block_columns = ceil_div(plan.block_columns, plan.grid_columns);
  const Index in_panel = plan.grid_rows * plan.grid_columns;
  const Index panels = ceil_div(problem.k, plan.block_depth) * ceil_div(problem.n, plan.block_columns);
  // A task takes over its block of C from whichever core had it last.
  const double moved = static_cast<double>(problem.m) * static_cast<double>(problem.n * size_of(problem.type)) *
                       static_cast<double>(ceil_div(problem.k, plan.block_depth) - 1);
  const double work =
      compute_cycles(problem, repacking, machine) + moved / 32 + static_cast<double>(1000 * in_panel * panels);
  plan.cycles = work / static_cast<double>(std::min<Index>(plan.threads, in_panel)) + border_cycles(problem, plan) / 2;
  return plan;
}

Plan plan_split_k(Plan plan, const Problem& problem, const Machine& machine) {
  const Index runs = ceil_div(problem.k, run_length);
  const Index run_bytes = sums_column(problem.m, problem.type) * problem.n;
  const Index held = std::clamp<Index>(machine.caches.l2 / 8 / run_bytes, 1, most_sums_bytes / run_bytes);
  const Index task_runs = std::clamp<Index>(runs / (4 * Index{plan.threads}), 1, held);
  const Index tasks = ceil_div(runs, task_runs);
  plan.schedule = Schedule::split_k;
  plan.small = false;
  choose_blocks(plan, problem, machine, most_panel_bytes);
  plan.task_depth = task_runs * run_length;
  plan.block_depth = std::min(plan.block_depth, plan.task_depth);
  // Folding is serial, and each task first fetches C from another core.
  const double folding = static_cast<double>(runs * (run_bytes / 32 + 20 * problem.n) + tasks * (500 + run_bytes / 8));
  const double task = (plan.cycles + folding) / static_cast<double>(tasks) + 1500;
  plan.cycles = std::max(folding, task * static_cast<double>(ceil_div(tasks, plan.threads)));
  return plan;
}

/// The cheapest schedule for exactly `threads`.
Plan plan_parallel(Plan serial, const Problem& problem, const Machine& machine, int threads) {
  serial.threads = threads;
  Plan best = serial;
  best.cycles = std::numeric_limits<double>::infinity();
  // Threads that all read an operand from memory each pay for it; one that C's grid cuts is read once.
  const double once = memory_cycles(problem, machine.caches, threads);
  double best_time = best.cycles;
  const auto consider = [&](const Plan& plan, double memory, double handicap) {
    const double time = overlapped(plan.cycles, memory) * handicap;
    if (time < best_time) best = plan, best_time = time;
  };

  // Cores differ in speed from moment to moment, so a long task with a fixed owner ends late.
  const double fixed_shares = serial.cycles / threads > 1e6 ? 1.04 : 1;
  for (int rows = 1; rows <= threads; ++rows) {
    const int columns = threads / rows;
    if (rows * columns != threads || rows > ceil_div(problem.m, machine.kernel->lanes) || columns > problem.n) continue;
    if (!problem.c.general() && rows > 1) continue;
    Plan plan = plan_grid(serial, problem, machine, rows, columns);
    // Parts of a triangle have equal areas, so the narrow ones copy more than their share.
    if (!problem.c.general()) plan.cycles = std::max(plan.cycles, serial.cycles / threads) * 1.02;
    const Problem own = problem.block(part(problem.m, rows, rows - 1), part(problem.n, columns, columns - 1));
    consider(plan, once * threads * footprint(own) / footprint(problem), fixed_shares);
  }
  if (serial.path != Path::streaming && fixed_shares > 1) consider(plan_shared(serial, problem, machine), once, 1);
  if (problem.k > run_length && problem.n <= most_sums_bytes / sums_column(problem.m, problem.type) &&
      serial.path != Path::streaming && panel_bytes(serial, problem.type) <= most_sums_bytes) {
    // Short tasks cut rows that run along k into pieces that memory delivers slowly.
    const Plan plan = plan_split_k(serial, problem, machine);
    consider(plan, once, 1.02 + 1024 / static_cast<double>(plan.task_depth * size_of(problem.type)));
  }
  best.cycles += team_cycles(threads);
  return best;
}

}  // namespace

Plan make_plan(const Problem& given, const Machine& machine) {
  const Plan serial = plan_serial(given, machine);
  const Problem problem = serial.transposed ? given.transposed() : given;
  const auto time = [&](const Plan& plan) {
    return overlapped(plan.cycles, memory_cycles(problem, machine.caches, plan.threads));
  };
  const double alone = time(serial);
  // Each thread must get more work than it costs to start. A count that C does not divide well may lose to a lower one.
  Plan best = serial;
  const int most = static_cast<int>(std::min<double>(machine.threads, alone / (2 * team_cycles(2))));
  for (int threads = most; threads > 1 && alone / threads < time(best); threads = threads * 3 / 4) {
    const Plan plan = plan_parallel(serial, problem, machine, threads);
    if (time(plan) < time(best)) best = plan;
  }
  return best;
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

Problem normalised(Problem problem) {
  const Index element = size_of(problem.type);
  for (int side = 0; side < 2; ++side, problem = problem.transposed()) {
    if (problem.m == 1) problem.a.row_stride = problem.c.row_stride = element;
    if (problem.c.row_stride < 0 && problem.a.general() && problem.c.general()) {
      problem.a = problem.a.rows_reversed(problem.m);
      problem.c = problem.c.rows_reversed(problem.m);
    }
  }
  return problem;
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
