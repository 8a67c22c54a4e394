#include "cpu/layers/method.hpp"

#include "core/problem.hpp"
#include "cpu/layers/weights.hpp"
#include "kernels/select.hpp"

namespace tilemul::internal {

namespace {

// Together they leave a workspace within one huge page. Sums that wait for a later block of X lie in L3, and so many
// make packing X a trifle.
constexpr Index most_x_bytes = Index{640} << 10, most_sums_bytes = Index{1} << 20;

// Up to so many rows of X, transposing W in registers for each tile costs less than packing it once.
constexpr Index most_unpacked_rows = 16;

/// Whether all rows of Y are whole slivers of 32-bit values, one stride apart, and nothing in them is still needed.
bool can_hold_sums(const Layer& layer) {
  const Images& y = layer.y;
  const Index line = layer.across.outputs, image = line * layer.down.outputs;
  return traits(y.pixels.type).bits == 32 && y.pixels.column_stride == 1 && layer.outputs % sliver_outputs == 0 &&
         (layer.down.outputs == 1 || y.line_stride == line * y.pixels.row_stride) &&
         (layer.rows == image || y.image_stride == image * y.pixels.row_stride) && layer.beta == 0 &&
         layer.residual.pixels.data != y.pixels.data;
}

}  // namespace

Method method_of(const Layer& layer) {
  Method method;
  if (layer.depth == 0 || layer.alpha == 0) return method;
  const Type w = layer.packed != nullptr ? layer.packed->type : layer.w.pixels.type;
  const Type x = layer.x.pixels.type;
  method.depthwise = layer.packed != nullptr && layer.packed->depthwise;
  const bool seven_bits = layer.packed != nullptr && layer.packed->seven_bits;
  const bool few_rows = layer.packed == nullptr && layer.rows <= most_decoding_rows;
  // Row by row, each row of X costs a pass over whole pieces, so a narrow W is still worth packing.
  const bool by_outputs =
      few_rows && layer.w.pixels.row_stride == 1 && layer.outputs >= layer.rows * piece_slivers * sliver_outputs;
  if (is_integer(x) && !by_outputs) {
    const Type stored = x == Type::int16 ? x : stored_type(w);
    method.kernel = word_kernel(stored, x, layer.rows, false, seven_bits);
    method.w_offset = offset_into(w, stored);
    method.x_offset = offset_into(x, method.kernel->x);
  } else if (!is_integer(x) && is_integer(w) && layer.arithmetic == Arithmetic::int8_activations) {
    method.quantises = true;
    method.grouped = layer.packed->groups() > 1;
    method.kernel = word_kernel(stored_type(w), Type::int8, layer.rows, method.grouped, seven_bits);
  } else if (w == x && !is_integer(w) && is_narrow(w) && layer.arithmetic != Arithmetic::portable &&
             !method.depthwise) {
    method.kernel = word_kernel(w, x, layer.rows, false);
  }
  const WordKernel* kernel = method.kernel;
  const bool may_stay_unpacked =
      kernel == nullptr || (kernel->multiply_unpacked != nullptr && layer.depth % kernel->depth_unit == 0);
  method.row_by_row = by_outputs && may_stay_unpacked;
  method.in_rows = layer.packed == nullptr && may_stay_unpacked && !method.row_by_row && !is_integer(w) &&
                   layer.rows <= most_unpacked_rows && layer.w.pixels.column_stride == 1 &&
                   layer.depth % unpacked_unit == 0 && layer.outputs >= unpacked_unit;
  // A few rows decode 16-bit floats as they load. Padding an odd depth could change the sign of a zero.
  const bool stays_narrow = layer.packed != nullptr || method.in_rows ||
                            (few_rows && layer.w.pixels.column_stride == 1 && layer.depth % 2 == 0);
  method.w = method.kernel != nullptr ? method.kernel->w : stays_narrow ? stored_type(w) : Type::float32;
  method.wide_row = layer.rows == 1 && (method.kernel != nullptr ? traits(method.w).bits >= 8 : !is_integer(method.w));
  method.stage_depth = method.kernel != nullptr ? stage_bytes * 8 / traits(method.kernel->x).bits : run_length;
  // Sums of several stages are better off in the workspace, whose rows do not crowd the same cache sets.
  const bool has_vector_tiles = method.grouped || (method.kernel == nullptr && !method.row_by_row && !method.in_rows);
  method.in_place = has_vector_tiles && layer.depth <= method.stage_depth && can_hold_sums(layer);
  return method;
}

// A sliver takes about a cycle for each row and value of k, and no less than four from beyond L2.
double cycles_of(const Layer& layer, const Method& method) {
  return static_cast<double>(layer.items) * static_cast<double>(std::max<Index>(layer.rows, 4)) *
         static_cast<double>(round_up(layer.outputs, sliver_outputs)) * static_cast<double>(layer.depth + 8) /
         (method.kernel != nullptr ? 32 : 16);
}

Cutting cut(const Layer& layer, const Method& method, const Caches& caches, int threads) {
  const Index stages = method.stage_depth == 0 ? 1 : ceil_div(layer.depth, method.stage_depth);
  const Index outputs = round_up(layer.outputs, sliver_outputs);
  const Index room = std::min(caches.l2 / 2, most_x_bytes) / x_row_bytes;  // for rows times stages
  Cutting cutting{threads, ceil_div(layer.rows, room), 1, {}};

  const double cycles = cycles_of(layer, method);
  constexpr double worth_a_task = 3e5;
  if (cutting.threads > 1) {
    // Parts of the outputs each pack X again, and parts of the rows each read W again, which costs less.
    const double most_each = method.row_by_row || method.in_rows ? 1 : 4;  // short pieces of W would stream badly
    const Index wanted =
        cutting.threads * static_cast<Index>(std::clamp(cycles / worth_a_task / cutting.threads, 1.0, most_each));
    const auto tasks = [&] { return layer.items * cutting.row_parts * cutting.output_parts; };
    while (tasks() < wanted || (tasks() % cutting.threads != 0 && tasks() < 2 * wanted)) {
      const Index rows = layer.rows / (cutting.row_parts + 1);
      const Index width = outputs / (cutting.output_parts + 1);
      // Spare tasks even out the threads, but small ones would spend more than that saves on the repeats.
      if (tasks() % cutting.threads == 0 && rows < 128 && width < 256) break;
      if (rows >= 12 && !method.in_rows && (4 * rows > width || width < output_unit)) {
        ++cutting.row_parts;
      } else if (width >= output_unit) {
        ++cutting.output_parts;
      } else {
        break;
      }
    }
  }

  Blocks& blocks = cutting.blocks;
  blocks.rows = ceil_div(layer.rows, cutting.row_parts);
  blocks.stages = std::clamp<Index>(room / round_up(blocks.rows, method.row_unit()), 1, stages);
  // With few rows the time goes into reading W, so a tile reads its slivers from end to end.
  const bool streams = layer.packed != nullptr && layer.rows <= most_decoding_rows && !method.wide_row;
  blocks.slivers = streams ? narrow_kernels().streamed_slivers : piece_slivers;
  blocks.outputs = even_piece(round_up(ceil_div(outputs, cutting.output_parts), output_unit),
                              most_sums_bytes / 4 / std::max<Index>(blocks.rows, 16), piece_slivers * sliver_outputs);
  return cutting;
}

}  // namespace tilemul::internal
