/* What a plug-in gives the library: one table of C functions. A plug-in only moves bytes and runs kernels. Tiling,
 * tracking, sharing work and recovering from failures are the runtime's.
 *
 * The devices "kind:0", "kind:1", ... come from libtilemul_device_<kind>.so, beside libtilemul.so or in the folder
 * TILEMUL_PLUGIN_DIR. It is loaded at first use, never unloaded, and never called in a forked child. Any thread may
 * call any function, so a plug-in selects the device itself and restores the caller's; but only one thread at a time
 * uses a stream. Nothing throws. */
#ifndef TILEMUL_PLUGIN_H
#define TILEMUL_PLUGIN_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TILEMUL_PLUGIN_VERSION = 1, TILEMUL_PLUGIN_HOST = -1 };

/* After any but the first, `last_error` says why. Only after a failure can anything have been written. */
typedef enum tilemul_plugin_status {
  TILEMUL_PLUGIN_OK,
  TILEMUL_PLUGIN_UNSUPPORTED,
  TILEMUL_PLUGIN_NO_MEMORY,
  TILEMUL_PLUGIN_FAILED
} tilemul_plugin_status;

typedef struct tilemul_plugin_device {
  char model[128];
  int64_t memory_bytes, largest_allocation;
  uint32_t types;      /* bit t is set if A and B may have the tilemul_type t */
  int32_t is_host_cpu; /* it runs on the cores that the library uses itself */
  int32_t addressable; /* its memory handles are addresses, which may be offset and compared */
} tilemul_plugin_device;

/* Lines of bytes, `pitch` apart, from `offset` bytes into `memory`. */
typedef struct tilemul_plugin_region {
  int32_t device; /* or TILEMUL_PLUGIN_HOST, and then `memory` is an address, pinned or not */
  void* memory;
  int64_t offset, pitch;
} tilemul_plugin_region;

/* Element (i, j) of item q is q * batch_stride + i * row_stride + j * column_stride elements after the first, which is
 * `offset` bytes into `memory` and need be aligned only to its type. Strides have any sign, and an input's may be 0.
 * What the runtime lays out itself has one unit stride, and its first element and other strides on 16 bytes. */
typedef struct tilemul_plugin_matrix {
  void* memory; /* from `allocate`, or the caller's own */
  int64_t offset;
  int64_t row_stride, column_stride, batch_stride;
  int32_t type; /* a tilemul_type */
  int32_t conjugate;
  int32_t zero_point;
} tilemul_plugin_matrix;

/* C = activation(alpha A B + beta C + bias) + residual, for `count` items, as docs/internals/arithmetic.md defines it.
 * m, n and count are positive. k is 0 whenever alpha is, and then A and B have no memory. C overlaps no input, except
 * that the residual may be C itself. */
typedef struct tilemul_plugin_product {
  int64_t m, n, k, count;
  double alpha[2], beta[2]; /* real and imaginary parts, exact in the accumulator's type */
  tilemul_plugin_matrix a, b, c;
  tilemul_plugin_matrix bias, residual; /* m x n, but all rows of the bias are the first; absent if `memory` is null */
  int32_t activation;                   /* a tilemul_activation */
  int32_t arithmetic;                   /* a tilemul_arithmetic */
} tilemul_plugin_product;

typedef struct tilemul_plugin {
  /* How many devices there are. With none, `last_error` says why. */
  int (*count)(void);
  /* Cheap: it makes no context and builds no kernel. */
  tilemul_plugin_status (*describe)(int device, tilemul_plugin_device* description);

  /* Nothing is released while work that the runtime queued uses it. */
  tilemul_plugin_status (*allocate)(int device, int64_t bytes, void** memory);
  void (*release)(int device, void* memory);
  /* Host memory that this device copies from and to at full speed, without blocking. */
  tilemul_plugin_status (*allocate_pinned)(int device, int64_t bytes, void** address);
  void (*release_pinned)(int device, void* address);

  /* A stream runs its work in order, starts it without being asked, and overlaps with other streams. With `wrap`, it is
   * the caller's `native` one (a cudaStream_t, which may be null), which destroying leaves alive. */
  tilemul_plugin_status (*create_stream)(int device, int wrap, void* native, void** stream);
  void (*destroy_stream)(void* stream);
  /* Returns once nothing queued on the stream can touch memory any more, even if it reports a failure. */
  tilemul_plugin_status (*finish)(void* stream);

  /* An event completes with the work queued before it. It may be destroyed while streams still wait for it. */
  tilemul_plugin_status (*record)(void* stream, void** event);
  tilemul_plugin_status (*wait)(void* stream, void* event); /* of the same device */
  tilemul_plugin_status (*synchronize)(void* event);        /* fails if any of that work did, or any it waited for */
  void (*destroy_event)(void* event);

  /* Queues a copy of `lines` lines of `bytes` each; both are positive, and no pitch is below `bytes`. One side, at
   * least, is the stream's device. If a copy from another device is unsupported, the runtime goes through the host. */
  tilemul_plugin_status (*copy)(void* stream, const tilemul_plugin_region* to, const tilemul_plugin_region* from,
                                int64_t bytes, int64_t lines);
  /* Queues a product, or says that its types or epilogue are unsupported. The runtime compares a device's bits with the
   * CPU's before its first float32, float64 or complex product of each type. */
  tilemul_plugin_status (*gemm)(void* stream, const tilemul_plugin_product* product);

  /* Null if there is nothing to tune. Searches for about `seconds`, keeps the best, and reports progress by lines. */
  tilemul_plugin_status (*tune)(int device, int32_t type, double seconds,
                                void (*report)(void* context, const char* line), void* context);

  /* Of this thread. */
  const char* (*last_error)(void);
} tilemul_plugin;

/* What the library gives a plug-in. It lives as long as the process. */
typedef struct tilemul_plugin_host {
  /* Prints a line to standard error, for a kernel that steps aside. */
  void (*warn)(const char* message);
  /* The same product on the CPU, in portable arithmetic, where each `memory` is a host address: for self-checks. */
  tilemul_plugin_status (*reference)(const tilemul_plugin_product* product);
} tilemul_plugin_host;

/* A plug-in's one export. Returns null if `version` is not the one that it was built with. */
__attribute__((visibility("default"))) const tilemul_plugin* tilemul_plugin_open(int version,
                                                                                 const tilemul_plugin_host* host);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
