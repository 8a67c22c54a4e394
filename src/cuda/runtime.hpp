// The CUDA runtime, with exceptions and destructors. plugin.cpp catches what is thrown.
#pragma once

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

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

/// A stream of the current device, and what planning needs to know of that.
struct Queue {
  cudaStream_t stream = nullptr;
  cudaMemPool_t pool = nullptr;
  int multiprocessors = 0;
};

/// Memory for the work that is queued while this lives. Neither taking nor returning it waits for the stream.
class Scratch {
 public:
  explicit Scratch(const Queue& queue) : queue_(queue) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (data_ != nullptr) cudaFreeAsync(data_, queue_.stream);
  }

  /// Once at most.
  Byte* take(Index bytes) {
    void* data = nullptr;
    check(cudaMallocFromPoolAsync(&data, bytes, queue_.pool, queue_.stream), "allocating scratch memory");
    return data_ = static_cast<Byte*>(data);
  }

 private:
  const Queue& queue_;
  Byte* data_ = nullptr;
};

}  // namespace tilemul::internal::cuda
