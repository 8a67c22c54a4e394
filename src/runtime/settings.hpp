// The environment's variables, read once at first use, and the default thread count.
#pragma once

#include "runtime/once.hpp"

namespace tilemul::internal {

inline constexpr int max_threads = 1024;

struct Settings {
  int threads = 0;  // 0 if no variable names a count
  bool batch_invariant = false;
  bool pin = false;
  bool verbose = false;
  int integer_bits = 0;  // of the plain BLAS names; 0 to detect them
  bool verify = false;
  char device[256] = "";  // empty for the CPU
};

Settings read_settings();
inline const Settings& settings() { return Once<read_settings>::get(); }

/// Null if the variable is unset or empty.
const char* variable(const char* name);

/// 0 unless the variable holds a positive number. OpenMP lists a count for each level of nesting; the first is ours.
int count_in(const char* name);

/// The count for a call that asks for `requested` threads, where 0 is the default.
int thread_limit(int requested = 0);
void set_default_threads(int threads);

/// Prints one line to standard error. Only when asked, or for a user's mistake that no status code can report.
[[gnu::format(printf, 1, 2)]] void warn(const char* format, ...);

}  // namespace tilemul::internal
