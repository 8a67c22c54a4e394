// The environment's variables, read once at first use, and the default thread count.
#pragma once

#include "runtime/environment.hpp"
#include "runtime/once.hpp"

namespace tilemul::internal {

struct Settings {
  int threads = 0;           // 0 if no variable names a count
  bool own_threads = false;  // the variable is ours, not OpenMP's
  bool batch_invariant = false;
  bool pin = false;
  bool verbose = false;
  int integer_bits = 0;  // of the plain BLAS names; 0 to detect them
  bool verify = false;
  bool fast = false;
  char device[256] = "";  // empty for the CPU
};

Settings read_settings();
inline const Settings& settings() { return Once<read_settings>::get(); }

/// The count for a call that asks for `requested` threads, where 0 is the default.
int thread_limit(int requested = 0);
void set_default_threads(int threads);

/// For libblas.so.3 alone: the count in place of the variables'. Unlike the one above, it yields to OpenMP's limits.
extern "C" [[gnu::visibility("default")]] int tilemul_private_get_blas_threads();
extern "C" [[gnu::visibility("default")]] void tilemul_private_set_blas_threads(int threads);

}  // namespace tilemul::internal
