#include "cpu/kernels/narrow/table.hpp"
#include "cpu/kernels/x86/avx2.hpp"

namespace tilemul::internal {
namespace {

struct Avx2Narrow : Avx2 {
  template <class Halves>
  [[gnu::always_inline]] static __m256 from_float16(Halves halves) {
    return _mm256_cvtph_ps(reinterpret_cast<__m128i>(halves));
  }
  [[gnu::always_inline]] static __m128i to_float16(__m256 floats) {
    return _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT);
  }

  template <class Word>
  [[gnu::always_inline]] static Word dot16(Word sums, Word w, Word x) {
    return in_order(sums + reinterpret_cast<Word>(_mm256_madd_epi16(bits(w), bits(x))));
  }

  // It saturates, so it serves only weights of 4 bits. Those of 8 are widened for dot16, which on Zen is as fast.
  template <class Word>
  [[gnu::always_inline]] static Word dot8_short(Word sums, Word w, Word x) {
    return in_order(reinterpret_cast<Word>(_mm256_add_epi16(bits(sums), _mm256_maddubs_epi16(bits(w), bits(x)))));
  }

 private:
  template <class Word>
  [[gnu::always_inline]] static __m256i bits(Word word) {
    return reinterpret_cast<__m256i>(word);
  }

  /// Else the compiler regroups integer sums, does all products first, and spills them.
  template <class Word>
  [[gnu::always_inline]] static Word in_order(Word sums) {
    asm volatile("" : "+x"(sums));
    return sums;
  }
};

}  // namespace

extern constinit const NarrowSet avx2_narrow_set = {
    "avx2",
    make_narrow_kernels<Avx2Narrow>(),
    {make_dot_kernel<Avx2Narrow, Type::int16, Type::int16>(), make_dot_kernel<Avx2Narrow, Type::uint8, Type::int16>(),
     make_dot_kernel<Avx2Narrow, Type::uint4, Type::int8>()}};

}  // namespace tilemul::internal
