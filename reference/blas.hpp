// The BLAS routines of docs/internals/arithmetic.md, as scalar code that shares nothing with the library. The
// arguments are not checked, and the output must not overlap an input.
#pragma once

#include "reference/matrix.hpp"

namespace tilemul::reference {

void gemm(Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& b, Scalar beta, const tilemul_matrix& c);
void rank_2k(Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& b, Scalar beta, const tilemul_matrix& c);
void trmm(Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& b);
void trsm(Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& b);

/// The fast mode, with so many levels of Strassen's algorithm. A complex product is always three real ones.
void fast_gemm(int levels, Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& b, Scalar beta,
               const tilemul_matrix& c);

/// The second order, which the BLAS gemv uses on dot products.
void dots(Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& x, Scalar beta, const tilemul_matrix& y);

}  // namespace tilemul::reference
