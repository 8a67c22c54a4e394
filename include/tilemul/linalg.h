/* tilemul's C API for linear systems, determinants and factorisations. See docs/reference/api.md.
 *
 * Each function takes a batch of `count` matrices, each a batch stride after the last, and computes on the CPU. A
 * result has the bits of tilemul's LAPACK routine on that matrix alone. Inputs are not changed, unless an output
 * overlaps them.
 *
 * A matrix that is singular, or for Cholesky not positive definite, is no error of the call. Its result is all NaN, the
 * others get theirs, and `first_failure` gets the index of the first such matrix, or -1 if there is none. */
#ifndef TILEMUL_LINALG_H
#define TILEMUL_LINALG_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include "tilemul/tilemul.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* X = inverse(A) B, and X = inverse(A), by gesv. */
tilemul_status tilemul_solve(int64_t count, const tilemul_matrix* a, const tilemul_matrix* b, const tilemul_matrix* x,
                             int64_t* first_failure, const tilemul_options* options);
tilemul_status tilemul_inv(int64_t count, const tilemul_matrix* a, const tilemul_matrix* x, int64_t* first_failure,
                           const tilemul_options* options);

/* A = L L*, or U* U if the Hermitian view A stores its upper triangle, by potrf. A real A may be symmetric instead. The
 * general view `factor` gets L or U, with its zeros. */
tilemul_status tilemul_cholesky(int64_t count, const tilemul_matrix* a, const tilemul_matrix* factor,
                                int64_t* first_failure, const tilemul_options* options);

/* The determinant, by getrf; or its sign, and the logarithm of its modulus, which is real. The outputs are 1 x 1. */
tilemul_status tilemul_det(int64_t count, const tilemul_matrix* a, const tilemul_matrix* det,
                           const tilemul_options* options);
tilemul_status tilemul_slogdet(int64_t count, const tilemul_matrix* a, const tilemul_matrix* sign,
                               const tilemul_matrix* logarithm, const tilemul_options* options);

/* A = Q R, by geqrf and orgqr. If A is m x n, then Q is m x p and R is p x n, for any p from min(m, n) to m. R gets its
 * zeros, and `q` may be null. */
tilemul_status tilemul_qr(int64_t count, const tilemul_matrix* a, const tilemul_matrix* q, const tilemul_matrix* r,
                          const tilemul_options* options);

/* What geqrf leaves: R and the reflectors in a matrix of A's size, and a column of min(m, n) scalars. */
tilemul_status tilemul_qr_reflectors(int64_t count, const tilemul_matrix* a, const tilemul_matrix* factors,
                                     const tilemul_matrix* tau, const tilemul_options* options);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
