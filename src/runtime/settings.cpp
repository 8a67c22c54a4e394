#include "runtime/settings.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <string_view>

#include "runtime/host_threads.hpp"
#include "runtime/machine.hpp"

namespace tilemul::internal {
namespace {

constinit std::atomic<int> chosen_threads = 0, blas_threads = 0;

bool read_switch(const char* name) {
  const char* text = variable(name);
  if (text == nullptr || std::string_view(text) == "0") return false;
  if (std::string_view(text) == "1") return true;
  warn("%s is '%s', but must be 0 or 1; ignoring it", name, text);
  return false;
}

int read_integer_bits() {
  const char* text = variable("TILEMUL_INTEGER_BITS");
  if (text == nullptr) return 0;
  if (std::string_view(text) == "32") return 32;
  if (std::string_view(text) == "64") return 64;
  warn("TILEMUL_INTEGER_BITS is '%s', but must be 32 or 64; ignoring it", text);
  return 0;
}

}  // namespace

Settings read_settings() {
  const char* own = variable("TILEMUL_NUM_THREADS");
  if (own != nullptr && count_in("TILEMUL_NUM_THREADS") == 0)
    warn("TILEMUL_NUM_THREADS is '%s', but must be a positive number; ignoring it", own);
  Settings read{named_threads(),
                count_in("TILEMUL_NUM_THREADS") != 0,
                read_switch("TILEMUL_BATCH_INVARIANT"),
                read_switch("TILEMUL_PIN"),
                read_switch("TILEMUL_VERBOSE"),
                read_integer_bits(),
                read_switch("TILEMUL_VERIFY"),
                read_switch("TILEMUL_FAST")};
  if (read.fast && read.batch_invariant) {
    warn("TILEMUL_FAST would undo TILEMUL_BATCH_INVARIANT; ignoring it");
    read.fast = false;
  }
  if (const char* device = variable("TILEMUL_DEVICE"); device != nullptr && std::string_view(device) != "cpu")
    static_cast<void>(std::snprintf(read.device, sizeof(read.device), "%s", device));
  return read;
}

int thread_limit(int requested) {
  if (requested == 0) requested = chosen_threads.load(std::memory_order_relaxed);
  if (requested == 0) requested = std::min(tilemul_private_get_blas_threads(), host_thread_limit());
  return std::min(requested, max_threads);
}

void set_default_threads(int threads) { chosen_threads.store(threads, std::memory_order_relaxed); }

int tilemul_private_get_blas_threads() {
  if (const int threads = blas_threads.load(std::memory_order_relaxed); threads > 0) return threads;
  return settings().threads != 0 ? settings().threads : usable_cpus();
}

void tilemul_private_set_blas_threads(int threads) { blas_threads.store(threads, std::memory_order_relaxed); }

}  // namespace tilemul::internal
