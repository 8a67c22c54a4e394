#include "cpu/prepared.hpp"

#include "cpu/multiply.hpp"
#include "runtime/tasks.hpp"

namespace tilemul::internal {
namespace {

/// Views whose first element is their data pointer, so that another pointer can take its place.
bool keeps_origin(const Problem& problem) { return problem.c.row_stride >= 0 && problem.c.column_stride >= 0; }

}  // namespace

Prepared::Prepared(const Problem& problem, Index count) : problem_(problem) {
  if (!problem.multiplies()) return;
  Machine machine = this_machine(problem.type, problem.threads);
  const int threads = machine.threads;
  if (keeps_origin(problem)) problem_ = normalised(problem);
  if (is_small(problem_) || is_small(problem_.transposed())) {
    transposed_ = !is_small(problem_);
    if (transposed_) problem_ = problem_.transposed();
    plan_small();
  } else {
    // Whole products are the cheapest way to share a batch, if there are enough of them.
    if (count % threads == 0 || count >= 4 * Index{threads}) machine.threads = 1;
    plan_ = make_plan(problem_, machine);
    transposed_ = plan_.transposed;
    if (transposed_) problem_ = problem_.transposed();
  }
  const double cycles = static_cast<double>(count) * plan_.cycles;
  if (plan_.threads == 1) batch_threads_ = useful_threads(cycles, threads);
}

void Prepared::plan_small() {
  const Machine machine = this_machine(problem_.type, 1);
  const Kernel& kernel = *machine.kernel;
  const bool in_place = reads_in_place(problem_);
  plan_ = {.path = in_place ? Path::direct : Path::packed, .transposed = transposed_};
  plan_.tile_rows = plan_.block_rows = strip_rows(kernel, problem_.m, problem_.n);
  plan_.tile_columns = even_piece(problem_.n, kernel.tiles[plan_.tile_rows].columns);
  plan_.block_columns = problem_.n;
  plan_.block_depth = problem_.k;
  plan_.small = true;
  plan_.cycles = compute_cycles(problem_, plan_, machine);
  if (!in_place) return;

  int count = 0;
  Line line = line_of(problem_);
  for (Index i = 0; i < problem_.m; i += line.rows) {
    line.rows = strip_rows(kernel, problem_.m - i, problem_.n);
    cover_strip(kernel.tiles[line.rows], problem_.n, line, [&](TileFunction tile, Index j) {
      if (count < most_calls)
        calls_[count] = {tile, line, i * line.a_row, j * line.b_column, i * line.a_row + j * line.c_column};
      ++count;
    });
  }
  if (count <= most_calls) call_count_ = count;
}

void Prepared::run_oriented(const Byte* a, const Byte* b, Byte* c) const {
  for (int i = 0; i < call_count_; ++i)
    calls_[i].tile(calls_[i].line, a + calls_[i].a, b + calls_[i].b, c + calls_[i].c);
  if (call_count_ > 0) return;
  Problem problem = problem_;
  problem.a.data = as_bytes(a);
  problem.b.data = as_bytes(b);
  problem.c.data = c;
  if (!problem.multiplies() || is_small(problem)) return multiply(problem);
  multiply_planned(problem, plan_);
}

void Prepared::run_items(const Batch& batch, Range items, const void* a, const void* b, const void* c) const {
  if (call_count_ == 1 && calls_[0].line.count == 1 && batch.c.list == nullptr) {
    // Each product is one tile, so the line of tiles can run through the batch.
    Line line = calls_[0].line;
    line.count = items.size();
    line.a_next = (transposed_ ? batch.b : batch.a).stride;
    line.b_next = (transposed_ ? batch.a : batch.b).stride;
    line.c_next = batch.c.stride;
    const Byte* left = batch.a.at(a, items.begin);
    const Byte* right = batch.b.at(b, items.begin);
    return calls_[0].tile(line, transposed_ ? right : left, transposed_ ? left : right, batch.c.at(c, items.begin));
  }
  for (Index i = items.begin; i < items.end; ++i) run_one(batch.a.at(a, i), batch.b.at(b, i), batch.c.at(c, i));
}

void Prepared::run(const Batch& batch, const void* a, const void* b, const void* c) const {
  if (problem_.m == 0 || problem_.n == 0) return;
  const Index tasks = std::min<Index>(batch.count, batch_threads_ == 1 ? 1 : 4 * batch_threads_);
  parallel_for(tasks, batch_threads_, [&](Index task) { run_items(batch, part(batch.count, tasks, task), a, b, c); });
}

}  // namespace tilemul::internal
