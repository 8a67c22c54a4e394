#include "device/trials.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <new>

#include "device/guard.hpp"
#include "device/pipeline.hpp"
#include "runtime/clock.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread.hpp"

namespace tilemul::internal::device {
namespace {

bool run_on(Device* device, const Product& product, Error& error) {
  if (device == nullptr) return multiply_on_cpu(product, product.whole(), error);
  std::array<Box, 3> unfinished;
  return Pipeline(*device, product, false, error).run(product.whole(), unfinished);
}

/// Ragged sizes and two runs. The first row's products are subnormal, and the second row's underflow to -0.
template <class Real>
bool compare_bits(Device& device, Type type, Error& error) {
  constexpr Index m = 37, n = 21, k = run_length + 19;
  const Index parts = parts_of(type);
  const Index element = size_of(type);
  const Index reals = (m * k + k * n + 2 * m * n) * parts;
  const std::unique_ptr<Real[]> memory(new (std::nothrow) Real[reals]);
  if (!memory) return error.set(TILEMUL_OUT_OF_MEMORY, "no memory to check %s", device.name);
  for (Index i = 0; i < reals; ++i) memory[i] = static_cast<Real>(i * i % 8191 - 4095) / 12289;
  Real* const a = memory.get();
  Real* const b = a + m * k * parts;
  Real* const c = b + k * n * parts;
  Real* const expected = c + m * n * parts;
  for (Index p = 0; p < k * parts; ++p) {
    a[p] *= std::numeric_limits<Real>::min();
    a[k * parts + p] = -std::numeric_limits<Real>::denorm_min();
    b[p] = std::abs(b[p]);
  }
  std::fill_n(c, 2 * n * parts, -Real{0});
  std::copy_n(c, m * n * parts, expected);

  const Scalar alpha{0.75, is_complex(type) ? -1.25 : 0};
  const View left{as_bytes(a), k * element, element};
  const View right{as_bytes(b), element, k * element};
  Product product =
      product_of({type, m, n, k, alpha, {1.5, 0}, left, right, {as_bytes(c), n * element, element}, 1}, {});
  if (!run_on(&device, product, error)) return false;
  product.c.view.data = as_bytes(expected);
  run_on(nullptr, product, error);
  (std::memcmp(c, expected, m * n * element) == 0 ? device.admitted : device.rejected) |= bit_of(type);
  return true;
}

/// The best of three times for the product at other sizes, on zeros; the first also builds kernels and fills mirrors.
bool time_on(Device* device, Product product, Index side, Index depth, bool resident, double& best, Error& error) {
  product = {
      side,           side, depth, 1, {1, 0}, {}, product.a, product.b, product.c, {}, {}, {}, product.arithmetic,
      product.threads};
  std::unique_ptr<Buffer> buffers[3];
  int made = 0;
  for (Operand* matrix : {&product.a, &product.b, &product.c}) {
    const auto& buffer = buffers[made++] = Buffer::make(*matrix->type, side, side);
    if (!buffer) return error.set(TILEMUL_OUT_OF_MEMORY, "no memory to measure %s", name_of(device));
    *matrix = {matrix->type, buffer->home(), {}, 0, resident ? buffer.get() : nullptr};
  }
  best = std::numeric_limits<double>::max();
  for (int round = 0; round < 3; ++round) {
    const double start = now();
    if (!run_on(device, product, error)) return false;
    best = std::clamp(now() - start, 1e-9, best);
  }
  return true;
}

bool measure_anew(Device* device, Product product, Rates& rates, Error& error) {
  const Trial trial;
  constexpr Index copied_side = 1024, largest_side = 4096;
  constexpr double long_enough = 3e-3;
  double seconds = 0;
  if (!time_on(device, product, 1, 0, false, rates.latency, error) ||
      !time_on(device, product, copied_side, 0, false, seconds, error))
    return false;
  rates.bandwidth = static_cast<double>(copied_side * copied_side * product.c.element()) / seconds;
  product.count = 1;
  product.c.view.structure = Structure::general;
  seconds = 0;
  for (Index side = 128; side <= largest_side && seconds < std::max(long_enough, 4 * rates.latency); side *= 2) {
    if (!time_on(device, product, side, side, true, seconds, error)) return false;
    product.m = product.n = product.k = side;
    rates.flops = product.flops() / std::max(seconds - rates.latency, seconds / 2);
  }
  return true;
}

}  // namespace

bool has_type(const Device& device, Type type, Error& error) {
  if (device.has(type)) return true;
  char others[128] = "";
  char* end = others;
  for (int other = 0; other < all_type_count; ++other)
    if (device.has(static_cast<Type>(other))) end = stpcpy(stpcpy(end, " "), type_traits[other].name);
  return error.set(TILEMUL_INVALID_ARGUMENT, "%s does not multiply %s, only:%s", device.name, traits(type).name,
                   others);
}

bool admit(Device& device, const Product& product, Error& error) {
  const Type type = *product.a.type;
  if (!has_type(device, type, error) || !has_type(device, *product.b.type, error)) return false;
  if (is_narrow(type) || (device.admitted & bit_of(type)) != 0) return true;
  if ((device.rejected & bit_of(type)) == 0) {
    run_aside([&] {
      const Trial trial;
      const DriverGuard guard;
      (is_single(type) ? compare_bits<float> : compare_bits<double>)(device, type, error);
    });
  }
  return (device.admitted & bit_of(type)) != 0 ||
         error.set(TILEMUL_DEVICE_ERROR, "%s does not give the CPU's bits in %s", device.name, traits(type).name);
}

bool measure(Device* device, const Product& product, Rates& rates, Error& error) {
  static constinit std::mutex measuring;
  static constinit Rates known[most_places][all_type_count];  // the CPU's for one thread
  static constinit std::atomic<std::uint32_t> known_types[most_places]{};
  const Type type = *product.b.type;
  std::atomic<std::uint32_t>& types = known_types[place_of(device)];
  Rates& own = known[place_of(device)][static_cast<int>(type)];
  const auto is_known = [&] { return (types & bit_of(type)) != 0; };
  const double threads = device == nullptr ? thread_limit(product.threads) : 1;
  if (!is_known()) {
    run_aside([&] {
      const std::lock_guard lock(measuring);
      if (is_known() || !measure_anew(device, product, own, error)) return;
      own.flops /= threads;
      types |= bit_of(type);
    });
  }
  if (!is_known()) return false;
  rates = {own.flops * threads, own.bandwidth, own.latency};
  return true;
}

}  // namespace tilemul::internal::device
