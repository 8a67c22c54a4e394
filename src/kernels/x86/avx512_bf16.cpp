// vdpbf16ps is two fused multiply-adds, of the odd term and then the even one, that ignore MXCSR and flush subnormals.
#include "kernels/generic/narrow/dot_tile.hpp"
#include "kernels/x86/avx512.hpp"

namespace tilemul::internal {
namespace {

struct Avx512Bf16 : Avx512 {
  static constexpr const char* name = "avx512_bf16";

  template <class Word>
  [[gnu::always_inline]] static Word dot_bfloat16(Word sums, Word w, Word x) {
    return in_order(reinterpret_cast<Word>(_mm512_dpbf16_ps(
        reinterpret_cast<__m512>(sums), reinterpret_cast<__m512bh>(w), reinterpret_cast<__m512bh>(x))));
  }
};

}  // namespace

extern constinit const NarrowSet avx512_bf16_narrow = {{},
                                                       {make_dot_kernel<Avx512Bf16, Type::bfloat16, Type::bfloat16>()}};

}  // namespace tilemul::internal
