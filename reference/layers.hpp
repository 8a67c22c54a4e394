// The programs of docs/internals/arithmetic.md for narrow types and layers, in plain loops.
#pragma once

#include <vector>

#include "reference/formats.hpp"
#include "reference/matrix.hpp"

namespace tilemul::reference {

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

}  // namespace tilemul::reference
