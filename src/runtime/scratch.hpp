// Each thread's working memory. It is kept between calls, and first touched by its owner, so it lies on the owner's
// node.
#pragma once

#include <cstdint>

#include "core/view.hpp"

namespace tilemul::internal {

enum class Scratch : std::uint8_t {
  block,  // what stays in one core's L2
  panel,  // packed B, which other threads may read
  sums,   // runs that wait for their turn to be folded
};

/// At least `bytes` of page-aligned memory, valid until this thread next asks for the same kind; null if there is none.
Byte* scratch(Scratch kind, Index bytes);

}  // namespace tilemul::internal
