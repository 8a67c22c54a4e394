// The table of src/plugin/plugin.h, on the CUDA runtime.
#include <cstdio>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "cuda/self_check.hpp"

namespace tilemul::internal::cuda {
namespace {

tilemul_plugin_status on_device(int device, const auto& work) noexcept {
  return guarded([&] {
    const Selected selected(device);
    work();
  });
}

using OwnedStream = std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>;

OwnedStream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return {stream, cudaStreamDestroy};
}

class Gpu {
 public:
  explicit Gpu(int index) : index_(index) { check(cudaGetDeviceProperties(&properties, index), "asking for the GPU"); }

  int capability() const { return properties.major * 10 + properties.minor; }

  /// The first family for the product that passes its self-check.
  FamilyIndex family_for(const Product& product) {
    if (capability() < 80)
      unsupported(std::string(properties.name) + " is too old: the kernels need compute capability 8.0");
    const std::vector<FamilyIndex> families = families_for(product, capability());
    if (families.empty()) unsupported("there is no kernel for these types, or for an epilogue on them");
    const std::lock_guard lock(mutex_);
    if (pool_ == nullptr && properties.memoryPoolsSupported != 0) make_pool();
    for (const FamilyIndex family : families)
      if (passes(family, product.a.type, product.b.type)) return family;
    throw Error{TILEMUL_PLUGIN_FAILED, "no kernel for these types has passed its self-check"};
  }

  Queue queue(cudaStream_t stream) const { return {stream, pool_, properties.multiProcessorCount, &kernels_}; }

  cudaDeviceProp properties{};

 private:
  /// A pool of our own, so that keeping scratch memory between calls changes no setting of the program's.
  void make_pool() {
    const cudaMemPoolProps kind = {.allocType = cudaMemAllocationTypePinned,
                                   .location = {cudaMemLocationTypeDevice, index_}};
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &kind), "creating a memory pool");
    pool_ = pool;
    std::uint64_t kept_bytes = 128 << 20;
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept_bytes), "setting up a memory pool");
  }

  /// Empty if there is none. Only a lack of memory is thrown, since that says nothing about the kernels.
  std::string flaw_of(FamilyIndex family, std::int32_t a, std::int32_t b) try {
    for (Kernel* kernel : {&kernels_.pack, &kernels_.fold_float32, &kernels_.fold_float64}) load(*kernel, properties);
    for (Kernel& kernel : kernels_.families[family].kernels) load(kernel, properties);
    return self_check(queue(make_stream().get()), family, a, b);
  } catch (const Error& error) {
    if (error.status == TILEMUL_PLUGIN_NO_MEMORY) throw;
    return error.message;
  }

  bool passes(FamilyIndex family, std::int32_t a, std::int32_t b) {
    if (const auto known = verdicts_.find({family, a, b}); known != verdicts_.end()) return known->second;
    const std::string flaw = flaw_of(family, a, b);
    if (!flaw.empty())
      host->warn(("cuda:" + std::to_string(index_) + ": the " + kernels().families[family].name +
                  " kernel steps aside, as it failed its self-check: " + flaw)
                     .c_str());
    return verdicts_[{family, a, b}] = flaw.empty();
  }

  int index_;
  std::mutex mutex_;
  cudaMemPool_t pool_ = nullptr;
  Kernels kernels_ = kernels();
  std::map<std::tuple<FamilyIndex, std::int32_t, std::int32_t>, bool> verdicts_;
};

/// Never destroyed, so that static destructors may still multiply.
std::deque<Gpu>& gpus() {
  static std::deque<Gpu>& all = *[] {
    int count = 0;
    const cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaErrorInsufficientDriver)
      unsupported("there is no NVIDIA driver, or it is too old for CUDA " + std::to_string(CUDART_VERSION / 1000));
    check(result, "looking for GPUs");
    auto found = std::make_unique<std::deque<Gpu>>();
    for (int index = 0; index < count; ++index) found->emplace_back(index);
    return found.release();
  }();
  return all;
}

struct Stream {
  int device;
  cudaStream_t native;
  OwnedStream owned{nullptr, cudaStreamDestroy};  // unless it is the caller's
};

struct Event {
  int device;
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> native;
};

tilemul_plugin_status on_stream(void* handle, const auto& work) noexcept {
  const Stream& stream = *static_cast<Stream*>(handle);
  return on_device(stream.device, [&] { work(stream); });
}

template <class Handle>
void destroy(void* handle) {
  on_device(static_cast<Handle*>(handle)->device, [&] { delete static_cast<Handle*>(handle); });
}

int count() {
  int found = 0;
  guarded([&] { found = static_cast<int>(gpus().size()); });
  return found;
}

tilemul_plugin_status describe(int device, tilemul_plugin_device* description) {
  return guarded([&] {
    const Gpu& gpu = gpus()[device];
    const auto bytes = static_cast<std::int64_t>(gpu.properties.totalGlobalMem);
    *description = {.memory_bytes = bytes, .largest_allocation = bytes, .addressable = 1};
    std::snprintf(description->model, sizeof description->model, "%.127s", gpu.properties.name);
    for (std::int32_t type = 1; type <= all_type_count; ++type)
      if (!families_for({.a = {.type = type}, .b = {.type = type}, .c = {.type = sum_type(type)}}, gpu.capability())
               .empty())
        description->types |= 1U << type;
  });
}

tilemul_plugin_status allocate(int device, std::int64_t bytes, void** memory) {
  return on_device(device, [&] { check(cudaMalloc(memory, bytes), "allocating memory"); });
}

void release(int device, void* memory) {
  on_device(device, [&] { cudaFree(memory); });
}

tilemul_plugin_status allocate_pinned(int device, std::int64_t bytes, void** address) {
  return on_device(device, [&] { check(cudaHostAlloc(address, bytes, cudaHostAllocPortable), "pinning memory"); });
}

void release_pinned(int device, void* address) {
  on_device(device, [&] { cudaFreeHost(address); });
}

tilemul_plugin_status create_stream(int device, int wrap, void* native, void** handle) {
  return on_device(device, [&] {
    auto stream = std::make_unique<Stream>(Stream{device, static_cast<cudaStream_t>(native)});
    if (wrap == 0) stream->native = (stream->owned = make_stream()).get();
    *handle = stream.release();
  });
}

tilemul_plugin_status finish(void* handle) {
  return on_stream(handle, [](const Stream& stream) { check(drain(stream.native), "running queued work"); });
}

tilemul_plugin_status record(void* handle, void** event) {
  return on_stream(handle, [&](const Stream& stream) {
    cudaEvent_t native = nullptr;
    check(cudaEventCreateWithFlags(&native, event_flags), "creating an event");
    Event made = {stream.device, {native, cudaEventDestroy}};
    check(cudaEventRecord(native, stream.native), "recording an event");
    *event = new Event(std::move(made));
  });
}

tilemul_plugin_status wait(void* handle, void* event) {
  return on_stream(handle, [&](const Stream& stream) {
    check(cudaStreamWaitEvent(stream.native, static_cast<Event*>(event)->native.get()), "queueing a wait");
  });
}

tilemul_plugin_status synchronize(void* handle) {
  const Event& event = *static_cast<Event*>(handle);
  return on_device(event.device, [&] { check(await(event.native.get()), "running queued work"); });
}

tilemul_plugin_status copy(void* handle, const tilemul_plugin_region* to, const tilemul_plugin_region* from,
                           std::int64_t bytes, std::int64_t lines) {
  return on_stream(handle, [&](const Stream& stream) {
    const auto line = [](const tilemul_plugin_region* region, Index i) {
      return static_cast<Byte*>(region->memory) + region->offset + i * region->pitch;
    };
    const auto straight = [&](Index i, Index length) {
      check(cudaMemcpyAsync(line(to, i), line(from, i), length, cudaMemcpyDefault, stream.native), "copying");
    };
    const auto pitched = [&](const tilemul_plugin_region* region) {
      const auto size = [](Index value) { return static_cast<std::size_t>(value); };
      return cudaPitchedPtr{line(region, 0), size(region->pitch), size(bytes), size(lines)};
    };
    if (lines == 1 || (to->pitch == bytes && from->pitch == bytes)) {
      straight(0, lines * bytes);
    } else if (std::max(to->pitch, from->pitch) > INT32_MAX) {  // more than a copy in two dimensions takes
      for (Index i = 0; i < lines; ++i) straight(i, bytes);
    } else if (std::min(to->device, from->device) == TILEMUL_PLUGIN_HOST || to->device == from->device) {
      check(cudaMemcpy2DAsync(line(to, 0), to->pitch, line(from, 0), from->pitch, bytes, lines, cudaMemcpyDefault,
                              stream.native),
            "copying");
    } else {
      const cudaMemcpy3DPeerParms peers = {.srcPtr = pitched(from),
                                           .srcDevice = from->device,
                                           .dstPtr = pitched(to),
                                           .dstDevice = to->device,
                                           .extent = {pitched(to).xsize, pitched(to).ysize, 1}};
      check(cudaMemcpy3DPeerAsync(&peers, stream.native), "copying between GPUs");
    }
  });
}

/// A kernel that met such an address would take the program's whole context down.
void check_reach(int device, const char* name, const Operand& operand) {
  if (operand.memory == nullptr) return;
  cudaPointerAttributes place{};
  check(cudaPointerGetAttributes(&place, static_cast<Byte*>(operand.memory) + operand.offset), "looking up an address");
  if (place.type == cudaMemoryTypeUnregistered) unsupported(std::string(name) + " is not in a GPU's memory");
  if (place.type == cudaMemoryTypeDevice && place.device != device)
    unsupported(std::string(name) + " is in the memory of cuda:" + std::to_string(place.device));
}

tilemul_plugin_status gemm(void* handle, const Product* product) {
  return on_stream(handle, [&](const Stream& stream) {
    check_reach(stream.device, "a", product->a);
    check_reach(stream.device, "b", product->b);
    check_reach(stream.device, "c", product->c);
    check_reach(stream.device, "the bias", product->bias);
    check_reach(stream.device, "the residual", product->residual);
    Gpu& gpu = gpus()[stream.device];
    const FamilyIndex family = gpu.family_for(*product);
    const Queue queue = gpu.queue(stream.native);
    enqueue(queue, *product, make_plan(*product, family, queue));
  });
}

constexpr tilemul_plugin table = {.count = count,
                                  .describe = describe,
                                  .allocate = allocate,
                                  .release = release,
                                  .allocate_pinned = allocate_pinned,
                                  .release_pinned = release_pinned,
                                  .create_stream = create_stream,
                                  .destroy_stream = destroy<Stream>,
                                  .finish = finish,
                                  .record = record,
                                  .wait = wait,
                                  .synchronize = synchronize,
                                  .destroy_event = destroy<Event>,
                                  .copy = copy,
                                  .gemm = gemm,
                                  .tune = nullptr,
                                  .last_error = last_error};

}  // namespace
}  // namespace tilemul::internal::cuda

const tilemul_plugin* tilemul_plugin_open(int version, const tilemul_plugin_host* host) {
  return tilemul::internal::plugin::open_table(version, host, tilemul::internal::cuda::table);
}
