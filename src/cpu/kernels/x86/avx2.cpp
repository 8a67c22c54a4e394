#include "cpu/kernels/x86/avx2.hpp"

#include "cpu/kernels/table.hpp"

namespace tilemul::internal {

extern constinit const Kernels avx2_kernels = make_kernels<Avx2>();

}  // namespace tilemul::internal
