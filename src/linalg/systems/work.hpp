// How factorisations estimate their work, to decide on threads.
#pragma once

#include "cpu/gemm/limits.hpp"
#include "kernels/select.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal::linalg {

/// Of a product at the peak rate.
inline double product_cycles(Type type, Index m, Index n, Index k) {
  return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k) * parts_of(type) /
         (cpu::rates::pipes * tile_kernels(type).lanes);
}

/// Runs `work` on parts of `size` independent rows or columns, which are cut at multiples of `unit`.
template <class Work>
void share(Index size, Index unit, double cycles, int requested, const Work& work) {
  const int threads = threads_for(cycles, requested);
  if (threads == 1 && size > 0) return work(Range{0, size});
  const Index tasks = std::min(tasks_for(cycles, threads), ceil_div(size, unit));
  parallel_for(tasks, threads, [&](Index task) { work(part(size, tasks, task, unit)); });
}

}  // namespace tilemul::internal::linalg
