// The CUDA runtime, with exceptions and destructors. plugin.cpp catches what is thrown.
#pragma once

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

#include <chrono>
#include <string>

#include "cuda/kernels.hpp"
#include "plugin/support.hpp"

namespace tilemul::internal::cuda {

using namespace plugin;

inline void check(cudaError_t result, const char* doing) {
  if (result == cudaSuccess) return;
  throw Error{result == cudaErrorMemoryAllocation ? TILEMUL_PLUGIN_NO_MEMORY : TILEMUL_PLUGIN_FAILED,
              std::string(doing) + ": " + cudaGetErrorString(result)};
}

/// What the runtime lacks. It finds them in the driver, so that the plug-in loads where there is none.
struct Driver {
  PFN_cuCtxGetCurrent_v4000 get_context;
  PFN_cuCtxSetCurrent_v4000 set_context;
  PFN_cuTensorMapEncodeTiled_v12000 encode_tiled;
};

inline const Driver& driver() {
  static const Driver functions = [] {
    const auto find = [](const char* name, auto& function) {
      check(cudaGetDriverEntryPointByVersion(name, reinterpret_cast<void**>(&function), 12000, cudaEnableDefault),
            name);
      if (function == nullptr) unsupported(std::string("the driver lacks ") + name);
    };
    Driver found{};
    find("cuCtxGetCurrent", found.get_context);
    find("cuCtxSetCurrent", found.set_context);
    find("cuTensorMapEncodeTiled", found.encode_tiled);
    return found;
  }();
  return functions;
}

/// Makes a device this thread's current one for a while. Putting back the caller's device, and not its context, would
/// create a context on device 0 for a thread that had none.
class Selected {
 public:
  explicit Selected(int device) {
    driver().get_context(&before_);
    check(cudaSetDevice(device), "selecting the device");
    cudaThreadExchangeStreamCaptureMode(&mode_);
  }
  Selected(const Selected&) = delete;
  ~Selected() {
    cudaThreadExchangeStreamCaptureMode(&mode_);
    driver().set_context(before_);
  }

 private:
  CUcontext before_ = nullptr;
  /// While the program captures a graph, CUDA would otherwise refuse the self-check its wait, and end the capture.
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

inline constexpr unsigned event_flags = cudaEventDisableTiming | cudaEventBlockingSync;

/// Waits for an event with those flags. Waking up takes longer than a small product, so it polls briefly before it
/// sleeps.
inline cudaError_t await(cudaEvent_t event) {
  using Clock = std::chrono::steady_clock;
  for (const auto end = Clock::now() + std::chrono::microseconds(50); Clock::now() < end;)
    if (const cudaError_t result = cudaEventQuery(event); result != cudaErrorNotReady) return result;
  return cudaEventSynchronize(event);
}

/// cudaStreamSynchronize alone would spin, unless the program has set its whole context to sleep.
inline cudaError_t drain(cudaStream_t stream) {
  if (cudaEvent_t event = nullptr; cudaEventCreateWithFlags(&event, event_flags) == cudaSuccess) {
    if (cudaEventRecord(event, stream) == cudaSuccess) await(event);
    cudaEventDestroy(event);
  }
  return cudaStreamSynchronize(stream);
}

/// A stream of the current device, and what planning needs to know of that.
struct Queue {
  cudaStream_t stream = nullptr;
  cudaMemPool_t pool = nullptr;  // if the device has pools
  int multiprocessors = 0;
  const Kernels* kernels = nullptr;  // as they were loaded there
};

/// Memory for the work that is queued while this lives. Only without a pool does returning it wait for the stream.
class Scratch {
 public:
  explicit Scratch(const Queue& queue) : queue_(queue) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (data_ == nullptr) return;
    if (queue_.pool != nullptr) {
      cudaFreeAsync(data_, queue_.stream);
    } else {
      drain(queue_.stream);
      cudaFree(data_);
    }
  }

  /// Once at most.
  Byte* take(Index bytes) {
    void* data = nullptr;
    check(queue_.pool != nullptr ? cudaMallocFromPoolAsync(&data, bytes, queue_.pool, queue_.stream)
                                 : cudaMalloc(&data, bytes),
          "allocating scratch memory");
    return data_ = static_cast<Byte*>(data);
  }

 private:
  const Queue& queue_;
  Byte* data_ = nullptr;
};

}  // namespace tilemul::internal::cuda
