// Prefetching that is spread through the arithmetic: the loops say what they need next, and each tile fetches a few
// lines of it into L2 between its multiply-adds. Memory then works while the core does.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "core/view.hpp"

namespace tilemul::internal {

inline constexpr Index cache_line = 64;

/// A walk over the cache lines of one block of a matrix.
class Prefetch {
 public:
  Prefetch() = default;

  /// Paced to end within `steps` steps. A block without contiguous rows or columns is left alone.
  Prefetch(View block, Index rows, Index columns, Index element, Index steps) {
    if (std::abs(block.row_stride) != element) {
      block = block.transposed();
      std::swap(rows, columns);
    }
    if (std::abs(block.row_stride) != element || rows <= 0 || columns <= 0) return;
    if (block.row_stride < 0) block = block.rows_reversed(rows);
    const bool joined = block.column_stride == rows * element;
    pieces_ = joined ? 1 : columns;
    length_ = (joined ? columns : 1) * rows * element;
    stride_ = block.column_stride;
    at_ = reinterpret_cast<Index>(block.data);
    end_ = at_ + length_;
    at_ &= -cache_line;
    pace_ = ceil_div(pieces_ * ceil_div(length_ + cache_line - element, cache_line), std::max<Index>(steps, 1));
  }

  // Always inlined, so that no copy compiled for one instruction set can serve another.
  [[gnu::always_inline]] void step() {
    if (pieces_ == 0) return;
    Index at = at_;
    for (Index line = pace_; line > 0; --line) {
      __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2);  // NOLINT(performance-no-int-to-ptr)
      at += cache_line;
      if (at < end_) continue;
      if (--pieces_ == 0) break;
      end_ += stride_;
      at = (end_ - length_) & -cache_line;
    }
    at_ = at;
  }

 private:
  Index at_ = 0, end_ = 0, length_ = 0, stride_ = 0, pieces_ = 0, pace_ = 0;
};

struct Lookahead {
  static constexpr Index interval = 32;  // values of k between two steps

  Prefetch operands[3];
};

}  // namespace tilemul::internal
