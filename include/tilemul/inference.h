/* tilemul's C API for the layers of neural networks, on weights that are packed once.
 * See docs/reference/inference.md. */
#ifndef TILEMUL_INFERENCE_H
#define TILEMUL_INFERENCE_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include "tilemul/tilemul.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Here a float is float32, float16 or bfloat16, and every matrix is general. An output may overlap an input. */

/* Packed weights are in this machine's memory. Any number of threads may use them at once. */
typedef struct tilemul_weights tilemul_weights;

/* How to store weights; a null pointer keeps their type. Floats are rounded to another float type, or quantised: to
 * int8 and int4 symmetrically, to uint8 and uint4 with zero points. Integers are kept, and must fit the type. */
typedef struct tilemul_packing {
  uint32_t size;      /* sizeof(tilemul_packing) */
  int32_t type;       /* a float, int8, uint8, int4 or uint4; 0 keeps the type */
  int64_t group_size; /* inputs that share a scale: 32, 64, 128 or 256, or 0 for all; the last group may be short */
  /* Only for weights that are integers already, which stand for scale (w - zero point). Both are outputs x groups. */
  const tilemul_matrix* scales;      /* finite floats; null is 1 */
  const tilemul_matrix* zero_points; /* integers that fit the type; null is the weights' own zero_point */
} tilemul_packing;

/* W is outputs x inputs. */
tilemul_status tilemul_pack(const tilemul_matrix* w, const tilemul_packing* packing, const tilemul_options* options,
                            tilemul_weights** weights);
void tilemul_weights_destroy(tilemul_weights* weights);

typedef struct tilemul_weights_info {
  uint32_t size; /* sizeof(tilemul_weights_info) */
  int32_t type;
  int64_t outputs, inputs; /* a filter's inputs are in the order row, column, channel */
  int64_t group_size;
  int64_t filter_rows, filter_columns, filter_groups; /* all 1 for the weights of a linear layer */
  int64_t bytes;
} tilemul_weights_info;

tilemul_status tilemul_weights_describe(const tilemul_weights* weights, tilemul_weights_info* info);

/* Writes the values that the weights stand for into a float matrix of outputs x inputs. */
tilemul_status tilemul_unpack(const tilemul_weights* weights, const tilemul_matrix* w);

/* The same for one output in each row of W, as an embedding looks them up. */
tilemul_status tilemul_unpack_rows(const tilemul_weights* weights, const int64_t* rows, const tilemul_matrix* w);

/* Writes what integer weights consist of, as int32, float32 and int32. Packing these gives the same weights on any
 * machine. Weights without inputs write nothing. */
tilemul_status tilemul_unpack_integers(const tilemul_weights* weights, const tilemul_matrix* w,
                                       const tilemul_matrix* scales, const tilemul_matrix* zero_points);

typedef enum tilemul_activation {
  TILEMUL_IDENTITY,
  TILEMUL_RELU,
  TILEMUL_GELU,      /* x Phi(x) */
  TILEMUL_GELU_TANH, /* its approximation by tanh, as in GPT-2 */
  TILEMUL_SILU
} tilemul_activation;

/* What follows a product, in float32: activation(product + bias) + residual. A null pointer leaves a part out. */
typedef struct tilemul_epilogue {
  uint32_t size;                  /* sizeof(tilemul_epilogue) */
  int32_t activation;             /* a tilemul_activation */
  const tilemul_matrix* bias;     /* floats, 1 x outputs */
  const tilemul_matrix* residual; /* floats, in the shape of the output, which it may be */
} tilemul_epilogue;

/* Y (rows x outputs) = epilogue(X (rows x inputs) W'), for a float X and Y.
 *
 * With integer weights in one group, X may also be int8 or uint8. If those weights have no scales, Y may then be
 * int32: the exact product, without an epilogue. */
tilemul_status tilemul_linear(const tilemul_matrix* x, const tilemul_weights* weights, const tilemul_epilogue* epilogue,
                              const tilemul_matrix* y, const tilemul_options* options);

/* The same for floats, with a W of outputs x inputs that is read where it lies, for weights that change. */
tilemul_status tilemul_linear_unpacked(const tilemul_matrix* x, const tilemul_matrix* w,
                                       const tilemul_epilogue* epilogue, const tilemul_matrix* y,
                                       const tilemul_options* options);

/* Elements on four axes: images (or a filter's outputs), channels, rows and columns. NCHW and NHWC are only strides. */
typedef struct tilemul_tensor {
  uint32_t size; /* sizeof(tilemul_tensor) */
  int32_t type;
  void* data;
  int64_t shape[4];
  int64_t strides[4]; /* in elements, of any sign; an input's may be 0 */
} tilemul_tensor;

/* The filters are outputs x (channels / groups) x rows x columns, and may also be integers. 0 groups is 1. */
tilemul_status tilemul_pack_filters(const tilemul_tensor* filters, int64_t groups, const tilemul_packing* packing,
                                    const tilemul_options* options, tilemul_weights** weights);

/* Each pair is for rows, then columns. A null pointer means the defaults. */
typedef struct tilemul_convolution {
  uint32_t size;                  /* sizeof(tilemul_convolution) */
  int32_t activation;             /* this, bias and residual are as in tilemul_epilogue */
  int64_t stride[2];              /* 0 is 1 */
  int64_t padding[2];             /* zeros on both sides */
  int64_t dilation[2];            /* 0 is 1 */
  const tilemul_matrix* bias;     /* floats, 1 x outputs */
  const tilemul_tensor* residual; /* in the shape of Y, which it may be */
} tilemul_convolution;

/* A cross-correlation, as in PyTorch. Y has (rows + 2 padding - dilation (filter rows - 1) - 1) / stride + 1 rows,
 * and its columns likewise. */
tilemul_status tilemul_conv2d(const tilemul_tensor* x, const tilemul_weights* filters,
                              const tilemul_convolution* convolution, const tilemul_tensor* y,
                              const tilemul_options* options);

/* This CPU's instruction sets for narrow types (16-bit floats and integers), best first; null past the last. */
const char* tilemul_get_narrow_isa(int index);

/* How many narrow kernels have so far failed their self-check and been disabled. See docs/internals/kernels.md. */
int tilemul_count_faulty_kernels(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
