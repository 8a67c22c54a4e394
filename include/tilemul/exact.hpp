// Products of narrow integers whose sums may not fit 32 bits. See docs/reference/inference.md.
//
// gemm sums modulo 2^32, which is the true sum if the operands' bounds keep it within an int32. Where they do not, an
// int16 is split into its two bytes, as strided views: x = 256 high + low. A product of bytes cannot wrap within 2^15
// terms, so gemm runs on such pieces, and their sums are added up in 64 bits.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <utility>
#include <vector>

#include "tilemul/tilemul.hpp"

namespace tilemul {
namespace detail {

/// The least and the greatest element: of an int16 matrix, by reading it, and of a narrower one, by its type.
inline std::pair<int, int> range_of(const tilemul_matrix& matrix) {
  switch (matrix.type) {
    case TILEMUL_INT4: return {-8, 7};
    case TILEMUL_UINT4: return {0, 15};
    case TILEMUL_INT8: return {-128, 127};
    case TILEMUL_UINT8: return {0, 255};
    case TILEMUL_INT16: break;
    default: throw Error(TILEMUL_INVALID_ARGUMENT, "an exact product takes int16, int8, uint8, int4 or uint4");
  }
  View<const std::int16_t> view(matrix);
  if (matrix.columns == 1 || (matrix.rows > 1 && std::abs(matrix.row_stride) < std::abs(matrix.column_stride)))
    view = view.transposed();
  std::int16_t least = INT16_MAX, greatest = INT16_MIN;
  for (Index i = 0; i < view.rows(); ++i)
    for (Index j = 0; j < view.columns(); ++j) {
      least = std::min(least, view(i, j));
      greatest = std::max(greatest, view(i, j));
    }
  return {least, greatest};
}

inline double largest_magnitude(const tilemul_matrix& matrix) {
  const auto [least, greatest] = range_of(matrix);
  const auto zero = static_cast<double>(matrix.zero_point);
  return std::max(greatest - zero, zero - least);
}

/// A matrix is the sum of its digits, each times its weight.
struct Digit {
  tilemul_matrix matrix;
  std::int64_t weight;
};

inline std::vector<Digit> digits_of(const tilemul_matrix& matrix, bool splits) {
  if (!splits || matrix.type != TILEMUL_INT16) return {{matrix, 1}};
  static_assert(std::endian::native == std::endian::little);
  const auto byte = [&](tilemul_type type, int place, Index zero_point) {
    tilemul_matrix view = tilemul_strided(type, static_cast<const char*>(matrix.data) + place, matrix.rows,
                                          matrix.columns, 2 * matrix.row_stride, 2 * matrix.column_stride);
    view.zero_point = zero_point;
    return view;
  };
  return {{byte(TILEMUL_UINT8, 0, matrix.zero_point & 255), 1}, {byte(TILEMUL_INT8, 1, matrix.zero_point >> 8), 256}};
}

/// The address of an element. That of a 4-bit one must start a byte.
inline void* address_of(const tilemul_matrix& matrix, Index offset) {
  const int bits = matrix.type == TILEMUL_INT16 ? 16 : matrix.type >= TILEMUL_INT4 ? 4 : 8;
  return static_cast<char*>(matrix.data) + offset * bits / 8;
}

}  // namespace detail

/// Whether the operands' bounds allow a sum of A B that an int32 cannot hold. It reads those that are int16.
inline bool may_wrap(const tilemul_matrix& a, const tilemul_matrix& b) {
  if (a.rows == 0 || a.columns == 0 || b.columns == 0) return false;
  return static_cast<double>(a.columns) * detail::largest_magnitude(a) * detail::largest_magnitude(b) > INT32_MAX;
}

/// Adds the true element (i, j) of A B to sums[i * row_stride + j]. It borrows four bytes for each sum.
/// One that leaves 64 bits, which takes some 2^31 terms, throws std::overflow_error and leaves the sums undefined.
inline void add_exact_product(const tilemul_matrix& a, const tilemul_matrix& b, std::int64_t* sums, Index row_stride,
                              const Options& options = {}) {
  const std::int32_t one = 1, zero = 0;
  const tilemul_options raw = detail::raw(options);
  tilemul_matrix c = row_major<std::int32_t>(nullptr, a.rows, b.columns).raw();
  detail::check(tilemul_gemm_batch(0, &one, &a, &b, &zero, &c, &raw));  // checks the arguments as they were given
  Matrix<std::int32_t> piece(c.rows, c.columns);
  c.data = piece.data();

  const bool splits = may_wrap(a, b);
  const Index k = a.columns, depth = splits ? Index{1} << 15 : k;
  for (const auto& [left, left_weight] : detail::digits_of(a, splits))
    for (const auto& [right, right_weight] : detail::digits_of(b, splits))
      for (Index p = 0; p < k; p += depth) {
        tilemul_matrix x = left, y = right;
        x.columns = y.rows = std::min(depth, k - p);
        x.data = detail::address_of(left, p * left.column_stride);
        y.data = detail::address_of(right, p * right.row_stride);
        detail::check(tilemul_gemm(&one, &x, &y, &zero, &c, &raw));
        for (Index i = 0; i < c.rows; ++i)
          for (Index j = 0; j < c.columns; ++j)
            if (std::int64_t& sum = sums[i * row_stride + j];
                __builtin_add_overflow(sum, left_weight * right_weight * piece(i, j), &sum))
              throw std::overflow_error("a sum of integers does not fit 64 bits");
      }
}

}  // namespace tilemul
