// From sums to C: beta, the fold, and the epilogue of docs/internals/arithmetic.md. Types, layouts and terms are
// run-time values, so a thread takes four columns of several rows at once: they share each decision, and their loads
// overlap.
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
template <class T, int height>
using Quads = Vector<Quad<T>, height>;

/// Where quads lie in the output, one below the other. Their column is a multiple of 4, and only `rows` x `columns` of
/// their numbers exist.
template <int height>
struct Place {
  Tile first;
  int rows, columns;

  TILEMUL_INLINE Place(const Output& output, const Tile& tile, int down, int across)
      : first{tile.row + down, tile.column + across, tile.item},
        rows(within(output.rows - first.row, height)),
        columns(within(output.columns - first.column, 4)) {}

  TILEMUL_INLINE bool empty() const { return rows == 0 || columns == 0; }

  template <class T>
  TILEMUL_INLINE T* in(const Matrix& matrix, int i, int j) const {
    Byte* corner = matrix.data + first.item * matrix.batch_stride + first.row * matrix.row_stride +
                   (first.column >> 1) * matrix.pair_stride;
    return reinterpret_cast<T*>(corner + i * matrix.row_stride + j / 2 * matrix.pair_stride + j % 2 * matrix.step);
  }
};

/// Visits the first `rows` quads in a loop that stays a loop. Registers have no index, so the quads take turns on top.
template <class T, int height, class Visit>
TILEMUL_INLINE void in_turn(Quads<T, height>& quads, int rows, Visit visit) {
#pragma unroll 1
  for (int turn = 0; turn < height; ++turn) {
    Quad<T> top = quads.at[0];
    if (turn < rows) visit(turn, top);
#pragma unroll
    for (int i = 1; i < height; ++i) quads.at[i - 1] = quads.at[i];
    quads.at[height - 1] = top;
  }
}

/// Calls `move` with each part of the quads and its place in the matrix: whole quads if it can, and else numbers.
template <class T, int height, class Move>
TILEMUL_INLINE void transfer(const Matrix& matrix, const Place<height>& place, Quads<T, height>& quads, Move move) {
  if (matrix.quads && place.columns == 4) {
#pragma unroll
    for (int i = 0; i < height; ++i)
      if (i < place.rows) move(quads.at[i], place.template in<Quad<T>>(matrix, i, 0));
  } else {
    in_turn(quads, place.rows, [&](int i, Quad<T>& quad) {
#pragma unroll
      for (int j = 0; j < 4; ++j)
        if (j < place.columns) move(quad.at[j], place.template in<T>(matrix, i, j));
    });
  }
}

template <class T, int height>
TILEMUL_INLINE Quads<T, height> gather(const Matrix& matrix, const Place<height>& place) {
  Quads<T, height> quads{};
  transfer(matrix, place, quads, [](auto& part, const auto* memory) { part = *memory; });
  return quads;
}

template <class T, int height>
TILEMUL_INLINE void scatter(const Matrix& matrix, const Place<height>& place, Quads<T, height> quads) {
  transfer(matrix, place, quads, [](const auto& part, auto* memory) { *memory = part; });
}

template <class T, int height, class Function>
TILEMUL_INLINE auto each(const Quads<T, height>& quads, Function function) {
  Quads<decltype(function(T{})), height> results;
#pragma unroll
  for (int i = 0; i < 4 * height; ++i) results.at[i / 4].at[i % 4] = function(quads.at[i / 4].at[i % 4]);
  return results;
}

TILEMUL_INLINE float widen(std::uint16_t bits, std::int32_t type) {
  return type == TILEMUL_FLOAT16 ? ptx::from_float16(bits) : __uint_as_float(std::uint32_t{bits} << 16);
}

/// Only floats can be stored in another type than their own.
template <class T, int height>
TILEMUL_INLINE Quads<T, height> load(const Matrix& matrix, const Place<height>& place) {
  if constexpr (std::is_same_v<T, float>) {
    if (has_16_bits(matrix.type))
      return each(gather<std::uint16_t>(matrix, place), [&](std::uint16_t bits) { return widen(bits, matrix.type); });
  }
  return gather<T>(matrix, place);
}

template <class T, int height>
TILEMUL_INLINE void store(const Matrix& matrix, const Place<height>& place, const Quads<T, height>& quads) {
  if constexpr (std::is_same_v<T, float>) {
    if (has_16_bits(matrix.type))
      return scatter(matrix, place,
                     matrix.type == TILEMUL_FLOAT16 ? each(quads, [](float x) { return ptx::to_float16(x); })
                                                    : each(quads, [](float x) { return ptx::to_bfloat16(x); }));
  }
  scatter(matrix, place, quads);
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
template <class T, int height>
TILEMUL_INLINE Quads<T, height> start(const Output& output, const Place<height>& place) {
  Quads<T, height> c{};
  if (output.beta.is(0)) return c;
  const Quads<T, height> old = load<T>(output.old, place);
  if (output.beta.is(1)) return old;
  if (!output.complex) return each(old, [&](T x) { return part_as<T>(output.beta.re) * x; });
#pragma unroll
  for (int i = 0; i < height; ++i) fold(output.beta, old.at[i], c.at[i]);
  return c;
}

template <class T, int height>
TILEMUL_INLINE void add(const Matrix& matrix, const Place<height>& place, Quads<T, height>& c) {
  if (matrix.data == nullptr) return;
  const Quads<T, height> term = load<T>(matrix, place);
#pragma unroll
  for (int i = 0; i < 4 * height; ++i) c.at[i / 4].at[i % 4] += term.at[i / 4].at[i % 4];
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
template <class T, int height>
TILEMUL_INLINE void finish(const Output& output, const Place<height>& place, Quads<T, height> c) {
  add(output.bias, place, c);
  if constexpr (std::is_same_v<T, float>) {
    if (output.activation != TILEMUL_IDENTITY)
      in_turn(c, place.rows, [&](int, Quad<float>& quad) {
#pragma unroll
        for (float& x : quad.at) x = Activations<OneFloat>::apply(static_cast<Activation>(output.activation), x);
      });
  }
  add(output.residual, place, c);
  store(output.c, place, c);
}

}  // namespace tilemul::internal::cuda
