// rotg and rotmg as docs/internals/arithmetic.md has them, in float64. They hold wherever no step overflows or
// underflows.
#pragma once

#include <array>

#include "reference/matrix.hpp"

namespace tilemul::reference {

struct Rotation {
  Scalar r;
  double c;
  Scalar s;
};
Rotation rotg(double a, double b);
Rotation rotg(Scalar a, Scalar b);

/// Returns the flag, h11, h21, h12 and h22, with the ones that the flag implies.
std::array<double, 5> rotmg(double& d1, double& d2, double& x, double y);

}  // namespace tilemul::reference
