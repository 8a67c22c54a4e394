#include "cpu/gemm/plan.hpp"

#include <array>
#include <bit>
#include <limits>

#include "cpu/gemm/blocking.hpp"
#include "cpu/gemm/cost.hpp"
#include "cpu/gemm/teams.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal::cpu {
namespace {

bool can_read(const Problem& problem, Path path, const TileKernels& kernel) {
  const Index element = size_of(problem.type);
  if (path == Path::packed) return true;
  if (!problem.a.general()) return false;
  if (path == Path::shallow)
    return problem.k * parts_of(problem.type) <= max_shallow_depth && problem.b.general() &&
           problem.c.row_stride == element;
  if (path == Path::transposing)
    return problem.a.column_stride == element && problem.m > 1 && problem.n <= kernel.transposing[1].columns;
  if (path == Path::streaming &&
      (!problem.c.general() || !problem.b.general() || problem.n * parts_of(problem.type) > max_streaming_columns))
    return false;
  return problem.a.row_stride == element;
}

/// Whether tiles write C across its layout, through a copy.
bool is_turned(const Problem& problem) {
  return problem.c.row_stride != size_of(problem.type) && problem.c.column_stride == size_of(problem.type);
}

/// Whether that can pay. With few columns, it fills the lanes. With few rows, tiles broadcast from a large operand that
/// is contiguous along k, which would otherwise have to be transposed.
bool may_turn(const Problem& problem, const TileKernels& kernel) {
  if (problem.k < limits::turning_depth) return problem.n < kernel.lanes;
  return problem.n <= limits::few_columns ||
         (problem.m <= limits::few_rows && problem.b.general() && problem.b.row_stride == size_of(problem.type));
}

/// The cheapest way for one thread, over both orientations, the ways to read A, packing B or not, and blocks or strips.
Plan plan_serial(const Problem& given, const Machine& machine, bool allows_turning = true) {
  const TileKernels& kernel = *machine.kernel;
  Plan best;
  best.cycles = std::numeric_limits<double>::infinity();
  for (const bool transposed : {false, true}) {
    const Problem problem = transposed ? given.transposed() : given;
    const auto consider = [&](Plan plan) {
      plan.cycles = compute_cycles(problem, plan, machine);
      if (machine.observe != nullptr) machine.observe(plan);
      if (plan.cycles < best.cycles) best = plan;
    };
    if (is_turned(problem) && !(allows_turning && may_turn(problem, kernel))) continue;
    for (const Path path : {Path::direct, Path::transposing, Path::streaming, Path::packed, Path::shallow}) {
      if (!can_read(problem, path, kernel)) continue;
      const bool may_use_engine = path == Path::packed && kernel.engine.tile != nullptr;
      for (const bool packs_b : {false, true}) {
        if (packs_b ? !has_blocks(path) : !problem.b.general()) continue;
        Plan plan{.path = path, .transposed = transposed, .packs_b = packs_b, .uses_engine = may_use_engine && packs_b};
        if (least_cycles(problem, plan, machine) >= best.cycles && machine.observe == nullptr) continue;
        choose_tile(plan, problem, machine);
        choose_blocks(plan, problem, machine, most_panel_bytes);
        consider(plan);
        if (choose_strips(plan, problem, machine)) consider(plan);
      }
    }
  }
  return best;
}

}  // namespace

double price(Plan& plan, const Problem& problem, const Machine& machine) {
  if (plan.threads > 1) return price_team(plan, problem, machine);
  plan.cycles = compute_cycles(problem, plan, machine);
  return overlapped(plan.cycles, memory_cycles(problem, machine.caches, 1));
}

Plan make_plan(const Problem& given, const Machine& machine) {
  const Plan serial = plan_serial(given, machine);
  const Problem problem = serial.transposed ? given.transposed() : given;
  const double alone = overlapped(serial.cycles, memory_cycles(problem, machine.caches, 1));
  Choice best{serial, alone};
  const int most = useful_threads(alone, machine.threads);
  // A count that C does not divide well may lose to a lower one.
  const auto consider_teams = [&](const Plan& start) {
    const Problem own = start.transposed ? given.transposed() : given;
    for (int threads = most; threads > 1 && alone / threads < best.time; threads = threads * 3 / 4)
      if (const Choice team = plan_team(start, own, machine, threads); team.time < best.time) best = team;
  };
  consider_teams(serial);
  // Threads that split k fold into a turned C element by element, one after another.
  if (most > 1 && is_turned(problem)) consider_teams(plan_serial(given, machine, false));
  return best.plan;
}

Plan recall_plan(const Problem& problem, const Machine& machine) {
  using Key = std::array<Index, 11>;  // all that planning looks at and that can differ within a process
  struct Entry {
    Key key{};
    Plan plan;
  };
  static constinit thread_local struct {
    Entry entries[4];
    unsigned made = 0;
  } recent;
  const auto& [type, m, n, k, alpha, beta, a, b, c, threads] = problem;
  const auto alignment = [](const View& view) {
    return Index{1} << std::countr_zero(reinterpret_cast<std::uintptr_t>(view.data) | cache_line);
  };
  const Index kinds = static_cast<Index>(type) << 4 | alignment(a) << 16 | alignment(b) << 8 | a.general() << 3 |
                      b.general() << 2 | c.general() << 1 | (a.data == b.data);
  const Key key{m,
                n,
                k,
                a.row_stride,
                a.column_stride,
                b.row_stride,
                b.column_stride,
                c.row_stride,
                c.column_stride,
                kinds,
                machine.threads};
  for (const Entry& entry : recent.entries)
    if (entry.key == key) return entry.plan;
  const Plan plan = make_plan(problem, machine);
  recent.entries[recent.made++ % std::size(recent.entries)] = {key, plan};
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

}  // namespace tilemul::internal::cpu
