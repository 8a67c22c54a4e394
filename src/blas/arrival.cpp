#include "blas/arrival.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "device/route.hpp"
#include "runtime/host_threads.hpp"
#include "runtime/settings.hpp"
#include "runtime/trace.hpp"

namespace tilemul::internal::blas {
namespace {

enum class Callers : std::uint8_t { unknown, narrow, mixed };
constinit std::atomic<Callers> callers = Callers::unknown;
constinit std::atomic<bool> met_host = false;

/// Calls isamax, which every BLAS has and we do not, with a count that is 2 in 32 bits and negative in 64.
bool is_wide_blas(void* library) {
  using Isamax = int(const std::int64_t*, const float*, const std::int64_t*);
  const std::int64_t count = 2 - (std::int64_t{1} << 32);
  const std::int64_t step = 1;
  const std::array<float, 2> x{0, 1};
  auto* isamax = reinterpret_cast<Isamax*>(dlsym(library, "isamax_"));
  return isamax != nullptr && isamax(&count, x.data(), &step) == 0;
}

/// Looks where the loader would: in the global scope, then among the dependencies of the caller's library.
bool has_wide_blas(const void* caller) {
  if (dlsym(RTLD_DEFAULT, "isamax_") != nullptr) return is_wide_blas(RTLD_DEFAULT);
  Dl_info symbol;
  link_map* object = nullptr;
  if (dladdr1(caller, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return false;
  void* library = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return false;
  const bool wide = is_wide_blas(library);
  dlclose(library);
  return wide;
}

/// Remembers the answer for each call site, with no lock: we may be called under the loader's own.
bool is_wide(const void* caller) {
  static constinit std::array<std::atomic<std::uintptr_t>, 4096> sites{};  // twice the address, plus the answer
  const auto address = reinterpret_cast<std::uintptr_t>(caller);
  std::atomic<std::uintptr_t>* slot = nullptr;
  for (std::size_t probe = 0; probe < 16; ++probe) {
    slot = &sites[(address / 4 + probe) % sites.size()];
    const std::uintptr_t site = slot->load(std::memory_order_relaxed);
    if (site / 2 == address) return site % 2 != 0;
    if (site == 0) break;
  }
  const bool wide = has_wide_blas(caller);
  dlerror();  // our failed searches are not the program's errors
  slot->store(2 * address + (wide ? 1 : 0), std::memory_order_relaxed);
  return wide;
}

/// Misreading a wide integer as narrow is harmless below 2^31, but the opposite reads garbage. So the first caller can
/// settle that all are narrow, and otherwise each must prove that it is wide.
bool passes_wide_integers(const void* caller) {
  Callers known = callers.load(std::memory_order_relaxed);
  if (known == Callers::narrow) return false;
  const int bits = settings().integer_bits;
  const bool wide = bits != 0 ? bits == 64 : is_wide(caller);
  if (known == Callers::unknown && callers.compare_exchange_strong(known, wide ? Callers::mixed : Callers::narrow))
    plain_calls_are_usual.store(!wide && !tracing() && !device::default_route().diverts(), std::memory_order_relaxed);
  return wide;
}

}  // namespace

constinit std::atomic<bool> plain_calls_are_usual = false;

Arrival arrive(const Convention& convention, const void* caller) {
  if (!met_host.load(std::memory_order_relaxed) && !met_host.exchange(true)) follow_host_threads();
  const Integers integers = convention.integers;
  return {integers == Integers::of_caller ? passes_wide_integers(caller) : integers == Integers::wide, tracing(),
          device::default_route().diverts()};
}

}  // namespace tilemul::internal::blas
