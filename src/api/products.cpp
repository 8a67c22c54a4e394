// The C API's products.
#include "api/products.hpp"

#include <cinttypes>

#include "api/layers.hpp"
#include "cpu/gemm/prepared.hpp"
#include "linalg/products.hpp"
#include "linalg/triangular.hpp"

using namespace tilemul::internal;
using namespace tilemul::internal::api;

namespace {

tilemul_status triangular(bool solve, const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                          const tilemul_options* options) {
  Checker check(solve ? "trsm" : "trmm");
  const Operand x = check.output("B", b);
  Operand t = check.input("A", a);
  check.require(t.view.structure >= Structure::triangular, "A must be a triangular view");
  check.require(x.view.general(), "B must be a general view");
  check.require(t.rows == x.rows, "A has %" PRId64 " columns, but B has %" PRId64 " rows", t.columns, x.rows);
  const Scalar factor = check.scalar("alpha", alpha);
  const int threads = check.threads(options);
  check.route(options, false);
  const bool reads = !x.empty() && !factor.is(0);
  check.data("A", t.view.data, reads);
  check.data("B", x.view.data, !x.empty());
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  const Trace traced = trace(check, {flag_of(t.view), flag_of(x.view)}, {x.rows, x.columns, x.rows}, 1, 1, [&] {
    return digest_of(reads ? 1 : 0, {factor}, {t, x});
  });
  if (!reads) {
    cpu::set_zero(x);
    return TILEMUL_OK;
  }
  const SafeInput safe(t, x, 1);
  if (!safe.ok()) return fail(TILEMUL_OUT_OF_MEMORY, "%s", SafeInput::no_memory);
  t.view.data = safe.data();
  (solve ? linalg::solve : linalg::multiply)(factor, t, x, threads);
  return TILEMUL_OK;
}

}  // namespace

tilemul_status tilemul_gemm(const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b, const void* beta,
                            const tilemul_matrix* c, const tilemul_options* options) {
  Checker check("gemm");
  if (has_narrow_type(a, b, c)) return narrow_gemm(check, alpha, a, b, beta, c, options);
  return run_gemm(check, check_gemm(check, alpha, a, b, beta, c, options), 1,
                  [](const Problem& problem) { cpu::gemm_inline(problem); });
}

tilemul_status tilemul_gemm_batch(int64_t count, const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                                  const void* beta, const tilemul_matrix* c, const tilemul_options* options) {
  Checker check("gemm_batch", count);
  if (has_narrow_type(a, b, c)) return narrow_gemm(check, alpha, a, b, beta, c, options);
  const Gemm gemm = check_gemm(check, alpha, a, b, beta, c, options);
  return run_gemm(check, gemm, count, [&](const Problem& problem) {
    cpu::Prepared(problem, count).run(batch_of(gemm, count), problem.a.data, problem.b.data, problem.c.data);
  });
}

tilemul_status tilemul_rank_2k(const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b, const void* beta,
                               const tilemul_matrix* c, const tilemul_options* options) {
  Checker check("rank_2k");
  const Gemm gemm = check_gemm(check, alpha, a, b, beta, c, options, true);
  const Structure structure = gemm.c.view.structure;
  check.require(structure == Structure::symmetric || structure == Structure::hermitian,
                "C must be a symmetric or Hermitian view");
  const auto run = [&](const Problem& problem) {
    const Matrix given_b = problem.right().transposed().conjugated(structure == Structure::hermitian);
    linalg::rank_2k(problem.alpha, problem.left(), given_b, problem.beta, problem.output(), problem.threads);
  };
  return run_gemm(check, gemm, 1, run, 2);
}

tilemul_status tilemul_trmm(const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                            const tilemul_options* options) {
  return triangular(false, alpha, a, b, options);
}

tilemul_status tilemul_trsm(const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                            const tilemul_options* options) {
  return triangular(true, alpha, a, b, options);
}
