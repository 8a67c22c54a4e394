// docs/arithmetic.md as scalar code that shares nothing with the library. The arguments are those of the C API; they
// are not checked, and the output must not overlap an input.
#pragma once

#include <complex>
#include <utility>

#include "tilemul/tilemul.h"

namespace tilemul::reference {

/// Rounded to the matrices' type; a real type drops the imaginary part.
using Scalar = std::complex<double>;

void gemm(Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& b, Scalar beta, const tilemul_matrix& c);
void rank_2k(Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& b, Scalar beta, const tilemul_matrix& c);
void trmm(Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& b);
void trsm(Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& b);

/// The second order, which the BLAS gemv uses on dot products.
void dots(Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& x, Scalar beta, const tilemul_matrix& y);

inline tilemul_matrix transposed(tilemul_matrix view) {
  std::swap(view.rows, view.columns);
  std::swap(view.row_stride, view.column_stride);
  view.triangle = view.triangle == TILEMUL_LOWER ? TILEMUL_UPPER : TILEMUL_LOWER;
  return view;
}

inline tilemul_matrix conjugated(tilemul_matrix view) {
  view.conjugate = view.conjugate == 0 ? 1 : 0;
  return view;
}

/// Whether (i, j) lies in the part of a view that its structure stores.
inline bool stores(const tilemul_matrix& view, int64_t i, int64_t j) {
  return view.structure == TILEMUL_GENERAL || (view.triangle == TILEMUL_LOWER ? i >= j : i <= j);
}

/// Calls `visit` with a zero of the C++ type that `type` names.
template <class Visit>
auto with_type(int32_t type, Visit visit) {
  switch (type) {
    case TILEMUL_FLOAT32: return visit(float{});
    case TILEMUL_FLOAT64: return visit(double{});
    case TILEMUL_COMPLEX64: return visit(std::complex<float>{});
    default: return visit(std::complex<double>{});
  }
}

}  // namespace tilemul::reference
