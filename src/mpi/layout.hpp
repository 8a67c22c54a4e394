// Which rank holds which element. One description serves the caller's matrices and the plan's division of the work.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/range.hpp"

namespace tilemul::internal::mpi {

/// One direction of a grid of ranks.
struct Dimension {
  int parts = 1;
  int stride = 1;  // from a rank to its neighbour

  int part_of(int rank) const { return rank / stride % parts; }
  bool operator==(const Dimension& other) const {
    return parts == other.parts && (parts == 1 || stride == other.stride);
  }
};

/// Indices dealt out in blocks, in turn, to the parts of a dimension. A part numbers its own from 0: those are local.
struct Axis : Dimension {
  Index block = 1;
  Index first = block;  // the size of the first block
  int source = 0;       // the part that has it

  int turn_of(int part) const { return (part - source + parts) % parts; }
  int owner_of_block(Index number) const { return static_cast<int>((source + number) % parts); }
  int owner(Index index) const { return owner_of_block(index < first ? 0 : 1 + (index - first) / block); }

  /// How many indices from this one on surely have its owner.
  Index stretch(Index index) const {
    return parts == 1 ? INT64_MAX : index < first ? first - index : block - (index - first) % block;
  }

  /// How many of the indices below `size` a part has; so also the local number of its index `size`.
  Index count(int part, Index size) const {
    const Index head = part == source ? std::min(first, size) : 0;
    if (size <= first) return head;
    const Index blocks = (size - first) / block, turn = turn_after_first(part), last = blocks % parts;
    return head + blocks / parts * block + (turn < last ? block : turn == last ? (size - first) % block : 0);
  }

  Index global(int part, Index local) const {
    if (part == source && local < first) return local;
    if (part == source) local -= first;
    return first + (local / block * parts + turn_after_first(part)) * block + local % block;
  }

  /// The most that any part has of the indices below `size`, and of any `size` consecutive ones.
  Index most(Index size) const { return std::max(count(source, size), count(owner_of_block(1), size)); }
  Index most_anywhere(Index size) const {
    return std::min(size, Axis{*this, block}.count(0, size) + std::max<Index>(first - block, 0));
  }

  /// The indices from `index` on, numbered from 0.
  Axis from(Index index) const { return parts == 1 ? *this : Axis{*this, block, stretch(index), owner(index)}; }

  bool operator==(const Axis& other) const {
    return Dimension::operator==(other) &&
           (parts == 1 || (block == other.block && first == other.first && source == other.source));
  }

 private:
  int turn_after_first(int part) const { return (turn_of(part) + parts - 1) % parts; }
};

/// Calls `visit(index, local, size)` on the stretches of a part's local indices, in order.
template <class Visit>
void for_stretches(const Axis& axis, int part, Range locals, const Visit& visit) {
  for (Index local = locals.begin; local < locals.end;) {
    const Index index = axis.global(part, local);
    const Index size = std::min(axis.stretch(index), locals.end - local);
    visit(index, local, size);
    local += size;
  }
}

struct Place {
  int row, column, copy;
  bool member;  // if not, the rank holds nothing
};

struct Layout {
  Axis rows, columns;
  Dimension copies{};  // along which ranks hold the same elements
  int base = 0;        // the rank at (0, 0)

  int rank_at(int row, int column, int copy) const {
    return base + row * rows.stride + column * columns.stride + copy * copies.stride;
  }
  Place place_of(int rank) const {
    const int within = std::max(rank - base, 0);
    const int row = rows.part_of(within), column = columns.part_of(within), copy = copies.part_of(within);
    return {row, column, copy, rank_at(row, column, copy) == rank};
  }
  Layout transposed() const { return {columns, rows, copies, base}; }
  bool operator==(const Layout&) const = default;
};

/// Block-cyclic, on a grid whose ranks are numbered along its rows.
inline Layout on_grid(int grid_rows, int grid_columns, Index row_block, Index column_block) {
  return {{{grid_rows, grid_columns}, row_block}, {{grid_columns, 1}, column_block}};
}

}  // namespace tilemul::internal::mpi
