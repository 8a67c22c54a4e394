// Arm defines each sum of bfmmla as that of two bfdot in turn. So many rows take the first and a few the second, and a
// row has the same bits in any batch.
#include "kernels/arm/neon_mmla.hpp"
#include "kernels/generic/narrow/dot_tile.hpp"

namespace tilemul::internal {
namespace {

struct Bf16 : Neon {
  static constexpr const char* name = "bf16";

  [[gnu::always_inline]] static uint32x4_t mmla(uint32x4_t sums, uint32x4_t w, uint32x4_t x) {
    asm("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(w), "w"(x));
    return sums;
  }
  [[gnu::always_inline]] static uint32x4_t dot_bfloat16(uint32x4_t sums, uint32x4_t w, uint32x4_t x) {
    asm("bfdot %0.4s, %1.8h, %2.2h[0]" : "+w"(sums) : "w"(w), "w"(x[0]));
    return sums;
  }
};

constexpr WordKernel for_many_rows() {
  WordKernel kernel = make_engine_kernel<Bf16, Mmla<Bf16, Type::bfloat16, Type::bfloat16>>();
  kernel.least_rows = least_engine_rows;
  return kernel;
}

}  // namespace

extern constinit const NarrowSet bf16_narrow = {
    {}, {for_many_rows(), make_dot_kernel<Bf16, Type::bfloat16, Type::bfloat16>()}};

}  // namespace tilemul::internal
