// The vector type that every generic kernel is written in.
//
// An instruction set is a tag type in an unnamed namespace, and every template here and above carries it. So each
// instantiation is private to the file that was compiled with that set's flags, and the linker can never hand an
// AVX-512 copy of a function to an AVX2 machine. Untagged inline functions, std::min among them, must stay out.
//
// A tag supplies what the compiler's vector extensions lack, for vectors of 16 bytes and each doubling up to its own:
//   name, vector_bytes, registers, tile_vectors (the height of the fastest tile)
//   fma(a, b, c)
//   fnma(a, b, c), if the compiler would spend an instruction on negating a
//   mask<Raw>(bytes), load(address, mask, rest), store(address, vector, mask): move the first bytes alone
//   join<Raw>(low, high), if its vectors are wider than 16 bytes
//   hold(vector), if its multiply-adds can read memory: keeps the vector in a register
//   fma_in_place(a, b, c), if its fastest tile is so small that it should be unrolled: the result takes c's register
#pragma once

#include <cassert>
#include <type_traits>
#include <utility>

#include "kernels/common.hpp"

namespace tilemul::internal {

/// `Bytes` of real numbers, or of complex ones (`Parts` = 2) with their parts interleaved.
template <class IsaTag, class RealType, int Parts, int Bytes = IsaTag::vector_bytes>
struct Vec {
  using Isa = IsaTag;
  using Real = RealType;
  typedef Real Raw __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using): an alias drops the attribute
  using Mask = decltype(Isa::template mask<Raw>(0));
  using Half = Vec<Isa, Real, Parts, Bytes == 16 ? 16 : Bytes / 2>;

  static constexpr int parts = Parts;
  static constexpr Type type = Parts == 1 ? (sizeof(Real) == 4 ? Type::float32 : Type::float64)
                                          : (sizeof(Real) == 4 ? Type::complex64 : Type::complex128);
  static constexpr Index bytes = Bytes, element = sizeof(Real) * Parts;
  static constexpr int lanes = Bytes / element, reals = Bytes / sizeof(Real);

  [[gnu::always_inline]] static Index least(Index a, Index b) { return a < b ? a : b; }

  /// Hides where an address came from. Else the compiler works out every sum of strides before an unrolled loop, and
  /// then has to load them from the stack in it.
  template <class MaybeConst>
  [[gnu::always_inline]] static MaybeConst* opaque(MaybeConst* address) {
    asm("" : "+r"(address));
    return address;
  }

  /// For a loaded vector that several multiply-adds will use. Where they can read memory, each would load it again.
  [[gnu::always_inline]] static Raw held(Raw vector) {
    if constexpr (requires { Isa::hold(vector); }) Isa::hold(vector);
    return vector;
  }

  [[gnu::always_inline]] static Mask first(Index elements) {
    return Isa::template mask<Raw>(static_cast<int>(elements * element));
  }

  [[gnu::always_inline]] static Raw load(const Byte* from) {
    Raw vector;
    __builtin_memcpy(&vector, from, Bytes);
    return vector;
  }
  [[gnu::always_inline]] static Raw load(const Byte* from, Mask mask) { return Isa::load(from, mask, Raw{}); }

  /// What a lane holds that stands for no element. Arithmetic on a quiet NaN raises no flag, whereas 0 * Inf would.
  [[gnu::always_inline]] static Raw unused() { return all(__builtin_nanf("")); }
  /// A load for arithmetic: the lanes beyond a mask are `unused`.
  [[gnu::always_inline]] static Raw operand(const Byte* from) { return load(from); }
  [[gnu::always_inline]] static Raw operand(const Byte* from, Mask mask) { return Isa::load(from, mask, unused()); }

  [[gnu::always_inline]] static void store(Byte* to, Raw vector) { __builtin_memcpy(to, &vector, Bytes); }
  [[gnu::always_inline]] static void store(Byte* to, Raw vector, Mask mask) { Isa::store(to, vector, mask); }
  [[gnu::always_inline]] static Raw fma(Raw a, Raw b, Raw c) { return Isa::fma(a, b, c); }
  /// c - a b
  [[gnu::always_inline]] static Raw fnma(Raw a, Raw b, Raw c) {
    if constexpr (requires { Isa::fnma(a, b, c); }) return Isa::fnma(a, b, c);
    return Isa::fma(-a, b, c);
  }

  [[gnu::always_inline]] static Real scalar_fma(Real a, Real b, Real c) {
    if constexpr (sizeof(Real) == 4) return __builtin_fmaf(a, b, c);
    if constexpr (sizeof(Real) == 8) return __builtin_fma(a, b, c);
  }
  [[gnu::always_inline]] static Real sqrt(Real x) {
    if constexpr (sizeof(Real) == 4) return __builtin_sqrtf(x);
    if constexpr (sizeof(Real) == 8) return __builtin_sqrt(x);
  }

  [[gnu::always_inline]] static Real read(const Byte* from) {
    Real value;
    __builtin_memcpy(&value, from, sizeof(value));
    return value;
  }

  /// Real i of the result is `real(i)`.
  [[gnu::always_inline]] static Raw generate(const auto& real) { return generate(real, Reals{}); }
  [[gnu::always_inline]] static Raw pairs(Real even, Real odd) { return pairs(even, odd, Reals{}); }
  [[gnu::always_inline]] static Raw all(Real value) { return pairs(value, value); }
  [[gnu::always_inline]] static Raw broadcast(const Byte* from) { return all(read(from)); }

  /// Real i of the result is real `source(i)` of a and b laid end to end.
  template <auto source>
  [[gnu::always_inline]] static Raw shuffle(Raw a, Raw b) {
    return shuffle<source>(a, b, Reals{});
  }
  [[gnu::always_inline]] static Raw swap_parts(Raw a) { return shuffle<partner>(a, a); }

  /// The low or the high half.
  template <int which>
  [[gnu::always_inline]] static auto half(Raw a) {
    // For a shuffle GCC takes vpermpd, which has twice the latency of vextractf128 on AMD's CPUs.
    typedef Real HalfRaw __attribute__((vector_size(Bytes / 2)));  // NOLINT(modernize-use-using)
    HalfRaw halves[2];
    __builtin_memcpy(halves, &a, Bytes);
    return halves[which];
  }

 private:
  using Reals = std::make_integer_sequence<int, reals>;

  static constexpr int partner(int i) { return i ^ 1; }

  template <int... i>
  [[gnu::always_inline]] static Raw pairs(Real even, Real odd, std::integer_sequence<int, i...> /*reals*/) {
    return Raw{(i % 2 == 0 ? even : odd)...};
  }
  template <int... i>
  [[gnu::always_inline]] static Raw generate(const auto& real, std::integer_sequence<int, i...> /*reals*/) {
    return Raw{real(i)...};
  }
  template <auto source, int... i>
  [[gnu::always_inline]] static Raw shuffle(Raw a, Raw b, std::integer_sequence<int, i...> /*reals*/) {
    return __builtin_shufflevector(a, b, std::integral_constant<int, source(i)>::value...);
  }
};

/// Adds the upper half of the vectors to the lower half, until one is left.
template <class V, int count>
[[gnu::always_inline]] inline typename V::Raw halving_tree(typename V::Raw* sums) {
  if constexpr (count == 1) return sums[0];
#pragma GCC unroll 8
  for (int i = 0; i < count / 2; ++i) sums[i] += sums[i + count / 2];
  return halving_tree<V, (count + 1) / 2>(sums);
}

/// Stamps one family of kernels for an instruction set.
template <class Isa, template <class> class Family>
consteval auto for_each_type() {
  using Kernels = decltype(Family<Vec<Isa, float, 1>>::kernels());
  return ByType<Kernels>{{Family<Vec<Isa, float, 1>>::kernels(), Family<Vec<Isa, double, 1>>::kernels(),
                          Family<Vec<Isa, float, 2>>::kernels(), Family<Vec<Isa, double, 2>>::kernels()}};
}

/// Masks for an instruction set that has none: a mask is a count of bytes, moved in pieces.
template <class Isa>
struct PiecewiseMasks {
  template <class Raw>
  [[gnu::always_inline]] static int mask(int bytes) {
    return bytes;
  }

  template <class Raw>
  [[gnu::always_inline]] static Raw load(const Byte* from, int bytes, Raw vector) {
    static_assert(sizeof(Raw) == 16);
    const auto real = [&](int i) {
      std::remove_reference_t<decltype(vector[0])> value;
      __builtin_memcpy(&value, from + i * sizeof(value), sizeof(value));
      return value;
    };
    if constexpr (sizeof(vector[0]) == 4) {
      if (bytes == 4) vector = Raw{real(0), vector[1], vector[2], vector[3]};
      if (bytes == 8) vector = Raw{real(0), real(1), vector[2], vector[3]};
      if (bytes == 12) vector = Raw{real(0), real(1), real(2), vector[3]};
    } else if (bytes == 8) {
      vector = Raw{real(0), vector[1]};
    }
    if (bytes == 16) __builtin_memcpy(&vector, from, 16);
    return vector;
  }

  template <class Raw>
  [[gnu::always_inline]] static void store(Byte* to, Raw vector, int bytes) {
    static_assert(sizeof(Raw) == 16);
    const auto put = [&](int i) {
      const auto value = vector[i];
      __builtin_memcpy(to + i * sizeof(value), &value, sizeof(value));
    };
    if (bytes == 16) {
      __builtin_memcpy(to, &vector, 16);
      return;
    }
    if (bytes > 0) put(0);
    if constexpr (sizeof(vector[0]) == 4) {
      if (bytes > 4) put(1);
      if (bytes > 8) put(2);
    }
  }
};

}  // namespace tilemul::internal
