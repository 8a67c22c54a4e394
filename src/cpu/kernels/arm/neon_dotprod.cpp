// sdot takes signed bytes on both sides. Weights of 4 bits are that as they are; those of 8 have their top bit flipped.
#include "cpu/kernels/arm/neon_narrow.hpp"
#include "cpu/kernels/narrow/dot_tile.hpp"

namespace tilemul::internal {
namespace {

template <int centre>
struct Dotprod : NeonNarrow {
  static constexpr const char* name = "dotprod";
  static constexpr int w_centre = centre;

  [[gnu::always_inline]] static uint32x4_t dot8(uint32x4_t sums, uint32x4_t w, uint32x4_t x) {
    return reinterpret_cast<uint32x4_t>(vdotq_s32(reinterpret_cast<int32x4_t>(sums),
                                                  reinterpret_cast<int8x16_t>(w ^ centre * 0x01010101U),
                                                  reinterpret_cast<int8x16_t>(x)));
  }
};

}  // namespace

extern constinit const NarrowSet dotprod_set = {
    "dotprod",
    {},
    {make_dot_kernel<Dotprod<128>, Type::uint8, Type::int8>(), make_dot_kernel<Dotprod<0>, Type::uint4, Type::int8>()}};

}  // namespace tilemul::internal
