// The verbs of products. They take checked operands, whose output overlaps no input, and cannot fail.
#pragma once

#include "cpu/gemm/gemm.hpp"
#include "device/route.hpp"

namespace tilemul::internal::linalg {

/// C = alpha A B + beta C. With `routed`, a general product may go to the process's devices, and be verified.
[[gnu::always_inline]] inline void gemm(Scalar alpha, const Matrix& a, const Matrix& b, Scalar beta, const Matrix& c,
                                        bool routed) {
  const Problem problem = problem_of(alpha, a, b, beta, c);
  if (routed && !problem.structured() && device::divert(stored(problem), {})) return;
  cpu::gemm_inline(problem);
}

/// The same in one triangle of C, for a general A and B.
[[gnu::always_inline]] inline void gemm_triangle(Scalar alpha, const Matrix& a, const Matrix& b, Scalar beta,
                                                 const Matrix& c, int threads, bool routed) {
  const Problem problem = problem_of(alpha, a, b, beta, c, threads);
  if (!routed || !device::divert(problem, {})) cpu::gemm(problem);
}

/// A batch of general products in the fast mode, or by three real products if `three` asks for that in any case.
/// Returns false, and does nothing, if neither applies. Devices and verification keep the usual bits, so `routed` rules
/// both out.
bool gemm_fast(const Problem& problem, const Batch& batch, bool routed, bool three = false);

/// Many general products of one shape, as the process's settings want them.
void gemm_batch(const Problem& problem, const Batch& batch, bool routed);

/// C = alpha A B' + conj(alpha) B A' + beta C, in one triangle. Unless C is Hermitian, nothing is conjugated.
[[gnu::always_inline]] inline void rank_2k(Scalar alpha, const Matrix& a, const Matrix& b, Scalar beta, const Matrix& c,
                                           int threads, bool routed = false) {
  const bool hermitian = c.view.structure == Structure::hermitian;
  gemm_triangle(alpha, a, b.transposed().conjugated(hermitian), beta, c, threads, routed);
  gemm_triangle(alpha.conjugated(hermitian), b, a.transposed().conjugated(hermitian), 1, c, threads, routed);
}

}  // namespace tilemul::internal::linalg
