// The loops of a layer. W passes through once for each block of rows, while the tiles fetch its next piece.
#include "cpu/layers/layer.hpp"

#include <cstdlib>
#include <utility>

#include "core/problem.hpp"
#include "cpu/layers/block.hpp"
#include "cpu/layers/weights.hpp"
#include "kernels/select.hpp"
#include "runtime/scratch.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal {
namespace {

/// Whether the workspace keeps sums for a later block of X. If not, all pieces use the same few.
bool sums_wait(const Layer& layer, const Method& method, const Blocks& blocks) {
  return method.stage_depth > 0 && blocks.stages * method.stage_depth < layer.depth;
}

/// Divides `memory`, which may be null, and returns the bytes that this takes.
Index lay_out(const Layer& layer, const Method& method, const Blocks& blocks, Byte* memory, Buffers& work) {
  Index used = 0;
  const auto take = [&](Index bytes) {
    used += round_up(bytes, line_bytes);
    return memory == nullptr ? nullptr : memory + used - round_up(bytes, line_bytes);
  };
  const Index rows = work.stage_rows = round_up(blocks.rows, method.row_unit());
  const Index width = method.row_by_row || method.in_rows ? round_up(blocks.outputs, piece_outputs)
                      : sums_wait(layer, method, blocks)  ? blocks.outputs
                                                          : blocks.slivers * sliver_outputs;
  work.w = take(blocks.slivers * run_bytes);
  work.x = take(blocks.stages * rows * x_row_bytes);
  work.groups = reinterpret_cast<RowGroup*>(
      take(method.grouped ? blocks.stages * rows * stage_groups * Index{sizeof(RowGroup)} : 0));
  work.rows = reinterpret_cast<RowTotal*>(take(rows * Index{sizeof(RowTotal)}));
  work.totals = take(blocks.outputs * value_bytes);
  work.sums.row = (width / sliver_outputs | 1) * line_bytes;
  work.sums.data = take(rows * work.sums.row);
  work.more_sums = {take(method.row_by_row ? rows * work.sums.row : 0), work.sums.row};
  return used;
}

void multiply_depthwise(const LayerBlock& block, Range depth, Piece& piece) {
  const Weights& filters = *block.layer.packed;
  filters.locate(block.item, 0, 0, piece);
  piece.slivers = 1;
  piece.depth = filters.depth;
  narrow_kernels().decode[static_cast<int>(filters.type)](piece, block.work.w);
  piece.w = block.work.w + depth.begin * value_bytes;
  piece.depth = depth.size() / sliver_outputs;
  narrow_kernels().multiply_lanes(piece);
}

/// One stage of some outputs.
void multiply_piece(const LayerBlock& block, Range some, Range depth, Corner next, Piece& piece) {
  const auto& [layer, method, work, item, rows, outputs] = block;
  if (method.depthwise) return multiply_depthwise(block, depth, piece);
  const NarrowKernels& kernels = narrow_kernels();
  Type type = method.w;
  piece.slivers = ceil_div(some.size(), sliver_outputs);
  piece.depth = method.kernel != nullptr ? round_up(depth.size(), method.kernel->depth_unit) : depth.size();
  if (const Weights* packed = layer.packed) {
    packed->locate(item, next.output, next.p, piece);
    piece.ahead = piece.w;
    piece.ahead_sliver = piece.w_sliver;
    piece.ahead_bytes = std::min(method.stage_depth, layer.depth - next.p) * traits(type).bits / 32 * line_bytes;
    packed->locate(item, some.begin, depth.begin, piece);
    // A wide row, or two of floats, leave the loads no time to bring each line into L1 twice.
    constexpr Index near = 6 * line_bytes;
    if (method.wide_row || (rows.size() <= 2 && !is_integer(type))) piece.ahead = piece.w + near;
  } else {
    block.pack_w(some, depth, next);
    piece.ahead = work.w;
  }
  const bool decodes = method.kernel == nullptr && type != Type::float32 && layer.packed != nullptr &&
                       (rows.size() > most_decoding_rows || !layer.packed->exact_offsets);
  if (decodes) kernels.decode[static_cast<int>(std::exchange(type, Type::float32))](piece, work.w);
  if (decodes || layer.packed == nullptr) {
    piece.w = work.w;
    piece.w_sliver = run_bytes;
  }
  if (method.kernel == nullptr) return kernels.multiply[static_cast<int>(type)](piece);
  (method.grouped ? method.kernel->multiply_groups : method.kernel->multiply)(piece);
}

void multiply_block(const LayerBlock& block, const Blocks& blocks) {
  const auto& [layer, method, work, item, rows, outputs] = block;
  const Index width = blocks.slivers * sliver_outputs;
  if (method.stage_depth == 0) {
    for (const Range some : split(outputs, width)) {
      block.start(some, work.sums);
      block.finish(some, work.sums);
    }
    return;
  }
  if (method.row_by_row) return multiply_row_by_row(block);
  if (method.in_rows) return multiply_in_rows(block, blocks.stages);
  Piece piece{};
  piece.rows = rows.size();
  piece.alpha = static_cast<float>(layer.alpha);
  const bool waiting = sums_wait(layer, method, blocks);
  block.measure_x();
  for (const Range deep : split(layer.depth, blocks.stages * method.stage_depth)) {
    Index stage = 0;
    for (const Range depth : split(deep, method.stage_depth)) block.pack_x(depth, stage++);
    for (const Range some : split(outputs, width)) {
      const Values sums = method.in_place ? values_of(layer.y.line(item, 0, 0).from(rows.begin, some.begin))
                                          : work.sums.from(0, waiting ? some.begin - outputs.begin : 0);
      piece.sums = sums.data;
      piece.sums_row = sums.row;
      piece.first = deep.begin == 0 && !block.start(some, sums);
      stage = 0;
      for (const Range depth : split(deep, method.stage_depth)) {
        piece.x = work.x + stage * work.stage_rows * x_row_bytes;
        if (method.grouped) piece.groups.of_x = work.groups + stage * work.stage_rows * stage_groups;
        const Corner next = depth.end < deep.end     ? Corner{some.begin, depth.end}
                            : some.end < outputs.end ? Corner{some.end, deep.begin}
                                                     : Corner{outputs.begin, deep.end % layer.depth};
        multiply_piece(block, some, depth, next, piece);
        piece.first = false;
        ++stage;
      }
      if (deep.end == layer.depth) block.finish(some, sums);
    }
  }
}

/// One task.
struct Part {
  const Layer& layer;
  const Method& method;
  Index item;
  Range rows, outputs;

  void multiply(const Blocks& blocks, Byte* memory) const {
    Buffers work{};
    lay_out(layer, method, blocks, memory, work);
    const WordKernel* kernel = method.kernel;
    if (kernel != nullptr && kernel->enter != nullptr) kernel->enter();
    for (const Range some_rows : split(rows, blocks.rows))
      for (const Range some_outputs : split(outputs, blocks.outputs))
        multiply_block({layer, method, work, item, some_rows, some_outputs}, blocks);
    if (kernel != nullptr && kernel->leave != nullptr) kernel->leave();
  }

  /// The smallest blocks, for when there is no scratch memory.
  [[gnu::noinline]] void multiply_on_stack() const {
    // An engine's padded rows take 13 KiB more, so it leaves less to the staging of X.
    const Blocks blocks = {method.row_unit() > 1 ? 1 : most_decoding_rows, 1, sliver_outputs, 1};
    Buffers measured{};
    const Index bytes = lay_out(layer, method, blocks, nullptr, measured);
    multiply(blocks, static_cast<Byte*>(__builtin_alloca_with_align(bytes, 8 * line_bytes)));
  }
};

}  // namespace

void multiply(const Layer& layer) {
  if (layer.items == 0 || layer.rows == 0 || layer.outputs == 0) return;
  const Method method = method_of(layer);
  if (method.stage_depth == 0 && layer.beta == 1 && !layer.has_epilogue()) return;
  const Cutting cutting = cut(layer, method, caches(), threads_for(cycles_of(layer, method), layer.threads));
  Buffers measured{};
  const Index bytes = lay_out(layer, method, cutting.blocks, nullptr, measured);
  const Index per_item = cutting.row_parts * cutting.output_parts;
  parallel_for(layer.items * per_item, cutting.threads, [&](Index task) {
    const Part whole{layer, method, task / per_item, part(layer.rows, cutting.row_parts, task % cutting.row_parts),
                     part(layer.outputs, cutting.output_parts, task % per_item / cutting.row_parts, output_unit)};
    Byte* memory = scratch(Scratch::block, bytes);
    if (memory == nullptr) return whole.multiply_on_stack();
    whole.multiply(cutting.blocks, memory);
  });
}

Layer layer_of(Index count, Index m, Index n, Index k, double alpha, const Images& a, const Images& b, double beta,
               const Images& c, bool upright) {
  // Lanes run along C's contiguous side, unless that would leave too many of them empty.
  const auto waste = [](Index size) {
    return static_cast<double>(round_up(size, sliver_outputs)) / static_cast<double>(std::max<Index>(size, 1));
  };
  const bool by_rows = std::abs(c.pixels.column_stride) <= std::abs(c.pixels.row_stride);
  const bool plain = upright || (by_rows ? waste(n) <= 1.25 * waste(m) : 1.25 * waste(n) < waste(m));
  const auto transposed = [](const Images& matrix) { return Images{matrix.pixels.transposed(), matrix.item_stride}; };
  Layer layer;
  layer.items = count;
  layer.set_rows(plain ? m : n);
  layer.outputs = plain ? n : m;
  layer.depth = k;
  layer.x = plain ? a : transposed(b);
  layer.w = plain ? transposed(b) : a;
  layer.y = layer.c = plain ? c : transposed(c);
  layer.alpha = alpha;
  layer.beta = beta;
  return layer;
}

}  // namespace tilemul::internal
