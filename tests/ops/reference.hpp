// The programs of docs/arithmetic.md for narrow types and layers, in plain loops. A double holds any element exactly.
#pragma once

#include <array>
#include <vector>

#include "random.hpp"
#include "tilemul/inference.h"

namespace tilemul::test {

inline constexpr std::array float_types = {TILEMUL_FLOAT32, TILEMUL_FLOAT16, TILEMUL_BFLOAT16};
inline constexpr std::array integer_types = {TILEMUL_INT16, TILEMUL_INT8, TILEMUL_UINT8, TILEMUL_INT4, TILEMUL_UINT4};
inline constexpr std::array quantised_types = {TILEMUL_INT8, TILEMUL_UINT8, TILEMUL_INT4, TILEMUL_UINT4};

struct Format {
  const char* name;
  int bits;
  int fraction_bits;       // 0 for an integer
  double lowest, highest;  // finite

  bool is_integer() const { return fraction_bits == 0; }
};
Format format_of(int32_t type);

/// The value of an element's bits, and the bits of the nearest element, with ties to even.
double decode(int32_t type, std::uint32_t bits);
std::uint32_t encode(int32_t type, double value);

/// A matrix, or a tensor whose columns run through its last three axes.
struct Table {
  Index rows = 0, columns = 0;
  std::vector<double> values = std::vector<double>(rows * columns);

  double& operator()(Index i, Index j) { return values[i * columns + j]; }
  double operator()(Index i, Index j) const { return values[i * columns + j]; }

  Table transposed() const;
  Table block(Index row, Index column, Index height, Index width) const;
  Table plus(double term) const;
  Table rounded(int32_t type) const;
};

/// alpha X W' + beta C, in float32 runs; and exactly, modulo 2^32.
Table float_product(const Table& x, const Table& w, float alpha = 1, float beta = 0, const Table& c = {});
Table integer_product(const Table& x, const Table& w, Index alpha = 1, Index beta = 0, const Table& c = {});

/// Integer weights. The scales and zeros are outputs x groups.
struct Quantised {
  Index group;
  Table q, scales, zeros;

  Table centred() const;
  Table values() const;
};

/// A `group` of 0 is all inputs.
Quantised quantise(const Table& w, int32_t type, Index group);

/// With X quantised too, unless it holds integers already.
Table quantised_product(const Table& x, bool holds_integers, const Quantised& w);

/// Before the output's rounding. An empty bias or residual is left out.
Table finish(Table c, const Table& bias, int32_t activation, const Table& residual);

}  // namespace tilemul::test
