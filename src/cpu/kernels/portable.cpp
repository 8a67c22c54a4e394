#include "cpu/kernels/portable.hpp"

#include "cpu/kernels/table.hpp"

namespace tilemul::internal {

extern constinit const Kernels portable_kernels = make_kernels<Portable>();

}  // namespace tilemul::internal
