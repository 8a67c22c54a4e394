// The C++ types of elements.
#pragma once

#include <bit>
#include <complex>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "tilemul/tilemul.h"

namespace tilemul {

namespace detail {

/// value / 2^shift, to the nearest, with ties to even.
constexpr std::uint32_t shift_rounding(std::uint32_t value, unsigned shift) {
  return (value + (1U << (shift - 1)) - 1 + (value >> shift & 1)) >> shift;
}

}  // namespace detail

/// IEEE 754's binary16, for storage. A float is rounded to the nearest, with ties to even, in any rounding mode.
struct Float16 {
  std::uint16_t bits;

  Float16() = default;
  constexpr explicit Float16(float value) : bits(std::bit_cast<std::uint32_t>(value) >> 16 & 0x8000) {
    const std::uint32_t magnitude = std::bit_cast<std::uint32_t>(value) & 0x7fff'ffff, exponent = magnitude >> 23;
    if (exponent > 127 + 15) {
      bits |= magnitude > 0x7f80'0000 ? 0x7e00 : 0x7c00;
    } else if (exponent > 127 - 15) {
      bits |= detail::shift_rounding(magnitude - ((127 - 15) << 23), 13);
    } else if (exponent >= 127 - 25) {
      bits |= detail::shift_rounding((magnitude & 0x7f'ffff) | 0x80'0000, 126 - exponent);
    }
  }

  constexpr operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU, bias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    const float value = magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24F
                                          : std::bit_cast<float>((magnitude << 13) + (bias << 23));
    return bits == magnitude ? value : -value;
  }
};

/// The upper half of a float, for storage. It is rounded likewise.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  constexpr explicit BFloat16(float value) : bits(0x7fc0) {
    const auto whole = std::bit_cast<std::uint32_t>(value);
    if ((whole & 0x7fff'ffff) <= 0x7f80'0000) bits = static_cast<std::uint16_t>(detail::shift_rounding(whole, 16));
  }

  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

/// Two 4-bit elements, the first in the low half. A view's sizes and strides count elements, not pairs.
enum class Int4Pair : std::uint8_t {};
enum class UInt4Pair : std::uint8_t {};

/// Specialise this for a type of your own that has the same bits as one of these.
template <class T>
inline constexpr tilemul_type type_of = std::same_as<T, float>                  ? TILEMUL_FLOAT32
                                        : std::same_as<T, double>               ? TILEMUL_FLOAT64
                                        : std::same_as<T, std::complex<float>>  ? TILEMUL_COMPLEX64
                                        : std::same_as<T, std::complex<double>> ? TILEMUL_COMPLEX128
                                        : std::same_as<T, Float16>              ? TILEMUL_FLOAT16
                                        : std::same_as<T, BFloat16>             ? TILEMUL_BFLOAT16
                                        : std::same_as<T, std::int32_t>         ? TILEMUL_INT32
                                        : std::same_as<T, std::int16_t>         ? TILEMUL_INT16
                                        : std::same_as<T, std::int8_t>          ? TILEMUL_INT8
                                        : std::same_as<T, std::uint8_t>         ? TILEMUL_UINT8
                                        : std::same_as<T, Int4Pair>             ? TILEMUL_INT4
                                        : std::same_as<T, UInt4Pair>            ? TILEMUL_UINT4
                                                                                : tilemul_type{};

namespace detail {

template <class T, tilemul_type... types>
concept Among = ((type_of<std::remove_const_t<T>> == types) || ...);

template <class T>
concept HalfFloat = Among<T, TILEMUL_FLOAT16, TILEMUL_BFLOAT16>;
template <class T>
concept Float = HalfFloat<T> || Among<T, TILEMUL_FLOAT32>;
template <class T>
concept Nibbles = Among<T, TILEMUL_INT4, TILEMUL_UINT4>;
template <class T>
concept NarrowInteger = Nibbles<T> || Among<T, TILEMUL_INT16, TILEMUL_INT8, TILEMUL_UINT8>;

/// The types that may differ within one product.
template <class A, class B, class C>
concept Mixed = (Float<A> && Float<B> && Float<C> &&
                 !(std::same_as<const A, const C> && std::same_as<const B, const C>)) ||
                (NarrowInteger<A> && NarrowInteger<B> && Among<C, TILEMUL_INT32>);

}  // namespace detail

template <class T>
concept Element = (type_of<std::remove_const_t<T>> != tilemul_type{});

}  // namespace tilemul
