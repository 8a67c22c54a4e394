#include "cpu/kernels/narrow/table.hpp"
#include "cpu/kernels/power/vector.hpp"

namespace tilemul::internal {
namespace {

// vmsumshm and vmsummbm are dot products that wrap.
struct VsxNarrow : VsxVectors, PiecewiseMasks<VsxNarrow> {
  static constexpr const char* name = "vsx";
  using Word = __vector unsigned int;

  [[gnu::always_inline]] static Word dot16(Word sums, Word w, Word x) {
    asm("vmsumshm %0, %1, %2, %0" : "+v"(sums) : "v"(x), "v"(w));
    return sums;
  }
  [[gnu::always_inline]] static Word dot8(Word sums, Word w, Word x) {
    asm("vmsummbm %0, %1, %2, %0" : "+v"(sums) : "v"(x), "v"(w));
    return sums;
  }
};

}  // namespace

extern constinit const NarrowSet vsx_narrow_set = {
    "vsx",
    make_narrow_kernels<VsxNarrow>(),
    {make_dot_kernel<VsxNarrow, Type::int16, Type::int16>(), make_dot_kernel<VsxNarrow, Type::uint8, Type::int8>(),
     make_dot_kernel<VsxNarrow, Type::uint4, Type::int8>()}};

}  // namespace tilemul::internal
