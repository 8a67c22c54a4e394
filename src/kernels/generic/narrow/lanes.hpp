// A vector of float32, and the same bits as integers of each width. See vec.hpp for why everything carries a tag.
//
// For the narrow kernels, a tag may add to what vec.hpp asks of it:
//   from_float16(halves), to_float16(floats): half a vector of 16 bits each, and a whole one of floats
//   byte_of(words, p): byte p of each word, if one instruction can do that
//   loads_anywhere: if a load costs little more for being unaligned
//   add_product(sums, w, x): an fma that the compiler leaves in its place
//   dot16(sums, w, x): adds to each int32 the two products of int16 that lie in it, modulo 2^32
//   dot8(sums, w, x): the same for four products of an unsigned byte of w and a signed one of x
//   dot8_short(sums, w, x): failing that, adds to each int16 the two such products that lie in it
//   dot_bfloat16(sums, w, x): adds to each float32 the two products of bfloat16 that lie in it, rounding as it will
//   w_centre: what dot8 takes from each byte of w, if anything
//   seven_bits: if dot8 is exact only on such weights; see WordKernel
// All lanes of x hold the same word.
#pragma once

#include "kernels/generic/vec.hpp"
#include "kernels/narrow.hpp"

namespace tilemul::internal {

template <class IsaTag>
struct Lanes : Vec<IsaTag, float, 1> {
  using Base = Vec<IsaTag, float, 1>;
  using Base::bytes, Base::lanes;
  using Raw = typename Base::Raw;

  // NOLINTBEGIN(modernize-use-using): an alias drops the attribute
  template <class Element, int count>
  struct Of {
    typedef Element Vector __attribute__((vector_size(count * sizeof(Element))));
  };
  // NOLINTEND(modernize-use-using)
  using Int = typename Of<std::int32_t, lanes>::Vector;
  using Word = typename Of<std::uint32_t, lanes>::Vector;
  using Shorts = typename Of<std::uint16_t, 2 * lanes>::Vector;
  using Bytes = typename Of<std::uint8_t, 4 * lanes>::Vector;
  using Halves = typename Of<std::uint16_t, lanes>::Vector;
  using Wide = typename Of<double, lanes / 2>::Vector;
  using WideWord = typename Of<std::uint64_t, lanes / 2>::Vector;
  using Narrowed = typename Of<float, lanes / 2>::Vector;

  static constexpr int per_line = line_bytes / bytes;

  template <class To, class From>
  [[gnu::always_inline]] static To as(From from) {
    return __builtin_bit_cast(To, from);
  }
  template <class Vector = Word>
  [[gnu::always_inline]] static Vector get(const Byte* from) {
    Vector vector;
    __builtin_memcpy(&vector, from, sizeof(vector));
    return vector;
  }
  template <class Vector>
  [[gnu::always_inline]] static void put(Byte* to, Vector vector) {
    __builtin_memcpy(to, &vector, sizeof(vector));
  }
  [[gnu::always_inline]] static Word words(std::uint32_t value) { return Word{} + value; }
  [[gnu::always_inline]] static Word words_at(const Byte* from) { return words(get<std::uint32_t>(from)); }
  [[gnu::always_inline]] static Raw to_float(Word value) { return __builtin_convertvector(as<Int>(value), Raw); }
  [[gnu::always_inline]] static Raw shifted(Raw x, Raw n) { return as<Raw>(as<Word>(x) + (as<Word>(n) << 23)); }

  /// Half a vector of floats, as a whole one of doubles.
  [[gnu::always_inline]] static Wide load_wide(const Byte* from) {
    return widened(get<Narrowed>(from), std::make_integer_sequence<int, lanes / 2>{});
  }

  /// Replaces each vector of a row with `change(vector, offset)`.
  template <class Vector = Raw, class Change>
  [[gnu::always_inline]] static void each(Byte* values, Index count, const Change& change) {
    for (Index at = 0; at < count * Base::element; at += bytes) put(values + at, change(get<Vector>(values + at), at));
  }

  /// Sets the lanes of a row's last vector that lie beyond `count`.
  [[gnu::always_inline]] static void pad(Byte* values, Index count, Raw rest) {
    const Index odd = count % lanes;
    Byte* last = values + (count - odd) * Base::element;
    if (odd != 0) Base::store(last, IsaTag::load(last, Base::first(odd), rest));
  }

  /// Element i of the result, which has `count`, is element `source(i)` of a and b laid end to end.
  template <auto source, int count, class Vector>
  [[gnu::always_inline]] static auto pick(Vector a, Vector b) {
    return pick<source>(a, b, std::make_integer_sequence<int, count>{});
  }

  /// Combines all lanes into each.
  template <int distance = lanes / 2, class Vector, class Combine>
  [[gnu::always_inline]] static Vector reduce(Vector value, const Combine& combine) {
    value = combine(value, pick<across<distance>, lanes>(value, value));
    if constexpr (distance > 1) value = reduce<distance / 2>(value, combine);
    return value;
  }
  [[gnu::always_inline]] static std::int32_t total(Word value) {
    return as<Int>(reduce(value, [](Word a, Word b) { return a + b; }))[0];
  }

  [[gnu::always_inline]] static Raw add_product(Raw sums, Raw w, Raw x) {
    if constexpr (requires { IsaTag::add_product(sums, w, x); }) return IsaTag::add_product(sums, w, x);
    return Base::fma(w, x, sums);
  }

  [[gnu::always_inline]] static Word byte_of(Word word, int p) {
    if constexpr (requires { IsaTag::byte_of(word, p); })
      if (p == 1 || p == 2) return IsaTag::byte_of(word, p);
    return p == 3 ? word >> 24 : word >> 8 * p & 0xff;
  }

  /// The same from memory. A load that starts p bytes late leaves only a mask to apply, which any vector unit can do,
  /// while shuffles and shifts compete with the arithmetic. It reads up to 3 bytes past the words.
  [[gnu::always_inline]] static Word byte_at(const Byte* words, int p) {
    if constexpr (requires { IsaTag::loads_anywhere; }) return get(words + p) & 0xff;
    return byte_of(get(words), p);
  }

  /// POWER has no vectors of 8 bytes, and a plain conversion would take each element apart.
  [[gnu::always_inline]] static Word zero_extended(Halves halves) {
    const typename Of<std::uint64_t, 2>::Vector low = {as<std::uint64_t>(halves), 0};
    return as<Word>(pick<zipped, 2 * lanes>(as<Shorts>(low), Shorts{}));
  }

  [[gnu::always_inline]] static Raw from_float16(Halves halves) {
    if constexpr (requires { IsaTag::from_float16(halves); }) {
      return as<Raw>(IsaTag::from_float16(halves));
    } else {
      const Word half = zero_extended(halves);
      const Word magnitude = half & 0x7fff;
      const Word normal = (magnitude << 13) + (magnitude < 0x7c00 ? words(112 << 23) : words(224 << 23));
      return as<Raw>((magnitude < 0x400 ? as<Word>(to_float(magnitude) * 0x1p-24F) : normal) | (half >> 15 << 31));
    }
  }

  /// These round to the nearest in any rounding mode.
  [[gnu::always_inline]] static Halves to_float16(Raw value) {
    if constexpr (requires { IsaTag::to_float16(value); }) {
      return as<Halves>(IsaTag::to_float16(value));
    } else {
      const Word magnitude = as<Word>(value) & 0x7fffffff;
      const Word exponent = magnitude >> 23;
      const Word subnormal =
          nearest((magnitude & 0x7fffff) | 0x800000, exponent - 96 > 16 ? words(31) : 126 - exponent);
      const Word normal = nearest(magnitude - (112 << 23), words(13));
      const Word finite = exponent < 113 ? subnormal : normal < 0x7c00 ? normal : words(0x7c00);
      return __builtin_convertvector((magnitude > 0x7f800000 ? words(0x7e00) : finite) | (as<Word>(value) >> 31 << 15),
                                     Halves);
    }
  }
  [[gnu::always_inline]] static Halves to_bfloat16(Raw value) {
    const Word bits = as<Word>(value);
    return __builtin_convertvector((bits & 0x7fffffff) > 0x7f800000 ? bits >> 16 | 0x40 : nearest(bits, words(16)),
                                   Halves);
  }

 private:
  template <int... i>
  [[gnu::always_inline]] static Wide widened(Narrowed floats, std::integer_sequence<int, i...> /*lanes*/) {
    return Wide{floats[i]...};
  }
  static constexpr int zipped(int i) { return i / 2 + i % 2 * 2 * lanes; }
  template <int distance>
  static constexpr int across(int i) {
    return i ^ distance;
  }
  template <auto source, class Vector, int... i>
  [[gnu::always_inline]] static auto pick(Vector a, Vector b, std::integer_sequence<int, i...> /*elements*/) {
    return __builtin_shufflevector(a, b, std::integral_constant<int, source(i)>::value...);
  }

  /// bits / 2^shift, with ties to even.
  [[gnu::always_inline]] static Word nearest(Word bits, Word shift) {
    return (bits + (words(1) << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
  }
};

}  // namespace tilemul::internal
