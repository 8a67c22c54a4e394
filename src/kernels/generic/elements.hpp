// What the vector kernels share: single elements as vectors, scalars that multiply vectors, and ways across the lanes.
#pragma once

#include "kernels/generic/vec.hpp"

namespace tilemul::internal {

/// A loop that is unrolled, so that the arrays that it walks become registers.
template <int count>
[[gnu::always_inline]] inline void each(const auto& visit) {
#pragma GCC unroll 16
  for (int i = 0; i < count; ++i) visit(i);
}

/// One element, in every lane of the narrowest vector. So code for vectors serves it too, and raises no other flag.
template <class V>
struct One : Vec<typename V::Isa, typename V::Real, V::parts, 16> {
  using Base = Vec<typename V::Isa, typename V::Real, V::parts, 16>;
  using Raw = typename Base::Raw;

  [[gnu::always_inline]] static Raw load(const Byte* from) {
    if constexpr (V::element == 16) {
      return Base::load(from);
    } else {
      // As an integer, since POWER would convert a float.
      using Word = std::conditional_t<V::element == 4, std::uint32_t, std::uint64_t>;
      typedef Word Words __attribute__((vector_size(16)));  // NOLINT(modernize-use-using)
      Word word;
      __builtin_memcpy(&word, from, sizeof(word));
      return reinterpret_cast<Raw>(Words{} + word);
    }
  }
  [[gnu::always_inline]] static void store(Byte* to, Raw vector) { __builtin_memcpy(to, &vector, V::element); }
};

/// Calls `visit.operator()<W>(at)` for vectors W, from the widest to One, that cover so many contiguous bytes.
template <class V, int unroll = 4>
[[gnu::always_inline]] inline void for_each_vector(Index at, Index bytes, const auto& visit) {
  if constexpr (unroll > 1) {
    for (; at + unroll * V::bytes <= bytes; at += unroll * V::bytes)
#pragma GCC unroll 4
      for (int v = 0; v < unroll; ++v) visit.template operator()<V>(at + v * V::bytes);
    if (at == bytes) return;
  }
  for (; at + V::bytes <= bytes; at += V::bytes) visit.template operator()<V>(at);
  if constexpr (V::bytes > 16) {
    for_each_vector<typename V::Half, 1>(at, bytes, visit);
  } else if constexpr (V::lanes > 1) {
    for (; at < bytes; at += V::element) visit.template operator()<One<V>>(at);
  }
}

/// A scalar w, with the steps of docs/internals/arithmetic.md for vectors of any width.
template <class V>
struct Multiplier {
  using Real = typename V::Real;

  Real re, im;

  [[gnu::always_inline]] static Multiplier of(const Scalar& w) {
    return {static_cast<Real>(w.re), static_cast<Real>(w.im)};
  }
  [[gnu::always_inline]] static Multiplier at(const Byte* from, bool conjugate) {
    const Real imaginary = V::parts == 2 ? V::read(from + sizeof(Real)) : 0;
    return {V::read(from), conjugate ? -imaginary : imaginary};
  }

  template <class W>
  [[gnu::always_inline]] typename W::Raw times(typename W::Raw v) const {
    return V::parts == 2 && im != 0 ? turn<W>(v, v * re) : v * re;
  }
  [[gnu::always_inline]] Multiplier times(Multiplier v) const {
    const typename One<V>::Raw product = times<One<V>>(One<V>::pairs(v.re, V::parts == 2 ? v.im : v.re));
    return {product[0], product[1]};
  }

  template <class W>
  [[gnu::always_inline]] typename W::Raw step(typename W::Raw v, typename W::Raw c) const {
    c = W::fma(W::all(re), v, c);
    return V::parts == 2 ? turn<W>(v, c) : c;
  }

 private:
  template <class W>
  [[gnu::always_inline]] typename W::Raw turn(typename W::Raw v, typename W::Raw c) const {
    return W::fma(W::pairs(-im, im), W::swap_parts(v), c);
  }
};

/// The bits of a vector, in words of 32.
template <class V>
struct Bits {
  using Raw = typename V::Raw;
  typedef std::int32_t Words __attribute__((vector_size(V::bytes)));  // NOLINT(modernize-use-using)

  [[gnu::always_inline]] static Words of(Raw vector) { return reinterpret_cast<Words>(vector); }
  [[gnu::always_inline]] static Raw select(Raw vector, Raw mask) {
    return reinterpret_cast<Raw>(of(vector) & of(mask));
  }
  [[gnu::always_inline]] static Raw magnitude(Raw vector) {
    return reinterpret_cast<Raw>(of(vector) & ~of(V::all(-0.0F)));
  }
};

/// Joins the upper half of the lanes with the lower, until one real is left in every lane, or with `pairs` one pair.
template <class V, bool pairs>
[[gnu::always_inline]] inline auto across_lanes(typename V::Raw vector, const auto& join) {
  if constexpr (V::bytes > 16) {
    return across_lanes<typename V::Half, pairs>(join(V::template half<0>(vector), V::template half<1>(vector)), join);
  } else {
    if constexpr (V::reals == 4) vector = join(vector, __builtin_shufflevector(vector, vector, 2, 3, 0, 1));
    return pairs ? vector : join(vector, V::swap_parts(vector));
  }
}

/// The halving tree over some vectors of partial sums.
template <class V, int count, bool pairs = V::parts == 2>
[[gnu::always_inline]] inline auto total(typename V::Raw* sums) {
  return across_lanes<V, pairs>(
      halving_tree<V, count>(sums), [](auto a, auto b) __attribute__((always_inline)) { return a + b; });
}

/// The first `count` of some elements that are `step` apart, and zeros in the other lanes. They may be `Stored`
/// narrower.
template <class V, bool contiguous, class Stored = typename V::Real>
[[gnu::always_inline]] inline typename V::Raw gather(const Byte* from, Index step, Index count = V::lanes) {
  if constexpr (contiguous && sizeof(Stored) == sizeof(typename V::Real)) {
    return count == V::lanes ? V::load(from) : V::load(from, V::first(count));
  } else {
    return V::generate([&](int i) __attribute__((always_inline)) {
      Stored real = 0;
      if (i > 0 && i % V::parts == 0) from = V::opaque(from + step);
      if (i / V::parts < count) __builtin_memcpy(&real, from + i % V::parts * sizeof(real), sizeof(real));
      return static_cast<typename V::Real>(real);
    });
  }
}

}  // namespace tilemul::internal
