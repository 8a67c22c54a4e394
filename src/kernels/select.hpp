// The choice of kernels: by feature bits, up to TILEMUL_ISA, and only those that pass their self-check.
#pragma once

#include <array>
#include <atomic>

#include "kernels/eigenvalues.hpp"
#include "kernels/instruction_sets.hpp"
#include "kernels/narrow.hpp"
#include "kernels/panels.hpp"
#include "kernels/reflectors.hpp"
#include "kernels/tiles.hpp"
#include "kernels/triangles.hpp"
#include "kernels/vectors.hpp"
#include "runtime/once.hpp"

namespace tilemul::internal {

/// How many have failed their self-check.
inline constinit std::atomic<int> faulty_kernels = 0;

/// Best first, and then nulls.
using WordKernels = std::array<const WordKernel*, most_instruction_sets * std::extent_v<decltype(NarrowSet::words)>>;

/// The sets from the one that `ceiling` names, or with a warning all, if this CPU has no such set.
InstructionSets sets_up_to(InstructionSets sets, const char* ceiling);

BlasSet choose_blas(InstructionSets sets);
const NarrowKernels* choose_narrow(InstructionSets sets);

/// Those that need permission are taken on trust: asking changes the process, and their self-check cannot run before.
WordKernels choose_words(InstructionSets sets);

/// Asks for the permissions that `chosen` needs, and drops the kernels that are refused or then fail their self-check.
WordKernels confirm_words(InstructionSets sets, const WordKernels& chosen);

// This process's choices, each made at its first use.

BlasSet select_blas();
inline const TileKernels& tile_kernels(Type type) { return (*Once<select_blas>::get().tiles)[type]; }
inline const TriangleKernels& triangle_kernels(Type type) { return (*Once<select_blas>::get().triangles)[type]; }
inline const VectorKernels& vector_kernels(Type type) { return (*Once<select_blas>::get().vectors)[type]; }
inline const PanelKernels& panel_kernels(Type type) { return (*Once<select_blas>::get().panels)[type]; }
inline const ReflectorKernels& reflector_kernels(Type type) { return (*Once<select_blas>::get().reflectors)[type]; }
inline const EigenvalueKernels& eigenvalue_kernels(Type type) { return (*Once<select_blas>::get().eigenvalues)[type]; }
const NarrowKernels& narrow_kernels();

/// The best kernel for weights stored as `w` and so many rows of an X that needs at least the bits of `x`; with
/// `groups`, one that has `multiply_groups`. `seven_bits` admits those for such weights. Null only for 16-bit floats,
/// on a machine with no engine for them.
const WordKernel* word_kernel(Type w, Type x, Index rows, bool groups, bool seven_bits = false);

/// The same for many rows, to name and not to run: it asks for no permission.
const WordKernel* expected_word_kernel(Type w, Type x);

/// The names of the sets for the BLAS types that this CPU can run, with spaces between.
const char* supported_isas();

}  // namespace tilemul::internal
