#include "cpu/kernels/x86/avx512.hpp"

#include "cpu/kernels/table.hpp"

namespace tilemul::internal {

extern constinit const Kernels avx512_kernels = make_kernels<Avx512>();

}  // namespace tilemul::internal
