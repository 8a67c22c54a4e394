// What differs between CPU architectures outside the kernels: feature bits, and how to spin.
#pragma once

namespace tilemul::internal {

#if defined(__x86_64__)

// The compiler's test covers the operating system's support for the wider registers too.
inline bool has_avx2() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
inline bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512dq");
}
inline void spin_pause() { __builtin_ia32_pause(); }

#else

inline void spin_pause() {}

#endif

}  // namespace tilemul::internal
