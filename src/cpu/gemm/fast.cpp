// To the loops over blocks, all the terms of a scheme are one real product, whose k runs through each in turn. Only the
// steps differ: packing adds up a term's blocks of A or B, and the write-back adds its sums to several blocks of C. So
// no matrix is held in between, and each element of C gets its terms in order under any schedule.
#include "cpu/gemm/fast.hpp"

#include <cfloat>
#include <cmath>
#include <cstring>
#include <span>

#include "cpu/gemm/blocking.hpp"
#include "cpu/gemm/cost.hpp"
#include "cpu/gemm/diagonal.hpp"
#include "cpu/gemm/gemm.hpp"
#include "cpu/gemm/loops.hpp"
#include "cpu/gemm/pack.hpp"
#include "cpu/gemm/prepared.hpp"
#include "cpu/gemm/teams.hpp"
#include "kernels/select.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal::cpu {
namespace {

constexpr Index stage_bytes = Index{8} << 10;  // of L1, where sums are formed
constexpr Index stage_column_bytes = 1024;
constexpr Index most_fast_panel_bytes = Index{6} << 20;

bool runs_down(const View& view) { return std::abs(view.row_stride) <= std::abs(view.column_stride); }

/// What a block has of these rows and columns.
Matrix clipped(const Matrix& block, Range rows, Range columns) {
  rows = overlap(rows, {0, block.rows});
  columns = overlap(columns, {0, block.columns});
  return rows.empty() || columns.empty() ? Matrix{} : block.block(rows, columns);
}

class FastSteps : public Steps {
 public:
  FastSteps(const Problem& problem, Scheme scheme)
      : Steps{pack_a, pack_panel, multiply_and_spread},
        problem_(problem),
        scheme_(scheme),
        kernel_(tile_kernels(problem.type)),
        transposed_(!runs_down(problem.c)),
        stretch_(scheme.stretch(problem.k)),
        term_depth_(round_up(scheme.block(problem.k), stretch_)) {}

  /// The product as the loops see it. It has no data.
  Problem unrolled() const {
    const Index m = scheme_.block(transposed_ ? problem_.n : problem_.m),
                n = scheme_.block(transposed_ ? problem_.m : problem_.n);
    const Index k = scheme_.terms() * term_depth_;
    const Type type = real_of(problem_.type);
    const auto shaped = [&](Index rows, Index columns) {
      return dense(type, rows, columns, nullptr, rows * size_of(type));
    };
    return problem_of(1, shaped(m, k), shaped(k, n), 0, shaped(m, n));
  }

 private:
  static const FastSteps& of(const Job& job) { return static_cast<const FastSteps&>(*job.steps); }

  /// The block within its own term, whose last stretch may be short.
  Block local(Block block) const {
    block.depth = piece(scheme_.block(problem_.k), stretch_, block.depth.begin % term_depth_ / stretch_);
    return block;
  }

  /// In the orientation of the loops, with the lanes down the rows: of B, that is its transpose.
  Combination combination(const Block& block, Scheme::Side side) const {
    if (transposed_ && side != Scheme::c) side = side == Scheme::a ? Scheme::b : Scheme::a;
    Combination sum = scheme_.combination(problem_, block.depth.begin / term_depth_, side);
    if (side == Scheme::b || (side == Scheme::c && transposed_))
      for (Combination::Part& part : sum.parts) part.block = part.block.transposed();
    return sum;
  }

  static Micropanels pack_a(const Job& job, const Block& given, Byte* buffer) {
    const Block block = of(job).local(given);
    const Index step = packed_step(job.plan.tile_rows, job.problem.type);
    const Micropanels to{buffer, step * block.depth.size(), size_of(job.problem.type), step};
    of(job).pack_sum(job.kernel, of(job).combination(given, Scheme::a), block.rows, block.depth, to,
                     job.plan.tile_rows);
    return to;
  }

  static void pack_panel(const Job& job, const Block& given, Byte* panel) {
    const Block block = of(job).local(given);
    of(job).pack_sum(job.kernel, of(job).combination(given, Scheme::b), block.columns, block.depth,
                     locate_b(job, block, panel), job.plan.tile_columns);
  }

  /// Adds up a piece at a time, in the operand's own layout, and packs it. Meanwhile the next piece is fetched.
  void pack_sum(const TileKernels& real, const Combination& sum, Range rows, Range depth, const Micropanels& to,
                Index height) const {
    alignas(cache_line) Byte stage[stage_bytes];
    const Index element = size_of(real.type);
    const View& layout = sum.parts[0].block.view;
    const bool down = runs_down(layout);
    Index piece_rows =
        down ? even_piece(std::max<Index>(rows.size(), 1), stage_column_bytes / element, height) : height;
    if (!down && height % real.lanes == 0) piece_rows = real.lanes;
    const Index piece_depth = even_piece(depth.size(), stage_bytes / element / piece_rows, down ? 1 : real.lanes);
    const View staged = down ? View{stage, element, piece_rows * element} : View{stage, piece_depth * element, element};
    for (const Range r : split(rows, piece_rows))
      for (const Range d : split(depth, piece_depth)) {
        const Index ahead = d.end < depth.end
                                ? piece_depth * layout.column_stride
                                : piece_rows * layout.row_stride - (d.begin - depth.begin) * layout.column_stride;
        std::memset(stage, 0, piece_rows * piece_depth * element);
        for (const auto& [block, weight, first] : sum) {
          const Matrix from = down ? clipped(block, r, d) : clipped(block, r, d).transposed();
          kernel_.gather(weight, from.view, down ? staged : staged.transposed(), from.rows, from.columns, ahead);
        }
        const Index i = r.begin - rows.begin;
        Byte* place = to.data + i / height * to.next + i % height * to.across + (d.begin - depth.begin) * to.step;
        pack(real, staged, r.size(), d.size(), {place, to.next, to.across, to.step, true}, height);
      }
  }

  static void multiply_and_spread(const Job& job, const Block& given, const Micropanels& a, Byte* panel) {
    const Block block = of(job).local(given);
    const Combination targets = of(job).combination(given, Scheme::c);
    const Index most_rows = stage_bytes / size_of(job.problem.type) / job.plan.tile_columns;
    Micropanels own = a;
    for (const Range rows : split(block.rows, even_piece(block.rows.size(), most_rows, job.plan.tile_rows))) {
      own.data = a.data + (rows.begin - block.rows.begin) / job.plan.tile_rows * a.next;
      of(job).multiply_rows(job, {rows, block.columns, block.depth}, own, locate_b(job, block, panel), targets);
    }
  }

  /// Each column of tiles sums into the stage, and meanwhile fetches the parts of C that those sums then go to.
  void multiply_rows(const Job& job, const Block& block, const Micropanels& a, Micropanels b,
                     const Combination& targets) const {
    alignas(cache_line) Byte stage[stage_bytes];
    const Index element = size_of(job.problem.type), width = job.plan.tile_columns;
    const Index span = block.rows.size() * element;
    Fetch fetch;
    Job strip{.kernel = job.kernel, .plan = job.plan, .problem = job.problem, .fetch = &fetch};
    strip.problem.c = {stage, element, round_up(block.rows.size(), job.plan.tile_rows) * element};
    Matrix parts[4];
    for (int i = 0; i < targets.count; ++i) {
      parts[i] = clipped(targets.parts[i].block, block.rows, block.columns);
      for (Index j = 0; j < std::min(width, parts[i].columns); ++j)
        for (Index half = 0; half < parts_of(problem_.type); ++half)
          fetch.ahead[fetch.count++] = parts[i].view.at(0, j) + half * span - stage;
    }
    const Update scaling{0, problem_.beta, block.depth.begin == 0 ? write_of(problem_.beta) : Write::add};
    for (const Range columns : split(block.columns.size(), width)) {
      multiply_block(strip, {{0, block.rows.size()}, {0, columns.size()}, {0, block.depth.size()}}, a, b.data);
      for (int i = 0; i < targets.count; ++i) {
        const Index count = std::min(columns.end, parts[i].columns) - columns.begin;
        if (count <= 0) continue;
        const View c = parts[i].view.from(0, columns.begin);
        if (targets.parts[i].first && scaling.write != Write::add)
          kernel_.fold(scaling, nullptr, 0, c, parts[i].rows, count);
        kernel_.spread(targets.parts[i].weight, strip.problem.c, c, parts[i].rows, count, 0);
      }
      b.data += b.next;
      for (Index& ahead : std::span(fetch.ahead, fetch.count))
        ahead += width * targets.parts[0].block.view.column_stride;
    }
  }

  const Problem& problem_;
  Scheme scheme_;
  const TileKernels& kernel_;  // of the problem's own type
  bool transposed_;
  Index stretch_, term_depth_;
};

/// The least e from 0 up for which the value is under 2^e; for an Inf or NaN, more than any finite one has.
int exponent_above(double value) {
  int exponent = 2 * DBL_MAX_EXP;
  if (std::isfinite(value)) std::frexp(value, &exponent);
  return std::max(exponent, 0);
}

int exponent_above(const Matrix& given, int threads) {
  const Matrix matrix = runs_down(given.view) ? given : given.transposed();
  const auto greatest = vector_kernels(matrix.type).find[0];
  const double cycles = sweep_cycles(matrix.columns, matrix.rows, matrix.type);
  threads = useful_threads(cycles, threads);
  const Index tasks = tasks_for(cycles, threads);
  std::atomic<int> most = 0;
  parallel_for(tasks, threads, [&](Index task) {
    int own = 0;
    const Range columns = part(matrix.columns, tasks, task);
    runs_quietly([&] {
      for (Index j = columns.begin; j < columns.end; ++j)
        for (const Range run : split(matrix.rows, sum_run(matrix.type)))
          own = std::max(
              own,
              exponent_above(greatest(run.size(), {matrix.view.at(run.begin, j), matrix.view.row_stride}).magnitude));
    });
    for (int seen = most; seen < own && !most.compare_exchange_weak(seen, own);) continue;
  });
  return most;
}

/// A term mixes rows and columns, so an Inf, a NaN or an overflow in it would reach elements that it does not belong
/// to. All that is added to an element must also stay under half an ulp of the greatest number, which C may hold.
bool stays_finite(const Problem& problem, int threads) {
  constexpr int growth = 12;  // up to 4 blocks in each factor, 48 terms in a sum, and weights of 2 alpha
  const int room = is_single(problem.type) ? FLT_MAX_EXP - FLT_MANT_DIG : DBL_MAX_EXP - DBL_MANT_DIG;
  return growth + exponent_above(static_cast<double>(problem.k)) +
             std::max(exponent_above(problem.alpha.re), exponent_above(problem.alpha.im)) +
             exponent_above(problem.left(), threads) + exponent_above(problem.right(), threads) <
         room;
}

}  // namespace

bool multiply_fast(const Problem& problem, Scheme scheme, const Machine& given) {
  if (!scheme.saves() || !problem.multiplies() || problem.structured() || !stays_finite(problem, given.threads))
    return false;
  const FastSteps steps(problem, scheme);
  const Problem unrolled = steps.unrolled();
  Machine machine = given;
  machine.kernel = &tile_kernels(unrolled.type);
  Plan plan{.packs_b = true, .uses_engine = machine.kernel->engine.tile != nullptr};
  choose_tile(plan, unrolled, machine);
  choose_blocks(plan, unrolled, machine, most_fast_panel_bytes, scheme.stretch(problem.k));
  // Threads meet at each panel, so it is one stretch that must keep them busy.
  const double stretch_cycles = compute_cycles(unrolled, plan, machine) * real(plan.block_depth) / real(unrolled.k);
  if (const int threads = useful_threads(stretch_cycles, machine.threads); threads > 1)
    plan = plan_shared(plan, unrolled, machine, threads, plan.block_depth);
  multiply_parallel({.kernel = *machine.kernel, .plan = plan, .problem = unrolled, .steps = &steps});
  return true;
}

void gemm_fast(const Problem& problem, Scheme scheme, const Batch& batch) {
  const int threads = thread_limit(problem.threads);
  const bool whole = shares_whole_products(batch.count, threads);
  parallel_for(batch.count, whole ? threads : 1, [&](Index item) {
    Problem own = problem;
    own.a.data = batch.a.at(problem.a.data, item);
    own.b.data = batch.b.at(problem.b.data, item);
    own.c.data = batch.c.at(problem.c.data, item);
    own.threads = whole ? 1 : threads;
    if (!multiply_fast(own, scheme, this_machine(own.type, own.threads))) gemm(own);
  });
}

}  // namespace tilemul::internal::cpu
