#include "cpu/roofline.hpp"

#include <cstring>
#include <memory>
#include <new>

#include "kernels/select.hpp"
#include "runtime/clock.hpp"
#include "runtime/tasks.hpp"
#include "runtime/topology.hpp"

namespace tilemul::internal::cpu {
namespace {

/// Calls of `work` each second, at best.
template <class Work>
double best_rate(const Work& work) {
  const double end = now() + 0.06;
  double best = 0;
  for (int round = 0; round < 3 || now() < end; ++round) {
    const double start = now();
    work();
    best = std::max(best, 1 / (now() - start));
  }
  return best;
}

}  // namespace

// On a busy machine the threads seldom all run at once, so one thread's best burst also stands for every core.
double measure_flops(Type type, int threads) {
  constexpr Index steps = 1 << 17;
  const TileKernels& kernel = tile_kernels(type);
  double one = 0;
  const double all = best_rate([&] {
    parallel_for(threads, threads, [&](Index thread) {
      const double start = now();
      kernel.peak(steps);
      if (thread == 0) one = std::max(one, 1 / (now() - start));
    });
  });
  return kernel.peak(steps) * std::max(threads * all, std::min(threads, topology().cores) * one);
}

double measure_bandwidth(Index bytes, int threads) {
  constexpr Index row_bytes = 16384 - cache_line;
  const Index rows = round_up(ceil_div(bytes, row_bytes), 8);
  const Index own = (rows + 1) * row_bytes + round_up(rows * 8, cache_line);  // A, x and y
  const Index passes = ceil_div(Index{16} << 20, own);
  const std::unique_ptr<Byte[]> memory(new (std::nothrow) Byte[own * threads + cache_line]);
  if (!memory) return 0;
  Byte* first = memory.get() + -reinterpret_cast<std::uintptr_t>(memory.get()) % cache_line;
  parallel_for(threads, threads, [&](Index thread) { std::memset(first + thread * own, 0, own); });
  const double rate = best_rate([&] {
    parallel_for(threads, threads, [&](Index thread) {
      Byte* a = first + thread * own;
      Byte* x = a + rows * row_bytes;
      for (Index pass = 0; pass < passes; ++pass)
        vector_kernels(Type::float64).dots({}, rows, row_bytes / 8, a, row_bytes, x, x + row_bytes, false);
    });
  });
  return rate * static_cast<double>(threads * passes * rows * row_bytes);
}

}  // namespace tilemul::internal::cpu
