// The AVX-512 kernels on any x86 CPU with AVX2: SIMDe stands in for the instructions, and this file for cpu/select.cpp.
#include "avx512_simde.hpp"

#include "cpu/kernels/x86/avx512.cpp"  // NOLINT(bugprone-suspicious-include)
#include "cpu/select.hpp"
#include "runtime/cpu.hpp"

namespace tilemul::internal {

std::span<const InstructionSet> instruction_sets() {
  static constexpr InstructionSet only = {&avx512_kernels, has_avx2};
  return {&only, 1};
}
const char* supported_isas() { return has_avx2() ? "avx512" : ""; }
const Kernels* select_kernels() { return &avx512_kernels; }

}  // namespace tilemul::internal
