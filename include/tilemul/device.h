/* tilemul's C API for GPUs and other devices. See docs/reference/devices.md.
 *
 * A device is named "cuda:0" or "opencl:1". Ordinary products reach it through tilemul_options.device or
 * TILEMUL_DEVICE; this header adds matrices that stay there, and work on a caller's own memory and streams. */
#ifndef TILEMUL_DEVICE_H
#define TILEMUL_DEVICE_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include "tilemul/inference.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct tilemul_device_info {
  uint32_t size;  /* sizeof(tilemul_device_info) */
  uint32_t types; /* bit t is set if it multiplies the tilemul_type t */
  const char* name;
  const char* model;
  int64_t is_host_cpu;  /* nonzero: it runs on the CPU's own cores, so "auto" leaves it out */
  int64_t memory_bytes; /* all that it has */
  int64_t budget_bytes; /* the most that buffers and tiles may take */
  int64_t held_bytes;   /* what they take now */
  /* Counted since the process began. A copy between two devices counts for the one that receives it. */
  int64_t uploaded_bytes, downloaded_bytes, peer_bytes;
  int64_t tiles, failures; /* tiles of C that it completed, and products in which it failed */
} tilemul_device_info;

/* The devices' names, with spaces between, not counting "cpu". This loads every plug-in. */
const char* tilemul_list_devices(void);
tilemul_status tilemul_get_device_info(const char* device, tilemul_device_info* info);

/* Such as "float32", or "unknown". */
const char* tilemul_type_name(int type);

/* 0 restores the default. Larger products are streamed through in tiles. */
tilemul_status tilemul_set_device_budget(const char* device, int64_t bytes);

/* Searches a device's kernel parameters for about `seconds`, and caches the best. `report` may be null. */
tilemul_status tilemul_tune(const char* device, tilemul_type type, double seconds,
                            void (*report)(void* context, const char* line), void* context);

/* Buffers: matrices that the library keeps. It knows which devices hold a valid copy of each tile, copies only what is
 * missing, and leaves a result where it was computed. A new buffer holds zeros. */
typedef struct tilemul_buffer tilemul_buffer;

tilemul_status tilemul_buffer_create(tilemul_type type, int64_t rows, int64_t columns, tilemul_buffer** buffer);
void tilemul_buffer_destroy(tilemul_buffer* buffer);

/* Copies a host matrix to, or from, the block of its size that starts at (row, column). */
tilemul_status tilemul_buffer_write(tilemul_buffer* buffer, int64_t row, int64_t column, const tilemul_matrix* from);
tilemul_status tilemul_buffer_read(tilemul_buffer* buffer, int64_t row, int64_t column, const tilemul_matrix* to);

/* Fills `view`, whose `size` is set, with the buffer's matrix. It may then be transposed or conjugated. */
tilemul_status tilemul_buffer_view(tilemul_buffer* buffer, tilemul_matrix* view);

/* C = activation(alpha A B + beta C + bias) + residual, on options->device, where each matrix is in host memory or a
 * view of a buffer. The epilogue may be null. Returns when the product is complete. */
tilemul_status tilemul_buffer_gemm(const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                                   const void* beta, const tilemul_matrix* c, const tilemul_epilogue* epilogue,
                                   const tilemul_options* options);

/* Streams: queues of work on one device's own memory. Calls return at once, and the work runs in order. One thread at
 * a time may use a stream. */
typedef struct tilemul_stream tilemul_stream;

tilemul_status tilemul_stream_create(const char* device, tilemul_stream** stream);
/* `native` is a cudaStream_t. It stays the caller's, and destroying the wrapper does not wait for it. */
tilemul_status tilemul_stream_wrap(const char* device, void* native, tilemul_stream** stream);
tilemul_status tilemul_stream_synchronize(tilemul_stream* stream);
void tilemul_stream_destroy(tilemul_stream* stream);

/* Memory of the stream's device: an address on CUDA, and an opaque handle on OpenCL. Freeing waits for the stream. */
tilemul_status tilemul_stream_allocate(tilemul_stream* stream, int64_t bytes, void** memory);
void tilemul_stream_free(tilemul_stream* stream, void* memory);

/* The host's memory must stay valid until the stream has got this far. */
tilemul_status tilemul_stream_upload(tilemul_stream* stream, void* memory, const void* host, int64_t bytes);
tilemul_status tilemul_stream_download(tilemul_stream* stream, void* host, const void* memory, int64_t bytes);

/* As tilemul_buffer_gemm, for `count` products a batch stride apart, where each `data` is the device's memory: from
 * tilemul_stream_allocate, cudaMalloc or DLPack. The scalars are on the host. C may overlap no input. */
tilemul_status tilemul_stream_gemm(tilemul_stream* stream, int64_t count, const void* alpha, const tilemul_matrix* a,
                                   const tilemul_matrix* b, const void* beta, const tilemul_matrix* c,
                                   const tilemul_epilogue* epilogue, const tilemul_options* options);

/* An event completes with the work that was queued before it. */
typedef struct tilemul_event tilemul_event;

tilemul_status tilemul_event_record(tilemul_stream* stream, tilemul_event** event);
/* Holds back the stream's later work. For an event of another device, the calling thread waits instead. */
tilemul_status tilemul_stream_wait(tilemul_stream* stream, tilemul_event* event);
tilemul_status tilemul_event_synchronize(tilemul_event* event);
void tilemul_event_destroy(tilemul_event* event);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
