// The choice of instruction set: by feature bits, or by TILEMUL_ISA.
#pragma once

#include <span>

#include "cpu/kernel.hpp"
#include "runtime/once.hpp"

namespace tilemul::internal {

struct InstructionSet {
  const Kernels* kernels;
  bool (*supported)();

  const char* name() const { return kernels->of[0].isa; }
};

/// All that this binary holds, best first.
std::span<const InstructionSet> instruction_sets();

/// The names of those that this CPU can run, with spaces between.
const char* supported_isas();

const Kernels* select_kernels();

inline const Kernel& kernel_for(Type type) { return Once<select_kernels>::get()->of[static_cast<int>(type)]; }

}  // namespace tilemul::internal
