// The part of the CUDA runtime that the plug-in calls, for two small GPUs: a Hopper, and an Ampere with 99 KiB of
// shared memory. Queued work runs only when someone waits for it, and the host cannot touch a device's memory.
#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <sstream>
#include <utility>
#include <vector>

#include "cuda/kernels/ptx.cuh"

using namespace emulator;

struct CUstream_st {
  int device = 0;
  std::deque<std::function<void()>> queue;
  std::size_t done = 0;

  std::size_t end() const { return done + queue.size(); }
  void run_to(std::size_t position) {
    while (done < position) {
      const auto work = std::move(queue.front());
      queue.pop_front();
      ++done;
      work();
    }
  }
};

struct CUevent_st {
  int device = 0;
  bool sleeps = false;
  CUstream_st* stream = nullptr;
  std::size_t position = 0;
};

namespace {

struct Gpu {
  const char* name;
  int capability, shared_limit;
};
constexpr Gpu gpus[] = {{"Emulated Hopper", 90, 227 << 10}, {"Emulated Ampere", 86, 99 << 10}};
constexpr int multiprocessors = 2, host = -1;
constexpr std::size_t memory_bytes = std::size_t{16} << 30, page = 64 << 10;

struct Allocation {
  std::size_t bytes;
  int device;
  std::byte* pages;
  std::size_t mapped;
  bool live = true;  // in the order of its stream
};

struct Registered {
  Binder binder = nullptr;
  std::size_t shared_limit[2] = {48 << 10, 48 << 10};
};

struct State {
  std::recursive_mutex mutex;
  std::map<std::string, std::int64_t> variables;
  std::map<const std::byte*, Allocation> allocations;
  std::map<const void*, Registered> kernels;
  std::deque<CUstream_st> streams{{0}, {1}};  // the first two are the default ones
  std::string launches;                       // their names, a line each
  std::string faults[2];                      // as on a GPU, a fault sticks

  /// TILEMUL_EMULATOR is a list of name=value, with commas between.
  State() {
    const char* text = std::getenv("TILEMUL_EMULATOR");
    std::istringstream settings(text != nullptr ? text : "");
    for (std::string name, value; std::getline(settings, name, '=') && std::getline(settings, value, ',');)
      variables[name] = std::stoll(value);
  }
};
State& state() {
  static State& one = *new State;
  return one;
}
thread_local int current = host;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

cudaError_t status_of(int device) { return state().faults[device].empty() ? cudaSuccess : cudaErrorLaunchFailure; }

/// Runs one call of the API, unless it is the one that `countdown` or `failing <name>` has fail. After a fault, all
/// fail.
cudaError_t call(const std::string& name, cudaError_t injected, const auto& body) {
  const std::lock_guard lock(state().mutex);
  if (variable("no driver") != 0) return cudaErrorInsufficientDriver;
  if (variable("no device") != 0) return cudaErrorNoDevice;
  if (variable("unloading") != 0) return cudaErrorCudartUnloading;
  if (current != host && name != "cudaSetDevice" && status_of(current) != cudaSuccess) return status_of(current);
  if (injected != cudaSuccess) {
    std::int64_t& countdown = variable("countdown");
    if ((countdown > 0 && --countdown == 0) || variable("failing " + name) != 0) return injected;
  }
  if constexpr (std::is_void_v<decltype(body())>)
    return body(), cudaSuccess;
  else
    return body();
}
constexpr cudaError_t never = cudaSuccess, no_memory = cudaErrorMemoryAllocation, other = cudaErrorUnknown;

CUstream_st& stream_of(cudaStream_t stream) {
  const bool is_default = stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
  return is_default ? state().streams.at(current) : *stream;
}

std::pair<const std::byte* const, Allocation>* find(const void* pointer) {
  auto after = state().allocations.upper_bound(static_cast<const std::byte*>(pointer));
  if (after == state().allocations.begin()) return nullptr;
  auto& found = *--after;
  return pointer < found.first + found.second.bytes ? &found : nullptr;
}

/// The memory of the given devices is open only while they work.
void as_devices(int one, int another, const std::function<void()>& work) {
  const auto protect = [&](int access) {
    for (const auto& [address, allocation] : state().allocations)
      if (allocation.device != host && allocation.live && (allocation.device == one || allocation.device == another))
        mprotect(allocation.pages, allocation.mapped, access);
  };
  protect(PROT_READ | PROT_WRITE);
  work();
  protect(PROT_NONE);
}

/// Work that a fault has overtaken never runs.
void queue_work(CUstream_st& stream, const std::function<void()>& work, int peer = host) {
  stream.queue.emplace_back([=, device = stream.device] {
    if (status_of(device) == cudaSuccess) as_devices(device, peer, work);
  });
}

/// As CUDA's, it is aligned to 256 bytes. A guard page follows.
cudaError_t allocate(void** pointer, std::size_t bytes, int device) {
  if (bytes > memory_bytes) return no_memory;
  const std::size_t rounded = (bytes + 255) / 256 * 256, mapped = (rounded + page - 1) / page * page;
  void* mapping = mmap(nullptr, mapped + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return no_memory;
  std::byte *pages = static_cast<std::byte*>(mapping) + page, *data = pages + mapped - rounded;
  mprotect(pages, mapped, PROT_READ | PROT_WRITE);
  std::memset(data, poison, std::min<std::size_t>(rounded, 16 << 20));
  if (device != host) mprotect(pages, mapped, PROT_NONE);
  state().allocations[data] = {bytes, device, pages, mapped};
  ++variable("resources");
  *pointer = data;
  return cudaSuccess;
}

void release(void* pointer) {
  const Allocation allocation = state().allocations.at(static_cast<std::byte*>(pointer));
  munmap(allocation.pages - page, allocation.mapped + 2 * page);
  state().allocations.erase(static_cast<std::byte*>(pointer));
  --variable("resources");
}

cudaError_t copy(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t bytes,
                 std::size_t lines, CUstream_st& stream) {
  for (const auto& [pointer, pitch] : {std::pair<const void*, std::size_t>{to, to_pitch}, {from, from_pitch}}) {
    if (pitch < bytes || (lines > 1 && pitch > INT32_MAX)) return cudaErrorInvalidPitchValue;
    if (find(pointer) != nullptr &&
        find(static_cast<const char*>(pointer) + (lines - 1) * pitch + bytes - 1) != find(pointer))
      return cudaErrorInvalidValue;
  }
  const auto move = [=] {
    for (std::size_t i = 0; i < lines; ++i)
      std::memcpy(static_cast<char*>(to) + i * to_pitch, static_cast<const char*>(from) + i * from_pitch, bytes);
  };
  queue_work(stream, move, 1 - stream.device);
  return cudaSuccess;
}

CUresult get_context(CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(std::intptr_t{current + 1});
  return CUDA_SUCCESS;
}
CUresult set_context(CUcontext context) {
  current = static_cast<int>(reinterpret_cast<std::intptr_t>(context)) - 1;
  return CUDA_SUCCESS;
}

/// Such as "wgmma 256 x 192", for a cluster's two tiles.
std::string name_of(const void* entry, const void* arguments) {
  using namespace tilemul::internal::cuda;
  const auto name = [](const Family& family, int rows, int columns) {
    return family.name + (' ' + std::to_string(rows)) + " x " + std::to_string(columns);
  };
  if (const Family& hopper = kernels().families[FamilyIndex::wgmma]; entry == hopper.kernels[0].entry) {
    const auto& product = *static_cast<const HopperProduct*>(arguments);
    return name(hopper, product.rows * product.cluster, product.columns);
  }
  for (const Family& family : kernels().families)
    for (const Kernel& kernel : family.kernels)
      if (entry == kernel.entry) return name(family, kernel.tile_rows, kernel.tile_columns);
  return entry == kernels().pack.entry ? "pack" : "fold";
}

}  // namespace

std::int64_t& emulator::variable(const std::string& name) { return state().variables[name]; }

bool emulator::is_allocated(const void* pointer, std::size_t bytes) {
  const auto* found = find(pointer);
  return found != nullptr && found->second.live &&
         static_cast<const std::byte*>(pointer) + bytes <= found->first + found->second.bytes;
}

void emulator::register_kernel(const void* entry, Binder binder) {
  const std::lock_guard lock(state().mutex);
  state().kernels[entry].binder = binder;
}

// For the tests.
#pragma GCC visibility push(default)
extern "C" {
std::int64_t* emulator_variable(const char* name) {
  const std::lock_guard lock(state().mutex);
  variable("current device") = current;
  variable("capture mode") = capture_mode;
  return &variable(name);
}
cudaStream_t emulator_create_stream() { return &state().streams.emplace_back(); }
void emulator_run_stream(cudaStream_t stream) { stream->run_to(stream->end()); }
/// Since the last call.
const char* emulator_launches() {
  static std::string names;
  return (names = std::exchange(state().launches, {})).c_str();
}
void emulator_clear_faults() { state().faults[0] = state().faults[1] = {}; }
}
#pragma GCC visibility pop

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorInsufficientDriver: return "CUDA driver version is insufficient for CUDA runtime version";
    case cudaErrorNoDevice: return "no CUDA-capable device is detected";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorLaunchFailure: return state().faults[state().faults[0].empty() ? 1 : 0].c_str();
    case cudaErrorCudartUnloading: return "driver shutting down";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorUnknown: return "an injected failure";
    default: return "invalid argument";
  }
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call(__func__, never, [&] { *count = std::size(gpus); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return call(__func__, never, [&] {
    *properties = {};
    std::strcpy(properties->name, gpus[device].name);
    properties->totalGlobalMem = memory_bytes;
    properties->major = variable("turing") != 0 ? 7 : gpus[device].capability / 10;
    properties->minor = variable("turing") != 0 ? 5 : gpus[device].capability % 10;
    properties->multiProcessorCount = multiprocessors;
    properties->sharedMemPerBlockOptin = gpus[device].shared_limit;
    properties->memoryPoolsSupported = variable("no pools") == 0 ? 1 : 0;
  });
}

cudaError_t cudaSetDevice(int device) {
  return call(__func__, never, [&] {
    if (status_of(device) == cudaSuccess) current = device;
    return status_of(device);
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned /*version*/,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*result*/) {
  const std::map<std::string, void*> functions = {{"cuTensorMapEncodeTiled", reinterpret_cast<void*>(encode_tiled)},
                                                  {"cuCtxGetCurrent", reinterpret_cast<void*>(get_context)},
                                                  {"cuCtxSetCurrent", reinterpret_cast<void*>(set_context)}};
  return call(__func__, never, [&] { *function = functions.at(symbol); });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return call(__func__, other, [&] {
    const auto* found = find(pointer);
    *attributes = {};
    if (found == nullptr) return;
    attributes->type = found->second.device == host ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    attributes->device = found->second.device;
  });
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return call(__func__, no_memory, [&] { return allocate(pointer, bytes, current); });
}
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return call(__func__, no_memory, [&] { return allocate(pointer, bytes, host); });
}
cudaError_t cudaFree(void* pointer) {
  return call(__func__, never, [&] { release(pointer); });
}
cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  if (variable("no pools") != 0) return cudaErrorNotSupported;
  return call(__func__, no_memory,
              [&] { *pool = reinterpret_cast<cudaMemPool_t>(std::intptr_t{properties->location.id + 1}); });
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/, void* /*value*/) {
  return call(__func__, never, [] {});
}
cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return call(__func__, no_memory, [&] {
    const cudaError_t status = allocate(pointer, bytes, static_cast<int>(reinterpret_cast<std::intptr_t>(pool)) - 1);
    if (status != cudaSuccess) return status;
    bool& live = find(*pointer)->second.live = false;
    stream_of(stream).queue.emplace_back([&live] { live = true; });
    return status;
  });
}
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return call(__func__, never, [&] { stream_of(stream).queue.emplace_back([=] { release(pointer); }); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return call(__func__, no_memory, [&] {
    *stream = &state().streams.emplace_back(CUstream_st{current});
    ++variable("resources");
  });
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call(__func__, never, [&] {
    stream->run_to(stream->end());
    --variable("resources");
  });
}
cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return call(__func__, never, [&] {
    CUstream_st& stream = stream_of(handle);
    variable("spinning waits") += stream.queue.empty() ? 0 : 1;
    stream.run_to(stream.end());
    return status_of(stream.device);
  });
}
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return call(__func__, other,
              [&] { stream_of(stream).queue.emplace_back([mark = *event] { mark.stream->run_to(mark.position); }); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call(__func__, no_memory, [&] {
    *event = new CUevent_st{current, (flags & cudaEventBlockingSync) != 0};
    ++variable("resources");
  });
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call(__func__, other, [&] {
    if (event->device != stream_of(stream).device) return cudaErrorInvalidResourceHandle;
    *event = {event->device, event->sleeps, &stream_of(stream), stream_of(stream).end()};
    return cudaSuccess;
  });
}
cudaError_t cudaEventQuery(cudaEvent_t event) {
  return call(__func__, never, [&] { return event->stream->done < event->position ? cudaErrorNotReady : cudaSuccess; });
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call(__func__, never, [&] {
    variable("spinning waits") += event->sleeps ? 0 : 1;
    event->stream->run_to(event->position);
    return status_of(event->stream->device);
  });
}
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call(__func__, never, [&] {
    delete event;
    --variable("resources");
  });
}

/// With memory that is not pinned, CUDA may wait for the copy, but does not promise to.
cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t bytes,
                              size_t lines, cudaMemcpyKind /*kind*/, cudaStream_t handle) {
  return call(__func__, other, [&] { return copy(to, to_pitch, from, from_pitch, bytes, lines, stream_of(handle)); });
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}
cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* of, cudaStream_t stream) {
  return call(__func__, other, [&] {
    if (find(of->dstPtr.ptr)->second.device != of->dstDevice || find(of->srcPtr.ptr)->second.device != of->srcDevice)
      return cudaErrorInvalidValue;
    return copy(of->dstPtr.ptr, of->dstPtr.pitch, of->srcPtr.ptr, of->srcPtr.pitch, of->extent.width, of->extent.height,
                stream_of(stream));
  });
}
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return call(__func__, other, [&] { queue_work(stream_of(stream), [=] { std::memset(to, value, bytes); }); });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*entry*/) {
  return call(__func__, no_memory, [&] {
    attributes->numRegs = variable("few registers") != 0 ? 160 : 168;
    attributes->ptxVersion = gpus[current].capability / 10 * 10;
  });
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*entry*/, int threads,
                                                          size_t shared_bytes) {
  return call(__func__, other, [&] {
    *blocks = std::min<int>(512 / threads, (gpus[current].shared_limit + 1024) / (shared_bytes + 1024));
  });
}
cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* /*entry*/, const cudaLaunchConfig_t* /*launch*/) {
  return call(__func__, other, [&] { *clusters = multiprocessors / 2; });
}
cudaError_t cudaFuncSetAttribute(const void* entry, cudaFuncAttribute attribute, int value) {
  return call(__func__, other, [&] {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    if (value > gpus[current].shared_limit) return cudaErrorInvalidValue;
    state().kernels.at(entry).shared_limit[current] = value;
    return cudaSuccess;
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* entry, void** arguments) {
  return call(__func__, other, [&] {
    const dim3 grid = launch->gridDim, block = launch->blockDim;
    const std::size_t shared_bytes = launch->dynamicSmemBytes;
    unsigned cluster = 1;
    bool early = false;
    for (const cudaLaunchAttribute& attribute : std::span(launch->attrs, launch->numAttrs)) {
      if (attribute.id == cudaLaunchAttributeClusterDimension) cluster = attribute.val.clusterDim.x;
      early |= attribute.id == cudaLaunchAttributeProgrammaticStreamSerialization;
    }
    CUstream_st& stream = stream_of(launch->stream);
    const Registered& kernel = state().kernels.at(entry);
    if (stream.device != current) return cudaErrorInvalidResourceHandle;
    if (shared_bytes > kernel.shared_limit[current] || grid.x - 1 >= INT32_MAX || grid.y > 65535 ||
        block.x * cluster > most_threads || grid.x % cluster != 0 ||
        (launch->numAttrs > 0 && gpus[current].capability < 90))
      return cudaErrorInvalidValue;
    state().launches += name_of(entry, arguments[0]) + '\n';
    queue_work(stream, [=, device = current, run = kernel.binder(entry, arguments[0])] {
      std::string& fault = state().faults[device];
      variable("capability") = gpus[device].capability;
      starts_early = early;
      if (--variable("launches until a fault") == 0)
        fault = "an injected fault";
      else if (variable("idle") == 0)
        fault = run_grid({grid.x, grid.y, 1}, {block.x, block.y, 1}, shared_bytes, run, cluster);
    });
    return cudaSuccess;
  });
}
