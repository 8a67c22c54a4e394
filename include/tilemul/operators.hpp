// tilemul's C++ API for attention. It is inline over operators.h, which also has softmax, norms, sums and functions.
#pragma once

#include <optional>

#include "tilemul/inference.hpp"
#include "tilemul/operators.h"

namespace tilemul {

/// As in tilemul_attending.
struct Attending {
  bool causal = false;
  std::optional<Index> past{};   ///< by default keys minus queries, so that the last query sees every key
  std::optional<float> scale{};  ///< by default 1 / sqrt(depth)
  OptionalTensor mask{}, log_totals{};
};

/// Y = softmax(scale Q K' + mask) V. The axes are sequences, heads, positions and depth.
template <class Q, class K, class V, class Y>
void attention(const Tensor<Q>& q, const Tensor<K>& k, const Tensor<V>& v, const Tensor<Y>& y,
               const Attending& attending = {}, const Options& options = {}) {
  static_assert(!std::is_const_v<Y>, "the output must be writable");
  const tilemul_attending how = {sizeof(how),
                                 attending.causal,
                                 attending.past.value_or(k.raw().shape[2] - q.raw().shape[2]),
                                 attending.scale ? &*attending.scale : nullptr,
                                 attending.mask.get(),
                                 attending.log_totals.get()};
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_attention(&q.raw(), &k.raw(), &v.raw(), &how, &y.raw(), &raw));
}

}  // namespace tilemul
