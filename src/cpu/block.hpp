// One block of a planned product: its operands made ready for the tiles, and the loops over those tiles.
#pragma once

#include "cpu/plan.hpp"

namespace tilemul::internal {

/// A problem in the orientation of its plan.
struct Product {
  const Kernel& kernel;
  const Plan& plan;
  Problem problem;
  Update update = update_of(problem);
  Index run_stride = 0;  // if the update stores sums: from those of one run to the next
};

struct Block {
  Range rows, columns, depth;

  bool empty() const { return rows.empty() || columns.empty() || depth.empty(); }
};

/// The block's part of A, in place or packed into `buffer`.
Slivers prepare_a(const Product& product, const Block& block, Byte* buffer);

/// Where the block's part of B lies: in place, or in `panel` once `pack_b` has put it there.
Slivers locate_b(const Product& product, const Block& block, Byte* panel);
void pack_b(const Product& product, const Block& block, Byte* panel);

void multiply_block(const Product& product, const Block& block, const Slivers& a, const Slivers& b);

/// The update for the runs that start at `p`.
inline Update update_from(Update update, Index p) {
  if (p > 0 && update.write != Write::sums) update.write = Write::add;
  return update;
}

}  // namespace tilemul::internal
