// usmmla multiplies unsigned bytes of W by signed ones of X.
#include "kernels/arm/neon_mmla.hpp"

namespace tilemul::internal {
namespace {

struct I8mm : Neon {
  static constexpr const char* name = "i8mm";

  [[gnu::always_inline]] static uint32x4_t mmla(uint32x4_t sums, uint32x4_t w, uint32x4_t x) {
    return vreinterpretq_u32_s32(
        vusmmlaq_s32(vreinterpretq_s32_u32(sums), vreinterpretq_u8_u32(w), vreinterpretq_s8_u32(x)));
  }
};

}  // namespace

extern constinit const NarrowSet i8mm_narrow = {{},
                                                {make_engine_kernel<I8mm, Mmla<I8mm, Type::uint8, Type::int8>>(),
                                                 make_engine_kernel<I8mm, Mmla<I8mm, Type::uint4, Type::int8>>()}};

}  // namespace tilemul::internal
