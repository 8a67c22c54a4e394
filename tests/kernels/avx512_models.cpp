// The narrow kernels of AVX-512, VNNI, BF16 and AMX on any x86 CPU with AVX2. SIMDe and models stand in for the
// instructions, and this file for the table.
#include "avx512_simde.hpp"

#include <simde/x86/avx512/add.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>
#include <simde/x86/avx512/madd.h>
#include <simde/x86/avx512/maddubs.h>

#include <bit>

#include "amx_model.hpp"
#include "kernels/instruction_sets.hpp"
#include "kernels/x86/amx.hpp"
#include "runtime/cpu.hpp"

namespace {

struct Pair {
  __m256 low, high;
};

// SIMDe 0.7 has no conversions of float16 at this width, and misspells the alias of vpmaddwd.
__m512 from_halves(__m256i halves) {
  return std::bit_cast<__m512>(
      Pair{_mm256_cvtph_ps(_mm256_castsi256_si128(halves)), _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1))});
}

template <int rounding>
__m256i to_halves(__m512 floats) {
  const auto [low, high] = std::bit_cast<Pair>(floats);
  return _mm256_set_m128i(_mm256_cvtps_ph(high, rounding), _mm256_cvtps_ph(low, rounding));
}

// Intel defines vdpbf16ps as fused multiply-adds of the odd halves and then the even ones, under an MXCSR of its own.
__m512 vdpbf16ps(__m512 sums, __m512bh a, __m512bh b) {
  using Words = std::uint32_t __attribute__((vector_size(sizeof(Pair))));
  const unsigned callers = _mm_getcsr();
  _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_NEAREST | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  for (const int shift : {0, 16}) {
    const auto half = [&](__m512bh pairs) {
      return std::bit_cast<__m512>(std::bit_cast<Words>(pairs) << shift & 0xffff0000);
    };
    sums = _mm512_fmadd_ps(half(a), half(b), sums);
  }
  _mm_setcsr(callers);
  return sums;
}

}  // namespace

#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#undef _mm512_maskz_cvtps_ph
#define _mm512_maskz_cvtph_ps(all, halves) from_halves(halves)
#define _mm512_maskz_cvtps_ph(all, floats, rounding) to_halves<rounding>(floats)
#define _mm512_dpbf16_ps vdpbf16ps
#undef _mm256_dpbusd_avx_epi32
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#undef _mm256_dpwssd_avx_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32

// NOLINTBEGIN(bugprone-suspicious-include)
#include "kernels/x86/avx2_vnni.cpp"
#include "kernels/x86/avx512_bf16.cpp"
#include "kernels/x86/avx512_narrow.cpp"
#include "kernels/x86/avx512_vnni.cpp"
// NOLINTEND(bugprone-suspicious-include)

namespace tilemul::internal {

extern const BlasSet avx2_set, portable_set;
extern const NarrowSet avx2_narrow, portable_narrow;

InstructionSets instruction_sets() {
  static constexpr NarrowSet amx_narrow = make_amx_set<test::AmxModel>();
  static constexpr InstructionSet table[] = {{"amx", has_avx2, nullptr, &amx_narrow, false, test::AmxModel::request},
                                             {"avx512_bf16", has_avx2, nullptr, &avx512_bf16_narrow},
                                             {"avx512_vnni", has_avx2, nullptr, &avx512_vnni_narrow},
                                             {"avx512", has_avx2, &avx2_set, &avx512_narrow},
                                             {"avx_vnni", has_avx2, nullptr, &avx_vnni_narrow},
                                             {"avx2", has_avx2, &avx2_set, &avx2_narrow, true},
                                             {"portable", always, &portable_set, &portable_narrow, true}};
  return table;
}

}  // namespace tilemul::internal
