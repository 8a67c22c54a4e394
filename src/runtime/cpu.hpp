// What differs between CPU architectures outside the kernels: feature bits, and how to spin.
#pragma once

#include <sys/auxv.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace tilemul::internal {

inline bool always() { return true; }

#if defined(__x86_64__)

struct VectorFeatures {
  unsigned basic, b, c, d;  // ecx of leaf 1, and the registers of leaf 7
  unsigned later;           // eax of its subleaf 1
};

/// None unless there is FMA, and the operating system saves these parts of the registers. The compiler's own test would
/// do, but that it finds no feature on a CPU whose vendor it does not know.
inline VectorFeatures vector_features(unsigned register_state) {
  unsigned a = 0, b = 0, c = 0, d = 0, basic = 0;
  constexpr unsigned needed = bit_OSXSAVE | bit_AVX | bit_FMA;
  if (__get_cpuid(1, &a, &b, &basic, &d) == 0 || (basic & needed) != needed) return {};
  asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  if ((a & register_state) != register_state || __get_cpuid_count(7, 0, &a, &b, &c, &d) == 0) return {};
  VectorFeatures features{basic, b, c, d, 0};
  if (a >= 1) __cpuid_count(7, 1, features.later, b, c, d);
  return features;
}

inline constexpr unsigned ymm_state = 0x06, zmm_state = 0xe6, tile_state = 0x60000;
inline constexpr unsigned avx_vnni_bit = 1U << 4, avx512_bf16_bit = 1U << 5;

inline bool has_avx2() {
  const VectorFeatures features = vector_features(ymm_state);
  return (features.b & bit_AVX2) != 0 && (features.basic & bit_F16C) != 0;
}
inline bool has_avx_vnni() { return has_avx2() && (vector_features(ymm_state).later & avx_vnni_bit) != 0; }
inline bool has_avx512() {
  constexpr unsigned needed = bit_AVX2 | bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW;
  return (vector_features(zmm_state).b & needed) == needed;
}
inline bool has_avx512_vnni() { return has_avx512() && (vector_features(zmm_state).c & bit_AVX512VNNI) != 0; }

/// vdpbf16ps does twice the work of the float32 multiply-adds in a cycle on Zen 4 and 5, but half on Sapphire Rapids.
inline bool has_fast_avx512_bf16() {
  unsigned vendor = 0;
  __get_cpuid_max(0, &vendor);
  return vendor != signature_INTEL_ebx && has_avx512() && (vector_features(zmm_state).later & avx512_bf16_bit) != 0;
}

inline bool has_amx() {
  constexpr unsigned needed = 1U << 22 | 1U << 24 | 1U << 25;  // BF16, TILE and INT8, which compilers name differently
  return has_avx512() && (vector_features(tile_state).d & needed) == needed;
}

/// For all threads, and for children that fork. Linux refuses before 5.16, and while any thread has an alternate signal
/// stack too small for the tiles; once it has agreed, sigaltstack refuses such a stack.
inline bool request_amx() {
  constexpr int request_permission = 0x1023, tile_data = 18;  // ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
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

inline bool has_dotprod() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
inline bool has_i8mm() { return (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0; }
inline bool has_bf16() { return (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0; }

// On most cores `yield` takes no time at all.
inline void spin_pause() { asm volatile("isb"); }

#else

inline void spin_pause() {}

#endif

}  // namespace tilemul::internal
