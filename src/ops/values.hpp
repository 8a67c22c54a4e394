// Between the user's matrices, of any type and strides, and our own rows of 32-bit values.
#pragma once

#include "cpu/narrow_kernel.hpp"
#include "ops/layer.hpp"

namespace tilemul::internal {

inline constexpr Index value_bytes = 4;

/// Rows of contiguous values, `row` bytes apart.
struct Values {
  Byte* data;
  Index row;

  Byte* at(Index i, Index j = 0) const { return data + i * row + j * value_bytes; }
  Values from(Index i, Index j) const { return {at(i, j), row}; }
};

/// Of a matrix that is such rows already.
inline Values values_of(const Matrix& matrix) {
  return {matrix.data + matrix.origin * value_bytes, matrix.row_stride * value_bytes};
}

void load(const Matrix& from, Index rows, Index columns, Values to);
/// To floats, or to int32.
void store(Values from, Index rows, Index columns, const Matrix& to);
/// Starts to fetch a matrix that has a contiguous side. It need not exist.
void prefetch(Matrix from, Index rows, Index columns);
void fill(Values to, Index rows, Index columns, std::int32_t bits = 0);

/// Values of k that go through the stack at once on their way into a sliver.
inline constexpr Index chunk_depth = 64;

/// Up to a sliver of outputs x up to `chunk_depth` of W as `chunk_depth` lines. What W lacks becomes `padding`.
void load_chunk(const Matrix& w, Index outputs, Index depth, std::int32_t padding, Byte* lines);

/// Whether each row is contiguous, and starts with a byte.
bool has_words(const Matrix& w);
/// The first `count` 32-bit words of up to a sliver of such rows, as lines. What W lacks becomes 0.
void load_words(const Matrix& w, Index outputs, Index count, Byte* lines);

}  // namespace tilemul::internal
