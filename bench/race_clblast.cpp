// Square products on an OpenCL device's own memory: tilemul against CLBlast, in turns, with both results checked.
// A call's time includes all its packing, and waiting for it. Usage: race_clblast [NUMBER OF THE DEVICE [SIZE ...]]
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/operand.hpp"
#include "duel.hpp"
#include "tilemul/device.hpp"

namespace tilemul::cli {
namespace {

constexpr int rounds = 5;
constexpr double turn_seconds = 0.1;

void require(int status) {
  if (status != 0) throw std::runtime_error("OpenCL or CLBlast reports error " + std::to_string(status));
}

// A queue for CLBlast, on the first device of this model. It lasts as long as the program.
struct Peer {
  explicit Peer(const std::string& model) {
    std::array<cl_platform_id, 16> platforms{};
    require(clGetPlatformIDs(platforms.size(), platforms.data(), nullptr));
    for (cl_platform_id platform : platforms) {
      std::array<cl_device_id, 64> devices{};
      if (platform != nullptr) clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
      for (cl_device_id device : devices) {
        std::array<char, 256> name{};
        if (device != nullptr) clGetDeviceInfo(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr);
        if (name.data() != model) continue;
        context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
        queue = clCreateCommandQueue(context, device, 0, nullptr);
        return;
      }
    }
    throw std::runtime_error("OpenCL lists no " + model);
  }

  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

template <class T>
void race(const tilemul_device_info& device, Peer& peer, Index n, double peak, auto peer_gemm) {
  const std::array<Operand<T>, 3> host{{{n, n, 'N', {}}, {n, n, 'N', {}}, {n, n, 'N', {}}}};
  const Stream stream(device.name);
  std::array<std::shared_ptr<T>, 3> own;
  std::array<cl_mem, 3> other{};
  for (int i = 0; i < 3; ++i) {
    own[i] = stream.allocate<T>(n * n);
    stream.upload(own[i].get(), host[i].data(), n * n);
    other[i] = clCreateBuffer(peer.context, CL_MEM_COPY_HOST_PTR, n * n * sizeof(T), host[i].data(), nullptr);
  }

  const auto ours = [&](Index calls) {
    const auto view = [&](int i) { return column_major(own[i].get(), n, n); };
    for (Index call = 0; call < calls; ++call) stream.gemm(1, view(0), view(1), 0, view(2));
    stream.synchronize();
  };
  const auto theirs = [&](Index calls) {
    for (Index call = 0; call < calls; ++call)
      require(peer_gemm(CLBlastLayoutColMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n, {1}, other[0], 0, n,
                        other[1], 0, n, {}, other[2], 0, n, &peer.queue, nullptr));
    require(clFinish(peer.queue));
  };
  const auto check = [&] { require_product(host[0].view(), host[1].view(), host[2].view()); };
  ours(1);
  stream.download(host[2].data(), own[2].get(), n * n);
  stream.synchronize();
  check();
  theirs(1);
  require(
      clEnqueueReadBuffer(peer.queue, other[2], CL_TRUE, 0, n * n * sizeof(T), host[2].data(), 0, nullptr, nullptr));
  check();

  const Duel seconds = duel(ours, theirs, rounds, turn_seconds);
  for (cl_mem memory : other) clReleaseMemObject(memory);

  const double gflop = (is_complex<T> ? 8e-9 : 2e-9) * n * n * n;
  std::printf("%-10s %5ld %9.1f %9.1f %6.2f", tilemul_type_name(type_of<T>), n, gflop / seconds.ours,
              gflop / seconds.theirs, seconds.ratio());
  if (peak > 0) std::printf(" %7.0f%%", 100 * gflop / seconds.ours / peak);
  std::printf("\n");
  std::fflush(stdout);
}

}  // namespace
}  // namespace tilemul::cli

int main(int argc, char** argv) try {
  using namespace tilemul::cli;
  const tilemul_device_info device = tilemul::device_info(std::string("opencl:") + (argc > 1 ? argv[1] : "0"));
  std::vector<tilemul::Index> sizes;
  for (int i = 2; i < argc; ++i) sizes.push_back(std::max(1, std::stoi(argv[i])));
  if (sizes.empty()) sizes = {512, 1000, 1024, 2048};
  Peer peer(device.model);
  // A disturbed measurement of the peak would flatter us, so the highest counts.
  double single_peak = 0, double_peak = 0;
  for (int round = 0; round < rounds && device.is_host_cpu != 0; ++round) {
    const tilemul_roofline roofline = tilemul::measure_roofline(tilemul::info().usable_cpus);
    single_peak = std::max(single_peak, 1e-9 * roofline.float32_flops);
    double_peak = std::max(double_peak, 1e-9 * roofline.float64_flops);
  }
  std::printf("%s", device.model);
  if (single_peak > 0) std::printf("; measured FMA peak %.1f (fp32) and %.1f (fp64)", single_peak, double_peak);
  std::printf("\nGFLOP/s        n   tilemul   CLBlast  ratio%s\n", single_peak > 0 ? "  of peak" : "");
  const auto race_all = [&]<class T>(T, double peak, auto peer_gemm) {
    if ((device.types >> tilemul::type_of<T> & 1) == 0) return;
    for (const tilemul::Index n : sizes) race<T>(device, peer, n, peak, peer_gemm);
  };
  race_all(float{}, single_peak, CLBlastSgemm);
  race_all(double{}, double_peak, CLBlastDgemm);
  race_all(std::complex<float>{}, single_peak, CLBlastCgemm);
  race_all(std::complex<double>{}, double_peak, CLBlastZgemm);
} catch (const std::exception& error) {
  std::fprintf(stderr, "race_clblast: %s\n", error.what());
  return 1;
}
