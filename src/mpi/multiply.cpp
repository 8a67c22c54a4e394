#include "mpi/multiply.hpp"

#include <array>
#include <atomic>
#include <cinttypes>
#include <optional>
#include <utility>

#include "core/problem.hpp"
#include "core/public.hpp"
#include "mpi/plan.hpp"
#include "runtime/environment.hpp"
#include "runtime/float_environment.hpp"
#include "runtime/scratch.hpp"

namespace tilemul::internal::mpi {
namespace {

/// One rank's buffers. Small ones stay for the next call, as in a factorisation; large ones go back at once.
class Arena {
 public:
  Arena(Verdict& verdict, Index elements, Index element) : element_(element) {
    constexpr Index kept_bytes = Index{32} << 20;
    if (elements == 0) return;
    if (elements * element > kept_bytes) aside_.emplace();
    free_ = scratch(Scratch::panel, elements * element);
    if (free_ == nullptr) verdict.fail(TILEMUL_OUT_OF_MEMORY, "no memory for the buffers");
  }

  Byte* take(Index elements) { return std::exchange(free_, free_ + elements * element_); }

 private:
  std::optional<ScratchAside> aside_;
  Index element_;
  Byte* free_ = nullptr;
};

/// Part of C may have changed on any rank by now, so the CPU stands in for devices that fail. Any other failure is only
/// noted: the others still need this rank's messages.
void multiply_here(Verdict& verdict, const Problem& problem, tilemul_options options) {
  verdict.begin();
  // The fast mode would make the bits depend on the ranks.
  if (options.arithmetic != TILEMUL_TF32) options.arithmetic = TILEMUL_PORTABLE;
  const Index element = size_of(problem.type);
  const auto matrix = [&](const View& view, Index rows, Index columns) {
    tilemul_matrix raw = tilemul_strided(public_type(problem.type), view.data, rows, columns, view.row_stride / element,
                                         view.column_stride / element);
    raw.conjugate = view.conjugate ? 1 : 0;
    return raw;
  };
  const tilemul_matrix a = matrix(problem.a, problem.m, problem.k), b = matrix(problem.b, problem.k, problem.n);
  const tilemul_matrix c = matrix(problem.c, problem.m, problem.n);
  const auto call = [&]<class Real>(Real) {
    const std::array alpha{Real(problem.alpha.re), Real(problem.alpha.im)};
    const std::array beta{Real(problem.beta.re), Real(problem.beta.im)};
    return tilemul_gemm(alpha.data(), &a, &b, beta.data(), &c, &options);
  };
  const auto attempt = [&] { return is_single(problem.type) ? call(0.0F) : call(0.0); };
  tilemul_status status = attempt();
  if (status != TILEMUL_OK && status != TILEMUL_HARDWARE_FAULT) {
    static constinit std::atomic<bool> warned = false;
    if (!warned.exchange(true)) warn("%s; multiplying on the CPU", tilemul_last_error());
    options.device = "cpu";
    status = attempt();
  }
  if (status != TILEMUL_OK) verdict.fail(status, tilemul_last_error());
}

/// A matrix as the plan needs it: through a buffer, or where it lies.
class Operand {
 public:
  Operand(const Team& team, Tag tag, Index element, const Distributed& matrix, const Buffers& buffers, Arena& arena)
      : transfer(team, tag, element, matrix, arena.take(buffers.held), arena.take(buffers.panel)),
        matrix_(matrix),
        element_(element),
        panel_(buffers.panel == 0 ? nullptr : arena.take(buffers.panel)) {}

  bool moves() const { return panel_ != nullptr; }
  View view(const Window& window) const {
    if (!moves()) return matrix_.local.from(window.rows.begin, window.columns.begin);
    return matrix_.panel(panel_, window.rows.size(), window.columns.size(), element_);
  }

  Transfer transfer;

 private:
  const Distributed& matrix_;
  Index element_;
  Byte* panel_;
};

/// One rank's part in a plan.
class Execution {
 public:
  Execution(const Team& team, Verdict& verdict, const Product& product, const Job& job, const Plan& plan, Arena& arena)
      : team_(team),
        verdict_(verdict),
        product_(product),
        job_(job),
        plan_(plan),
        a_(team, Tag::a, element_, product.a, plan.a, arena),
        b_(team, Tag::b, element_, product.b, plan.b, arena),
        c_(team, Tag::c, element_, product.c, plan.c, arena),
        ring_(arena.take(plan.ring_elements())),
        hops_(plan.tiles(), Messages(team)) {}

  // The panels of the next step travel while this one computes.
  void run() {
    const Index rounds = plan_.rounds(job_), steps = plan_.row_passes(job_) * plan_.column_passes(job_) * rounds;
    fetch_panels(step_at(0));
    for (Index number = 0; number < steps; ++number) {
      const Step step = step_at(number);
      const Window block{step.rows, step.columns};
      if (step.round == 0 && c_.moves() && job_.reads_c) {
        c_.transfer.fetch(plan_.c_layout(plan_.depth.source), block, c_.view(block));
        c_.transfer.finish();
      }
      a_.transfer.finish();
      b_.transfer.finish();
      if (number + 1 < steps) fetch_panels(step_at(number + 1));
      compute(step);
      if (step.round + 1 < rounds || !c_.moves()) continue;
      for (Messages& hop : hops_) hop.wait();
      c_.transfer.put_back(plan_.c_layout(plan_.depth.owner(job_.k - 1)), block, c_.view(block));
      c_.transfer.finish();
    }
  }

 private:
  struct Step {
    Index round;
    Range rows, columns, depth;  // local indices
  };

  Step step_at(Index number) const {
    const Index round = number % plan_.rounds(job_), pass = number / plan_.rounds(job_);
    return {round, piece(plan_.rows.most(job_.m), plan_.pass_rows, pass % plan_.row_passes(job_)),
            piece(plan_.columns.most(job_.n), plan_.pass_columns, pass / plan_.row_passes(job_)),
            piece(plan_.depth.most(job_.k), plan_.depth.block, round)};
  }

  static Index size_in(const Axis& axis, int part, Index extent, Range locals) {
    return std::clamp(axis.count(part, extent), locals.begin, locals.end) - locals.begin;
  }

  void fetch_panels(const Step& step) {
    const Window a{step.rows, step.depth}, b{step.depth, step.columns};
    if (a_.moves())
      a_.transfer.fetch(plan_.a_layout(), a, a_.view(a),
                        [&](int column) { return size_in(plan_.columns, column, job_.n, step.columns) > 0; });
    if (b_.moves())
      b_.transfer.fetch(plan_.b_layout(), b, b_.view(b),
                        [&](int row) { return size_in(plan_.rows, row, job_.m, step.rows) > 0; });
  }

  void compute(const Step& step) {
    const int layer = plan_.depth.part_of(team_.rank);
    const Place place = plan_.c_layout(layer).place_of(team_.rank);
    const Index m = size_in(plan_.rows, place.row, job_.m, step.rows);
    const Index n = size_in(plan_.columns, place.column, job_.n, step.columns);
    const Index k = size_in(plan_.depth, layer, job_.k, step.depth);
    if (!place.member || m == 0 || n == 0 || k == 0) return;
    const Index slab = step.round * plan_.depth.parts + plan_.depth.turn_of(layer);
    const Problem problem{job_.type,
                          m,
                          n,
                          k,
                          product_.alpha,
                          slab == 0 ? product_.beta : Scalar{1, 0},
                          a_.view({step.rows, step.depth}),
                          b_.view({step.depth, step.columns}),
                          c_.view({step.rows, step.columns})};
    if (plan_.depth.parts == 1) return multiply_and_poll(problem);
    const auto rank_with = [&](Index other) {
      if (other < 0 || other == plan_.slabs(job_)) return MPI_PROC_NULL;
      return plan_.c_layout(plan_.depth.owner_of_block(other)).rank_at(place.row, place.column, 0);
    };
    multiply_in_ring(problem, rank_with(slab - 1), rank_with(slab + 1));
  }

  /// Each tile comes from the rank with the slab before ours, and goes on to the one with the next. So every element
  /// meets its runs in order, and all layers work at once, each on another tile.
  void multiply_in_ring(const Problem& problem, int previous, int next) {
    const Index across = ceil_div(problem.m, plan_.tile_rows), tiles = across * ceil_div(problem.n, plan_.tile_columns);
    const auto window = [&](Index tile) {
      return Window{piece(problem.m, plan_.tile_rows, tile % across),
                    piece(problem.n, plan_.tile_columns, tile / across)};
    };
    const auto message = [&](Index tile) {
      const auto [rows, columns] = window(tile);
      Byte* data = ring_ + (columns.begin * problem.m + rows.begin * columns.size()) * element_;
      return std::pair(data, rows.size() * columns.size() * element_);
    };
    const auto expect = [&](Index tile) {
      hops_[tile].wait();  // it may still be leaving, from the round before
      if (previous != MPI_PROC_NULL)
        hops_[tile].receive(message(tile).first, message(tile).second, previous, Tag::tile);
    };
    expect(0);
    for (Index tile = 0; tile < tiles; ++tile) {
      if (tile + 1 < tiles) expect(tile + 1);
      hops_[tile].wait();
      Problem part = problem.block(window(tile).rows, window(tile).columns);
      const View in_block = std::exchange(part.c, product_.c.panel(message(tile).first, part.m, part.n, element_));
      if (previous == MPI_PROC_NULL && job_.reads_c) copy(in_block, part.c, part.m, part.n, element_);
      multiply_and_poll(part, {&hops_[(tile + tiles - 1) % tiles], &hops_[(tile + 1) % tiles]});
      if (next == MPI_PROC_NULL)
        copy(part.c, in_block, part.m, part.n, element_);
      else
        hops_[tile].send(part.c.data, message(tile).second, next, Tag::tile);
    }
  }

  /// While panels or `hops` are on their way, goes a few runs and a strip of C at a time, so that MPI gets to move
  /// them.
  void multiply_and_poll(const Problem& problem, std::initializer_list<Messages*> hops = {}) {
    constexpr double poll_seconds = 5e-4;
    constexpr Index strip = 512;  // wide enough to repay packing a panel again
    const auto next = [&](Range done, Index size, Index step) {
      const bool has_a = a_.transfer.done(), has_b = b_.transfer.done();
      const bool idle = has_a && has_b && std::ranges::all_of(hops, &Messages::done);
      return Range{done.end, idle ? size : std::min(size, done.end + step)};
    };
    const Problem wide = problem.m > problem.n ? problem.transposed() : problem;
    for (Range runs; runs.end < wide.k;) {
      runs = next(runs, wide.k, round_up(ceil_div(terms_between_polls_, wide.m * wide.n), run_length));
      const double start = MPI_Wtime();
      for (Range columns; columns.end < wide.n;) {
        columns = next(columns, wide.n, strip);
        multiply_here(verdict_, wide.runs(runs).block({0, wide.m}, columns), product_.options);
      }
      // Many cores, or a device, need larger products to reach their speed.
      if (MPI_Wtime() - start < poll_seconds)
        terms_between_polls_ = std::max(terms_between_polls_, 2 * wide.m * wide.n * runs.size());
    }
  }

  const Team& team_;
  Verdict& verdict_;
  const Product& product_;
  const Job& job_;
  const Plan& plan_;
  const Index element_ = size_of(job_.type);
  Operand a_, b_, c_;
  Byte* ring_;
  std::vector<Messages> hops_;                  // one for each tile
  Index terms_between_polls_ = Index{1} << 24;  // under a millisecond of one core
};

}  // namespace

void scale(int rank, Verdict& verdict, const Product& product) {
  const Distributed& c = product.c;
  const Place place = c.layout.place_of(rank);
  if (!place.member) return;
  const Index m = c.layout.rows.count(place.row, c.rows), n = c.layout.columns.count(place.column, c.columns);
  tilemul_options options = product.options;
  options.threads = std::max(options.threads, 1);
  multiply_here(verdict, {product.type, m, n, 0, product.alpha, product.beta, {}, {}, c.local}, options);
}

void multiply(const Team& team, Verdict& verdict, Product product, TracedCall call) {
  if (product.options.threads == 0) product.options.threads = std::min(team.threads, tilemul_get_num_threads());
  const auto& [type, alpha, beta, a, b, c, memory_bytes, options] = product;
  const Job job{type, c.rows, c.columns, a.columns, team.size, !beta.is(0), memory_bytes, a.layout, b.layout, c.layout};

  std::optional<Plan> plan;
  if (verdict.ok() && product.has_terms()) {
    // Every rank must find the same plan, whatever its rounding mode.
    const BorrowedEnvironment defaults(FE_DFL_ENV);
    plan = make_plan(job);
    verdict.require(plan.has_value(), 0, "memory_bytes is %" PRId64 ", which is too little for any plan", memory_bytes);
  }
  Arena arena(verdict, plan ? plan->buffer_elements() : 0, size_of(type));
  verdict.agree(team);

  call = product.described(call);
  const OuterTrace trace(&call);
  if (plan) {
    Execution(team, verdict, product, job, *plan, arena).run();
  } else {
    scale(team.rank, verdict, product);
  }
  verdict.agree(team);
}

void redistribute(const Team& team, Verdict& verdict, Direction direction, Type type, const Distributed& matrix,
                  const View& whole, int root) {
  constexpr Index window_elements = Index{1} << 20;
  Arena arena(verdict, 2 * window_elements, size_of(type));
  verdict.agree(team);
  const Index along = std::clamp<Index>(matrix.by_rows ? matrix.columns : matrix.rows, 1, window_elements);
  const Index across = window_elements / along;
  const Layout on_root{.rows = {}, .columns = {}, .base = root};
  Transfer transfer(team, Tag::c, size_of(type), matrix, arena.take(window_elements), arena.take(window_elements));
  for (const Range rows : split(matrix.rows, matrix.by_rows ? across : along))
    for (const Range columns : split(matrix.columns, matrix.by_rows ? along : across)) {
      const View part = whole.from(rows.begin, columns.begin);
      if (direction == Direction::gather)
        transfer.fetch(on_root, {rows, columns}, part);
      else
        transfer.put_back(on_root, {rows, columns}, part);
      transfer.finish();
    }
}

}  // namespace tilemul::internal::mpi
