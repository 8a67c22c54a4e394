#pragma once

#include <cmath>

#include "core/problem.hpp"

namespace tilemul::internal::cpu {

/// Part `index` of a triangle's `size` columns, cut so that the areas are equal.
inline Range triangle_part(Index size, bool lower, Index parts, Index index) {
  const auto edge = [&](Index at) {
    const Index share = lower ? parts - at : at;
    const double fraction = std::sqrt(static_cast<double>(share) / static_cast<double>(parts));
    const Index width = share == parts ? size : static_cast<Index>(static_cast<double>(size) * fraction);
    return lower ? size - width : width;
  };
  return {edge(index), edge(index + 1)};
}

/// Part `index` of C's columns, all of the same area.
inline Range column_part(const Problem& problem, Index parts, Index index) {
  if (problem.c.general()) return part(problem.n, parts, index);
  return triangle_part(problem.n, problem.c.lower, parts, index);
}

}  // namespace tilemul::internal::cpu
