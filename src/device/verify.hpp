// Checking a finished product by checksums, and repairing it. See docs/reference/verification.md.
#pragma once

#include <atomic>

#include "core/problem.hpp"

namespace tilemul::internal::device {

struct VerifyCounts {
  std::atomic<Index> products, recomputed_tiles, repaired_elements, failed_tiles;
};
inline constinit VerifyCounts verify_counts{};

/// The working memory that `verify` needs.
Index verify_bytes(const Problem& problem);

struct Findings {
  Index repaired_elements = 0, failed_tiles = 0;
};

/// `problem` is general, and has been computed; unless beta is 0, `before` is what C held. `recompute` is the CPU. A
/// tile on which it cannot agree with itself is filled with NaN.
Findings verify(const Problem& problem, const View& before, Byte* memory, void (*recompute)(const Problem&));

}  // namespace tilemul::internal::device
