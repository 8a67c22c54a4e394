// The table of instruction sets.
#pragma once

#include <span>

#include "kernels/common.hpp"

namespace tilemul::internal {

struct TileKernels;
struct TriangleKernels;
struct VectorKernels;
struct PanelKernels;
struct ReflectorKernels;
struct EigenvalueKernels;
struct NarrowSet;

/// The families of kernels for the BLAS types.
struct BlasSet {
  const ByType<TileKernels>* tiles;
  const ByType<TriangleKernels>* triangles;
  const ByType<VectorKernels>* vectors;
  const ByType<PanelKernels>* panels;
  const ByType<ReflectorKernels>* reflectors;
  const ByType<EigenvalueKernels>* eigenvalues;
};

struct InstructionSet {
  const char* name;  // as TILEMUL_ISA spells it
  bool (*supported)();
  const BlasSet* blas;  // null if it only adds narrow kernels to a later row
  const NarrowSet* narrow;
  bool proven = false;            // it has run on hardware, and needs no self-check
  bool (*permitted)() = nullptr;  // asks the operating system
};

using InstructionSets = std::span<const InstructionSet>;

inline constexpr std::size_t most_instruction_sets = 8;

/// All that this binary holds, best first. The last is the portable one.
InstructionSets instruction_sets();

}  // namespace tilemul::internal
