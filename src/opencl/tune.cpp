#include "opencl/tune.hpp"

#include <cstdio>
#include <random>

#include "opencl/cache.hpp"
#include "runtime/clock.hpp"

namespace tilemul::internal::opencl {
namespace {

// A product of random matrices, on the host and on the device. A and B share their memory.
class Trial {
 public:
  Trial(Device& device, tilemul_type type, Index m, Index n, Index k) : stream_(device) {
    const Type element = type_from(type);
    operands_.resize(std::max(m, n) * k * size_of(element));
    output_bytes_ = m * n * size_of(element);
    is_single(element) ? fill<float>() : fill<double>();
    inputs_ = {device.context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, operands_.size(), operands_.data()};
    output_ = {device.context(), CL_MEM_READ_WRITE, output_bytes_};
    const auto matrix = [&](cl_mem memory, Index rows) {
      return tilemul_plugin_matrix{memory, 0, 1, rows, 0, type, 0, 0};
    };
    product_ = {m,  n,  k, 1, {1, 0}, {0, 0}, matrix(inputs_(), m), matrix(inputs_(), k), matrix(output_(), m),
                {}, {}, 0, 0};
    flops_ = 2.0 * parts_of(element) * parts_of(element) * m * n * k;
  }

  double seconds(Kernel& kernel) {
    const double start = now();
    kernel.multiply(stream_, product_);
    stream_.finish();
    return now() - start;
  }
  double gflops(Kernel& kernel) { return 1e-9 * flops_ / seconds(kernel); }

  bool has_right_bits(Kernel& kernel) {
    std::vector<std::byte> found(output_bytes_), expected(output_bytes_);
    stream_.queue.enqueueWriteBuffer(output_, CL_TRUE, 0, output_bytes_, found.data());
    seconds(kernel);
    stream_.queue.enqueueReadBuffer(output_, CL_TRUE, 0, output_bytes_, found.data());
    Product on_host = product_;
    on_host.a.memory = on_host.b.memory = operands_.data();
    on_host.c.memory = expected.data();
    return host->reference(&on_host) == TILEMUL_PLUGIN_OK && found == expected;
  }

 private:
  template <class Real>
  void fill() {
    std::minstd_rand engine;
    std::generate_n(reinterpret_cast<Real*>(operands_.data()), operands_.size() / sizeof(Real),
                    [&] { return std::uniform_real_distribution<Real>(-1, 1)(engine); });
  }

  Stream stream_;
  std::vector<std::byte> operands_;
  std::size_t output_bytes_;
  cl::Buffer inputs_, output_;
  Product product_{};
  double flops_;
};

// The smallest cube that takes long enough to time well, if the device's memory allows.
Index trial_size(Device& device, tilemul_type type, Kernel& kernel) {
  const Index most_bytes = std::min(device.description().largest_allocation, device.description().memory_bytes / 8);
  Index size = 128;
  for (; size < 4096 && 4 * size * size * size_of(type_from(type)) <= most_bytes; size *= 2) {
    Trial trial(device, type, size, size, size);
    if (std::min(trial.seconds(kernel), trial.seconds(kernel)) > 0.01) break;
  }
  return size;
}

std::string line(double gflops, const Kernel& kernel) {
  std::array<char, 32> rate{};
  std::snprintf(rate.data(), rate.size(), "%8.1f GFLOP/s  ", gflops);
  return rate.data() + kernel.parameters().text();
}

}  // namespace

void tune(Device& device, tilemul_type type, double seconds, const std::function<void(const std::string&)>& report) {
  const double deadline = now() + seconds;
  const Type element = type_from(type);
  std::shared_ptr<Kernel> best = device.kernel(element);
  Trial ragged(device, type, 301, 133, 275);
  if (!ragged.has_right_bits(*best)) unsupported("its bits differ from the CPU's");
  const Index size = trial_size(device, type, *best);
  Trial cube(device, type, size, size, size);
  report(line(std::max(cube.gflops(*best), cube.gflops(*best)), *best) + " (in use; timed on " + std::to_string(size) +
         " cubed)");

  std::vector<Parameters> untried = candidates(device.limits(), element);
  const auto distance = [&](const Parameters& each) { return each.distance(best->parameters()); };
  std::erase_if(untried, [&](const Parameters& each) { return distance(each) == 0; });
  // At least one is tried, however long the start took.
  for (bool in_time = true; in_time && !untried.empty(); in_time = now() < deadline) {
    const auto nearest = std::ranges::min_element(untried, {}, distance);
    const Parameters parameters = *nearest;
    untried.erase(nearest);
    const std::shared_ptr<Kernel> rival = device.build(element, parameters, false);
    if (!rival->fits(device.handle())) continue;
    if (!ragged.has_right_bits(*rival)) {
      report("      wrong bits  " + parameters.text());
      continue;
    }
    // Clocks drift, so the two take turns. A gain within the noise does not count.
    double to_beat = 0, rate = 0;
    for (int turn = 0; turn < 5; ++turn) {
      to_beat = std::max(to_beat, cube.gflops(*best));
      rate = std::max(rate, cube.gflops(*rival));
    }
    if (rate > 1.03 * to_beat) best = rival;
    report(line(rate, *rival) + (best == rival ? " (faster)" : ""));
  }
  if (!device.adopt(element, best))
    throw Error{TILEMUL_PLUGIN_FAILED,
                "cannot write to the folder '" + cache_folder() + "'; set TILEMUL_CACHE_DIR to another"};
  report("kept " + best->parameters().text());
}

}  // namespace tilemul::internal::opencl
