// Sums that stay in memory while W passes row by row, for a W that is not worth packing.
#pragma once

#include "kernels/generic/narrow/lanes.hpp"

namespace tilemul::internal {

template <class L, Type x_type>
[[gnu::flatten]] void add_terms(const Terms& given) {
  using Word = typename L::Word;
  using Vector = std::conditional_t<x_type == Type::float32, typename L::Raw, Word>;
  constexpr int vectors = 4, per_word = 32 / traits(x_type).bits;
  const Terms terms = given;
  const Word w_zero = L::words(terms.w_zero);
  for (Index at = 0; at < terms.outputs * L::element; at += vectors * L::bytes) {
    Vector sums[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) sums[v] = L::template get<Vector>(terms.sums + at + v * L::bytes);
    const Byte* w = terms.w + at;
    const Byte* ahead = terms.ahead + (at * terms.ahead_bits >> 5);
    const Byte* end = terms.x + terms.depth / per_word * L::element;
    for (const Byte* x = terms.x; x < end; x += L::element, w += per_word * terms.w_row) {
#pragma GCC unroll 2
      for (int p = 0; p < per_word; ++p, ahead += terms.ahead_row) __builtin_prefetch(ahead, 0, 2);
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        const auto weights = L::template get<Vector>(w + v * L::bytes);
        if constexpr (x_type == Type::int32)
          sums[v] += (weights - w_zero) * (L::template get<std::uint32_t>(x) - terms.x_zero);
        if constexpr (x_type == Type::float32) sums[v] = L::fma(weights, L::broadcast(x), sums[v]);
        if constexpr (x_type == Type::bfloat16)
          sums[v] =
              L::Isa::dot_bfloat16(sums[v], weights >> 16 | L::get(w + terms.w_row + v * L::bytes), L::words_at(x));
      }
    }
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) L::put(terms.sums + at + v * L::bytes, sums[v]);
  }
}

}  // namespace tilemul::internal
