#include "mpi/plan.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "core/problem.hpp"

namespace tilemul::internal::mpi {
namespace {

constexpr Index free_block = 0;  // an axis whose blocks are still to be chosen

double real(Index value) { return static_cast<double>(value); }

/// The most that one part of `home` holds of what all parts of `work` take in one window of `step` local indices.
Index held(const Axis& home, const Axis& work, Index size, Index step) {
  if (home == work) return step;
  const bool one_cycle = work.parts == 1 || (work.block == step && work.first == step);
  const double span = one_cycle ? real(step) * work.parts : real(step + 2 * work.block) * work.parts + real(work.first);
  return std::min({step * work.parts, home.most(size), home.most_anywhere(Index(std::min(span, real(size))))});
}

/// One matrix, as the caller and as the plan lay it out, and one window of the latter.
struct Move {
  Layout home, work;
  Index rows, columns, step_rows, step_columns;

  Buffers buffers() const {
    if (home == work) return {};
    const Index across = held(home.rows, work.rows, rows, step_rows);
    const Index along = held(home.columns, work.columns, columns, step_columns);
    constexpr Index too_much = Index{1} << 54;  // for any limit, yet safe to add up
    const auto area = [&](Index x, Index y) { return real(x) * real(y) < real(too_much) ? x * y : too_much; };
    return {area(step_rows, step_columns), area(across, along)};
  }

  /// The seconds that the network takes over a window. Where axes differ, a rank is taken to hold an even part of what
  /// it needs. One that holds much of a window has to send more than anyone receives.
  double seconds(const Buffers& needs, Index element, const Rates& rates) const {
    if (needs.panel == 0) return 0;
    const auto spread = [](const Axis& from, const Axis& to) { return from == to ? 1.0 : from.parts; };
    const auto holders = [&](const Axis& from, const Axis& to, Index step) {
      return std::min(spread(from, to), std::ceil(real(step) / real(from.block)));
    };
    const double own = real(needs.panel) / spread(home.rows, work.rows) / spread(home.columns, work.columns);
    const double peers = holders(home.rows, work.rows, step_rows) * holders(home.columns, work.columns, step_columns);
    const double levels = std::bit_width(unsigned(work.copies.parts)) - 1;  // of the tree down which a message goes
    const double elements = std::max(real(needs.panel), real(needs.held) * std::min(work.copies.parts, 2)) - own;
    return elements * real(element) / rates.network + (2 * peers + levels) * rates.latency;
  }
};

std::array<Move, 3> moves(const Job& job, const Plan& plan) {
  const Index depth = std::min(plan.depth.block, job.k);
  // With layers, C ends on another rank than it starts on, and so is never in place.
  return {{{job.a, plan.a_layout(), job.m, job.k, plan.pass_rows, depth},
           {job.b, plan.b_layout(), job.k, job.n, depth, plan.pass_columns},
           {job.c, plan.c_layout(plan.depth.parts - 1), job.m, job.n, plan.pass_rows, plan.pass_columns}}};
}

Plan in_passes(const Job& job, Plan plan, Index row_passes, Index column_passes) {
  const auto cut = [](Axis& axis, Index size, Index passes) {
    if (axis.block != free_block) return ceil_div(axis.most(size), passes);
    return axis.first = axis.block = ceil_div(ceil_div(size, axis.parts), passes);
  };
  plan.tile_rows = plan.pass_rows = cut(plan.rows, job.m, row_passes);
  plan.tile_columns = plan.pass_columns = cut(plan.columns, job.n, column_passes);
  const auto [a, b, c] = moves(job, plan);
  plan.a = a.buffers();
  plan.b = b.buffers();
  plan.c = c.buffers();
  return plan;
}

/// More passes over the rows send B again, and more over the columns A; so there are as few as the memory allows.
std::optional<Plan> within_memory(const Job& job, const Plan& grid) {
  const Index limit = job.memory_limit() / size_of(job.type);
  const auto more = [](Index passes) { return passes + ceil_div(passes, 3); };
  const auto size = [](const Plan& plan) {
    return std::pair(plan.buffer_elements(), plan.pass_rows + plan.pass_columns);
  };
  Index row_passes = 1, column_passes = 1;
  Plan plan = in_passes(job, grid, 1, 1);
  while (plan.a.total() + plan.b.total() + plan.c.total() > limit || plan.buffer_elements() > limit) {
    if (plan.pass_rows == 1 && plan.pass_columns == 1) return std::nullopt;
    const Plan shorter = in_passes(job, grid, more(row_passes), column_passes);
    const Plan narrower = in_passes(job, grid, row_passes, more(column_passes));
    const bool by_rows = plan.pass_columns == 1 || (plan.pass_rows > 1 && size(shorter) <= size(narrower));
    Index& passes = by_rows ? row_passes : column_passes;
    passes = more(passes);
    plan = by_rows ? shorter : narrower;
  }
  return plan;
}

double flops_seconds(const Job& job, const Rates& rates, double terms) {
  return terms * (is_complex(job.type) ? 8 : 2) / (rates.float64_flops * (is_single(job.type) ? 2 : 1));
}

/// Volume counts in full, even where compute might hide it. And since networks are shared, and seldom as fast as they
/// say, halving it is worth another 1% of the time. Square roots, unlike pow, round alike on every rank.
double cost_of(const Times& times) {
  double weight = times.network + Rates().latency;
  for (int i = 0; i < 6; ++i) weight = std::sqrt(weight);
  return (times.compute + times.copying + times.network) * weight;
}

/// Keeps the cheapest of the plans that it is shown.
struct Choice {
  /// Tries the grid with ever deeper slabs while they get cheaper, unless `depth` has its blocks already.
  void consider(const Axis& rows, const Axis& columns, Axis depth) {
    const Index runs = ceil_div(job.k, run_length);
    if (depth.parts > runs) return;
    if (depth.block != free_block) return static_cast<void>(try_tiles({rows, columns, depth}));
    double least = INFINITY;
    for (Index rounds = ceil_div(runs, depth.parts), worse = 0; worse < 2; rounds = ceil_div(rounds, 2)) {
      depth.first = depth.block = ceil_div(runs, depth.parts * rounds) * run_length;
      const double tried = try_tiles({rows, columns, depth});
      worse = tried < least ? 0 : worse + 1;
      least = std::min(least, tried);
      if (rounds == 1) break;
    }
  }

  /// Smaller tiles fill the ring sooner, but each reads its panels again. Returns the least cost.
  double try_tiles(const Plan& grid) {
    double least = INFINITY;
    std::optional<Plan> plan = within_memory(job, grid);
    for (Index across = 1, along = 1; plan;) {
      least = std::min(least, cost_of(predict(job, *plan, {})));
      if (least < cost) cost = least, best = plan;
      if (plan->depth.parts == 1 || plan->tiles() >= 32 * plan->depth.parts) break;
      if (plan->tile_rows * plan->tile_columns <= 64) break;
      (plan->tile_rows > plan->tile_columns ? across : along) *= 2;
      plan->tile_rows = ceil_div(plan->pass_rows, across);
      plan->tile_columns = ceil_div(plan->pass_columns, along);
    }
    return least;
  }

  const Job& job;
  double cost;  // to beat
  std::optional<Plan> best{};
};

/// What a grid costs at least if C moves, so that a pass over it has to fit the buffers twice.
double least_cost(const Job& job, int rows, int columns, int layers) {
  const double m = real(job.m) / rows, n = real(job.n) / columns, k = real(job.k) / layers;
  const double element = real(size_of(job.type)), side = std::sqrt(real(job.memory_limit()) / element / 2);
  const double bytes = (std::max(m * k + k * n, 2 * m * n * k / side) + m * n) * element - job.share_bytes();
  return cost_of({.compute = flops_seconds(job, {}, m * n * k), .network = std::max(bytes, 0.0) / Rates().network});
}

/// The divisors, and for counts that have few, the powers of two: a better grid is worth some idle ranks.
std::vector<int> grid_sides(int ranks) {
  std::vector<int> sides;
  for (int side = 1; side <= ranks; ++side)
    if (ranks % side == 0 || (side & (side - 1)) == 0) sides.push_back(side);
  return sides;
}

Choice choose(const Job& job, double cost = INFINITY) {
  const auto free = [](Dimension dimension) { return Axis{dimension, free_block}; };
  Choice choice{job, cost};
  // First the grids that leave one matrix where it is.
  if (job.c.copies.parts == 1) choice.consider(job.c.rows, job.c.columns, free({}));
  const auto with_depth = [&](const Axis& rows, const Axis& columns, const Axis& depth) {
    if (depth.block % run_length == 0 && depth.first == depth.block) choice.consider(rows, columns, depth);
    choice.consider(rows, columns, free(depth));
  };
  if (job.a.copies.parts == 1) with_depth(job.a.rows, free({}), job.a.columns);
  if (job.b.copies.parts == 1) with_depth(free({}), job.b.columns, job.b.rows);

  const std::vector<int> sides = grid_sides(job.ranks);
  for (const int layers : sides)
    for (const int rows : sides) {
      if (rows > job.ranks / layers || rows > job.m) break;
      const int columns = static_cast<int>(std::min<Index>(job.ranks / layers / rows, job.n));
      if (least_cost(job, rows, columns, layers) < choice.cost)
        choice.consider(free({rows, columns}), free({columns, 1}), free({layers, rows * columns}));
    }
  return choice;
}

/// How many indices a part of one axis has in common with a part of another.
class Overlaps {
 public:
  Overlaps(const Axis& one, const Axis& other, Index size) : one_(one), other_(other), size_(size) {}

  double operator()(int of_one, int of_other) {
    const auto [known, fresh] = known_.try_emplace({of_one, of_other});
    const auto blocks = [&](const Axis& axis) { return axis.parts == 1 ? 0 : size_ / axis.block / axis.parts; };
    if (fresh)
      known->second =
          blocks(one_) < blocks(other_) ? walk(one_, of_one, other_, of_other) : walk(other_, of_other, one_, of_one);
    return real(known->second);
  }

 private:
  Index walk(const Axis& coarse, int of_coarse, const Axis& fine, int of_fine) const {
    Index common = 0;
    for_stretches(coarse, of_coarse, {0, coarse.count(of_coarse, size_)}, [&](Index index, Index, Index size) {
      common += fine.count(of_fine, index + size) - fine.count(of_fine, index);
    });
    return common;
  }

  Axis one_, other_;
  Index size_;
  std::map<std::pair<int, int>, Index> known_;
};

double elements_of(const Layout& layout, Index rows, Index columns, int rank) {
  const Place place = layout.place_of(rank);
  return place.member ? real(layout.rows.count(place.row, rows)) * real(layout.columns.count(place.column, columns))
                      : 0;
}

/// For each rank, the elements that it has in layout `to` but not in `from`.
auto missing(const Layout& from, const Layout& to, Index rows, Index columns) {
  return [=, common_rows = Overlaps(from.rows, to.rows, rows),
          common_columns = Overlaps(from.columns, to.columns, columns)](int rank) mutable {
    const Place source = from.place_of(rank), target = to.place_of(rank);
    const double all = elements_of(to, rows, columns, rank);
    if (!source.member || !target.member) return all;
    return all - common_rows(source.row, target.row) * common_columns(source.column, target.column);
  };
}

}  // namespace

double Job::share_bytes() const {
  return (real(m) * real(k) + real(k) * real(n) + real(m) * real(n)) * real(size_of(type)) / ranks;
}

// The fixed part leaves as much again to MPI and to the scratch memory of the rank's own products.
Index Job::memory_limit() const {
  const double bytes = memory_bytes != 0 ? real(memory_bytes) : share_bytes() / 4 + (32 << 20);
  return static_cast<Index>(std::min(bytes, 0x1p52));
}

std::optional<Plan> make_plan(const Job& job) { return choose(job).best; }

Job with_best_layouts(Job job) {
  Job best = job;
  double least = INFINITY;
  const auto consider = [&](const Layout& a, const Layout& b, const Layout& c) {
    job.a = a, job.b = b, job.c = c;
    if (const double cost = choose(job, least).cost; cost < least || std::isinf(least)) least = cost, best = job;
  };
  // All three on one grid. Short blocks of k spread the sending of each panel over many ranks. Of equal
  // grids the tallest wins, where row-major matrices send whole rows of B.
  for (const int columns : grid_sides(job.ranks)) {
    const int rows = job.ranks / columns;
    const Layout c = on_grid(rows, columns, ceil_div(job.m, rows), ceil_div(job.n, columns));
    const auto depth = [&](const Dimension& ranks) {
      return Axis{ranks, std::min<Index>(64, ceil_div(job.k, ranks.parts))};
    };
    consider({c.rows, depth(c.columns)}, {depth(c.rows), c.columns}, c);
  }
  // Slabs of k.
  const Layout c = best.c;
  for (Index depth = run_length; depth <= round_up(ceil_div(job.k, job.ranks), run_length); depth *= 2)
    consider(on_grid(1, job.ranks, job.m, depth), on_grid(job.ranks, 1, depth, job.n), c);
  return best;
}

Times predict(const Job& job, const Plan& plan, const Rates& rates) {
  constexpr double call_seconds = 5e-6;  // to start a local product or a transfer
  const Index element = size_of(job.type);
  const auto copying = [&](double elements) { return elements * real(element) / rates.copying; };
  const double passes = real(plan.row_passes(job)) * real(plan.column_passes(job));
  const double slabs = real(plan.slabs(job)), tiles = real(plan.tiles()), layers = plan.depth.parts;
  const double depth = real(std::min(plan.depth.block, job.k));
  const double rounds = real(plan.depth.most(job.k)) / depth;  // the last may be short

  const double area = real(plan.tile_rows) * real(plan.tile_columns);
  const double tile = flops_seconds(job, rates, area * depth) +
                      copying(real(plan.tile_rows + plan.tile_columns) * depth) + call_seconds;
  const double hop = layers > 1 ? area * real(element) / rates.network + rates.latency : 0;
  // Either the ranks set the pace, once the ring is full, or one tile does on its way through all slabs.
  const double ring = std::max(rounds * tiles * tile + (layers - 1) * (tile + hop),
                               layers > 1 ? slabs * (tile + hop) + (tiles - 1) * tile : 0);

  const auto [a, b, c] = moves(job, plan);
  const double panels = a.seconds(plan.a, element, rates) + b.seconds(plan.b, element, rates);
  const double c_trips = passes * (job.reads_c ? 2 : 1);
  const double home = c_trips * c.seconds(plan.c, element, rates);
  const auto copied = [&](const Buffers& buffers) {
    return buffers.panel == 0 ? 0 : copying(real(buffers.panel + buffers.held)) + call_seconds;
  };
  // Buffers cost once more when they are first touched.
  return {.compute = passes * ring,
          .copying = passes * rounds * (copied(plan.a) + copied(plan.b)) + c_trips * copied(plan.c) +
                     copying(real(plan.buffer_elements())),
          .network = passes * rounds * (panels + tiles * hop) + home,
          .exposed = panels + home};
}

Volume volume_of(const Job& job, const Plan& plan) {
  auto a = missing(job.a, plan.a_layout(), job.m, job.k);
  auto b = missing(job.b, plan.b_layout(), job.k, job.n);
  auto c_in = missing(job.c, plan.c_layout(plan.depth.source), job.m, job.n);
  auto c_out = missing(plan.c_layout(plan.depth.owner(job.k - 1)), job.c, job.m, job.n);
  Volume volume;
  for (int rank = 0; rank < job.ranks; ++rank) {
    const int layer = plan.depth.part_of(rank);
    const Index row_passes = ceil_div(plan.rows.count(plan.rows.part_of(rank), job.m), plan.pass_rows);
    const Index column_passes = ceil_div(plan.columns.count(plan.columns.part_of(rank), job.n), plan.pass_columns);
    const Index slabs = ceil_div(plan.depth.count(layer, job.k), plan.depth.block);
    const Index hops = plan.depth.parts == 1 ? 0 : slabs - (layer == plan.depth.source ? 1 : 0);
    const double elements = a(rank) * real(column_passes) + b(rank) * real(row_passes) +
                            (job.reads_c ? c_in(rank) : 0) +
                            real(hops) * elements_of(plan.c_layout(layer), job.m, job.n, rank) + c_out(rank);
    volume.total += elements * real(size_of(job.type));
    volume.most = std::max(volume.most, elements * real(size_of(job.type)));
  }
  return volume;
}

// A rank's terms touch the fewest elements when they form a box that is as near a cube as the matrices allow, by the
// Loomis-Whitney inequality. It holds its share of them already.
double least_volume(const Job& job) {
  std::array sides{real(job.m), real(job.n), real(job.k)};
  std::ranges::sort(sides);
  const double terms = sides[0] * sides[1] * sides[2] / job.ranks;
  const double x = std::min(sides[0], std::cbrt(terms));
  const double y = std::min(sides[1], std::sqrt(terms / x));
  const double z = terms / x / y;
  return std::max((x * y + y * z + z * x) * real(size_of(job.type)) - job.share_bytes(), 0.0);
}

}  // namespace tilemul::internal::mpi
