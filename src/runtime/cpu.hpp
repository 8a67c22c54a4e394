// What differs between CPU architectures outside the kernels: feature bits, and how to spin.
#pragma once

#include <sys/auxv.h>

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

#elif defined(__powerpc64__)

// A POWER10 in a partition that runs in POWER9 mode reports neither bit.
inline bool has_mma() {
  constexpr unsigned long needed = PPC_FEATURE2_ARCH_3_1 | PPC_FEATURE2_MMA;
  return (getauxval(AT_HWCAP2) & needed) == needed;
}
// A moment at low priority gives the core's issue slots to its other hardware threads.
inline void spin_pause() { asm volatile("or 1, 1, 1; or 2, 2, 2"); }

#elif defined(__aarch64__)

// On most cores `yield` takes no time at all.
inline void spin_pause() { asm volatile("isb"); }

#else

inline void spin_pause() {}

#endif

}  // namespace tilemul::internal
