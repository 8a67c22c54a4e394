#include "cpu/kernels/arm/neon.hpp"

#include "cpu/kernels/table.hpp"

namespace tilemul::internal {

extern constinit const Kernels neon_kernels = make_kernels<Neon>();

}  // namespace tilemul::internal
