// VNNI's dot products on 256 bits, for CPUs that have them without AVX-512.
#include "kernels/generic/narrow/dot_tile.hpp"
#include "kernels/x86/avx2.hpp"

namespace tilemul::internal {
namespace {

struct AvxVnni : Avx2 {
  static constexpr const char* name = "avx_vnni";
  using Word = Lanes<Avx2>::Word;

  [[gnu::always_inline]] static Word dot16(Word sums, Word w, Word x) {
    return in_order(_mm256_dpwssd_avx_epi32(bits(sums), bits(w), bits(x)));
  }
  [[gnu::always_inline]] static Word dot8(Word sums, Word w, Word x) {
    return in_order(_mm256_dpbusd_avx_epi32(bits(sums), bits(w), bits(x)));
  }

 private:
  [[gnu::always_inline]] static __m256i bits(Word word) { return reinterpret_cast<__m256i>(word); }

  /// Else the compiler reorders the steps of a tile, and spills what it has loaded early.
  [[gnu::always_inline]] static Word in_order(__m256i sums) {
    asm volatile("" : "+x"(sums));
    return reinterpret_cast<Word>(sums);
  }
};

}  // namespace

extern constinit const NarrowSet avx_vnni_narrow = {
    {},
    {make_dot_kernel<AvxVnni, Type::int16, Type::int16>(), make_dot_kernel<AvxVnni, Type::uint8, Type::int8>(),
     make_dot_kernel<AvxVnni, Type::uint4, Type::int8>()}};

}  // namespace tilemul::internal
