#include "kernels/instruction_sets.hpp"

#include "runtime/cpu.hpp"

namespace tilemul::internal {

extern const BlasSet avx512_set, avx2_set, mma_set, vsx_set, neon_set, portable_set;
extern const NarrowSet amx_narrow, avx512_bf16_narrow, avx512_vnni_narrow, avx512_narrow, avx_vnni_narrow, avx2_narrow,
    mma_narrow, vsx_narrow, bf16_narrow, i8mm_narrow, dotprod_narrow, neon_narrow, portable_narrow;

InstructionSets instruction_sets() {
  // The build defines a macro for each set that it compiles.
  static constexpr InstructionSet table[] = {
#ifdef TILEMUL_WITH_AVX512
      {.name = "amx", .supported = has_amx, .blas = nullptr, .narrow = &amx_narrow, .permitted = request_amx},
      {.name = "avx512_bf16", .supported = has_fast_avx512_bf16, .blas = nullptr, .narrow = &avx512_bf16_narrow},
      {.name = "avx512_vnni", .supported = has_avx512_vnni, .blas = nullptr, .narrow = &avx512_vnni_narrow},
      {.name = "avx512", .supported = has_avx512, .blas = &avx512_set, .narrow = &avx512_narrow},
#endif
#ifdef TILEMUL_WITH_AVX2
      {.name = "avx_vnni", .supported = has_avx_vnni, .blas = nullptr, .narrow = &avx_vnni_narrow},
      {.name = "avx2", .supported = has_avx2, .blas = &avx2_set, .narrow = &avx2_narrow, .proven = true},
#endif
#ifdef TILEMUL_WITH_MMA
      {.name = "mma", .supported = has_mma, .blas = &mma_set, .narrow = &mma_narrow},
#endif
#ifdef TILEMUL_WITH_VSX
      {.name = "vsx", .supported = always, .blas = &vsx_set, .narrow = &vsx_narrow},
#endif
#ifdef TILEMUL_WITH_NEON
      {.name = "bf16", .supported = has_bf16, .blas = nullptr, .narrow = &bf16_narrow},
      {.name = "i8mm", .supported = has_i8mm, .blas = nullptr, .narrow = &i8mm_narrow},
      {.name = "dotprod", .supported = has_dotprod, .blas = nullptr, .narrow = &dotprod_narrow},
      {.name = "neon", .supported = always, .blas = &neon_set, .narrow = &neon_narrow},
#endif
      {.name = "portable", .supported = always, .blas = &portable_set, .narrow = &portable_narrow, .proven = true},
  };
  static_assert(std::size(table) <= most_instruction_sets);
  return table;
}

}  // namespace tilemul::internal
