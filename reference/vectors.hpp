// Levels 1 and 2 of docs/internals/arithmetic.md. A vector is a view with one column, whose row stride is the
// increment.
#pragma once

#include <array>

#include "reference/stored.hpp"

namespace tilemul::reference {

// Level 1, whose vectors may overlap.
void copy(const tilemul_matrix& x, const tilemul_matrix& y);
void swap(const tilemul_matrix& x, const tilemul_matrix& y);
void scal(Scalar alpha, const tilemul_matrix& x);
void axpby(Scalar alpha, const tilemul_matrix& x, Scalar beta, const tilemul_matrix& y);

/// `h` is H, by columns.
void rot(const tilemul_matrix& x, const tilemul_matrix& y, const std::array<double, 4>& h);

/// `dotc` has a conjugated x.
Scalar dot(const tilemul_matrix& x, const tilemul_matrix& y);
double dsdot(const tilemul_matrix& x, const tilemul_matrix& y);
double asum(const tilemul_matrix& x);
double nrm2(const tilemul_matrix& x);

// These count from 1.
Index iamax(const tilemul_matrix& x);
Index iamin(const tilemul_matrix& x);

/// What a flag does to a matrix.
struct Operation {
  bool transpose = false, conjugate = false;
};

// Level 2, in any storage. With a complex type, symv, syr and syr2 are the Hermitian routines.
void gbmv(Operation op, Scalar alpha, const Stored& a, const tilemul_matrix& x, Scalar beta, const tilemul_matrix& y);
void symv(Scalar alpha, const Stored& a, const tilemul_matrix& x, Scalar beta, const tilemul_matrix& y);
void trmv(Operation op, bool unit, const Stored& a, const tilemul_matrix& x);
void trsv(Operation op, bool unit, const Stored& a, const tilemul_matrix& x);
void syr(double alpha, const tilemul_matrix& x, const Stored& a);
void syr2(Scalar alpha, const tilemul_matrix& x, const tilemul_matrix& y, const Stored& a);

/// `gerc` has a conjugated y.
void ger(Scalar alpha, const tilemul_matrix& x, const tilemul_matrix& y, const Stored& a);

}  // namespace tilemul::reference
