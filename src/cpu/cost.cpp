#include "cpu/cost.hpp"

#include <bit>
#include <cstdint>
#include <cstdlib>

namespace tilemul::internal {
namespace {

constexpr double fma_latency = 4;
constexpr double call_cycles = 15, planning_cycles = 900;

double real(Index value) { return static_cast<double>(value); }

/// The share of C that is computed: a triangle, and the tiles that its diagonal cuts.
double share_of_c(const Problem& problem, const Plan& plan, const Kernel& kernel) {
  if (problem.c.general()) return 1;
  return std::min(1.0, 0.5 + 0.5 * real(kernel.lanes + plan.tile_columns) / real(problem.m));
}

/// For each element.
double copy_cycles(const View& from, Index height, const Kernel& kernel) {
  const Index element = size_of(kernel.type);
  const double vectors = real(ceil_div(height, kernel.lanes)) / real(height);
  if (std::abs(from.row_stride) == element && from.general()) return 2 * vectors;
  if (std::abs(from.row_stride) == element || std::abs(from.column_stride) == element) return 3 * vectors;
  return 2;
}

/// One tile of `rows`, through all of k.
double tile_cycles(const Problem& problem, const Plan& plan, const Kernel& kernel, Index rows) {
  const bool transposing = plan.path == Path::transposing;
  const double height = (transposing ? kernel.transposing : kernel.tiles)[rows].vectors;
  const double width = real(plan.tile_columns * parts_of(problem.type));
  const double depth = real(std::min<Index>(problem.k, plan.path == Path::streaming ? 8 : run_length));
  const bool in_place = plan.path == Path::direct || plan.path == Path::streaming;
  const Index vector = std::min<Index>(kernel.lanes, std::bit_ceil<std::uint64_t>(rows)) * size_of(problem.type);
  const bool splits_lines = in_place && (problem.a.column_stride & (vector - 1)) != 0;

  const double arithmetic = height * (width + (transposing ? 2 : 0)) / 2;
  const double loads = (height * (splits_lines || transposing ? 2 : 1) + width) / 2;
  // Short tiles overlap each other, which hides the latency.
  double step = std::max({arithmetic, loads, fma_latency * std::min(1.0, depth / 32)});
  if (plan.uses_engine) step = real(kernel.tile_rows) / kernel.lanes * width / 2 / kernel.engine.speedup;
  double write_back = 8 + height * width * 0.75;
  if (!problem.c.general()) write_back += 40 * width * std::min(1.0, 2 * real(rows) / real(problem.m));
  return real(problem.k) * (step + write_back / depth);
}

/// How much slower the tiles read operands in place than packed ones.
double stride_penalty(const Problem& problem, const Plan& plan, const Machine& machine) {
  const Index element = size_of(problem.type);
  const Index depth = std::min(problem.k, run_length);
  const auto scattered = [&](Index step, Index width) {
    step = std::abs(step);
    if (step <= 2 * width * element || depth <= 16) return 0.0;
    if (conflicts(step, depth)) return step % 2048 == 0 ? 0.5 : 0.1;
    return step * depth > machine.caches.l2 / 2 ? 0.15 : step * depth > machine.caches.l1 ? 0.03 : 0.0;
  };
  double penalty = 1;
  if (plan.path == Path::direct) {
    // A strip of A comes from L2 only once, unless it evicts itself, or outgrows L1 by the lines that it only grazes.
    const Index grazed = problem.a.column_stride % cache_line != 0 && problem.m > plan.tile_rows ? cache_line : 0;
    if (!plan.small || conflicts(problem.a.column_stride, depth)) {
      penalty += scattered(problem.a.column_stride, plan.tile_rows);
    } else if (4 * depth * (plan.tile_rows * element + grazed) > 3 * machine.caches.l1 &&
               problem.n > 2 * plan.tile_columns) {
      penalty += 0.15;
    }
    if (problem.a.column_stride % (machine.kernel->lanes * element) != 0) penalty += 0.03;  // loads that split lines
  }
  if (plan.packs_b) return penalty;
  penalty += scattered(problem.b.row_stride, plan.tile_columns) * (plan.small ? 0.25 : 1);
  // Columns that fall on the same sets of L1 as the rows of A evict them.
  if (plan.path == Path::transposing) return problem.n > 1 && conflicts(problem.b.column_stride, 16) ? 2 : penalty;
  // Each block of rows starts every sliver's streams again, where a packed panel is a single stream.
  return problem.n * depth * element > machine.caches.l2 / 2 ? penalty + 0.03 : penalty;
}

/// Of a level of the caches, or of memory, that holds `bytes`.
double cycles_per_byte(double bytes, const Caches& caches, const Bandwidths& bandwidths) {
  // L3 is shared, so count on half of it.
  const double cached = std::clamp(2 - bytes / real(caches.l3 / 2), 0.0, 1.0);
  return cached / bandwidths.l3 + (1 - cached) / bandwidths.memory;
}

/// A few long streams overlap the arithmetic. A copy does not, and a tile that walks across columns does worse.
double stall_cycles(const Problem& problem, const Plan& plan, const Machine& machine) {
  const double bytes = footprint(problem);
  if (bytes <= real(machine.caches.l2)) return 0;
  const Index element = size_of(problem.type);
  const auto crosses = [&](Index step, Index width) { return problem.k > 16 && std::abs(step) > 2 * width * element; };
  // Only tiles of full width prefetch A, and none prefetches B.
  const double in_place_a = crosses(problem.a.column_stride, plan.tile_rows) ? (problem.n < 4 ? 1.5 : 0.45) : 0;
  const double a = plan.path == Path::packed ? 0.7 : plan.path == Path::direct ? in_place_a : 0;
  const double b = crosses(problem.b.row_stride, max_tile_columns) ? (plan.packs_b ? 1.5 : 3) : plan.packs_b ? 0.5 : 0;
  const double elements = real(problem.k) * (a * real(problem.m) + b * real(problem.n));
  return elements * real(element) * cycles_per_byte(bytes, machine.caches, {});
}

}  // namespace

double compute_cycles(const Problem& problem, const Plan& plan, const Machine& machine) {
  const Kernel& kernel = *machine.kernel;
  const double m = real(problem.m);
  const double n = real(problem.n);
  const double k = real(problem.k);
  const Index last_rows = problem.m % plan.tile_rows;
  double column = real(problem.m / plan.tile_rows) * tile_cycles(problem, plan, kernel, plan.tile_rows);
  if (last_rows > 0) column += tile_cycles(problem, plan, kernel, last_rows);
  double cycles = column * std::max(1.0, n / real(plan.tile_columns)) * share_of_c(problem, plan, kernel);
  cycles *= stride_penalty(problem, plan, machine) * (plan.small ? 0.98 : 1);

  const Index height = std::min(problem.m, plan.tile_rows);
  if (plan.path == Path::packed)
    cycles += m * k * copy_cycles(problem.a, height, kernel) * real(ceil_div(problem.n, plan.block_columns));
  if (plan.packs_b) cycles += n * k * copy_cycles(problem.b.transposed(), plan.tile_columns, kernel);
  if (plan.path == Path::streaming)
    cycles += m * n * real(ceil_div(problem.k, run_length)) * 4 / kernel.lanes;  // folding
  if (problem.c.row_stride != size_of(problem.type)) {
    const double staged = problem.c.general() ? 2 * copy_cycles(problem.c, height, kernel) + 40 / real(height) : 4;
    cycles += m * n * staged * real(ceil_div(problem.k, plan.block_depth));
  }
  return cycles + stall_cycles(problem, plan, machine) + call_cycles + (plan.small ? 0 : planning_cycles);
}

double footprint(const Problem& problem) {
  const double m = real(problem.m);
  const double n = real(problem.n);
  const double k = real(problem.k);
  const double b = problem.a.data == problem.b.data && !problem.c.general() ? 0 : k * n;
  return (m * k + b + m * n * (problem.c.general() ? 1 : 0.5)) * real(size_of(problem.type));
}

double memory_cycles(const Problem& problem, const Caches& caches, int threads, const Bandwidths& bandwidths) {
  const double bytes = footprint(problem);
  const double own = bytes / threads;
  if (own <= real(caches.l1)) return 0;
  if (own <= real(caches.l2)) return own / bandwidths.l2;
  return own * cycles_per_byte(bytes, caches, bandwidths);
}

double team_cycles(int threads) { return 4000.0 * std::bit_width(static_cast<unsigned>(threads - 1)); }

}  // namespace tilemul::internal
