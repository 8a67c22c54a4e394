#include "opencl/device.hpp"

#include <cstdio>
#include <cstdlib>
#include <future>
#include <utility>

#include "opencl/cache.hpp"
#include "runtime/environment.hpp"
#include "runtime/thread.hpp"
#include "sources.hpp"

namespace tilemul::internal::opencl {
namespace {

// Compilers need more stack than the caller may have, and drivers start threads.
auto aside(const auto& job) {
  std::packaged_task<decltype(job())()> task(job);
  run_aside(std::ref(task));
  return task.get_future().get();
}

cl_int status_of(const cl::Event& event) { return event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>(); }

bool is_usable(const cl::Device& device) {
  int major = 0, minor = 0;
  std::sscanf(device.getInfo<CL_DEVICE_VERSION>().c_str(), "OpenCL %d.%d", &major, &minor);
  return std::pair(major, minor) >= std::pair(1, 2) && device.getInfo<CL_DEVICE_AVAILABLE>() &&
         device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>();
}

Form chosen_form(Form natural) {
  const char* text = variable("TILEMUL_OPENCL_FORM");
  if (text == nullptr) return natural;
  const std::string name = text;
  if (name == "gpu" || name == "cpu") return name == "gpu" ? Form::gpu : Form::cpu;
  host->warn(("TILEMUL_OPENCL_FORM is '" + name + "', but must be gpu or cpu; ignoring it").c_str());
  return natural;
}

}  // namespace

void Work::add(cl::Event event) {
  while (!events_.empty() && status_of(events_.front()) == CL_COMPLETE) events_.pop_front();
  events_.push_back(std::move(event));
}

void Work::depend_on(const Work& other) {
  for (const cl::Event& event : other.events_)
    if (std::find(events_.begin(), events_.end(), event) == events_.end()) add(event);
}

void Work::await() const {
  for (const cl::Event& event : events_) clWaitForEvents(1, &event());
  for (const cl::Event& event : events_)
    if (const cl_int status = status_of(event); status != CL_COMPLETE) throw cl::Error(status, "a queued command");
}

Stream::Stream(Device& owner) : device(owner), queue(owner.context(), owner.handle()) {}

void Stream::finish() {
  std::exchange(work, {}).await();
  queue.finish();
}

Kernel::Kernel(const cl::Program& program, Type type, const Parameters& parameters)
    : kernel_(program, "multiply"), type_(type), parameters_(parameters) {}

bool Kernel::fits(const cl::Device& device) const {
  return static_cast<Index>(kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device)) >= parameters_.items();
}

void Kernel::multiply(Stream& stream, Product product) {
  // Lanes and neighbouring items run down the rows of C.
  if (product.m == 1 || (product.n > 1 && std::abs(product.c.row_stride) > std::abs(product.c.column_stride)))
    product = transposed(product);
  const Block block = block_for(parameters_, stream.device.limits().units, product.m, product.n, product.count);

  const std::lock_guard lock(mutex_);
  cl_uint next = 0;
  const auto pass = [&](const auto& value) { kernel_.setArg(next++, value); };
  for (const tilemul_plugin_matrix& matrix : {product.a, product.b, product.c}) {
    const Index parts = parts_of(type_);
    pass(cl::Buffer(static_cast<cl_mem>(matrix.memory), true));
    pass(cl_long4{{matrix.offset / size_of(real_of(type_)), matrix.row_stride * parts, matrix.column_stride * parts,
                   matrix.batch_stride * parts}});
  }
  for (const cl_long size : {product.m, product.n, product.k}) pass(size);
  for (const double* scalar : {product.alpha, product.beta}) {
    const double im = is_complex(type_) ? scalar[1] : 0;
    is_single(type_) ? pass(cl_float2{{static_cast<float>(scalar[0]), static_cast<float>(im)}})
                     : pass(cl_double2{{scalar[0], im}});
  }
  pass(cl_int2{{product.a.conjugate, product.b.conjugate}});
  for (const Index size : {block.rows, block.columns}) pass(static_cast<cl_int>(size));
  if (parameters_.form == Form::cpu) kernel_.setArg(next + 1, cl::Local(block.rows * run_length * size_of(type_)));

  // Every driver allows this many work-groups in a launch.
  constexpr Index most_groups = 65535;
  const Index blocks = ceil_div(product.m, block.rows) * ceil_div(product.n, block.columns) * product.count;
  for (const Range groups : split(blocks, most_groups)) {
    kernel_.setArg(next, cl_long{groups.begin});
    stream.submit([&](cl::Event* event) {
      const std::size_t items = parameters_.items();
      stream.queue.enqueueNDRangeKernel(kernel_, cl::NullRange, groups.size() * items, items, nullptr, event);
    });
  }
}

Device::Device(cl::Device device) : device_(std::move(device)) {
  const std::string name = device_.getInfo<CL_DEVICE_NAME>();
  name.copy(description_.model, sizeof(description_.model) - 1);
  description_.memory_bytes = device_.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  description_.largest_allocation = device_.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  description_.types = 1 << TILEMUL_FLOAT32 | 1 << TILEMUL_COMPLEX64;
  if (device_.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() != 0)
    description_.types |= 1 << TILEMUL_FLOAT64 | 1 << TILEMUL_COMPLEX128;
  // A simulator may claim to be both.
  const cl_device_type kinds = device_.getInfo<CL_DEVICE_TYPE>() & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU);
  description_.is_host_cpu = kinds == CL_DEVICE_TYPE_CPU;

  limits_.form = chosen_form(kinds == CL_DEVICE_TYPE_CPU ? Form::cpu : Form::gpu);
  limits_.group_items = std::min(device_.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                 device_.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().front());
  limits_.local_bytes = device_.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
  limits_.vector_bytes = device_.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>() * sizeof(float);
  limits_.units = std::max<Index>(1, device_.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());

  identity_ = cl::Platform(device_.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_VERSION>() + '\n' + name + '\n' +
              device_.getInfo<CL_DRIVER_VERSION>() + '\n';
}

std::deque<Device>& Device::all() {
  static auto* const devices = [&] {
    auto* found = new std::deque<Device>;
    // With no driver installed, the loader reports an error. One broken driver must not hide the others.
    cl_uint count = 0;
    std::vector<cl::Platform> platforms;
    if (clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS && count > 0) cl::Platform::get(&platforms);
    for (const cl::Platform& platform : platforms) try {
        std::vector<cl::Device> handles;
        platform.getDevices(CL_DEVICE_TYPE_ALL, &handles);
        for (const cl::Device& handle : handles)
          if (is_usable(handle)) found->emplace_back(handle);
      } catch (const cl::Error&) {
        continue;
      }
    return found;
  }();
  return *devices;
}

const cl::Context& Device::context() {
  const std::lock_guard lock(context_mutex_);
  if (context_() == nullptr) context_ = aside([&] { return cl::Context(device_); });
  return context_;
}

std::string Device::tuning_key(Type type) const {
  return identity_ + std::to_string(static_cast<int>(type)) + (limits_.form == Form::gpu ? "gpu" : "cpu");
}

std::shared_ptr<Kernel> Device::kernel(Type type) {
  const std::lock_guard lock(kernels_mutex_);
  std::shared_ptr<Kernel>& chosen = kernels_[static_cast<int>(type)];
  if (chosen) return chosen;

  std::vector<Parameters> list = candidates(limits_, type);
  const std::optional<std::string> tuned = recall(tuning_key(type), ".tuned");
  std::stable_partition(list.begin(), list.end(), [&](const Parameters& each) { return each.text() == tuned; });
  Index too_many = limits_.group_items + 1;
  for (const Parameters& parameters : list) {
    if (parameters.items() >= too_many) continue;
    if (auto built = build(type, parameters, true); built->fits(device_)) return chosen = built;
    too_many = parameters.items();
  }
  unsupported("no kernel fits its " + std::to_string(limits_.local_bytes) + " bytes of local memory");
}

std::shared_ptr<Kernel> Device::build(Type type, const Parameters& parameters, bool keep) {
  const std::string source = product_source + std::string(parameters.form == Form::gpu ? gpu_source : cpu_source);
  const std::string options = parameters.compiler_options(type);
  const std::string key = identity_ + options + source;
  return aside([&] {
    const auto finish = [&](const cl::Program& program) {
      program.build(options.c_str());
      return std::make_shared<Kernel>(program, type, parameters);
    };
    if (const std::optional<std::string> binary = recall(key, ".kernel")) try {
        return finish(cl::Program(context(), {device_}, cl::Program::Binaries{{binary->begin(), binary->end()}}));
      } catch (const cl::Error&) {
        // The driver changed, but its version did not.
      }
    const cl::Program program(context(), source);
    auto built = finish(program);
    if (keep) {
      const std::vector<unsigned char> binary = program.getInfo<CL_PROGRAM_BINARIES>().front();
      remember(key, ".kernel", {binary.begin(), binary.end()});
    }
    return built;
  });
}

bool Device::adopt(Type type, std::shared_ptr<Kernel> kernel) {
  const std::string text = kernel->parameters().text();
  const std::lock_guard lock(kernels_mutex_);
  kernels_[static_cast<int>(type)] = std::move(kernel);
  return remember(tuning_key(type), ".tuned", text);
}

// A driver may put an allocation off until the device first uses it. By then it would be too late to ask for less.
cl::Buffer Device::allocate(Index bytes) {
  cl::Buffer buffer(context(), CL_MEM_READ_WRITE, bytes);
  Stream stream(*this);
  stream.submit(
      [&](cl::Event* event) { stream.queue.enqueueFillBuffer(buffer, cl_uchar{0}, bytes - 1, 1, nullptr, event); });
  stream.finish();
  return buffer;
}

// Drivers pin the host memory that they allocate for a buffer, and copy from its mapping directly.
void* Device::pin(Index bytes) {
  const cl::Buffer buffer(context(), CL_MEM_ALLOC_HOST_PTR, bytes);
  void* address = Stream(*this).queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes);
  const std::lock_guard lock(pinned_mutex_);
  pinned_[address] = buffer;
  return address;
}

void Device::unpin(void* address) {
  std::unique_lock lock(pinned_mutex_);
  const auto entry = pinned_.extract(address);
  lock.unlock();
  Stream stream(*this);
  stream.queue.enqueueUnmapMemObject(entry.mapped(), address);
  stream.finish();
}

}  // namespace tilemul::internal::opencl
