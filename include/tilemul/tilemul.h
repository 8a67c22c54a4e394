/* tilemul's C API: matrix products and vector routines on strided views, with status codes.
 * See docs/reference/api.md. */
#ifndef TILEMUL_TILEMUL_H
#define TILEMUL_TILEMUL_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A call that fails leaves its output untouched; tilemul_last_error() names the argument and the rule. */
typedef enum tilemul_status {
  TILEMUL_OK,
  TILEMUL_INVALID_ARGUMENT,
  TILEMUL_OUT_OF_MEMORY,
  TILEMUL_DEVICE_ERROR,       /* a device is missing or has failed, and nothing else was allowed to do its work */
  TILEMUL_HARDWARE_FAULT,     /* a verified product could not be repaired; those tiles of its output now hold NaN */
  TILEMUL_COMMUNICATION_ERROR /* MPI returned an error; the output is then undefined */
} tilemul_status;

/* A complex element is two reals, the real part first. Element e of a 4-bit type is in byte floor(e / 2): in its low
 * half if e is even. */
typedef enum tilemul_type {
  TILEMUL_FLOAT32 = 1,
  TILEMUL_FLOAT64,
  TILEMUL_COMPLEX64,
  TILEMUL_COMPLEX128,
  TILEMUL_FLOAT16,
  TILEMUL_BFLOAT16,
  TILEMUL_INT32,
  TILEMUL_INT16,
  TILEMUL_INT8,
  TILEMUL_UINT8,
  TILEMUL_INT4,
  TILEMUL_UINT4
} tilemul_type;

/* Any structure but the general one is square, and only one triangle of it is read or written. */
typedef enum tilemul_structure {
  TILEMUL_GENERAL,
  TILEMUL_SYMMETRIC,
  TILEMUL_HERMITIAN,
  TILEMUL_TRIANGULAR,
  TILEMUL_UNIT_TRIANGULAR /* the diagonal counts as ones */
} tilemul_structure;

typedef enum tilemul_triangle { TILEMUL_LOWER, TILEMUL_UPPER } tilemul_triangle;

/* Every struct starts with its own size, so that releases can append fields. A zero field means its default. */

/* Element (i, j) of matrix q of a batch is data[q * batch_stride + i * row_stride + j * column_stride]. */
typedef struct tilemul_matrix {
  uint32_t size; /* sizeof(tilemul_matrix) */
  int32_t type;  /* a tilemul_type */
  void* data;
  int64_t rows, columns;
  int64_t row_stride, column_stride, batch_stride; /* in elements, of any sign; an input's may be 0 */
  int32_t structure;                               /* a tilemul_structure */
  int32_t triangle;                                /* a tilemul_triangle: the stored one */
  int64_t conjugate;                               /* nonzero: an input is read conjugated */
  int64_t zero_point;                              /* subtracted from each element of an integer input */
  struct tilemul_buffer* buffer;                   /* in place of `data`, for tilemul_buffer_gemm alone */
} tilemul_matrix;

/* A choice that does not apply to a call's types or device counts as the native one.
 * See docs/internals/arithmetic.md. */
typedef enum tilemul_arithmetic {
  TILEMUL_NATIVE,           /* 16-bit floats may use a matrix engine, with its own rounding */
  TILEMUL_PORTABLE,         /* they are widened to float32, and the variable TILEMUL_FAST is ignored */
  TILEMUL_TF32,             /* a GPU may round float32 inputs to TF32 */
  TILEMUL_INT8_ACTIVATIONS, /* a layer with integer weights quantises its input too */
  TILEMUL_FAST /* a large gemm on the CPU takes fewer multiplications, and has other bits and larger errors */
} tilemul_arithmetic;

/* A null pointer to options means the defaults. See docs/reference/devices.md and docs/reference/verification.md. */
typedef struct tilemul_options {
  uint32_t size;      /* sizeof(tilemul_options) */
  int32_t threads;    /* the most threads for this call; 0 is tilemul_get_num_threads() */
  int64_t arithmetic; /* a tilemul_arithmetic */
  const char* device; /* "cpu", "auto", or a list such as "cpu,cuda:1"; null is TILEMUL_DEVICE */
  int64_t verify;     /* 1 checks and repairs the product, -1 does not; 0 is TILEMUL_VERIFY */
} tilemul_options;

static inline tilemul_matrix tilemul_strided(tilemul_type type, const void* data, int64_t rows, int64_t columns,
                                             int64_t row_stride, int64_t column_stride) {
  const tilemul_matrix matrix = {
      sizeof(matrix), type, (void*)data, rows, columns, row_stride, column_stride, 0, 0, 0, 0, 0, 0};
  return matrix;
}

/* Products. The scalars point to elements of the matrices' type. An output may overlap an input. */

/* C = alpha A B + beta C. A or B may be symmetric or Hermitian. If C has a structure, only its stored triangle is
 * computed; a Hermitian C needs a real beta and gets a real diagonal.
 *
 * General matrices may also hold 16-bit floats or integers, the narrow types. Any mix of float32, float16 and bfloat16
 * takes float32 scalars. An int32 C takes any narrower integers as A and B, and int32 scalars. */
tilemul_status tilemul_gemm(const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b, const void* beta,
                            const tilemul_matrix* c, const tilemul_options* options);

/* The same for `count` products, each matrix a batch stride after the last. */
tilemul_status tilemul_gemm_batch(int64_t count, const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                                  const void* beta, const tilemul_matrix* c, const tilemul_options* options);

/* A symmetric C = alpha A B' + alpha B A' + beta C, or a Hermitian C = alpha A B* + conj(alpha) B A* + beta C. */
tilemul_status tilemul_rank_2k(const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b, const void* beta,
                               const tilemul_matrix* c, const tilemul_options* options);

/* B = alpha A B, and B = alpha inverse(A) B, for a triangular A. For the right side, transpose both views. */
tilemul_status tilemul_trmm(const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                            const tilemul_options* options);
tilemul_status tilemul_trsm(const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                            const tilemul_options* options);

/* Vectors: general views of one column or one row, all of one type and length. The results have the bits of the BLAS
 * routines of these names, and are computed on the CPU. Inputs may be conjugated, and an output may overlap one. */

/* The sum of x[i] y[i], as an element. */
tilemul_status tilemul_dot(const tilemul_matrix* x, const tilemul_matrix* y, void* result,
                           const tilemul_options* options);

/* The Euclidean norm, and the sum of |re| + |im|, as a real of the same precision. */
tilemul_status tilemul_nrm2(const tilemul_matrix* x, void* result, const tilemul_options* options);
tilemul_status tilemul_asum(const tilemul_matrix* x, void* result, const tilemul_options* options);

/* From 0: the first NaN, or else the first element with the greatest, or the least, |re| + |im|; -1 if x is empty. */
tilemul_status tilemul_iamax(const tilemul_matrix* x, int64_t* index, const tilemul_options* options);
tilemul_status tilemul_iamin(const tilemul_matrix* x, int64_t* index, const tilemul_options* options);

/* y = alpha x + y, and y = alpha x + beta y. A factor of 0 does not read its vector. */
tilemul_status tilemul_axpy(const void* alpha, const tilemul_matrix* x, const tilemul_matrix* y,
                            const tilemul_options* options);
tilemul_status tilemul_axpby(const void* alpha, const tilemul_matrix* x, const void* beta, const tilemul_matrix* y,
                             const tilemul_options* options);

/* x = alpha x, where even an alpha of 0 multiplies; and y = x. */
tilemul_status tilemul_scal(const void* alpha, const tilemul_matrix* x, const tilemul_options* options);
tilemul_status tilemul_copy(const tilemul_matrix* x, const tilemul_matrix* y, const tilemul_options* options);

/* (x, y) = (y, x), and (x, y) = (c x + s y, c y - s x) for a real c and s. The vectors must share no element, except
 * that one may be swapped with itself. */
tilemul_status tilemul_swap(const tilemul_matrix* x, const tilemul_matrix* y, const tilemul_options* options);
tilemul_status tilemul_rot(const tilemul_matrix* x, const tilemul_matrix* y, const void* c, const void* s,
                           const tilemul_options* options);

/* Plans: a tilemul_gemm_batch that is checked and planned once. The views' data pointers are not used. Any number of
 * threads may run one plan at once. */
typedef struct tilemul_plan tilemul_plan;

tilemul_status tilemul_plan_create(int64_t count, const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                                   const void* beta, const tilemul_matrix* c, const tilemul_options* options,
                                   tilemul_plan** plan);
tilemul_status tilemul_plan_run(const tilemul_plan* plan, const void* a, const void* b, void* c);
void tilemul_plan_destroy(tilemul_plan* plan);

/* This machine's peak arithmetic rate and memory bandwidth, summed over some number of threads. */
typedef struct tilemul_roofline {
  uint32_t size; /* sizeof(tilemul_roofline) */
  int32_t threads;
  double float32_flops, float64_flops;                 /* independent multiply-adds, in FLOP/s */
  double l2_bandwidth, l3_bandwidth, memory_bandwidth; /* reads, in bytes/s */
} tilemul_roofline;

/* Fills all but `size` and `threads` (0 is the default count), in about half a second. */
tilemul_status tilemul_measure_roofline(tilemul_roofline* roofline);

/* How a plan runs one product. The sizes describe the product as it is computed, after any transposition. */
typedef struct tilemul_plan_info {
  uint32_t size; /* sizeof(tilemul_plan_info) */
  int32_t threads;
  const char* kernel;   /* the instruction set */
  const char* path;     /* the loops of one thread; if "fast", the rest describes the default arithmetic */
  const char* schedule; /* how threads share the work */
  int32_t transposed;   /* nonzero: computed as C' = B' A' */
  int32_t packs_a, packs_b;
  int32_t tile_rows, tile_columns;
  int32_t memory_bound; /* nonzero: moving the operands takes longer than the arithmetic */
  int64_t block_rows, block_columns, block_depth;
  int64_t grid_rows, grid_columns; /* the parts of C that threads take */
  int64_t scratch_bytes;           /* of all threads together */
  double compute_seconds, memory_seconds, predicted_seconds;
} tilemul_plan_info;

/* Times are predicted for the roofline, which should be of the plan's threads; null means nominal rates. */
tilemul_status tilemul_plan_describe(const tilemul_plan* plan, const tilemul_roofline* roofline,
                                     tilemul_plan_info* info);

/* The part of a plan's C that the CPU or a device starts with, before any work is stolen. */
typedef struct tilemul_share {
  uint32_t size;      /* sizeof(tilemul_share) */
  const char* device; /* null if `index` is past the last */
  int64_t first_item, items, first_row, rows, first_column, columns;
  double flops, bandwidth; /* as measured: FLOP/s, and bytes/s to the host */
  double predicted_seconds;
} tilemul_share;

tilemul_status tilemul_plan_share(const tilemul_plan* plan, int index, tilemul_share* share);

/* What verification has done since the process began. */
typedef struct tilemul_verify_counts {
  uint32_t size; /* sizeof(tilemul_verify_counts) */
  int64_t products, recomputed_tiles, repaired_elements, failed_tiles;
} tilemul_verify_counts;

tilemul_status tilemul_get_verify_counts(tilemul_verify_counts* counts);

/* The library and the machine. Strings that it returns live as long as the process. */
typedef struct tilemul_info {
  uint32_t size;   /* sizeof(tilemul_info) */
  int32_t threads; /* the default count */
  const char* version;
  const char* isa;            /* the instruction set in use */
  const char* supported_isas; /* those that this CPU can run, best first, with spaces between */
  int32_t usable_cpus;        /* within the affinity mask and the cgroup's quota */
  int32_t batch_invariant;
  int64_t l1_bytes, l2_bytes, l3_bytes;
} tilemul_info;

tilemul_status tilemul_get_info(tilemul_info* info);

/* The instruction set that multiplies two large matrices of a type, natively; null if A and B cannot have that type. */
const char* tilemul_get_isa(tilemul_type type);

/* The default thread count of the whole process. Setting 0 restores the count that it started with. */
int tilemul_get_num_threads(void);
tilemul_status tilemul_set_num_threads(int threads);

/* A program's own threads, which tilemul then uses in place of its pool. `run` calls task(argument, i) at most once for
 * each i from 0 to count - 1, on any threads and in any order, and returns when those calls have. The calling thread
 * makes up for any that are left out. Several threads may be inside `run` at once. */
typedef void (*tilemul_task)(void* argument, int index);
typedef struct tilemul_executor {
  uint32_t size; /* sizeof(tilemul_executor) */
  void (*run)(void* context, int count, tilemul_task task, void* argument);
  void* context;
} tilemul_executor;

/* For the whole process, BLAS calls included; null is the pool. The struct is not copied: it must stay valid and
 * unchanged until another has been set and the calls begun before that have returned. */
tilemul_status tilemul_set_executor(const tilemul_executor* executor);
const tilemul_executor* tilemul_get_executor(void);

/* The same for this thread's calls alone, until it sets null. It takes precedence over the process's. */
tilemul_status tilemul_set_thread_executor(const tilemul_executor* executor);

/* Why this thread's last failed call failed. Valid until its next failure. */
const char* tilemul_last_error(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
