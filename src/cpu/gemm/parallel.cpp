// The three schedules. None has a barrier: tasks are taken in order, and wait only for the earlier ones that they need.
#include <sched.h>

#include "cpu/gemm/loops.hpp"
#include "cpu/gemm/parts.hpp"
#include "cpu/gemm/shared_panels.hpp"
#include "runtime/scratch.hpp"
#include "runtime/tasks.hpp"
#include "runtime/topology.hpp"

namespace tilemul::internal::cpu {
namespace {

void multiply_grid(const Job& job) {
  const Plan& plan = job.plan;
  parallel_for(plan.grid_rows * plan.grid_columns, plan.threads, [&](Index task) {
    const Range rows = part(job.problem.m, plan.grid_rows, task % plan.grid_rows, job.kernel.lanes);
    const Range columns = column_part(job.problem, plan.grid_columns, task / plan.grid_rows);
    if (!rows.empty() && !columns.empty()) multiply_serial({job.kernel, plan, job.problem.block(rows, columns)});
  });
}

void multiply_shared(const Job& job) {
  const Index buffer_bytes = block_bytes(job.plan, job.problem.type);
  Byte* memory = scratch(Scratch::panel, SharedPanels::bytes(job.plan, job.problem.type));
  if (scratch(Scratch::block, buffer_bytes) == nullptr || memory == nullptr) return multiply_serial(job);
  SharedPanels schedule(job, memory);
  run_team(job.plan.threads, [&](int /*member*/) {
    if (Byte* buffer = scratch(Scratch::block, buffer_bytes))
      schedule.work(topology().domain_of(sched_getcpu()), buffer);
  });
}

/// Sums of runs are never added to each other, so a task keeps each run's apart until it may fold them into C.
void multiply_split_k(const Job& job) {
  const Plan& plan = job.plan;
  const Problem& problem = job.problem;
  const Index column = sums_column(problem.m, problem.type);
  const Index tasks = ceil_div(problem.k, plan.task_depth);
  // The sums lie behind the panel, since memory of their own would take another huge page.
  const Index panel = round_up(panel_bytes(plan, problem.type), cache_line);
  const Index bytes = panel + sums_bytes(plan, problem);
  if (scratch(Scratch::panel, bytes) == nullptr) return multiply_serial(job);
  Counter tickets;
  Counter folded;
  run_team(plan.threads, [&](int /*member*/) {
    Byte* memory = scratch(Scratch::panel, bytes);
    if (memory == nullptr) return;
    Byte* sums = memory + panel;
    Job own{job.kernel, plan, problem, {{}, {}, Write::sums}, column * problem.n};
    own.problem.c = View{sums, size_of(problem.type), column}.with(problem.c.structure, problem.c.lower);
    for (Index task = tickets.increment(); task < tasks; task = tickets.increment()) {
      const Range depth = piece(problem.k, plan.task_depth, task);
      own.problem.k = depth.size();
      own.problem.a = problem.a.from(0, depth.begin);
      own.problem.b = problem.b.from(depth.begin, 0);
      multiply_serial(own);
      folded.await(task);
      for (const Range run : split(depth, run_length))
        job.kernel.fold(update_from(job.update, run.begin),
                        sums + (run.begin - depth.begin) / run_length * own.run_stride, column, problem.c, problem.m,
                        problem.n);
      folded.increment();
    }
  });
}

}  // namespace

void multiply_parallel(const Job& job) {
  switch (job.plan.schedule) {
    case Schedule::serial: return multiply_serial(job);
    case Schedule::grid: return multiply_grid(job);
    case Schedule::shared: return multiply_shared(job);
    case Schedule::split_k: return multiply_split_k(job);
  }
}

}  // namespace tilemul::internal::cpu
