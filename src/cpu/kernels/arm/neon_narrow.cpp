#include "cpu/kernels/arm/neon_narrow.hpp"

#include "cpu/kernels/narrow/table.hpp"

namespace tilemul::internal {

extern constinit const NarrowSet neon_narrow_set = {
    "neon",
    make_narrow_kernels<NeonNarrow>(),
    {make_dot_kernel<NeonNarrow, Type::int16, Type::int16>(), make_dot_kernel<NeonNarrow, Type::uint8, Type::int16>(),
     make_dot_kernel<NeonNarrow, Type::uint4, Type::int8>()}};

}  // namespace tilemul::internal
