#include "linalg/products.hpp"

#include "cpu/gemm/fast.hpp"
#include "cpu/gemm/prepared.hpp"

namespace tilemul::internal::linalg {

cpu::Scheme wanted_scheme(const Problem& problem, bool routed, bool three) {
  if (routed || settings().batch_invariant) return {};
  const cpu::Scheme scheme = cpu::Scheme::of(problem);
  return settings().fast ? scheme : cpu::Scheme{.three = three && scheme.three};
}

void gemm_batch(const Problem& problem, const Batch& batch, bool routed, cpu::Scheme scheme) {
  if (scheme.saves()) return cpu::gemm_fast(problem, scheme, batch);
  if (routed && device::divert(problem, batch)) return;
  cpu::Prepared(problem, batch.count).run(batch, problem.a.data, problem.b.data, problem.c.data);
}

}  // namespace tilemul::internal::linalg
