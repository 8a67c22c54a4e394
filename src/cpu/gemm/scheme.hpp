// The fast mode's algebra. A, B and C are cut into equal blocks, and the product is a sum of *terms*, each of which is
//
//   M = (a sum of blocks of A) (a sum of blocks of B),   added to some blocks of C.
//
// A level of Strassen's algorithm has 7 terms in place of 8, and a complex product has 3 real ones in place of 4.
// Levels nest, so the terms of a scheme are all combinations of theirs. docs/internals/arithmetic.md has the exact
// order.
#pragma once

#include "core/problem.hpp"

namespace tilemul::internal::cpu {

/// A sum of blocks with weights. A block at an edge may lack rows or columns, which count as zeros.
struct Combination {
  struct Part {
    Matrix block;
    Scalar weight;
    bool first;  // of C: no earlier term adds to this block
  };

  Part parts[4];
  int count;

  const Part* begin() const { return parts; }
  const Part* end() const { return parts + count; }
};

struct Scheme {
  enum Side : std::uint8_t { a, b, c };

  int levels = 0;      // of Strassen's algorithm
  bool three = false;  // it takes a complex product as three real ones; a complex scheme must

  /// By the sizes alone, since it decides the bits.
  static constexpr Scheme of(const Problem& problem) {
    const Type type = problem.type;
    const Index side = std::min({problem.m, problem.n, problem.k});
    return {side >= two_levels_side                                             ? 2
            : side >= (is_complex(type) ? complex_level_side : real_level_side) ? 1
                                                                                : 0,
            is_complex(type) && side >= least_side};
  }
  static constexpr Index least_side = 384, complex_level_side = 1536, real_level_side = 2304, two_levels_side = 3584;

  bool saves() const { return levels > 0 || three; }
  Index terms() const { return Index{levels == 2 ? 49 : levels == 1 ? 7 : 1} * (three ? 3 : 1); }
  Index block(Index size) const { return ceil_div(size, Index{1} << levels); }

  /// M is added to C in stretches of so many values of k.
  Index stretch(Index k) const { return even_piece(block(k), 2 * run_length); }

  Combination combination(const Problem& problem, Index term, Side side) const;
};

}  // namespace tilemul::internal::cpu
