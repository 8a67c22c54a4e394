// Long vectors. Threads take runs, and the caller joins their results in order.
#include "cpu/vector/level1.hpp"

#include <cmath>
#include <functional>

#include "cpu/gemm/limits.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal::cpu {
namespace {

Strided from(Strided x, Index first) { return {x.data + first * x.step, x.step}; }

/// Of one pass over a vector. Elements that lie apart each take a load, and perhaps a line.
double pass_cycles(Type type, Index count, Strided x) {
  const Index bytes = x.step == size_of(type) ? x.step : std::clamp(std::abs(x.step), cache_line / 2, cache_line);
  return static_cast<double>(count) * static_cast<double>(bytes) / rates::passed_bytes_per_cycle;
}

/// Calls `join(compute(run), run)` for each run in order, with `compute` on any threads.
template <class Compute, class Join>
void reduce(Index count, Index length, double cycles, int requested, const Compute& compute, const Join& join) {
  const int threads = threads_for(cycles, requested);
  if (threads == 1) {
    for (const Range run : split(count, length)) join(compute(run), run);
    return;
  }
  using Result = decltype(compute(Range{}));
  constexpr Index most_runs = 1024;
  alignas(Result) Byte memory[most_runs * sizeof(Result)];
  auto* results = reinterpret_cast<Result*>(memory);
  for (const Range some : split(ceil_div(count, length), most_runs)) {
    const Index tasks = std::min(some.size(), tasks_for(cycles, threads));
    parallel_for(tasks, threads, [&](Index task) {
      const Range own = part(some.size(), tasks, task);
      for (Index i = own.begin; i < own.end; ++i) results[i] = compute(piece(count, length, some.begin + i));
    });
    for (Index i = 0; i < some.size(); ++i) join(results[i], piece(count, length, some.begin + i));
  }
}

/// Whether no element depends on another, so that threads may take them in any order.
bool are_independent(Index count, Strided x, Strided y, Index element) {
  if (x.step == 0 || y.step == 0) return false;
  if (x.data == y.data && x.step == y.step) return true;
  const auto before = [&](Strided one, Strided other) {
    return std::less_equal()(std::max(one.data, from(one, count - 1).data) + element,
                             std::min(other.data, from(other, count - 1).data));
  };
  return before(x, y) || before(y, x);
}

}  // namespace

void map_runs(Map map, Type type, Index count, Strided x, Strided y, Scalar a, Scalar b, int requested) {
  const auto function = vector_kernels(type).map[static_cast<int>(map)];
  const double cycles = pass_cycles(type, count, x) + pass_cycles(type, count, y);
  const int threads = are_independent(count, x, y, size_of(type)) ? threads_for(cycles, requested) : 1;
  const Index tasks = tasks_for(cycles, threads);
  parallel_for(tasks, threads, [&](Index task) {
    const Range own = part(count, tasks, task, cache_line);
    function(own.size(), from(x, own.begin), from(y, own.begin), a, b);
  });
}

Scalar dot_runs(Type type, Index count, Strided x, Strided y, bool conjugate_x, int threads) {
  Scalar total;
  reduce(
      count, dot_run(type), pass_cycles(type, count, x) + pass_cycles(type, count, y), threads,
      [&](Range run) {
        return vector_kernels(type).dot(run.size(), from(x, run.begin), from(y, run.begin), conjugate_x);
      },
      [&](Scalar sum, Range) {
        total = {total.re + sum.re, total.im + sum.im};
      });
  return total;
}

double widened_dot(const Matrix& x, const Matrix& y) {
  double total = 0;
  reduce(
      x.rows, dot_run(Type::float64), 4 * pass_cycles(x.type, x.rows, strided(x)), 0,
      [&](Range run) {
        return vector_kernels(Type::float64)
            .dot_of_floats(run.size(), strided(x.row_block(run)), strided(y.row_block(run)));
      },
      [&](double sum, Range) { total += sum; });
  return total;
}

double asum_runs(Type type, Index count, Strided x, int threads) {
  double total = 0;
  reduce(
      count, sum_run(type), pass_cycles(type, count, x), threads,
      [&](Range run) { return vector_kernels(type).asum(run.size(), from(x, run.begin)); },
      [&](double sum, Range) { total += sum; });
  return total;
}

double nrm2_runs(Type type, Index count, Strided x, int threads) {
  double totals[3] = {};
  reduce(
      count, sum_run(type), pass_cycles(type, count, x), threads,
      [&](Range run) { return vector_kernels(type).squares(run.size(), from(x, run.begin)); },
      [&](Squares squares, Range) { totals[squares.scale + 1] += squares.sum; });
  const auto [large, medium, small] = totals;
  const double unit = norm_unit(type);
  if (large != 0) return std::sqrt(large + medium / unit / unit) * unit;
  if (medium != 0) return std::sqrt(medium + small / unit / unit);
  return std::sqrt(small) / unit;
}

Index find_runs(bool least, Type type, Index count, Strided x, int threads) {
  Extreme best{-1, 0};
  reduce(
      count, sum_run(type), pass_cycles(type, count, x), threads,
      [&](Range run) { return vector_kernels(type).find[least ? 1 : 0](run.size(), from(x, run.begin)); },
      [&](Extreme own, Range run) {
        if (std::isnan(best.magnitude)) return;
        if (best.index < 0 || std::isnan(own.magnitude) ||
            (least ? own.magnitude < best.magnitude : own.magnitude > best.magnitude))
          best = {run.begin + own.index, own.magnitude};
      });
  return best.index;
}

}  // namespace tilemul::internal::cpu
