/* The C API of libtilemul_mpi: products of matrices that are spread over MPI ranks. See docs/reference/mpi.md. */
#ifndef TILEMUL_MPI_H
#define TILEMUL_MPI_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <mpi.h>

#include "tilemul/tilemul.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Block (I, J) belongs to rank (I % grid_rows) * grid_columns + J % grid_columns. Ranks beyond the grid hold nothing.
 */
typedef struct tilemul_mpi_layout {
  int32_t grid_rows, grid_columns;
  int64_t row_block, column_block;
} tilemul_mpi_layout;

/* All but `data` and `leading_dimension` must be the same on every rank. */
typedef struct tilemul_mpi_matrix {
  uint32_t size;         /* sizeof(tilemul_mpi_matrix) */
  int32_t type;          /* a tilemul_type of 32 or 64 bit reals, or of complex numbers */
  int64_t rows, columns; /* of the whole matrix, as stored */
  tilemul_mpi_layout layout;
  void* data; /* this rank's blocks, in order, as one dense matrix */
  int64_t leading_dimension;
  int32_t row_major;             /* nonzero: that matrix is stored by rows */
  int16_t transposed, conjugate; /* nonzero: it stands for its transpose; an input is read conjugated */
} tilemul_mpi_matrix;

/* A null pointer to options means the defaults. */
typedef struct tilemul_mpi_options {
  uint32_t size;                /* sizeof(tilemul_mpi_options) */
  int64_t memory_bytes;         /* for a rank's buffers; 0 is a quarter of its share of the matrices, plus 32 MiB */
  const tilemul_options* local; /* the threads and devices of this rank's own products; may be null */
} tilemul_mpi_options;

/* How many of `size` rows or columns go to row or column `part` of a grid that has `parts`. */
static inline int64_t tilemul_mpi_local_size(int64_t size, int64_t block, int parts, int part) {
  const int64_t blocks = size / block, last = blocks % parts;
  return blocks / parts * block + (part < last ? block : part == last ? size % block : 0);
}

/* Every rank of `comm` makes each of these calls, and all get the same status and the same message. */

/* C = alpha A B + beta C, with the bits of tilemul_gemm. The three may have any layouts. C must not overlap A or B. */
tilemul_status tilemul_mpi_gemm(MPI_Comm comm, const void* alpha, const tilemul_mpi_matrix* a,
                                const tilemul_mpi_matrix* b, const void* beta, const tilemul_mpi_matrix* c,
                                const tilemul_mpi_options* options);

/* Copy a matrix from, and to, a general view on the rank `root`. Other ranks may pass null for `whole`. */
tilemul_status tilemul_mpi_scatter(MPI_Comm comm, const tilemul_matrix* whole, int root,
                                   const tilemul_mpi_matrix* matrix);
tilemul_status tilemul_mpi_gather(MPI_Comm comm, const tilemul_mpi_matrix* matrix, int root,
                                  const tilemul_matrix* whole);

/* Only checks the matrix, as the calls above would. */
tilemul_status tilemul_mpi_check(MPI_Comm comm, const tilemul_mpi_matrix* matrix);

/* The layouts of A (m x k), B (k x n) and C for which the product is cheapest. */
tilemul_status tilemul_mpi_best_layouts(MPI_Comm comm, tilemul_type type, int64_t m, int64_t n, int64_t k,
                                        const tilemul_mpi_options* options, tilemul_mpi_layout layouts[3]);

/* Why this thread's last failed call of this header failed. Valid until its next failure. */
const char* tilemul_mpi_last_error(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
