#include "linalg/products.hpp"

#include "cpu/gemm/fast.hpp"
#include "cpu/gemm/prepared.hpp"

namespace tilemul::internal::linalg {

bool gemm_fast(const Problem& problem, const Batch& batch, bool routed, bool three) {
  if (routed || settings().batch_invariant) return false;
  cpu::Scheme scheme = cpu::Scheme::of(problem);
  if (!settings().fast) scheme = {.three = three && scheme.three};
  if (scheme.saves()) cpu::gemm_fast(problem, scheme, batch);
  return scheme.saves();
}

void gemm_batch(const Problem& problem, const Batch& batch, bool routed) {
  if (gemm_fast(problem, batch, routed)) return;
  if (routed && device::divert(problem, batch)) return;
  cpu::Prepared(problem, batch.count).run(batch, problem.a.data, problem.b.data, problem.c.data);
}

}  // namespace tilemul::internal::linalg
