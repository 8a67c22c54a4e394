#include "cpu/gemm/shared_panels.hpp"

#include <memory>

#include "cpu/gemm/parts.hpp"

namespace tilemul::internal::cpu {
namespace {

struct Progress {
  Counter stages_done, pieces_taken;
};

Index both_panels(const Plan& plan, Type type) { return round_up(2 * panel_bytes(plan, type), page_bytes); }

}  // namespace

/// Each stage is one panel of B: first the tasks that pack it, then those that multiply by it. Two panels alternate in
/// memory, so threads that run out of one stage go on to the next. Those that run out of the last join its blocks.
class SharedPanels::Region {
 public:
  Region(const Job& job, Range rows, Range columns, Index seats, Byte* panels, Progress* progress)
      : job_(job),
        plan_(job.plan),
        rows_(rows),
        columns_(columns),
        panels_(panels),
        progress_(progress),
        seats_(seats),
        packers_(plan_.packs_b ? 2 * seats : 0),
        blocks_(plan_.grid_rows * plan_.grid_columns),
        depths_(ceil_div(job.problem.k, plan_.block_depth)),
        tasks_(depths_ * ceil_div(columns.size(), plan_.block_columns) * (packers_ + blocks_)) {}

  /// Whether it is this domain's, or now becomes so, and has a seat left.
  bool admits(int domain) {
    int owner = nobody;
    return (domain_.compare_exchange_strong(owner, domain) || owner == domain) && seated_++ < seats_;
  }

  /// The stages that are left, for each thread if one more came. It is positive only if some task has not been taken.
  double need() const {
    return static_cast<double>(tasks_ - tickets_.value()) / static_cast<double>((packers_ + blocks_) * (members_ + 1));
  }

  void work(Byte* buffer) {
    if (tasks_ == 0) return;
    ++members_;
    Index task = tickets_.increment();
    for (; task < tasks_; task = tickets_.increment()) run(task, buffer);
    const Index joinable = std::min(blocks_, 2 * seats_);
    for (Index i = 0; i < joinable; ++i) run(tasks_ - 1 - (task - tasks_ + i) % joinable, buffer);
  }

 private:
  static constexpr int nobody = -1;
  static constexpr Index last_pieces = 16;

  static Range within(Range whole, Range part) { return {whole.begin + part.begin, whole.begin + part.end}; }

  /// Packers have negative indices.
  Block block_of(Index stage, Index index) const {
    const Problem& problem = job_.problem;
    const Range panel = within(columns_, piece(columns_.size(), plan_.block_columns, stage / depths_));
    const Range columns = index < 0
                              ? part(panel.size(), packers_, index + packers_, plan_.tile_columns)
                              : part(panel.size(), plan_.grid_columns, index % plan_.grid_columns, plan_.tile_columns);
    // The long rows of a triangle go first.
    const Index row = std::max<Index>(index, 0) / plan_.grid_columns;
    const bool upwards = !problem.c.general() && problem.c.lower;
    return {within(rows_, piece(rows_.size(), plan_.block_rows, upwards ? plan_.grid_rows - 1 - row : row)),
            within(panel, columns), piece(problem.k, plan_.block_depth, stage % depths_), panel.begin};
  }

  void run(Index task, Byte* buffer) {
    const Steps& steps = *job_.steps;
    const Index stage = task / (packers_ + blocks_);
    const Index index = task % (packers_ + blocks_) - packers_;
    const Index side = stage % 2;
    const Block block = block_of(stage, index);
    Byte* panel = panels_ + side * panel_bytes(plan_, job_.problem.type);
    if (index < 0) {
      steps.await(multiplied_[side], stage / 2 * blocks_);
      steps.pack_b(job_, block, panel);
      packed_[side].increment();
      return;
    }
    Progress& progress = progress_[index];
    const bool last = task >= tasks_ - blocks_;
    const Index width = plan_.tile_columns * ceil_div(block.columns.size() + 1, plan_.tile_columns * last_pieces);
    const bool needed = !block.empty() && !job_.problem.c.stored_rows(block.rows, block.columns).empty() &&
                        (!last || (progress.pieces_taken.value() * width < block.columns.size()));
    if (last && !needed) return;
    const Micropanels a = needed ? steps.prepare_a(job_, block, buffer) : Micropanels{};
    steps.await(packed_[side], (stage / 2 + 1) * packers_);
    steps.await(progress.stages_done, stage);
    if (!last) {
      if (needed) steps.multiply(job_, block, a, panel);
      progress.stages_done.increment();
      multiplied_[side].increment();
      return;
    }
    for (Block part = block;;) {
      part.columns = within(block.columns, piece(block.columns.size(), width, progress.pieces_taken.increment()));
      if (part.columns.empty()) return;
      steps.multiply(job_, part, a, panel);
    }
  }

  const Job& job_;
  const Plan& plan_;
  Range rows_, columns_;
  Byte* panels_;
  Progress* progress_;  // for each block of a stage
  Index seats_, packers_, blocks_, depths_, tasks_;
  std::atomic<int> domain_ = nobody, seated_ = 0, members_ = 0;
  Counter tickets_, packed_[2], multiplied_[2];
};

Index SharedPanels::bytes(const Plan& plan, Type type) {
  const Index each =
      both_panels(plan, type) + Index{sizeof(Region)} + plan.grid_rows * plan.grid_columns * Index{sizeof(Progress)};
  return plan.region_rows * plan.region_columns * each;
}

SharedPanels::SharedPanels(const Job& job, Byte* memory)
    : count_(job.plan.region_rows * job.plan.region_columns), seats_(ceil_div(job.plan.threads, count_)) {
  const Plan& plan = job.plan;
  const Index panels = both_panels(plan, job.problem.type);
  const Index blocks = plan.grid_rows * plan.grid_columns;
  regions_ = reinterpret_cast<Region*>(memory + count_ * panels);
  auto* progress = reinterpret_cast<Progress*>(regions_ + count_);
  std::uninitialized_default_construct_n(progress, count_ * blocks);
  for (Index i = 0; i < count_; ++i)
    std::construct_at(regions_ + i, job, part(job.problem.m, plan.region_rows, i % plan.region_rows, job.kernel.lanes),
                      column_part(job.problem, plan.region_columns, i / plan.region_rows), seats_, memory + i * panels,
                      progress + i * blocks);
}

// A domain tries the same region first in every call, so those panels stay on the node that first touched them.
void SharedPanels::work(int domain, Byte* buffer) {
  for (Index i = 0; i < count_; ++i)
    if (Region& region = regions_[(domain + i) % count_]; region.admits(domain)) region.work(buffer);
  // Crews differ in size and speed, so threads that have finished help the one that is furthest behind.
  for (;;) {
    Region& neediest = *std::ranges::max_element(regions_, regions_ + count_, {}, &Region::need);
    if (neediest.need() <= 0) return;
    neediest.work(buffer);
  }
}

}  // namespace tilemul::internal::cpu
