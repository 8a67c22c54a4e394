/* tilemul's C API for what a network does between its products: attention, softmax, norms, sums and functions. See
 * docs/reference/inference.md. */
#ifndef TILEMUL_OPERATORS_H
#define TILEMUL_OPERATORS_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include "tilemul/inference.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Operands are float32, float16 or bfloat16, in any mix, and the arithmetic is float32. Y may be X itself. An output
 * that may share memory with another operand in any other way is refused. All of these run on the CPU. */

/* A null pointer means no mask, and the scale 1 / sqrt(depth). */
typedef struct tilemul_attending {
  uint32_t size;  /* sizeof(tilemul_attending) */
  int32_t causal; /* if not 0, query i sees no key after past + i */
  int64_t past;   /* with a KV cache, the number of keys minus that of queries */
  const float* scale;
  /* Sequences x heads x queries x keys, where any size may also be 1. In one of uint8, 0 hides a key. Floats are added
   * to the scores, and hide a key where they are -Inf, or at least 8192 below the greatest of their row. */
  const tilemul_tensor* mask;
  /* An optional output of sequences x heads x queries x 1: the logarithm of the sum of exp(score). */
  const tilemul_tensor* log_totals;
} tilemul_attending;

/* Y = softmax(scale Q K' + mask) V. The axes are sequences, heads, positions and depth. K and V may have fewer heads,
 * each of which serves as many consecutive heads of Q. A query that sees no key gives zeros. */
tilemul_status tilemul_attention(const tilemul_tensor* q, const tilemul_tensor* k, const tilemul_tensor* v,
                                 const tilemul_attending* attending, const tilemul_tensor* y,
                                 const tilemul_options* options);

typedef enum tilemul_function {
  TILEMUL_EXP = 32,
  TILEMUL_LOG,
  TILEMUL_TANH,
  TILEMUL_ERF,
  TILEMUL_SIGMOID,
  TILEMUL_SIN,
  TILEMUL_COS
} tilemul_function;

/* Y = function(X) in each element, for a tilemul_function or a tilemul_activation. */
tilemul_status tilemul_apply(int32_t function, const tilemul_matrix* x, const tilemul_matrix* y,
                             const tilemul_options* options);

typedef enum tilemul_reduction { TILEMUL_SUM, TILEMUL_MEAN, TILEMUL_EUCLIDEAN_NORM } tilemul_reduction;

/* Y is one column, with a value for each row of X. */
tilemul_status tilemul_reduce(int32_t reduction, const tilemul_matrix* x, const tilemul_matrix* y,
                              const tilemul_options* options);

/* Along each row. */
tilemul_status tilemul_softmax(const tilemul_matrix* x, const tilemul_matrix* y, const tilemul_options* options);
tilemul_status tilemul_log_softmax(const tilemul_matrix* x, const tilemul_matrix* y, const tilemul_options* options);

/* A null pointer leaves a part out. */
typedef struct tilemul_normalising {
  uint32_t size; /* sizeof(tilemul_normalising) */
  double epsilon;
  const tilemul_matrix *gains, *biases;  /* 1 x columns */
  const tilemul_matrix *means, *factors; /* outputs of rows x 1; a factor is 1 / sqrt(variance + epsilon) */
} tilemul_normalising;

/* Y = (X - mean) factor gains + biases, along each row. */
tilemul_status tilemul_layer_norm(const tilemul_matrix* x, const tilemul_normalising* normalising,
                                  const tilemul_matrix* y, const tilemul_options* options);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
