#include "cpu/gemm/teams.hpp"

#include <cmath>
#include <limits>

#include "cpu/gemm/blocking.hpp"
#include "cpu/gemm/cost.hpp"
#include "cpu/gemm/prices.hpp"
#include "runtime/threads.hpp"
#include "runtime/topology.hpp"

namespace tilemul::internal::cpu {
namespace {

constexpr Index most_shared_panel_bytes = Index{6} << 20;  // of which a region has two
constexpr Index most_held_bytes = Index{1} << 20;          // of sums that wait for their turn

/// The machine as each of a team's threads finds it.
struct Seat : Machine {
  Seat(const Machine& machine, int size)
      : Machine(machine), team(topology != nullptr ? topology->team(size) : Team{.caches = caches}) {
    caches = team.caches;
    threads = size;
  }

  Team team;
};

/// The largest of `rows` x `columns` parts of C.
Problem part_of(const Problem& problem, Index rows, Index columns, const TileKernels& kernel) {
  return problem.block({0, std::min(problem.m, round_up(ceil_div(problem.m, rows), kernel.lanes))},
                       {0, ceil_div(problem.n, columns)});
}

/// Where two threads share a column of C, the hardware's prefetching makes each take lines from the other.
double border_cycles(const Problem& problem, const Plan& plan, const Prices& prices) {
  const Index passes = ceil_div(problem.n, plan.grid_columns) * ceil_div(problem.k, plan.block_depth);
  return plan.grid_rows > 1 ? prices.border_column * real(passes) : 0;
}

double grid_cycles(const Problem& problem, const Plan& plan, const Seat& seat) {
  const Problem own = part_of(problem, plan.grid_rows, plan.grid_columns, *seat.kernel);
  double part = compute_cycles(own, plan, seat) + border_cycles(problem, plan, *seat.prices);
  const double parts = real(plan.grid_rows * plan.grid_columns);
  if (!problem.c.general()) {
    // Parts of a triangle have equal areas, so the narrow ones copy more than their share.
    // Those of a few columns are all diagonal.
    const double uneven = seat.prices->uneven_triangle + seat.prices->uneven_columns / real(own.n);
    part = std::max(part, compute_cycles(problem, plan, seat) / parts) * (1 + uneven);
  }
  // Where there are several parts for each, fast threads take more, and the slowest may be half way through its last.
  const double slowest = part / seat.team.slowest;
  const double cycles = parts > plan.threads ? part * parts / plan.threads + slowest / 2 : slowest;
  return cycles > limits::long_share ? cycles * (1 + seat.prices->late_share) : cycles;
}

double shared_cycles(const Problem& problem, const Plan& plan, const Seat& seat) {
  const Prices& prices = *seat.prices;
  const Index regions = plan.region_rows * plan.region_columns;
  // The regions of a triangle have equal areas.
  const Problem own =
      problem.c.general() ? part_of(problem, plan.region_rows, plan.region_columns, *seat.kernel) : problem;
  Plan repacking = plan;
  repacking.block_columns = ceil_div(plan.block_columns, plan.grid_columns);
  const Index in_panel = plan.grid_rows * plan.grid_columns;
  const Index depths = ceil_div(own.k, plan.block_depth);
  // A task takes over its block of C from whichever core had it last.
  const double moved = real(own.m) * real(own.n * size_of(own.type)) * real(depths - 1);
  const double work = compute_cycles(own, repacking, seat) + moved * prices.moved_byte +
                      prices.panel_task * real(in_panel * depths * ceil_div(own.n, plan.block_columns));
  return work * real(problem.c.general() ? regions : 1) / real(std::min<Index>(plan.threads, in_panel * regions)) +
         border_cycles(own, plan, prices) / 2;
}

double split_k_cycles(const Problem& problem, const Plan& plan, const Seat& seat) {
  const Prices& prices = *seat.prices;
  const double run_bytes = real(sums_column(problem.m, problem.type) * problem.n);
  const Index tasks = ceil_div(problem.k, plan.task_depth);
  // Folding is serial, and each task first fetches C from another core.
  const double column = prices.fold_column +
                        (problem.c.row_stride == size_of(problem.type) ? 0 : prices.folded_element * real(problem.m));
  const double folding =
      real(ceil_div(problem.k, run_length)) * (run_bytes * prices.folded_byte + column * real(problem.n)) +
      real(tasks) * (prices.fold_turn + run_bytes * prices.fetched_byte);
  const double task =
      (compute_cycles(problem, plan, seat) + folding) * real(plan.task_depth) / real(problem.k) + prices.split_task;
  return std::max({folding, task * real(ceil_div(tasks, plan.threads)), task / seat.team.slowest});
}

double price_seated(Plan& plan, const Problem& problem, const Seat& seat) {
  double memory = memory_cycles(problem, seat.caches, plan.threads);
  double handicap = 1;
  if (plan.schedule == Schedule::grid) {
    plan.cycles = grid_cycles(problem, plan, seat);
    // Threads that all read an operand from memory each pay for it; one that the grid cuts is read once.
    const Problem own =
        problem.block({0, ceil_div(problem.m, plan.grid_rows)}, {0, ceil_div(problem.n, plan.grid_columns)});
    memory *= real(plan.grid_rows * plan.grid_columns) * footprint(own) / footprint(problem);
  } else if (plan.schedule == Schedule::shared) {
    plan.cycles = shared_cycles(problem, plan, seat);
  } else {
    plan.cycles = split_k_cycles(problem, plan, seat);
    // Short tasks cut rows that run along k into pieces that memory delivers slowly.
    handicap += seat.prices->split_k + seat.prices->short_task_bytes / real(plan.task_depth * size_of(problem.type));
  }
  plan.cycles += team_cycles(plan.threads) * seat.prices->team_start;
  return overlapped(plan.cycles, memory) * handicap;
}

/// The serial plan on each of `rows` x `columns` parts of C, in blocks.
Plan plan_grid(Plan plan, const Problem& own, const Seat& seat, Index rows, Index columns) {
  plan.schedule = Schedule::grid;
  plan.threads = seat.threads;
  plan.small = false;
  plan.grid_rows = rows;
  plan.grid_columns = columns;
  choose_tile(plan, own, seat);
  choose_blocks(plan, own, seat, most_private_panel_bytes);
  return plan;
}

/// One region for each L3, as nearly square as their count allows. A triangle is cut into columns.
void choose_regions(Plan& plan, const Problem& problem, Index regions) {
  const auto border = [&](Index rows) { return ceil_div(problem.m, rows) + ceil_div(problem.n, regions / rows); };
  plan.region_rows = 1;
  for (Index rows = 2; rows <= regions && problem.c.general(); ++rows)
    if (regions % rows == 0 && border(rows) < border(plan.region_rows)) plan.region_rows = rows;
  plan.region_columns = regions / plan.region_rows;
}

/// Blocks stay as large as the caches allow, and nearly square. Two for each thread keep them from waiting on each
/// other, and more are needed while a slow thread holds one.
Plan plan_seated_shared(Plan plan, const Problem& problem, const Seat& seat, Index depth) {
  choose_regions(plan, problem, seat.team.domains);
  const Problem own = part_of(problem, plan.region_rows, plan.region_columns, *seat.kernel);
  const Index crew = ceil_div(seat.threads, seat.team.domains);
  const auto tasks = static_cast<Index>(std::lround(real(limits::panel_tasks_each * crew) / seat.team.slowest));
  const auto square =
      static_cast<Index>(std::sqrt(real(own.m) * real(std::min(own.n, plan.block_columns)) / real(tasks)));
  plan.schedule = Schedule::shared;
  plan.threads = seat.threads;
  plan.small = false;
  // Both panels leave room in L3, and a region's take no more memory than its threads' own would.
  const Index panel_limit =
      std::min({most_shared_panel_bytes, share_of(seat.caches.l3, limits::safe_l3),
                seat.team.domains == 1 ? most_shared_panel_bytes
                                       : seat.threads / seat.team.domains * most_private_panel_bytes / 2});
  choose_blocks(plan, own, seat, std::max(panel_limit, most_private_panel_bytes / 2), depth);
  plan.block_rows = even_piece(own.m, std::min(plan.block_rows, 2 * square), plan.tile_rows);
  plan.grid_rows = ceil_div(own.m, plan.block_rows);
  plan.grid_columns = std::min(ceil_div(tasks, plan.grid_rows), ceil_div(plan.block_columns, plan.tile_columns));
  return plan;
}

Plan plan_split_k(Plan plan, const Problem& problem, const Seat& seat) {
  const Index run_bytes = sums_column(problem.m, problem.type) * problem.n;
  const Index held =
      std::clamp<Index>(share_of(seat.caches.l2, limits::sums_of_l2) / run_bytes, 1, most_held_bytes / run_bytes);
  const Index runs = ceil_div(problem.k, run_length);
  plan.schedule = Schedule::split_k;
  plan.threads = seat.threads;
  plan.small = false;
  choose_blocks(plan, problem, seat, most_panel_bytes);
  plan.task_depth = std::clamp<Index>(runs / (limits::split_tasks_each * plan.threads), 1, held) * run_length;
  plan.block_depth = std::min(plan.block_depth, plan.task_depth);
  return plan;
}

}  // namespace

Choice plan_team(const Plan& serial, const Problem& problem, const Machine& machine, int threads) {
  const Seat seat(machine, threads);
  Choice best{serial, std::numeric_limits<double>::infinity()};
  const auto consider = [&](Plan plan) {
    const double time = price_seated(plan, problem, seat);
    if (machine.observe != nullptr) machine.observe(plan);
    if (time < best.time) best = {plan, time};
  };
  const auto consider_grids = [&](Index parts) {
    const Index most_rows = problem.c.general() ? std::min(parts, ceil_div(problem.m, seat.kernel->lanes)) : 1;
    for (Index rows = 1; rows <= most_rows; ++rows) {
      const Index columns = parts / rows;
      if (rows * columns != parts || columns > problem.n) continue;
      const Problem own = part_of(problem, rows, columns, *seat.kernel);
      Plan plan = plan_grid(serial, own, seat, rows, columns);
      consider(plan);
      // One part of a triangle may be much wider than its share of the columns.
      if ((problem.c.general() || problem.n < most_strip_columns) && choose_strips(plan, own, seat)) consider(plan);
    }
  };
  consider_grids(threads);
  if (seat.team.slowest < limits::even_speed) consider_grids(limits::uneven_parts_each * threads);
  if (!has_blocks(serial.path)) return best;
  if (serial.path != Path::direct && serial.cycles / threads > limits::long_share)
    consider(plan_seated_shared(serial, problem, seat, 0));
  if (problem.k > run_length && problem.n <= most_held_bytes / sums_column(problem.m, problem.type)) {
    const Plan plan = plan_split_k(serial, problem, seat);
    if (panel_bytes(plan, problem.type) <= most_held_bytes) consider(plan);
  }
  return best;
}

Plan plan_shared(Plan plan, const Problem& problem, const Machine& machine, int threads, Index depth) {
  return plan_seated_shared(plan, problem, Seat(machine, threads), depth);
}

double price_team(Plan& plan, const Problem& problem, const Machine& machine) {
  return price_seated(plan, problem, Seat(machine, plan.threads));
}

}  // namespace tilemul::internal::cpu
