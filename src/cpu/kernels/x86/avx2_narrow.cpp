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
  [[gnu::always_inline]] static Word byte_of(Word words, int p) {
    const Word sources = Word{0, 4, 8, 12, 0, 4, 8, 12} + (0x80808000 + p);
    return reinterpret_cast<Word>(
        _mm256_shuffle_epi8(reinterpret_cast<__m256i>(words), reinterpret_cast<__m256i>(sources)));
  }

  // Given intrinsics, the compiler regroups integer sums, does all products first, and spills them.
  template <class Word>
  [[gnu::always_inline]] static Word dot16(Word sums, Word w, Word x) {
    Word products;
    asm volatile("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(w), "x"(x));
    return sums;
  }

  // It saturates, so it serves only weights of 4 bits. Those of 8 are widened for dot16.
  template <class Word>
  [[gnu::always_inline]] static Word dot8_short(Word sums, Word w, Word x) {
    Word products;
    asm volatile("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(w), "x"(x));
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
