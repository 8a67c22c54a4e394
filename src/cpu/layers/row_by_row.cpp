// A few rows of X by an unpacked W whose outputs are contiguous. Slivers would cut across the order in which it lies,
// and packing them would cost several times the product. So W streams through L1, and the sums wait in memory.
#include "cpu/layers/block.hpp"
#include "kernels/select.hpp"

namespace tilemul::internal {
namespace {

/// Of one run, for which X is packed.
void find_sums(const LayerBlock& block, Range run, Values sums) {
  const auto& [layer, method, work, item, rows, outputs] = block;
  const ElementView w = layer.w.line(item, 0, 0).from(outputs.begin, run.begin).transposed();
  const Index bits = traits(w.type).bits;
  const Index x_bytes = method.kernel != nullptr ? traits(method.kernel->x).bits / 8 : value_bytes;
  const auto add = method.kernel != nullptr ? method.kernel->add_terms
                   : is_integer(w.type)     ? narrow_kernels().add_integer_terms
                                            : narrow_kernels().add_float_terms;
  // At least as many rows at once as the hardware follows as streams.
  constexpr Index widest = run_bytes / value_bytes / 8;
  const Index padded = round_up(outputs.size(), piece_outputs);
  const Values widened{work.w, std::min(padded, widest) * value_bytes};
  fill(sums, rows.size(), padded);
  for (const Range depth : split(run.size(), round_down(run_bytes / widened.row, 2)))
    for (const Range some : split(outputs.size(), widest)) {
      const Index count = round_up(some.size(), piece_outputs);
      load(w.from(depth.begin, some.begin), depth.size(), some.size(), widened);
      fill(widened.from(0, some.size()), depth.size(), count - some.size(), unused_bits);
      const ElementView next = some.end < outputs.size() ? w.from(depth.begin, some.end) : w.from(depth.end, 0);
      for (Index i = 0; i < rows.size(); ++i)
        add({work.x + i * x_row_bytes + depth.begin * x_bytes, widened.data, widened.row, depth.size(),
             sums.at(i, some.begin), count, layer.x.pixels.zero_point, w.zero_point, w.data + next.origin * bits / 8,
             w.row_stride * bits / 8, bits});
    }
}

}  // namespace

void multiply_row_by_row(const LayerBlock& block) {
  const auto& [layer, method, work, item, rows, outputs] = block;
  Values c = work.sums, next = work.more_sums;
  if (!block.start(outputs, c)) fill(c, rows.size(), round_up(outputs.size(), sliver_outputs));
  const Type type = is_integer(layer.w.pixels.type) ? Type::int32 : Type::float32;
  for (const Range run : split(layer.depth, method.stage_depth)) {
    block.pack_x(run, 0);
    find_sums(block, run, next);
    for (Index i = 0; i < rows.size(); ++i)
      narrow_kernels().combine(next.at(i), outputs.size(), type, method.run_factor(layer), c.at(i));
    std::swap(c, next);
  }
  for (const Range some : split(outputs, piece_outputs)) block.finish(some, c.from(0, some.begin - outputs.begin));
}

}  // namespace tilemul::internal
