// The table of plugin/plugin.h, over OpenCL 1.2.
#include <utility>

#include "opencl/device.hpp"
#include "opencl/tune.hpp"

namespace tilemul::internal::opencl {
namespace {

using Region = tilemul_plugin_region;

/// As `guarded`, for what the bindings throw.
Status on_driver(const auto& action) noexcept {
  return guarded([&] {
    try {
      action();
    } catch (const cl::BuildError& error) {
      const cl::BuildLogType logs = error.getBuildLog();
      throw Error{TILEMUL_PLUGIN_FAILED, "its compiler failed: " + (logs.empty() ? "" : logs.front().second)};
    } catch (const cl::Error& error) {
      throw Error{TILEMUL_PLUGIN_FAILED, error.what() + (" failed with OpenCL error " + std::to_string(error.err()))};
    } catch (const std::exception& error) {
      throw Error{TILEMUL_PLUGIN_FAILED, error.what()};  // perhaps after a command was queued
    }
  });
}

Status allocating(const auto& action) {
  return on_driver(action) == TILEMUL_PLUGIN_OK ? TILEMUL_PLUGIN_OK : TILEMUL_PLUGIN_NO_MEMORY;
}

Device& device_at(int index) { return Device::all().at(index); }
Stream& stream_at(void* stream) { return *static_cast<Stream*>(stream); }
Work& work_before(void* event) { return *static_cast<Work*>(event); }

tilemul_type checked(const Device& device, std::int32_t type) {
  if ((device.description().types >> type & 1) == 0) unsupported("it has no kernel for this type");
  return static_cast<tilemul_type>(type);
}

int count() {
  int devices = 0;
  on_driver([&] {
    devices = static_cast<int>(Device::all().size());
    if (devices == 0) unsupported("no installed driver has a device of OpenCL 1.2 or later");
  });
  return devices;
}

Status describe(int device, tilemul_plugin_device* description) {
  return on_driver([&] { *description = device_at(device).description(); });
}

Status allocate(int device, Index bytes, void** memory) {
  return allocating([&] {
    cl::Buffer buffer = device_at(device).allocate(bytes);
    *memory = std::exchange(buffer(), nullptr);
  });
}

void release(int, void* memory) { clReleaseMemObject(static_cast<cl_mem>(memory)); }

Status allocate_pinned(int device, Index bytes, void** address) {
  return allocating([&] { *address = device_at(device).pin(bytes); });
}

void release_pinned(int device, void* address) {
  on_driver([&] { device_at(device).unpin(address); });
}

Status create_stream(int device, int wrap, void*, void** stream) {
  return on_driver([&] {
    if (wrap != 0) unsupported("a caller's own OpenCL queue cannot be wrapped");
    *stream = new Stream(device_at(device));
  });
}

void destroy_stream(void* stream) { delete &stream_at(stream); }

Status finish(void* stream) {
  return on_driver([&] { stream_at(stream).finish(); });
}

Status record(void* handle, void** event) {
  return on_driver([&] {
    Stream& stream = stream_at(handle);
    stream.submit([&](cl::Event* marker) { stream.queue.enqueueMarkerWithWaitList(nullptr, marker); });
    *event = new Work(stream.work);
  });
}

Status wait(void* handle, void* event) {
  return on_driver([&] {
    Stream& stream = stream_at(handle);
    const std::vector<cl::Event> awaited{work_before(event).last()};
    stream.work.depend_on(work_before(event));
    stream.submit([&](cl::Event* barrier) { stream.queue.enqueueBarrierWithWaitList(&awaited, barrier); });
  });
}

Status synchronize(void* event) {
  return on_driver([&] { work_before(event).await(); });
}

void destroy_event(void* event) { delete &work_before(event); }

void enqueue_copy(const cl::CommandQueue& queue, const Region& to, const Region& from, Index bytes, Index lines,
                  cl::Event* event) {
  const auto buffer = [](const Region& side) { return cl::Buffer(static_cast<cl_mem>(side.memory), true); };
  const auto address = [](const Region& side) { return static_cast<char*>(side.memory) + side.offset; };
  const bool upload = from.device == TILEMUL_PLUGIN_HOST, download = to.device == TILEMUL_PLUGIN_HOST;
  // Each device has a context of its own; within a shared one, drivers would move whole buffers through the host.
  if (!upload && !download && to.device != from.device) unsupported("OpenCL devices cannot copy to each other");

  if (lines == 1 || (to.pitch == bytes && from.pitch == bytes)) {
    const Index all = bytes * lines;
    upload     ? queue.enqueueWriteBuffer(buffer(to), CL_FALSE, to.offset, all, address(from), nullptr, event)
    : download ? queue.enqueueReadBuffer(buffer(from), CL_FALSE, from.offset, all, address(to), nullptr, event)
               : queue.enqueueCopyBuffer(buffer(from), buffer(to), from.offset, to.offset, all, nullptr, event);
    return;
  }
  using Triple = std::array<std::size_t, 3>;
  const auto triple = [](std::size_t x, std::size_t y, std::size_t z) { return Triple{x, y, z}; };
  const auto origin = [&](const Region& side) { return triple(side.offset % side.pitch, side.offset / side.pitch, 0); };
  const Triple size = triple(bytes, lines, 1);
  if (upload)
    queue.enqueueWriteBufferRect(buffer(to), CL_FALSE, origin(to), Triple{}, size, to.pitch, 0, from.pitch, 0,
                                 address(from), nullptr, event);
  else if (download)
    queue.enqueueReadBufferRect(buffer(from), CL_FALSE, origin(from), Triple{}, size, from.pitch, 0, to.pitch, 0,
                                address(to), nullptr, event);
  else
    queue.enqueueCopyBufferRect(buffer(from), buffer(to), origin(from), origin(to), size, from.pitch, 0, to.pitch, 0,
                                nullptr, event);
}

Status copy(void* handle, const Region* to, const Region* from, Index bytes, Index lines) {
  return on_driver([&] {
    Stream& stream = stream_at(handle);
    stream.submit([&](cl::Event* event) { enqueue_copy(stream.queue, *to, *from, bytes, lines, event); });
  });
}

Status gemm(void* handle, const tilemul_plugin_product* product) {
  return on_driver([&] {
    Stream& stream = stream_at(handle);
    const tilemul_type type = checked(stream.device, product->c.type);
    if (product->a.type != type || product->b.type != type) unsupported("it has no kernel for mixed types");
    if (has_epilogue(*product)) unsupported("its kernels have no bias, activation or residual");
    stream.device.kernel(type_from(type))->multiply(stream, *product);
  });
}

Status search(int index, std::int32_t type, double seconds, void (*report)(void*, const char*), void* context) {
  return on_driver([&] {
    Device& device = device_at(index);
    tune(device, checked(device, type), seconds, [&](const std::string& line) { report(context, line.c_str()); });
  });
}

constexpr tilemul_plugin table = {count,          describe,      allocate,       release, allocate_pinned,
                                  release_pinned, create_stream, destroy_stream, finish,  record,
                                  wait,           synchronize,   destroy_event,  copy,    gemm,
                                  search,         last_error};

}  // namespace
}  // namespace tilemul::internal::opencl

const tilemul_plugin* tilemul_plugin_open(int version, const tilemul_plugin_host* host) {
  return tilemul::internal::plugin::open_table(version, host, tilemul::internal::opencl::table);
}
