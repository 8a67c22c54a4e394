#pragma once

#include "api/overlap.hpp"

namespace tilemul::internal::api {

/// Checks the data pointers, and calls `run(problem)` on inputs that the output cannot change.
template <class Run>
tilemul_status run_gemm(Checker& check, const Gemm& gemm, Index count, const Run& run) {
  Problem problem = gemm.problem;
  check.data("A", gemm.a.view.data, problem.multiplies());
  check.data("B", gemm.b.view.data, problem.multiplies());
  check.data("C", gemm.c.view.data, !gemm.c.empty());
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  if (count == 0) return TILEMUL_OK;
  problem.c.data = gemm.c.view.data;
  if (!problem.multiplies()) return run(problem), TILEMUL_OK;
  const SafeInput a(gemm.a, gemm.c, count, size_of(problem.type));
  const SafeInput b(gemm.b, gemm.c, count, size_of(problem.type));
  if (!a.ok() || !b.ok()) return fail(TILEMUL_OUT_OF_MEMORY, "no memory to copy an input that the output overlaps");
  problem.a.data = a.data();
  problem.b.data = b.data();
  run(problem);
  return TILEMUL_OK;
}

inline Batch batch_of(const Gemm& gemm, Index count) {
  return {count, {gemm.a.batch_stride}, {gemm.b.batch_stride}, {gemm.c.batch_stride}};
}

}  // namespace tilemul::internal::api
