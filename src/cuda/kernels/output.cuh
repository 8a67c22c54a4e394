// From sums to C: beta, the fold, and the epilogue of docs/arithmetic.md, on four neighbours in a row at a time.
#pragma once

#include <type_traits>

#include "core/activation.hpp"
#include "cuda/kernels/tile.cuh"

namespace tilemul::internal::cuda {

/// Numbers that move in as few instructions as there can be.
template <class T, int count>
struct alignas(count * sizeof(T) < 16 ? count * sizeof(T) : 16) Vector {
  T at[count];
};
template <class T>
using Quad = Vector<T, 4>;

/// A quad of the output. Its column is a multiple of 4, and only `count` of its numbers exist.
struct Place {
  Index row, column;
  int item, count;

  TILEMUL_INLINE Place(const Output& output, const Tile& tile, int down, int across)
      : row(tile.row + down),
        column(tile.column + across),
        item(tile.item),
        count(row < output.rows ? within(output.columns - column, 4) : 0) {}

  template <class T>
  TILEMUL_INLINE T* in(const Matrix& matrix, int i) const {
    Byte* first =
        matrix.data + item * matrix.batch_stride + row * matrix.row_stride + (column >> 1) * matrix.pair_stride;
    return reinterpret_cast<T*>(first + i / 2 * matrix.pair_stride + i % 2 * matrix.step);
  }
};

template <class T>
TILEMUL_INLINE Quad<T> gather(const Matrix& matrix, const Place& place) {
  if (matrix.quads && place.count == 4) return *place.in<Quad<T>>(matrix, 0);
  Quad<T> quad{};
#pragma unroll
  for (int i = 0; i < 4; ++i)
    if (i < place.count) quad.at[i] = *place.in<T>(matrix, i);
  return quad;
}

template <class T>
TILEMUL_INLINE void scatter(const Matrix& matrix, const Place& place, const Quad<T>& quad) {
  if (matrix.quads && place.count == 4) {
    *place.in<Quad<T>>(matrix, 0) = quad;
    return;
  }
#pragma unroll
  for (int i = 0; i < 4; ++i)
    if (i < place.count) *place.in<T>(matrix, i) = quad.at[i];
}

template <class T, class Function>
TILEMUL_INLINE auto each(const Quad<T>& quad, Function function) {
  return Quad<decltype(function(T{}))>{
      {function(quad.at[0]), function(quad.at[1]), function(quad.at[2]), function(quad.at[3])}};
}

TILEMUL_INLINE float widen(std::uint16_t bits, std::int32_t type) {
  return type == TILEMUL_FLOAT16 ? ptx::from_float16(bits) : __uint_as_float(std::uint32_t{bits} << 16);
}

/// Only floats can be stored in another type than their own.
template <class T>
TILEMUL_INLINE Quad<T> load(const Matrix& matrix, const Place& place) {
  if constexpr (std::is_same_v<T, float>) {
    if (has_16_bits(matrix.type))
      return each(gather<std::uint16_t>(matrix, place), [&](std::uint16_t bits) { return widen(bits, matrix.type); });
  }
  return gather<T>(matrix, place);
}

template <class T>
TILEMUL_INLINE void store(const Matrix& matrix, const Place& place, const Quad<T>& quad) {
  if constexpr (std::is_same_v<T, float>) {
    if (has_16_bits(matrix.type))
      return scatter(matrix, place,
                     matrix.type == TILEMUL_FLOAT16 ? each(quad, [](float x) { return ptx::to_float16(x); })
                                                    : each(quad, [](float x) { return ptx::to_bfloat16(x); }));
  }
  scatter(matrix, place, quad);
}

TILEMUL_INLINE float multiply_add(float x, float y, float z) { return __fmaf_rn(x, y, z); }
TILEMUL_INLINE double multiply_add(double x, double y, double z) { return __fma_rn(x, y, z); }
TILEMUL_INLINE std::uint32_t multiply_add(std::uint32_t x, std::uint32_t y, std::uint32_t z) { return x * y + z; }

/// A part of a scalar in the type of the sums, where unsigned integers stand for signed ones that wrap.
template <class T>
TILEMUL_INLINE T part_as(double part) {
  return static_cast<T>(static_cast<std::conditional_t<std::is_integral_v<T>, std::int64_t, T>>(part));
}

/// c += w s, on real numbers or on complex pairs of them.
template <class T, int count>
TILEMUL_INLINE void fold(const Scalar& w, const Vector<T, count>& s, Vector<T, count>& c) {
#pragma unroll
  for (int i = 0; i < count; ++i) c.at[i] = multiply_add(part_as<T>(w.re), s.at[i], c.at[i]);
  if (w.im == 0) return;
#pragma unroll
  for (int i = 0; i < count; ++i) c.at[i] = multiply_add(part_as<T>(i % 2 ? w.im : -w.im), s.at[i ^ 1], c.at[i]);
}

/// beta * c, which the first run is folded into.
template <class T>
TILEMUL_INLINE Quad<T> start(const Output& output, const Place& place) {
  Quad<T> c{};
  if (output.beta.is(0)) return c;
  const Quad<T> old = load<T>(output.old, place);
  if (output.beta.is(1)) return old;
  if (!output.complex) return each(old, [&](T x) { return part_as<T>(output.beta.re) * x; });
  fold(output.beta, old, c);
  return c;
}

template <class T>
TILEMUL_INLINE void add(const Matrix& matrix, const Place& place, Quad<T>& c) {
  if (matrix.data == nullptr) return;
  const Quad<T> term = load<T>(matrix, place);
#pragma unroll
  for (int i = 0; i < 4; ++i) c.at[i] += term.at[i];
}

struct OneFloat {
  using Raw = float;
  static TILEMUL_INLINE float all(float x) { return x; }
  static TILEMUL_INLINE float fma(float x, float y, float z) { return multiply_add(x, y, z); }
  static TILEMUL_INLINE float shifted(float x, float n) {
    return __uint_as_float(__float_as_uint(x) + (__float_as_uint(n) << 23));
  }
};

/// The last write.
template <class T>
TILEMUL_INLINE void finish(const Output& output, const Place& place, Quad<T> c) {
  add(output.bias, place, c);
  if constexpr (std::is_same_v<T, float>) {
    if (output.activation != TILEMUL_IDENTITY)
      c = each(c, [&](float x) { return Activations<OneFloat>::apply(static_cast<Activation>(output.activation), x); });
  }
  add(output.residual, place, c);
  store(output.c, place, c);
}

}  // namespace tilemul::internal::cuda
