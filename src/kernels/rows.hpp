// The contract of the row kernels, which compute what lies between a network's products: functions, sums, softmax and
// norms. They are part of the narrow kernels.
//
// A row is `count` contiguous float32, in memory that goes on to a multiple of `total_lanes`. A kernel may overwrite
// that padding.
#pragma once

#include "core/functions.hpp"
#include "core/view.hpp"

namespace tilemul::internal {

/// Term p of a sum goes to partial sum p % total_lanes.
inline constexpr Index total_lanes = 16;

struct Totals {
  double lanes[total_lanes];
};

/// A key is hidden from a query if its mask is -Inf, or at least so far below the greatest of that query's.
inline constexpr float hiding_gap = 8192;

/// The keys that a row of a mask lets its query see.
struct Visible {
  Range span;  // from the first to the last
  Index count;
  float hidden;  // the greatest value of the mask that hides a key
};

struct RowKernels {
  /// In place, or between rows that have no padding.
  void (*apply)(Function function, const Byte* from, Byte* to, Index count);

  /// Continues the totals with the values, or with their squares.
  void (*add_up)(Byte* values, Index count, bool squares, Totals& totals);

  /// Writes softmax's weights exp(x - greatest) to `weights`, which may be the values, and continues the totals with
  /// them. Returns the greatest.
  float (*weigh)(Byte* values, Index count, Byte* weights, Totals& totals);

  /// x = (x - shift) * factor, and then fma(x, gain, bias), unless those two rows are null.
  void (*adjust)(Byte* values, Index count, float shift, float factor, const Byte* gains, const Byte* biases);

  /// A mask of `flags` holds int32, which become 0 where they are set and -Inf elsewhere.
  Visible (*survey)(Byte* mask, Index count, bool flags);
};

}  // namespace tilemul::internal
