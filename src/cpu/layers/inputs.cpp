// X and an unpacked W, as a kernel reads them.
#include "core/problem.hpp"
#include "cpu/layers/block.hpp"
#include "cpu/layers/patches.hpp"
#include "cpu/layers/weights.hpp"
#include "kernels/select.hpp"

namespace tilemul::internal {
namespace {

constexpr Index padded_depth = 128;  // a whole line of any X, and 16 words of any W

/// Calls `visit(row, span, values)` for each run of each row of a block, padded with `padding`.
template <class Visit>
void for_each_run(const Layer& layer, const LayerBlock& block, Range depth, std::int32_t padding, const Visit& visit) {
  constexpr Index height = 8;
  // No more than the block needs: without scratch memory, the stack holds the workspace too.
  const Index bytes = std::min(height, block.rows.size()) * run_length * value_bytes;
  const Values values{static_cast<Byte*>(__builtin_alloca_with_align(bytes, 8 * line_bytes)), run_length * value_bytes};
  for (const Range rows : split(block.rows, height))
    for (const Range run : split(depth, run_length)) {
      gather(layer, block.item, rows, run, values);
      fill(values.from(0, run.size()), rows.size(), round_up(run.size(), padded_depth) - run.size(), padding);
      for (Index i = 0; i < rows.size(); ++i) visit(rows.begin - block.rows.begin + i, run, values.at(i));
    }
}

}  // namespace

void LayerBlock::measure_x() const {
  if (!method.integer()) return;
  std::fill_n(work.rows, rows.size(), RowTotal{});
  if (!method.quantises || method.grouped) return;
  for_each_run(layer, *this, {0, layer.depth}, 0, [&](Index row, Range run, const Byte* values) {
    work.rows[row].largest = narrow_kernels().largest(values, run.size(), work.rows[row].largest);
  });
}

void LayerBlock::pack_x(Range depth, Index stage) const {
  const Values x{work.x + stage * work.stage_rows * x_row_bytes, x_row_bytes};
  if (method.kernel == nullptr) {
    gather(layer, item, rows, depth, x);
    if (layer.packed != nullptr) {
      const Index per_word = 32 / traits(layer.packed->type).bits;
      fill(x.from(0, depth.size()), rows.size(), round_up(depth.size(), per_word) - depth.size());
    }
    return;
  }
  const NarrowKernels& kernels = narrow_kernels();
  const int bits = traits(method.kernel->x).bits;
  const bool reordered = bits > traits(method.kernel->w).bits;
  Layer raw = layer;
  if (!method.integer()) raw.x.pixels.type = Type::int16;  // an engine takes 16-bit floats as they are
  for_each_run(raw, *this, depth, -method.x_offset, [&](Index row, Range run, Byte* values) {
    const Index count = round_up(run.size(), padded_depth);
    const Index p = run.begin - depth.begin;
    if (method.grouped) {
      const Index size = layer.packed->group_size;
      kernels.quantise(values, count, size, nullptr,
                       work.groups + (stage * work.stage_rows + row) * stage_groups + p / size);
    } else if (RowGroup whole{}; method.quantises) {
      kernels.quantise(values, count, count, &work.rows[row].largest, &whole);
    }
    work.rows[row].sum += kernels.encode_row(bits, reordered, values, count, method.x_offset, x.at(row) + p * bits / 8);
  });
  if (method.kernel->arrange != nullptr)
    method.kernel->arrange(x.data, rows.size(), round_up(depth.size(), method.kernel->depth_unit) * bits / 8);
}

void LayerBlock::pack_w(Range some, Range depth, Corner next) const {
  ElementView w = layer.w.line(item, 0, 0).from(some.begin, depth.begin);
  const int bits = traits(method.w).bits;
  if (bits == 16 && !method.integer()) w.type = Type::int16;
  if (bits < 32 && depth.begin == 0)
    fill({totals_of(some), 0}, 1, round_up(some.size(), sliver_outputs),
         static_cast<std::int32_t>(0 - static_cast<std::uint64_t>(layer.depth) * (w.zero_point + method.w_offset)));
  const auto part_at = [&](Range sliver, Range chunk) {
    const ElementView part = w.from(sliver.begin, chunk.begin);
    prefetch(part.from(next.output - some.begin, next.p - depth.begin), sliver.size(), chunk.size());
    return part;
  };
  const auto lines_at = [&](Range sliver, Range chunk) {
    return work.w + sliver.begin / sliver_outputs * run_bytes + chunk.begin * bits / 32 * line_bytes;
  };
  const auto totals_at = [&](Range sliver) { return totals_of(some) + sliver.begin * value_bytes; };

  // Where the user's rows consist of the slivers' words already, these need only be transposed.
  const Range worded{
      0, bits < 32 && traits(w.type).bits == bits && has_words(w) ? round_down(depth.size(), chunk_depth) : 0};
  for (const Range sliver : split(worded.empty() ? 0 : some.size(), sliver_outputs)) {
    const Index lines = worded.size() * bits / 32;
    load_words(part_at(sliver, worded), sliver.size(), lines, lines_at(sliver, worded));
    if (method.integer())
      narrow_kernels().adopt_lines(bits, lines_at(sliver, worded), lines, method.w_offset, totals_at(sliver));
  }
  for (const Range chunk : split(Range{worded.end, depth.size()}, chunk_depth))
    for (const Range sliver : split(some.size(), sliver_outputs)) {
      alignas(line_bytes) Byte values[chunk_depth * line_bytes];
      Byte* lines = lines_at(sliver, chunk);
      load_chunk(part_at(sliver, chunk), sliver.size(), chunk.size(), -method.w_offset, unused_bits,
                 bits == 32 ? lines : values);
      if (bits < 32)
        narrow_kernels().encode_lines(bits, values, chunk_depth, method.w_offset, lines, totals_at(sliver));
    }
}

}  // namespace tilemul::internal
