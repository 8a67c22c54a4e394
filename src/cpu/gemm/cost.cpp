#include "cpu/gemm/cost.hpp"

#include <bit>
#include <cstdint>
#include <cstdlib>

#include "cpu/gemm/prices.hpp"

namespace tilemul::internal::cpu {

constinit const Prices fitted_prices;

namespace {

/// The share of C that is computed: a triangle, and the tiles that its diagonal cuts.
double share_of_c(const Problem& problem, const Plan& plan, const TileKernels& kernel) {
  if (problem.c.general()) return 1;
  return std::min(1.0, 0.5 + 0.5 * real(kernel.lanes + plan.tile_columns) / real(problem.m));
}

/// For each element.
double copy_cycles(const View& from, Index height, const Machine& machine) {
  const TileKernels& kernel = *machine.kernel;
  const Prices& prices = *machine.prices;
  const Index element = size_of(kernel.type);
  const double vectors = real(ceil_div(height, kernel.lanes)) / real(height);
  if (std::abs(from.row_stride) == element && from.general()) return prices.copy_vector * vectors;
  if (height % kernel.lanes != 0 && std::abs(from.column_stride) == element)
    return prices.ragged_transposed_vector * vectors;
  if (std::abs(from.row_stride) == element || std::abs(from.column_stride) == element)
    return prices.transposed_vector * vectors;
  return prices.gathered_element;
}

/// One tile of `rows`, through all of k.
double tile_cycles(const Problem& problem, const Plan& plan, const Machine& machine, Index rows) {
  const TileKernels& kernel = *machine.kernel;
  const Prices& prices = *machine.prices;
  const bool transposing = plan.path == Path::transposing;
  const double height = (transposing ? kernel.transposing : kernel.tiles)[rows].vectors;
  const double width = real(plan.tile_columns * parts_of(problem.type));
  const double depth =
      real(std::min<Index>(problem.k, plan.path == Path::streaming ? limits::stream_depth : run_length));
  const bool in_place = plan.path == Path::direct || plan.path == Path::streaming;
  const Index vector = std::min<Index>(kernel.lanes, std::bit_ceil<std::uint64_t>(rows)) * size_of(problem.type);
  const bool splits_lines = in_place && !is_aligned(problem.a, vector);

  double shuffles = 0;
  if (transposing) shuffles = rows % kernel.lanes == 0 ? prices.transposition : prices.ragged_transposition;
  const double arithmetic = height * (width + shuffles) / rates::pipes;
  const double loads = (height * (splits_lines ? prices.split_load : 1) + width) / rates::pipes;
  double step = std::max({arithmetic, loads, prices.fma_latency * std::min(1.0, depth / prices.overlapping_depth)});
  if (plan.uses_engine) step = real(kernel.tile_rows) / kernel.lanes * width / rates::pipes / kernel.engine.speedup;
  double write_back = prices.write_back + height * width * prices.write_back_vector;
  if (!problem.c.general())
    write_back += prices.diagonal_column * width * std::min(1.0, 2 * real(rows) / real(problem.m));
  if (is_complex(problem.type)) write_back += height * width * prices.joined_vector;
  if (std::popcount<std::uint64_t>(rows) > 1 && rows < kernel.lanes) step += prices.masked_step;
  const double issue = prices.step + height * prices.step_vector + width * prices.step_column;
  return real(problem.k) * (step + issue + write_back / depth);
}

/// How much slower the tiles read operands in place than packed ones.
double stride_penalty(const Problem& problem, const Plan& plan, const Machine& machine) {
  const Prices& prices = *machine.prices;
  const Index element = size_of(problem.type);
  const Index depth = std::min(problem.k, run_length);
  const Index block_room = share_of(machine.caches.l2, limits::block_of_l2);
  const auto scattered = [&](Index step, Index width) {
    step = std::abs(step);
    if (step <= 2 * width * element) return 0.0;
    if (conflicts(step, depth)) return step % limits::crowding_bytes == 0 ? prices.crowded : prices.scattered;
    if (depth <= limits::short_depth) return 0.0;
    if (step * depth > block_room) return prices.far_scattered;
    return step * depth > machine.caches.l1 ? prices.scattered : 0.0;
  };
  double penalty = 1;
  if (plan.path == Path::direct) {
    // A strip of A comes from L2 only once, unless it evicts itself, or outgrows L1 by the lines that it only grazes.
    const Index grazed = !is_aligned(problem.a, cache_line) && problem.m > plan.tile_rows ? cache_line : 0;
    const Index period = std::min(problem.a.column_stride & -problem.a.column_stride, limits::l1_way_bytes);
    const bool evicted =
        depth * std::max(period, plan.tile_rows * element + grazed) > share_of(machine.caches.l1, limits::roomy);
    if (!plan.small || conflicts(problem.a.column_stride, depth))
      penalty += scattered(problem.a.column_stride, plan.tile_rows);
    if (plan.small && evicted)
      penalty += prices.evicted_strip * (1 - real(plan.tile_columns) / real(std::max(problem.n, plan.tile_columns)));
    if (!is_aligned(problem.a, machine.kernel->lanes * element))
      penalty += !plan.small || evicted ? prices.far_unaligned_a : prices.unaligned_a;
  }
  if (plan.packs_b) return penalty;
  if (plan.path == Path::packed && !plan.small) penalty += prices.unpacked_b;
  // Strips go on along the lines of B that they have begun, which helps unless each is on a page of its own.
  const bool follows_lines = plan.small && std::abs(problem.b.row_stride) < page_bytes;
  penalty += scattered(problem.b.row_stride, plan.tile_columns) * (follows_lines ? prices.followed_lines : 1);
  // Columns that fall on the same sets of L1 as the rows of A evict them.
  if (plan.path == Path::transposing)
    return problem.n > 1 && conflicts(problem.b.column_stride, limits::transposing_lines) ? 1 + prices.evicted_rows
                                                                                          : penalty;
  // Each block of rows starts every micro-panel's streams again, where a packed panel is a single stream.
  constexpr double restarted_streams = 0.04;  // it decides only for products that are too long for the prices' fit
  return problem.n * depth * element > block_room ? penalty + restarted_streams : penalty;
}

/// Of a level of the caches, or of memory, that holds `bytes`.
double cycles_per_byte(double bytes, const Caches& caches, const Bandwidths& bandwidths) {
  const double cached = std::clamp(2 - bytes / real(share_of(caches.l3, limits::own_l3)), 0.0, 1.0);
  return cached / bandwidths.l3 + (1 - cached) / bandwidths.memory;
}

/// A few long streams overlap the arithmetic. A copy does not, and a tile that walks across columns does worse.
double stall_cycles(const Problem& problem, const Plan& plan, const Machine& machine) {
  const Prices& prices = *machine.prices;
  const double bytes = footprint(problem);
  if (bytes <= real(machine.caches.l2)) return 0;
  const Index element = size_of(problem.type);
  const auto crosses = [&](Index step, Index width) {
    return problem.k > limits::short_depth && std::abs(step) > 2 * width * element;
  };
  // The hardware follows only so many streams from memory, and streams that are nearly whole pages apart evict each
  // other.
  const auto follows = [&](Index step) {
    const bool crowded = (std::abs(step) + 2 * cache_line) % limits::l1_way_bytes < 4 * cache_line;
    return !in_memory(problem, machine.caches) || (problem.k <= limits::followed_rows && !crowded);
  };
  double a = 0;
  if (plan.path == Path::packed)
    a = problem.a.row_stride == element ? prices.packed_a_stall : prices.transposed_a_stall;
  if (plan.prefetches_a) a = prices.prefetched_a_stall;
  // A strip copies only a line of each column at a time.
  if (plan.path == Path::packed && plan.small && problem.a.row_stride == element &&
      crosses(problem.a.column_stride, plan.tile_rows))
    a = follows(problem.a.column_stride) && !conflicts(problem.a.column_stride, problem.k)
            ? prices.packed_strip_stall
            : prices.unfollowed_strip_stall;
  if (plan.path == Path::direct && crosses(problem.a.column_stride, plan.tile_rows)) {
    a = follows(problem.a.column_stride) ? prices.crossed_a_stall : prices.unfollowed_a_stall;
    // A strip also writes to every column of C at once.
    if (plan.small) a = in_memory(problem, machine.caches) ? prices.unfollowed_strip_stall : prices.crossed_strip_stall;
  }
  double b = plan.packs_b ? prices.packed_b_stall : 0;
  if (crosses(problem.b.row_stride, max_tile_columns)) {
    b = plan.packs_b                    ? prices.packed_crossed_b_stall
        : follows(problem.b.row_stride) ? prices.crossed_b_stall
                                        : prices.unfollowed_b_stall;
  }
  const double elements = real(problem.k) * (a * real(problem.m) + b * real(problem.n));
  return elements * real(element) * cycles_per_byte(bytes, machine.caches, {});
}

/// What the loops around the tiles cost, and the order in which they go through C.
double order_cycles(const Problem& problem, const Plan& plan, const Machine& machine) {
  const Prices& prices = *machine.prices;
  const auto& [l1, l2, l3] = machine.caches;
  const Index element = size_of(problem.type);
  const double runs = real(ceil_div(problem.k, run_length));
  const double columns = real(problem.n) * (problem.c.general() ? 1 : 0.5);
  const double c_bytes = real(problem.m * element) * columns;
  const double blocks = real(ceil_div(problem.m, plan.block_rows));
  if (plan.path == Path::streaming)  // each group of streams starts anew, and each run is folded
    return prices.blocked_call + prices.stream_start * blocks * real(problem.k) +
           real(problem.m) * columns * runs * prices.folded_vector / machine.kernel->lanes;
  const bool far = c_bytes > share_of(l2, limits::roomy);
  if (!plan.small) {
    const double each_column = far ? prices.far_block_column : prices.block_column;
    return prices.blocked_call + (problem.m <= plan.tile_rows ? 0 : blocks * columns * runs * each_column);
  }
  // A strip writes a line or two of each column of C, which the hardware foresees only if the columns are few or short.
  double each_column = 0;
  if (problem.n > limits::followed_columns && c_bytes > real(l1))
    each_column = far ? prices.far_strip_column : prices.strip_column;
  if (problem.m * element > limits::followed_column_bytes) each_column *= prices.tall_column;
  if (conflicts(problem.c.column_stride, std::min(problem.n, 4 * l1 / cache_line)))
    each_column += prices.crowded_column;
  // Each strip reads B again, from L3 unless it leaves room in L2 for A and C.
  const Index run_bytes = std::min(problem.k, run_length) * element;
  if (blocks > 1 && problem.n * run_bytes > share_of(l2, limits::roomy))
    each_column +=
        real(run_bytes) * (problem.b.row_stride == element ? prices.reread_byte : prices.reread_crossed_byte);
  return runs * blocks * (prices.strip + each_column * columns);
}

/// For each time that A is packed, and for B.
double packing_cycles(const Problem& problem, const Plan& plan, const Machine& machine, Index rows, Index columns,
                      Index times) {
  double a = plan.path == Path::packed ? real(problem.m * times) * copy_cycles(problem.a, rows, machine) : 0;
  if (!plan.small) a *= 1 + machine.prices->block_copy;
  const double b = plan.packs_b ? real(problem.n) * machine.prices->panel_copy *
                                      copy_cycles(problem.b.transposed(), columns, machine)
                                : 0;
  return (a + b) * real(problem.k);
}

double shallow_cycles(const Problem& problem, const Plan& plan, const Machine& machine) {
  const Prices& prices = *machine.prices;
  const double terms = real(problem.k * parts_of(problem.type));
  const double vectors = real(ceil_div(problem.m, machine.kernel->lanes) * problem.n) * (problem.c.general() ? 1 : 0.5);
  const double columns = real(ceil_div(problem.m, plan.block_rows) * problem.n);
  double cycles = vectors * (terms * (1 / rates::pipes + prices.shallow_term) +
                             prices.shallow_vector * real(parts_of(problem.type))) +
                  columns * (prices.shallow_column + prices.shallow_factor * terms);
  if (const double bytes = footprint(problem); bytes > real(machine.caches.l2))
    cycles += bytes * cycles_per_byte(bytes, machine.caches, {}) *
              (in_memory(problem, machine.caches) ? prices.far_shallow_stall : prices.shallow_stall);
  return cycles + real(problem.m * problem.k) * copy_cycles(problem.a, problem.m, machine) + prices.call;
}

}  // namespace

double compute_cycles(const Problem& problem, const Plan& plan, const Machine& machine) {
  if (plan.path == Path::shallow) return shallow_cycles(problem, plan, machine);
  const TileKernels& kernel = *machine.kernel;
  const Prices& prices = *machine.prices;
  const double n = real(problem.n);
  const Index last_rows = problem.m % plan.tile_rows;
  double column = real(problem.m / plan.tile_rows) * tile_cycles(problem, plan, machine, plan.tile_rows);
  if (last_rows > 0) column += tile_cycles(problem, plan, machine, last_rows);
  double cycles = column * std::max(1.0, n / real(plan.tile_columns)) * share_of_c(problem, plan, kernel);
  cycles *= stride_penalty(problem, plan, machine);

  const Index height = std::min(problem.m, plan.tile_rows);
  cycles += packing_cycles(problem, plan, machine, height, plan.tile_columns, ceil_div(problem.n, plan.block_columns));
  if (problem.c.row_stride != size_of(problem.type)) {
    const double staged = problem.c.general()
                              ? 2 * copy_cycles(problem.c, height, machine) + prices.staged_column / real(height)
                              : prices.staged_triangle_element;
    cycles += real(problem.m) * n * staged * real(ceil_div(problem.k, plan.block_depth));
  }
  return cycles + order_cycles(problem, plan, machine) + stall_cycles(problem, plan, machine) + prices.call;
}

double least_cycles(const Problem& problem, const Plan& plan, const Machine& machine) {
  const TileKernels& kernel = *machine.kernel;
  const double vectors = real(ceil_div(problem.m, kernel.lanes)) * (problem.c.general() ? 1 : 0.5);
  const double multiply_adds = vectors * real(problem.n * parts_of(problem.type)) * real(problem.k);
  Plan least = plan;
  least.small = true;
  return multiply_adds / rates::pipes / kernel.engine.speedup +
         packing_cycles(problem, least, machine, kernel.lanes, kernel.lanes, 1);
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

}  // namespace tilemul::internal::cpu
