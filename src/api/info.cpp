// What the C API tells of the library and the machine.
#include "api/check.hpp"
#include "cpu/layers/weights.hpp"
#include "cpu/roofline.hpp"
#include "kernels/select.hpp"
#include "runtime/executor.hpp"
#include "runtime/machine.hpp"
#include "runtime/settings.hpp"
#include "tilemul/inference.h"

// Such flags may come from CXXFLAGS or from a parent project. Every file gets them, so one can object for all.
#if __FINITE_MATH_ONLY__ || defined(__FAST_MATH__) || defined(__NO_SIGNED_ZEROS__) || defined(__RECIPROCAL_MATH__)
#error "tilemul's bits need IEEE arithmetic: build it without -Ofast, -ffast-math or their parts"
#endif

using namespace tilemul::internal;
using namespace tilemul::internal::api;

tilemul_status tilemul_get_info(tilemul_info* info) {
  if (!Checker("get_info").sized("info", info)) return TILEMUL_INVALID_ARGUMENT;
  *info = {sizeof(*info),
           thread_limit(),
           TILEMUL_VERSION,
           tile_kernels(Type::float32).isa,
           supported_isas(),
           usable_cpus(),
           settings().batch_invariant ? 1 : 0,
           caches().l1,
           caches().l2,
           caches().l3};
  return TILEMUL_OK;
}

const char* tilemul_get_isa(tilemul_type type) {
  if (!is_known(type) || type == TILEMUL_INT32) return nullptr;
  const Type element = type_from(type);
  if (!is_narrow(element)) return tile_kernels(element).isa;
  const WordKernel* kernel = expected_word_kernel(stored_type(element), element);
  return kernel != nullptr ? kernel->name : narrow_kernels().isa;
}

const char* tilemul_get_narrow_isa(int index) {
  for (const InstructionSet& set : instruction_sets())
    if (index >= 0 && set.supported() && index-- == 0) return set.name;
  return nullptr;
}

int tilemul_count_faulty_kernels() { return faulty_kernels; }

int tilemul_get_num_threads() { return thread_limit(); }

tilemul_status tilemul_set_num_threads(int threads) {
  if (!Checker("set_num_threads").not_negative("threads", threads)) return TILEMUL_INVALID_ARGUMENT;
  set_default_threads(threads);
  return TILEMUL_OK;
}

namespace {

bool is_valid(const char* routine, const tilemul_executor* executor) {
  Checker check(routine);
  return executor == nullptr ||
         (check.sized("executor", executor) && check.require(executor->run != nullptr, "executor.run is null"));
}

}  // namespace

tilemul_status tilemul_set_executor(const tilemul_executor* executor) {
  if (!is_valid("set_executor", executor)) return TILEMUL_INVALID_ARGUMENT;
  lent_executor.store(executor, std::memory_order_release);
  return TILEMUL_OK;
}

tilemul_status tilemul_set_thread_executor(const tilemul_executor* executor) {
  if (!is_valid("set_thread_executor", executor)) return TILEMUL_INVALID_ARGUMENT;
  thread_executor = executor;
  return TILEMUL_OK;
}

const tilemul_executor* tilemul_get_executor() { return lent_executor.load(std::memory_order_acquire); }

tilemul_status tilemul_measure_roofline(tilemul_roofline* roofline) {
  Checker check("measure_roofline");
  if (!check.sized("roofline", roofline) || !check.not_negative("threads", roofline->threads))
    return TILEMUL_INVALID_ARGUMENT;
  const int threads = thread_limit(roofline->threads);
  const auto [l1, l2, l3] = caches();
  const tilemul_roofline measured{sizeof(measured),
                                  threads,
                                  cpu::measure_flops(Type::float32, threads),
                                  cpu::measure_flops(Type::float64, threads),
                                  cpu::measure_bandwidth(l2 / 2, threads),
                                  cpu::measure_bandwidth(std::max(2 * l2, l3 / 4 / threads), threads),
                                  cpu::measure_bandwidth(std::max(4 * l2, 4 * l3 / threads), threads)};
  if (measured.l2_bandwidth == 0 || measured.l3_bandwidth == 0 || measured.memory_bandwidth == 0)
    return fail(TILEMUL_OUT_OF_MEMORY, "measure_roofline: no memory to read");
  *roofline = measured;
  return TILEMUL_OK;
}

// AddressSanitizer's shared runtime ends a program if another library comes before it, since that might replace malloc.
// We replace nothing that it intercepts. It finds this function only when we do come first, as under a preload.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default"), gnu::no_sanitize_address]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
