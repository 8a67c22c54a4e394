/* Preloaded, it stands between tilemul and the OpenCL loader. It changes what these variables name:
 *   FAULT_FIND, FAULT_REPLACE  the last such text in a kernel's source, by one of the same length
 *   FAULT_LAUNCH               that launch is refused, counting from 1, and so is each later one in its context
 *   FAULT_LATE                 with FAULT_LAUNCH: those are accepted, do nothing, and their events report a failure
 *   FAULT_MEMORY               a buffer of more bytes is created, but a fill or a plain write of it is refused; with
 *                              FAULT_LATE, a fill is accepted, and its event reports the failure
 *   FAULT_NO_FP64              devices have no double precision
 *   FAULT_KERNEL_ITEMS         a built kernel allows only this many items in a work-group
 *   FAULT_BINARY               compiled programs are refused
 * At exit, it appends what it saw to the file FAULT_COUNTS, as a line of JSON. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

static _Atomic long compiled, launches, items, uploaded, downloaded;
static _Atomic cl_context broken;
static _Atomic cl_event failed[4096];
static _Atomic int failures;

static long number(const char* name) { return getenv(name) != NULL ? atol(getenv(name)) : 0; }

__attribute__((destructor)) static void report(void) {
  FILE* file = getenv("FAULT_COUNTS") != NULL && launches > 0 ? fopen(getenv("FAULT_COUNTS"), "a") : NULL;
  if (file == NULL) return;
  fprintf(file, "{\"compiled\": %ld, \"items\": %ld, \"uploaded\": %ld, \"downloaded\": %ld}\n", compiled, items,
          uploaded, downloaded);
  fclose(file);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* lengths,
                                     cl_int* error) {
  ++compiled;
  char *text = strdup(texts[0]), *last = NULL;
  const char* wanted = getenv("FAULT_FIND");
  for (char* at = text; wanted != NULL && (at = strstr(at, wanted)) != NULL; ++at) last = at;
  if (last != NULL) memcpy(last, getenv("FAULT_REPLACE"), strlen(wanted));
  cl_program program = REAL(clCreateProgramWithSource)(context, count, (const char**)&text, lengths, error);
  free(text);
  return program;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id* devices,
                                     const size_t* lengths, const unsigned char** binaries, cl_int* statuses,
                                     cl_int* error) {
  if (!number("FAULT_BINARY"))
    return REAL(clCreateProgramWithBinary)(context, count, devices, lengths, binaries, statuses, error);
  *error = CL_INVALID_BINARY;
  return NULL;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value, size_t* written) {
  const cl_int status = REAL(clGetDeviceInfo)(device, name, size, value, written);
  if (name == CL_DEVICE_DOUBLE_FP_CONFIG && value != NULL && number("FAULT_NO_FP64")) memset(value, 0, size);
  return status;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t size,
                                void* value, size_t* written) {
  const cl_int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, size, value, written);
  if (name == CL_KERNEL_WORK_GROUP_SIZE && number("FAULT_KERNEL_ITEMS")) *(size_t*)value = number("FAULT_KERNEL_ITEMS");
  return status;
}

static cl_int fail_later(cl_command_queue queue, cl_uint count, const cl_event* awaited, cl_event* event) {
  REAL(clEnqueueMarkerWithWaitList)(queue, count, awaited, event);
  failed[failures++] = *event;
  return REAL(clRetainEvent)(*event); /* so that no other event gets its address */
}

static int lacks_memory(cl_mem buffer) {
  size_t size = 0;
  REAL(clGetMemObjectInfo)(buffer, CL_MEM_SIZE, sizeof(size), &size, NULL);
  return number("FAULT_MEMORY") > 0 && (long)size > number("FAULT_MEMORY");
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t pattern_size,
                           size_t offset, size_t size, cl_uint count, const cl_event* awaited, cl_event* event) {
  if (!lacks_memory(buffer))
    return REAL(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_size, offset, size, count, awaited, event);
  return number("FAULT_LATE") ? fail_later(queue, count, awaited, event) : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                              const size_t* global, const size_t* local, cl_uint count, const cl_event* awaited,
                              cl_event* event) {
  cl_context context = NULL;
  REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
  items = (long)local[0];
  if (++launches == number("FAULT_LAUNCH")) broken = context;
  if (context != broken)
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, count, awaited, event);
  return number("FAULT_LATE") ? fail_later(queue, count, awaited, event) : CL_OUT_OF_RESOURCES;
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void* value, size_t* written) {
  const cl_int status = REAL(clGetEventInfo)(event, name, size, value, written);
  for (int i = 0; i < failures; ++i)
    if (failed[i] == event && name == CL_EVENT_COMMAND_EXECUTION_STATUS) *(cl_int*)value = CL_OUT_OF_RESOURCES;
  return status;
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                            const void* host, cl_uint count, const cl_event* awaited, cl_event* event) {
  if (lacks_memory(buffer)) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  uploaded += (long)size;
  return REAL(clEnqueueWriteBuffer)(queue, buffer, blocking, offset, size, host, count, awaited, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                           void* host, cl_uint count, const cl_event* awaited, cl_event* event) {
  downloaded += (long)size;
  return REAL(clEnqueueReadBuffer)(queue, buffer, blocking, offset, size, host, count, awaited, event);
}

#define RECTANGLE(name, counter, Host)                                                                                \
  cl_int name(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t* origin,                          \
              const size_t* host_origin, const size_t* size, size_t pitch, size_t slice, size_t host_pitch,           \
              size_t host_slice, Host* host, cl_uint count, const cl_event* awaited, cl_event* event) {               \
    counter += (long)(size[0] * size[1] * size[2]);                                                                   \
    return REAL(name)(queue, buffer, blocking, origin, host_origin, size, pitch, slice, host_pitch, host_slice, host, \
                      count, awaited, event);                                                                         \
  }
RECTANGLE(clEnqueueWriteBufferRect, uploaded, const void)
RECTANGLE(clEnqueueReadBufferRect, downloaded, void)
