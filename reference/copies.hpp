// omatcopy and imatcopy as docs/internals/arithmetic.md has them.
#pragma once

#include "reference/matrix.hpp"

namespace tilemul::reference {

/// B = alpha A, with A as it was before the call, so that the two may overlap.
void matcopy(Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& b);

}  // namespace tilemul::reference
