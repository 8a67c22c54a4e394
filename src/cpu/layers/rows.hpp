// What a network does between its products: functions of each element, and sums, softmax and norms along each row.
// The arguments are checked. An output may be its input, but overlaps nothing else.
#pragma once

#include "cpu/layers/values.hpp"

namespace tilemul::internal {

/// X and Y, which are of floats. Y has one column if the rows are summed.
struct RowJob {
  Index rows = 0, columns = 0;
  ElementView x, y;
  int threads = 0;
};

struct Norm {
  ElementView gains, biases;  // one row each, or null
  double epsilon = 0;
  ElementView means, factors;  // outputs of one column each, or null
};

/// The halving tree pairs the same partial sums however the lanes are rotated. So zeros before a row leave its sum
/// alone.
inline double sum_of(Totals totals) {
  for (Index half = total_lanes / 2; half > 0; half /= 2)
    for (Index lane = 0; lane < half; ++lane) totals.lanes[lane] += totals.lanes[lane + half];
  return totals.lanes[0];
}

/// Of a row in the workspace, with the kernels' padding.
constexpr Index padded_bytes(Index count) { return round_up(count, total_lanes) * value_bytes; }

float logarithm(float x);

void apply(Function function, const RowJob& job);

/// In the order of tilemul_reduction.
enum class Reduction : std::uint8_t { sum, mean, norm };
void reduce(Reduction reduction, const RowJob& job);

// These return false, and write nothing, if there is no memory for a row.
bool softmax(const RowJob& job, bool logarithmic);
bool normalise(const RowJob& job, const Norm& norm);

}  // namespace tilemul::internal
