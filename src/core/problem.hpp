// What every entry point turns its arguments into, once it has checked them.
#pragma once

#include "core/type.hpp"
#include "core/view.hpp"

namespace tilemul::internal {

/// Sums over k restart after this many terms. The results' bits depend on it: see docs/arithmetic.md.
inline constexpr Index run_length = 256;

/// C (m x n) = alpha A (m x k) B (k x n) + beta C. A or B may be symmetric or Hermitian. Of a C with any structure,
/// only the stored triangle is touched.
struct Problem {
  Type type{};
  Index m = 0, n = 0, k = 0;
  Scalar alpha, beta;
  View a, b, c;
  int threads = 0;  // the most to use; 0 is the process's default

  /// The same elements, with the same bits, as C' = B' A'.
  Problem transposed() const {
    return {type, n, m, k, alpha, beta, b.transposed(), a.transposed(), c.transposed(), threads};
  }

  Problem block(Range rows, Range columns) const {
    Problem part = *this;
    part.m = rows.size();
    part.n = columns.size();
    part.a = a.from(rows.begin, 0);
    part.b = b.from(0, columns.begin);
    part.c = c.from(rows.begin, columns.begin);
    return part;
  }

  /// What some whole runs add to C, after those before them.
  Problem runs(Range depth) const {
    Problem part = *this;
    part.k = depth.size();
    part.a = a.from(0, depth.begin);
    part.b = b.from(depth.begin, 0);
    if (depth.begin > 0) part.beta = {1, 0};
    return part;
  }

  bool structured() const { return !a.general() || !b.general() || !c.general(); }
  bool multiplies() const { return m > 0 && n > 0 && k > 0 && !alpha.is(0); }
};

/// Where the matrices of many like problems lie: a stride apart, or at listed addresses.
struct Batch {
  struct Operand {
    Index stride = 0;  // in bytes
    const void* const* list = nullptr;

    Byte* at(const void* first, Index index) const {
      return list != nullptr ? as_bytes(list[index]) : as_bytes(first) + index * stride;
    }
  };

  Index count = 1;
  Operand a, b, c;
};

/// B (m x n) = alpha T B, or alpha inverse(T) B, for a triangular T (m x m).
struct TriangularProblem {
  Type type{};
  bool solve = false;
  Index m = 0, n = 0;
  Scalar alpha;
  View t, b;
  int threads = 0;
};

}  // namespace tilemul::internal
