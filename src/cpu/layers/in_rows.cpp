// A few rows of X by an unpacked W in which each output's row is contiguous, as in a model that decodes. W is read
// where it lies, and only once.
#include "cpu/layers/block.hpp"
#include "kernels/select.hpp"

namespace tilemul::internal {

void multiply_in_rows(const LayerBlock& block, Index stages) {
  const auto& [layer, method, work, item, rows, outputs] = block;
  const Index size = traits(method.w).bits / 8;
  const UnpackedFunction multiply_stages = method.kernel != nullptr
                                               ? method.kernel->multiply_unpacked
                                               : narrow_kernels().multiply_unpacked[static_cast<int>(method.w)];
  bool first = !block.start(outputs, work.sums);
  fill(work.sums.from(0, outputs.size()), rows.size(), round_up(outputs.size(), sliver_outputs) - outputs.size(),
       unused_bits);
  for (const Range deep : split(layer.depth, stages * method.stage_depth)) {
    Index stage = 0;
    for (const Range run : split(deep, method.stage_depth)) block.pack_x(run, stage++);
    const ElementView w = layer.w.line(item, 0, 0).from(outputs.begin, deep.begin);
    multiply_stages({.w = w.data + w.origin * size,
                     .w_row = w.row_stride * size,
                     .outputs = outputs.size(),
                     .depth = deep.size(),
                     .x = work.x,
                     .x_stage = work.stage_rows * x_row_bytes,
                     .rows = rows.size(),
                     .sums = work.sums.data,
                     .sums_row = work.sums.row,
                     .first = first,
                     .alpha = static_cast<float>(method.run_factor(layer))});
    first = false;
  }
  for (const Range some : split(outputs, piece_outputs))
    block.finish(some, work.sums.from(0, some.begin - outputs.begin));
}

}  // namespace tilemul::internal
