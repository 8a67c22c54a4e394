// How a layer is computed and cut: plain data from pure functions, as a Plan is for a Problem.
#pragma once

#include "cpu/layers/layer.hpp"
#include "kernels/narrow.hpp"
#include "runtime/machine.hpp"

namespace tilemul::internal {

/// What does not depend on the cutting.
struct Method {
  const WordKernel* kernel = nullptr;  // null for gemm's arithmetic, on a float32 X
  bool quantises = false;              // a float X
  bool grouped = false;                // in several groups
  bool depthwise = false;
  bool row_by_row = false;                  // an unpacked W is not packed at all
  bool in_rows = false;                     // likewise, for a W of floats that is contiguous along k
  Type w{};                                 // as the slivers hold it
  bool wide_row = false;                    // one row of X, whose tile has eight vectors: it only waits for W
  bool in_place = false;                    // Y itself holds the sums, so the tiles fetch it while they compute
  Index stage_depth = 0;                    // 0 if X and W are not read
  std::int32_t w_offset = 0, x_offset = 0;  // added to the user's integers, for the kernel's types

  bool integer() const { return kernel != nullptr && is_integer(kernel->w); }
  /// The factor of each run's sum. A kernel's sums get alpha only when they are whole.
  double run_factor(const Layer& layer) const { return kernel != nullptr ? 1 : layer.alpha; }
  Index row_unit() const { return kernel != nullptr ? kernel->row_unit : 1; }
};

Method method_of(const Layer& layer);

/// A block of X, `rows` x `stages`, stays in L2 while it meets `outputs` of W, a piece of `slivers` at a time.
struct Blocks {
  Index rows, stages, outputs, slivers;
};

struct Cutting {
  int threads;
  Index row_parts, output_parts;  // the tasks of one item
  Blocks blocks;
};

inline constexpr Index output_unit = 2 * sliver_outputs;  // of the parts

double cycles_of(const Layer& layer, const Method& method);

Cutting cut(const Layer& layer, const Method& method, const Caches& caches, int threads);

}  // namespace tilemul::internal
