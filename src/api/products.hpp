#pragma once

#include <cstdlib>

#include "api/digest.hpp"
#include "api/overlap.hpp"
#include "cpu/gemm/fast.hpp"
#include "runtime/trace.hpp"

namespace tilemul::internal::api {

/// The BLAS flag that a view would have in a column-major call.
inline char flag_of(const View& view) {
  if (std::abs(view.row_stride) <= std::abs(view.column_stride)) return view.conjugate ? 'R' : 'N';
  return view.conjugate ? 'C' : 'T';
}

/// Traces the rest of the scope, if anyone asks. `operands()` gives their digest.
template <class Operands = std::integral_constant<std::uint64_t, 0>>
Trace trace(const Checker& check, std::array<char, 4> flags, std::array<Index, 3> sizes, Index count, int halves = 2,
            const Operands& operands = {}) {
  if (!tracing()) return {};
  const auto [m, n, k] = sizes;
  return Trace({{"tilemul_", check.routine(), ""}, flags, false, check.type(), product_work(m, n, k, halves, count)},
               operands());
}

inline Batch batch_of(const Gemm& gemm, Index count) {
  return {count, {gemm.a.batch_stride}, {gemm.b.batch_stride}, {gemm.c.batch_stride}};
}

/// Runs a checked batch by its route.
tilemul_status divert(const Checker& check, const Gemm& gemm, const Problem& problem, Index count);

/// Checks the data pointers, and calls `run(problem)` on inputs that the output cannot change. That adds `terms`
/// products to C.
template <class Run>
tilemul_status run_gemm(Checker& check, const Gemm& gemm, Index count, const Run& run, int terms = 1) {
  Problem problem = gemm.problem;
  check.data("A", gemm.a.view.data, problem.multiplies());
  check.data("B", gemm.b.view.data, problem.multiplies());
  check.data("C", gemm.c.view.data, !gemm.c.empty());
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  const int halves = terms * (problem.c.general() ? 2 : 1);
  const auto operands = [&] {
    const Problem& given = gemm.problem;
    const Operand none;
    return digest_of(
        count, {given.alpha, given.beta},
        {given.multiplies() ? gemm.a : none, given.multiplies() ? gemm.b : none, given.beta.is(0) ? none : gemm.c});
  };
  const Trace traced = trace(check, {flag_of(problem.a), flag_of(problem.b)}, {problem.m, problem.n, problem.k}, count,
                             halves, operands);
  if (count == 0) return TILEMUL_OK;
  problem.c.data = gemm.c.view.data;
  const auto finish = [&] {
    if (gemm.route.diverts()) [[unlikely]]
      return divert(check, gemm, problem, count);
    if (gemm.scheme.saves()) [[unlikely]] {
      cpu::gemm_fast(problem, gemm.scheme, batch_of(gemm, count));
    } else {
      run(problem);
    }
    return TILEMUL_OK;
  };
  if (!problem.multiplies()) return finish();
  const SafeInput a(gemm.a, gemm.c, count), b(gemm.b, gemm.c, count);
  if (!a.ok() || !b.ok()) return fail(TILEMUL_OUT_OF_MEMORY, "%s", SafeInput::no_memory);
  problem.a.data = a.data();
  problem.b.data = b.data();
  return finish();
}

}  // namespace tilemul::internal::api
