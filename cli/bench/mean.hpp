#pragma once

#include <cmath>
#include <span>

namespace tilemul::cli {

/// How ratios of speeds are averaged.
inline double geometric_mean(std::span<const double> ratios) {
  double logarithms = 0;
  for (const double ratio : ratios) logarithms += std::log(ratio);
  return std::exp(logarithms / static_cast<double>(ratios.size()));
}

}  // namespace tilemul::cli
