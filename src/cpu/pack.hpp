// Copying operands of any strides and structure into slivers, and back.
#pragma once

#include "cpu/kernel.hpp"

namespace tilemul::internal {

/// Copies `rows` x `depth` elements into slivers of `height` rows. A symmetric or Hermitian operand is written out in
/// full. A view's own conjugation is left to the tiles.
void pack(const Kernel& kernel, const View& from, Index rows, Index depth, const Slivers& to, Index height);

/// Between general views.
void copy(const Kernel& kernel, const View& from, const View& to, Index rows, Index columns);

}  // namespace tilemul::internal
