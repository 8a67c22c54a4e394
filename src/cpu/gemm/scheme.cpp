#include "cpu/gemm/scheme.hpp"

#include <span>

namespace tilemul::internal::cpu {
namespace {

// A quadrant is 11, 12, 21 or 22, and negative if it is subtracted. 0 is none.
constexpr int strassen[7][3][2] = {
    {{11, 22}, {11, 22}, {11, 22}},  // M1 = (A11 + A22) (B11 + B22);  C11 += M1, C22 += M1
    {{21, 22}, {11}, {21, -22}},     // M2 = (A21 + A22) B11;          C21 += M2, C22 -= M2
    {{11}, {12, -22}, {12, 22}},     // M3 = A11 (B12 - B22);          C12 += M3, C22 += M3
    {{22}, {21, -11}, {11, 21}},     // M4 = A22 (B21 - B11);          C11 += M4, C21 += M4
    {{11, 12}, {22}, {-11, 12}},     // M5 = (A11 + A12) B22;          C11 -= M5, C12 += M5
    {{21, -11}, {11, 12}, {22}},     // M6 = (A21 - A11) (B11 + B12);  C22 += M6
    {{12, -22}, {21, 22}, {11}},     // M7 = (A12 - A22) (B21 + B22);  C11 += M7
};
constexpr Index first_term[2][2] = {{0, 2}, {1, 0}};  // that adds to each quadrant of C

/// A B = (1 - i) Ar Br + (-1 - i) Ai Bi + i (Ar + Ai) (Br + Bi)
Scalar complex_weight(const Problem& problem, Index term, Scheme::Side side) {
  if (side != Scheme::c) {
    const Scalar weights[] = {{1, 0}, {0, 1}, {1, 1}};
    return weights[term].conjugated((side == Scheme::a ? problem.a : problem.b).conjugate);
  }
  const auto [re, im] = problem.alpha;
  const auto sum = [&](double x, double y) {
    return is_single(problem.type) ? static_cast<float>(x) + static_cast<float>(y) : x + y;
  };
  const Scalar weights[] = {{sum(re, im), sum(im, -re)}, {sum(im, -re), sum(-re, -im)}, {-im, re}};
  return weights[term];
}

}  // namespace

Combination Scheme::combination(const Problem& problem, Index term, Side side) const {
  struct Place {
    Index row, column;
    double sign;
    bool first;
  };
  const Index real_term = three ? term % 3 : 0;
  if (three) term /= 3;
  Place places[4] = {{0, 0, 1, real_term == 0}};
  int count = 1;
  for (int level = 0; level < levels; ++level) {
    const Index own = level + 1 < levels ? term / 7 : term % 7;
    const std::span quadrants(strassen[own][side], strassen[own][side][1] != 0 ? 2 : 1);
    // From the last, since each place is replaced by one or two.
    for (int i = count * static_cast<int>(quadrants.size()) - 1; i >= 0; --i) {
      const Place outer = places[i / quadrants.size()];
      const int quadrant = quadrants[i % quadrants.size()];
      const Index row = std::abs(quadrant) / 10 - 1, column = std::abs(quadrant) % 10 - 1;
      places[i] = {2 * outer.row + row, 2 * outer.column + column, quadrant < 0 ? -outer.sign : outer.sign,
                   outer.first && own == first_term[row][column]};
    }
    count *= static_cast<int>(quadrants.size());
  }

  const Matrix whole = side == a ? problem.left() : side == b ? problem.right() : problem.output();
  const Scalar weight = three ? complex_weight(problem, real_term, side) : side == c ? problem.alpha : 1;
  Combination sum{.parts = {}, .count = count};
  for (int i = 0; i < count; ++i) {
    const auto [row, column, sign, first] = places[i];
    sum.parts[i] = {
        whole.block(piece(whole.rows, block(whole.rows), row), piece(whole.columns, block(whole.columns), column)),
        {sign * weight.re, sign * weight.im},
        first};
  }
  return sum;
}

}  // namespace tilemul::internal::cpu
