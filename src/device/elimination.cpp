// Decides where an elimination runs.
#include "device/route.hpp"
#include "device/share.hpp"
#include "device/trailing.hpp"
#include "runtime/thread.hpp"

namespace tilemul::internal::device {
namespace {

/// With fewer right-hand sides, sending the triangle takes longer than using it.
constexpr Index least_rows = run_length / 2;

/// One of the same type and about as much work.
Product product_like(const Elimination& job) {
  const Index depth = job.size() / (job.kind == Elimination::solve ? 2 : 3);
  const View none{};
  return product_of({job.a.type, job.a.rows, job.a.columns, depth, 1, 1, none, none, job.a.view, job.threads}, {});
}

/// The estimate leaves out the panels, beside which the CPU's other threads have nothing to do. So it wants a margin.
bool gains(Device& device, const Elimination& job, const Product& product) {
  Rates own, cpu;
  if (Error error; !measure(&device, product, own, error) || !measure(nullptr, product, cpu, error)) return false;
  constexpr double trips = 2, waits_for_a_run = 8, least_gain = 2;
  constexpr double exchange_seconds = 6e-6;  // two small copies
  const auto bytes = static_cast<double>(job.a.rows * job.a.columns * size_of(job.a.type));
  const auto runs = static_cast<double>(ceil_div(job.size(), run_length));
  const double seconds = product.flops() / own.flops + trips * bytes / own.bandwidth +
                         waits_for_a_run * runs * own.latency +
                         (job.kind == Elimination::lu ? runs * run_length * exchange_seconds : 0);
  return least_gain * seconds < product.flops() / cpu.flops;
}

/// The first device that is fit, and that was named or is worth it.
[[gnu::noinline]] Device* choose_home(const Elimination& job, const char* devices) {
  const Product product = product_like(job);
  Places places;
  bool named = false;
  Error setback;
  if (choose(product, devices, places, named, setback)) {
    for (Device* device : places) {
      if (device == nullptr) continue;
      if (Error error; !admit(*device, product, error)) {
        device->failures.add(1);
        setback.set(error);
      } else if (named || gains(*device, job, product)) {
        return device;
      }
    }
  }
  if (!setback.ok() && !places.has(nullptr)) warn_of_fallback(setback);
  return nullptr;
}

}  // namespace

bool divert(const Elimination& elimination, Trailing::Step step, const void* context) {
  if (elimination.size() <= run_length || elimination.a.rows < least_rows) return false;
  Elimination job = elimination;
  job.threads = thread_limit(job.threads);
  const Route route = default_route();
  Device* const home = choose_home(job, route.devices);
  if (home == nullptr) return false;

  std::atomic<bool> abandoned = false;
  // Verification needs each product's operands and result on the host.
  auto work = [&] { Trailing(job, route.verify ? nullptr : home).eliminate(step, context, abandoned); };
  Aside aside;
  const OnJump wait([&] {
    abandoned = true;
    aside.join();
  });
  aside.start(work);
  aside.join();
  return true;
}

}  // namespace tilemul::internal::device
