// What differs between CPU architectures outside the kernels: feature bits, and how to spin.
#pragma once

#include <sys/auxv.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace tilemul::internal {

#if defined(__x86_64__)

/// The extended feature bits; none unless there is FMA, and the operating system saves these parts of the registers.
/// The compiler's own test would do, but that it finds no feature on a CPU whose vendor it does not know.
inline unsigned vector_features(unsigned register_state) {
  unsigned a = 0, b = 0, c = 0, d = 0;
  constexpr unsigned basics = bit_OSXSAVE | bit_AVX | bit_FMA;
  if (__get_cpuid(1, &a, &b, &c, &d) == 0 || (c & basics) != basics) return 0;
  asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return (a & register_state) == register_state && __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 ? b : 0;
}

inline bool has_avx2() { return (vector_features(0x06) & bit_AVX2) != 0; }
inline bool has_avx512() {
  constexpr unsigned needed = bit_AVX2 | bit_AVX512F | bit_AVX512VL | bit_AVX512DQ;
  return (vector_features(0xe6) & needed) == needed;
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
