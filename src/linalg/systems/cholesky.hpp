// Cholesky's factorisation of a Hermitian matrix, of which one triangle is stored. With `routed`, updates may go to the
// process's devices.
#pragma once

#include "core/matrix.hpp"

namespace tilemul::internal::linalg {

/// A = L L' or U' U, in place. Returns how many columns it has completed: all, if A is positive definite.
Index cholesky(const Matrix& a, int threads = 0, bool routed = false);

/// B = inv(A) B, from A's factor.
void cholesky_solve(const Matrix& factor, const Matrix& b, int threads = 0, bool routed = false);

}  // namespace tilemul::internal::linalg
