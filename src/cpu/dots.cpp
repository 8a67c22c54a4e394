// The loops of the BLAS gemv in the order of dot products.
#include "cpu/block.hpp"
#include "cpu/multiply.hpp"
#include "cpu/pack.hpp"
#include "runtime/settings.hpp"
#include "runtime/tasks.hpp"

namespace tilemul::internal {
namespace {

constexpr Index dot_run_bytes = run_length * dot_group_bytes;

/// A strided x or y goes through the stack.
[[gnu::noinline]] void multiply_rows(const Kernel& kernel, const Problem& problem, Range all_rows) {
  constexpr Index y_bytes = stack_bytes - dot_run_bytes;
  const Index element = size_of(problem.type);
  const bool strided_x = problem.b.row_stride != element;
  const bool strided_y = problem.c.row_stride != element;
  const bool far = in_memory(problem, caches());
  alignas(cache_line) Byte buffer[stack_bytes];
  for (const Range rows : split(all_rows, y_bytes / element)) {
    const View given_y = problem.c.from(rows.begin, 0);
    const View y = strided_y ? View{buffer + dot_run_bytes, element, 0} : given_y;
    if (strided_y && !problem.beta.is(0)) copy(kernel, given_y, y, rows.size(), 1);
    for (const Range run : split(problem.k, dot_run_bytes / element)) {
      const View given_x = problem.b.from(run.begin, 0);
      const View x = strided_x ? View{buffer, element, 0} : given_x;
      if (strided_x) copy(kernel, given_x, x, run.size(), 1);
      kernel.dots(update_from(update_of(problem), run.begin), rows.size(), run.size(),
                  problem.a.at(rows.begin, run.begin), problem.a.row_stride, x.data, y.data, far);
    }
    if (strided_y) copy(kernel, y, given_y, rows.size(), 1);
  }
}

}  // namespace

void multiply_many_dots(const Problem& problem) {
  if (!problem.multiplies()) return plan_and_multiply(problem);
  const Kernel& kernel = kernel_for(problem.type);
  // A core reads some 16 bytes in a cycle, and a row's tree costs about as much as a line.
  const double cycles =
      static_cast<double>(problem.m) * static_cast<double>(problem.k * size_of(problem.type) + cache_line) / 16;
  const int threads = worth_waking(useful_threads(cycles, thread_limit(problem.threads)), cycles);
  // Long shares are cut further, so that threads can even them out.
  const Index tasks = threads == 1 ? 1 : threads * static_cast<Index>(std::clamp(cycles / threads / 16'000, 1.0, 8.0));
  parallel_for(tasks, threads, [&](Index task) { multiply_rows(kernel, problem, part(problem.m, tasks, task, 8)); });
}

}  // namespace tilemul::internal
