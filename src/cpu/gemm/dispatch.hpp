// The choice between the small path and the planner.
#pragma once

#include "cpu/gemm/limits.hpp"
#include "cpu/gemm/plan.hpp"

namespace tilemul::internal::cpu {

/// Whether the operands fit any L2, and the work is over before a second thread could help.
[[gnu::always_inline]] inline bool skips_planner(Type type, Index m, Index n, Index k) {
  const Index element = size_of(type);
  return (m | n | k) < limits::tiny_side ||
         ((m | n) < most_strip_columns && k <= run_length && (m * k + k * n + m * n) * element <= limits::small_bytes &&
          m * n * (k + limits::writing_depth) * element * parts_of(type) <= limits::small_work);
}

struct Dispatch {
  enum Way : std::uint8_t {
    scaling,     // nothing is multiplied
    small,       // in the strips of small.hpp
    structured,  // as small, but with a symmetric operand or one triangle of C
    planned,
  };

  Way way;
  bool transposed = false;  // it is the transposed problem that is small or structured

  bool operator==(const Dispatch&) const = default;
};

[[gnu::always_inline]] inline Dispatch dispatch_of(const Problem& problem) {
  if (!problem.multiplies()) return {Dispatch::scaling};
  if (!skips_planner(problem.type, problem.m, problem.n, problem.k)) return {Dispatch::planned};
  const Dispatch::Way way = problem.structured() ? Dispatch::structured : Dispatch::small;
  const auto suits_strips = [&](Index stride, Index rows, Index columns) __attribute__((always_inline)) {
    return stride == size_of(problem.type) &&
           (way == Dispatch::structured || rows > limits::flat_rows || columns * problem.k <= limits::flat_b_elements);
  };
  if (suits_strips(problem.c.row_stride, problem.m, problem.n)) return {way};
  if (suits_strips(problem.c.column_stride, problem.n, problem.m)) return {way, true};
  return {Dispatch::planned};
}

}  // namespace tilemul::internal::cpu
