// A device, the kernels built for it, and its streams. Failures are exceptions until they reach plugin.cpp.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "core/public.hpp"
#include "opencl/parameters.hpp"
#include "plugin/support.hpp"

namespace tilemul::internal::opencl {

using namespace plugin;

/// Commands that may not have completed. A driver reports the failure of a command only through that command's event.
class Work {
 public:
  void add(cl::Event event);
  /// Their failure becomes ours. Whether a driver passes it on through a barrier is up to the driver.
  void depend_on(const Work& other);
  /// Waits for all of them, and throws if any failed.
  void await() const;
  const cl::Event& last() const { return events_.back(); }

 private:
  std::deque<cl::Event> events_;
};

class Device;

struct Stream {
  explicit Stream(Device& owner);

  /// Has `enqueue(event)` put a command on the queue, and starts it.
  void submit(const auto& enqueue) {
    cl::Event event;
    enqueue(&event);
    work.add(std::move(event));
    queue.flush();
  }
  void finish();

  Device& device;
  cl::CommandQueue queue;
  Work work;
};

class Kernel {
 public:
  Kernel(const cl::Program& program, Type type, const Parameters& parameters);

  const Parameters& parameters() const { return parameters_; }
  /// Its registers may allow fewer items in a work-group than the device does.
  bool fits(const cl::Device& device) const;
  void multiply(Stream& stream, Product product);

 private:
  cl::Kernel kernel_;
  Type type_;
  Parameters parameters_;
  std::mutex mutex_;  // a kernel's arguments are shared by all threads
};

class Device {
 public:
  explicit Device(cl::Device device);

  /// Those of OpenCL 1.2 or later that have a compiler, platform by platform. They are never destroyed.
  static std::deque<Device>& all();

  const cl::Device& handle() const { return device_; }
  const tilemul_plugin_device& description() const { return description_; }
  const Limits& limits() const { return limits_; }
  const cl::Context& context();

  /// The tuned kernel if there is one, or else the likeliest that fits.
  std::shared_ptr<Kernel> kernel(Type type);
  /// From the cache, or else from the source; `keep` then adds it to the cache.
  std::shared_ptr<Kernel> build(Type type, const Parameters& parameters, bool keep);
  /// Makes it the kernel of this process and later ones. False if the cache cannot be written.
  bool adopt(Type type, std::shared_ptr<Kernel> kernel);

  cl::Buffer allocate(Index bytes);
  void* pin(Index bytes);
  void unpin(void* address);

 private:
  std::string tuning_key(Type type) const;

  cl::Device device_;
  tilemul_plugin_device description_{};
  Limits limits_{};
  std::string identity_;  // whatever a compiled kernel depends on, besides its source
  cl::Context context_;
  std::mutex context_mutex_, kernels_mutex_, pinned_mutex_;
  std::array<std::shared_ptr<Kernel>, blas_type_count> kernels_;
  std::map<void*, cl::Buffer> pinned_;
};

}  // namespace tilemul::internal::opencl
