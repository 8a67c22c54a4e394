#include "runtime/settings.hpp"

#include <algorithm>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "runtime/machine.hpp"

namespace tilemul::internal {
namespace {

constinit std::atomic<int> chosen_threads = 0;

/// 0 unless the text is a positive number. OpenMP lists a count for each level of nesting; the first is ours.
int parse_count(const char* text) {
  if (text == nullptr) return 0;
  char* end = nullptr;
  const long count = std::strtol(text, &end, 10);
  while (*end == ' ') ++end;
  return *end == '\0' || *end == ',' ? static_cast<int>(std::clamp<long>(count, 0, max_threads)) : 0;
}

bool read_switch(const char* name) {
  const char* text = variable(name);
  if (text == nullptr || std::string_view(text) == "0") return false;
  if (std::string_view(text) == "1") return true;
  warn("%s is '%s', but must be 0 or 1; ignoring it", name, text);
  return false;
}

}  // namespace

const char* variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr && *text != '\0' ? text : nullptr;
}

Settings read_settings() {
  const char* own = variable("TILEMUL_NUM_THREADS");
  int threads = parse_count(own);
  if (own != nullptr && threads == 0)
    warn("TILEMUL_NUM_THREADS is '%s', but must be a positive number; ignoring it", own);
  if (threads == 0) threads = parse_count(variable("OMP_NUM_THREADS"));
  return {threads, read_switch("TILEMUL_BATCH_INVARIANT"), read_switch("TILEMUL_PIN")};
}

int thread_limit(int requested) {
  if (requested == 0) requested = chosen_threads.load(std::memory_order_relaxed);
  if (requested == 0) requested = settings().threads;
  if (requested == 0) requested = usable_cpus();
  return std::min(requested, max_threads);
}

void set_default_threads(int threads) { chosen_threads.store(threads, std::memory_order_relaxed); }

void warn(const char* format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  static_cast<void>(std::vsnprintf(message, sizeof(message), format, arguments));
  va_end(arguments);
  static_cast<void>(std::fprintf(stderr, "tilemul: %s\n", message));
}

}  // namespace tilemul::internal
