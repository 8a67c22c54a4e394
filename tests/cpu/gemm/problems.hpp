#pragma once

#include "api/check.hpp"
#include "call.hpp"
#include "runtime/topology.hpp"

namespace tilemul::internal::cpu {

inline Problem problem_from(const test::Call& call) {
  const test::TypedScalar alpha(call.spec.type, call.spec.alpha);
  const test::TypedScalar beta(call.spec.type, call.spec.beta);
  api::Checker check("test");
  return api::check_gemm(check, &alpha, &call.a, &call.b, &beta, &call.c, nullptr).problem;
}

/// 64 cores with these caches, in several domains. Half of them may be slow.
inline Topology random_topology(test::Random& random, const Caches& caches) {
  Topology topology{.count = 64, .cores = 64, .domains = random.pick({1, 1, 2, 3, 4, 16}), .l3 = caches.l3};
  const float other_speed = random.pick({1.0F, 0.5F});
  for (std::int16_t i = 0; i < 64; ++i)
    topology.cpus[i] = {i,
                        i,
                        0,
                        static_cast<std::int16_t>(caches.l1 >> 10),
                        static_cast<std::int16_t>(std::min<Index>(caches.l2 >> 10, INT16_MAX)),
                        i % 2 == 0 ? 1 : other_speed};
  return topology;
}

}  // namespace tilemul::internal::cpu
