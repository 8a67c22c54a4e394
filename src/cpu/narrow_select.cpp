#include "cpu/narrow_select.hpp"

#include <string_view>

#include "cpu/select.hpp"

namespace tilemul::internal {

extern const NarrowKernels avx2_narrow_kernels, portable_narrow_kernels;
extern const WordKernel avx2_int16_kernel, avx2_int8_kernel, avx2_int4_kernel;
extern const WordKernel portable_int16_kernel, portable_int8_kernel, portable_int4_kernel;

namespace {

bool uses_avx2() { return std::string_view(kernel_for(Type::float32).isa).starts_with("avx"); }

}  // namespace

const NarrowKernels& narrow_kernels() {
#ifdef TILEMUL_WITH_AVX2_NARROW
  if (Once<uses_avx2>::get()) return avx2_narrow_kernels;
#endif
  return portable_narrow_kernels;
}

const WordKernel* word_kernel(Type w, Type /*x*/, Index /*rows*/, bool /*groups*/) {
  if (!is_integer(w)) return nullptr;
#ifdef TILEMUL_WITH_AVX2_NARROW
  if (Once<uses_avx2>::get())
    return w == Type::int16 ? &avx2_int16_kernel : w == Type::uint8 ? &avx2_int8_kernel : &avx2_int4_kernel;
#endif
  return w == Type::int16 ? &portable_int16_kernel : w == Type::uint8 ? &portable_int8_kernel : &portable_int4_kernel;
}

}  // namespace tilemul::internal
