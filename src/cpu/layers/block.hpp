// One thread's block of a layer, and the three things that happen around its kernel: packing X, providing W, and
// writing Y.
#pragma once

#include "core/problem.hpp"
#include "cpu/layers/method.hpp"
#include "cpu/layers/values.hpp"

namespace tilemul::internal {

inline constexpr Index piece_outputs = piece_slivers * sliver_outputs;
inline constexpr Index run_bytes = run_length * line_bytes;  // of a sliver in the workspace

/// Of a whole row of X.
struct RowTotal {
  std::uint32_t sum;  // of its integers so far
  float largest;
};

struct Buffers {
  Byte* x;  // stage after stage
  RowGroup* groups;
  Index stage_rows;  // of both
  RowTotal* rows;
  Byte* w;       // one piece, as the kernel reads it
  Byte* totals;  // of an unpacked W: see Offsets
  Values sums;
  Values more_sums;  // as many again, if W passes row by row
};

/// Where a piece of W starts.
struct Corner {
  Index output, p;
};

struct LayerBlock {
  const Layer& layer;
  const Method& method;
  const Buffers& work;
  Index item;
  Range rows, outputs;

  /// Before the first stage.
  void measure_x() const;
  void pack_x(Range depth, Index stage) const;

  /// Some outputs of an unpacked W, into the workspace. Meanwhile it fetches the `next` piece.
  void pack_w(Range some, Range depth, Corner next) const;

  /// Sets sums to beta C if gemm's arithmetic starts from that, or nothing is multiplied; else returns false.
  bool start(Range some, Values sums) const;
  void finish(Range some, Values sums) const;

  Byte* totals_of(Range some) const { return work.totals + (some.begin - outputs.begin) * value_bytes; }
};

// The whole block, for a Method that says so.
void multiply_row_by_row(const LayerBlock& block);
void multiply_in_rows(const LayerBlock& block, Index stages);

}  // namespace tilemul::internal
