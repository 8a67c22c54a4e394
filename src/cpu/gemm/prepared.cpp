#include "cpu/gemm/prepared.hpp"

#include "cpu/gemm/gemm.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal::cpu {
namespace {

/// Views whose first element is their data pointer, so that another pointer can take its place.
bool keeps_origin(const Problem& problem) { return problem.c.row_stride >= 0 && problem.c.column_stride >= 0; }

}  // namespace

Prepared::Prepared(const Problem& problem, Index count) : problem_(problem) {
  if (!problem.multiplies()) return;
  Machine machine = this_machine(problem.type, problem.threads);
  const int threads = machine.threads;
  if (keeps_origin(problem)) problem_ = normalised(problem);
  if (const auto [way, transposed] = dispatch_of(problem_); way == Dispatch::small) {
    transposed_ = transposed;
    if (transposed_) problem_ = problem_.transposed();
    plan_small();
  } else {
    if (shares_whole_products(count, threads)) machine.threads = 1;
    plan_ = make_plan(problem_, machine);
    planned_ = true;
    transposed_ = plan_.transposed;
    if (transposed_) problem_ = problem_.transposed();
  }
  const double cycles = static_cast<double>(count) * plan_.cycles;
  if (plan_.threads == 1) batch_threads_ = useful_threads(cycles, threads);
}

void Prepared::plan_small() {
  const Machine machine = this_machine(problem_.type, 1);
  const TileKernels& kernel = *machine.kernel;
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
  TileCall call = tile_call_of(problem_);
  for (Index i = 0; i < problem_.m; i += call.rows) {
    call.rows = strip_rows(kernel, problem_.m - i, problem_.n);
    cover_strip(kernel.tiles[call.rows], problem_.n, call, [&](TileFunction tile, Index j) {
      if (count < most_steps)
        steps_[count] = {tile, call, i * call.a_row, j * call.b_column, i * call.a_row + j * call.c_column};
      ++count;
    });
  }
  if (count <= most_steps) step_count_ = count;
}

void Prepared::run_oriented(const Byte* a, const Byte* b, Byte* c) const {
  for (int i = 0; i < step_count_; ++i)
    steps_[i].tile(steps_[i].call, a + steps_[i].a, b + steps_[i].b, c + steps_[i].c);
  if (step_count_ > 0) return;
  Problem problem = problem_;
  problem.a.data = as_bytes(a);
  problem.b.data = as_bytes(b);
  problem.c.data = c;
  if (!planned_) return gemm_inline(problem);
  if (worth_waking(plan_.threads, plan_.cycles * plan_.threads) == plan_.threads)
    return multiply_planned(problem, plan_);
  problem.threads = 1;
  gemm(problem);
}

void Prepared::run_items(const Batch& batch, Range items, const void* a, const void* b, const void* c) const {
  if (step_count_ == 1 && steps_[0].call.count == 1 && batch.c.list == nullptr) {
    // Each product is one tile, so one call can run through the batch.
    TileCall call = steps_[0].call;
    call.count = items.size();
    call.a_next = (transposed_ ? batch.b : batch.a).stride;
    call.b_next = (transposed_ ? batch.a : batch.b).stride;
    call.c_next = batch.c.stride;
    const Byte* left = batch.a.at(a, items.begin);
    const Byte* right = batch.b.at(b, items.begin);
    return steps_[0].tile(call, transposed_ ? right : left, transposed_ ? left : right, batch.c.at(c, items.begin));
  }
  for (Index i = items.begin; i < items.end; ++i) run_one(batch.a.at(a, i), batch.b.at(b, i), batch.c.at(c, i));
}

void Prepared::run(const Batch& batch, const void* a, const void* b, const void* c) const {
  if (problem_.m == 0 || problem_.n == 0) return;
  const int threads = worth_waking(batch_threads_, static_cast<double>(batch.count) * plan_.cycles);
  const Index tasks = std::min<Index>(batch.count, threads == 1 ? 1 : limits::batch_items_each * threads);
  parallel_for(tasks, threads, [&](Index task) { run_items(batch, part(batch.count, tasks, task), a, b, c); });
}

}  // namespace tilemul::internal::cpu
