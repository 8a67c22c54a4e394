// Turns a product and its plan into the kernels' arguments.
#include "cuda/launch.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

namespace tilemul::internal::cuda {
namespace {

/// Blocks, and the coordinates of a box, are counted in 32 bits. The margin is for the last tile's overhang.
constexpr Index most_counted = std::numeric_limits<std::int32_t>::max() - 1024;

/// The tiles in flight cover about a square with this side.
constexpr Index band_rows = 2048;

/// The configuration points into the object.
struct Launch {
  cudaLaunchAttribute attributes[2] = {};
  cudaLaunchConfig_t configuration;

  Launch(const Kernel& kernel, Index blocks, cudaStream_t stream)
      : configuration{dim3(blocks), dim3(kernel.threads), static_cast<std::size_t>(kernel.shared_bytes), stream,
                      attributes} {
    if (kernel.cluster > 1)
      attributes[configuration.numAttrs++] = {.id = cudaLaunchAttributeClusterDimension,
                                              .val = {.clusterDim = {static_cast<unsigned>(kernel.cluster), 1, 1}}};
    if (kernel.starts_early)
      attributes[configuration.numAttrs++] = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                              .val = {.programmaticStreamSerializationAllowed = 1}};
  }
  Launch(const Launch&) = delete;
};

void launch(const Queue& queue, const Kernel& kernel, Index blocks, void* arguments) {
  const Launch how(kernel, blocks, queue.stream);
  check(cudaLaunchKernelExC(&how.configuration, kernel.entry, &arguments), "launching a kernel");
}

Grid grid_of(const Kernel& kernel, Index rows, Index columns, Index items) {
  const Index height = Index{kernel.tile_rows} * kernel.cluster;
  const Index down = ceil_div(rows, height), across = ceil_div(columns, kernel.tile_columns);
  if (down * across * items > most_counted)
    unsupported("the product has " + std::to_string(down * across * items) + " tiles, but a launch has at most 2^31");
  return {static_cast<unsigned>(down), static_cast<unsigned>(across), static_cast<unsigned>(down * across * items),
          static_cast<unsigned>(band_rows / height)};
}

bool aligned(Index unit, const void* data, Index stride, Index batch_stride) {
  return (reinterpret_cast<Index>(data) | stride | batch_stride) % unit == 0;
}

/// The stride of an axis with one element means nothing, and must not count against alignment.
Matrix matrix_of(const Operand& operand, Index rows, Index count) {
  if (operand.memory == nullptr) return {};
  const Index size = size_of(operand.type), real = real_size(operand.type), next = operand.column_stride * size;
  Matrix matrix = {static_cast<Byte*>(operand.memory) + operand.offset, rows > 1 ? operand.row_stride * size : 0,
                   is_complex(operand.type) ? next : 2 * next,          is_complex(operand.type) ? real : next,
                   count > 1 ? operand.batch_stride * size : 0,         operand.type};
  matrix.quads =
      next == size && aligned(std::min<Index>(4 * real, 16), matrix.data, matrix.row_stride, matrix.batch_stride);
  return matrix;
}

Output output_of(const Product& product) {
  const auto of = [&](const Operand& operand) { return matrix_of(operand, product.m, product.count); };
  return {.rows = product.m,
          .columns = product.n * parts_of(product.c.type),
          .alpha = {product.alpha[0], product.alpha[1]},
          .beta = {product.beta[0], product.beta[1]},
          .c = of(product.c),
          .old = of(product.c),
          .bias = of(product.bias),
          .residual = of(product.residual),
          .activation = product.activation,
          .complex = is_complex(product.c.type)};
}

/// The columns of B. The rows of A are those of the transposed product's B.
Lines lines_of(const Product& product) {
  const Matrix b = matrix_of(product.b, product.k, product.count);
  const bool vectors = b.quads && aligned(16, b.data, b.row_stride, b.batch_stride);
  return {.data = b.data,
          .count = product.n * parts_of(product.b.type),
          .pair_stride = b.pair_stride,
          .step = b.step,
          .depth_stride = b.row_stride,
          .batch_stride = b.batch_stride,
          .vectors = vectors,
          .along_k = !vectors && std::abs(product.b.row_stride) <= std::abs(product.b.column_stride),
          .conjugate = product.b.conjugate != 0};
}

/// Copies B so that its columns are contiguous and aligned, in the type `as`.
Lines pack(const Queue& queue, const Product& product, std::int32_t as, Scratch& scratch) {
  const Lines from = lines_of(product);
  const Index items = from.batch_stride == 0 ? 1 : product.count, pitch = round_up(product.k * size_of(as), 16);
  const Grid grid = grid_of(queue.kernels->pack, from.count, product.k, items);
  Packing packing = {
      from, product.k, grid, product.b.type, as != product.b.type, scratch.take(items * from.count * pitch), pitch};
  launch(queue, queue.kernels->pack, grid.tiles, &packing);
  return {packing.to, from.count, 2 * pitch, pitch, size_of(as), items == 1 ? 0 : from.count * pitch, false, true};
}

/// Each round's runs are summed side by side, and then folded in order. Between rounds, c waits in the sums' type.
void enqueue_rounds(const Queue& queue, const Product& product, const Plan& plan, const ExactProduct& whole) {
  const std::int32_t type = sum_type(product.b.type);
  const Index real = real_size(type), pitch = round_up(whole.output.columns, 4) * real;
  const Index run_bytes = product.count * product.m * pitch, items = product.count;
  Scratch scratch(queue);
  const Matrix sums = {
      scratch.take((plan.round + 1) * run_bytes), pitch, 2 * real, real, product.m * pitch, type, true};
  Matrix carried = sums;
  carried.data += plan.round * run_bytes;
  const Output bare = {.rows = whole.output.rows, .columns = whole.output.columns, .complex = whole.output.complex};

  for (const Range depth : split(product.k, plan.round * run_length)) {
    const Index runs = ceil_div(depth.size(), run_length);
    ExactProduct part = {whole.a, whole.b, depth.size(), whole.grid, bare, static_cast<int>(items)};
    part.a.data += depth.begin * part.a.depth_stride;
    part.b.data += depth.begin * part.b.depth_stride;
    part.grid.tiles *= runs;
    part.output.alpha = {1, 0};
    part.output.c = sums;
    launch(queue, *plan.kernel, part.grid.tiles, &part);

    Folding folding = {sums, static_cast<int>(items), static_cast<int>(runs), whole.output};
    Output& output = folding.output;
    if (depth.begin > 0) output.beta = {1, 0}, output.old = carried;
    if (depth.end < product.k) output.c = carried, output.bias = output.residual = {}, output.activation = 0;
    const Kernel& fold = is_double(type) ? queue.kernels->fold_float64 : queue.kernels->fold_float32;
    launch(queue, fold, ceil_div(run_bytes / real, fold.tile_columns), &folding);
  }
}

void enqueue_exact(const Queue& queue, const Product& product, const Plan& plan) {
  Scratch for_a(queue), for_b(queue);
  const auto lines = [&](const Product& side, Scratch& scratch) {
    return has_16_bits(side.b.type) && side.k > 0 ? pack(queue, side, TILEMUL_FLOAT32, scratch) : lines_of(side);
  };
  ExactProduct whole = {
      .a = lines(transposed(product), for_a), .b = lines(product, for_b), .k = product.k, .output = output_of(product)};
  whole.grid = grid_of(*plan.kernel, whole.a.count, whole.b.count, product.count);
  if (plan.round > 0) return enqueue_rounds(queue, product, plan, whole);
  launch(queue, *plan.kernel, whole.grid.tiles, &whole);
}

/// An axis of an operand, and the length of a box along it.
struct Axis {
  Index size, stride, box;
};

/// The rows and the items, in the copy engine's order. An operand that all items share is one item.
std::pair<Axis, Axis> axes_of(const Rows& rows, Index count, Index height = 1) {
  const Axis down = {rows.count, rows.pitch, height};
  if (rows.batch_stride == 0) return {down, {1, rows.count * rows.pitch, 1}};
  const Axis items = {count, rows.batch_stride, 1};
  return rows.interleaved() ? std::pair{items, down} : std::pair{down, items};
}

/// The copy engine's rules: each stride spans the axis before it, and is less than 2^40. A lone row gets a pitch.
bool is_usable(Rows& rows, Index count) {
  if (rows.count == 1) rows.pitch = round_up(rows.bytes, 16);
  const auto [inner, outer] = axes_of(rows, count);
  return aligned(16, rows.data, rows.pitch, rows.batch_stride) && inner.stride >= rows.bytes &&
         outer.stride >= inner.size * inner.stride && outer.stride < Index{1} << 40;
}

/// B as the tensor cores can read it: in place if it is aligned, and else a copy.
Rows rows_of(const Queue& queue, const Product& product, Scratch& scratch) {
  const Index size = size_of(product.b.type), k = product.k;
  if (k == 0) return {};
  if (std::max(k, product.n) * size > most_counted)
    unsupported("a side of an operand has " + std::to_string(std::max(k, product.n) * size) +
                " bytes, but the tensor cores take less than 2^31");
  const auto along_k = [&](const Lines& lines) {
    return Rows{lines.data, lines.count, k * size, lines.step, lines.batch_stride, false, size == 4};
  };
  const Lines lines = lines_of(product);
  Rows straight = along_k(lines),
       flipped = {lines.data, k, lines.count * size, lines.depth_stride, lines.batch_stride, true};
  if (lines.depth_stride == size && is_usable(straight, product.count)) return straight;
  if (lines.step == size && size == 2 && is_usable(flipped, product.count)) return flipped;
  return along_k(pack(queue, product, product.b.type, scratch));
}

/// C, if the copy engine is to write it.
Rows rows_of_c(const Product& product) {
  const Matrix c = matrix_of(product.c, product.m, product.count);
  Rows rows = {c.data, product.m, product.n * size_of(c.type), c.row_stride, c.batch_stride};
  const bool plain = product.beta[0] == 0 && !has_epilogue(product) && product.c.column_stride == 1;
  return plain && rows.bytes % 16 == 0 && rows.bytes <= most_counted && is_usable(rows, product.count) ? rows : Rows{};
}

/// For boxes of `height` rows of `width` bytes. The copy engine reads zeros outside the operand, and writes nothing
/// there.
void describe(CUtensorMap& map, const Rows& rows, Index count, Index height, Index width) {
  const auto [inner, outer] = axes_of(rows, count, height);
  const auto u64 = [](Index value) { return static_cast<cuuint64_t>(value); };
  const auto u32 = [](Index value) { return static_cast<cuuint32_t>(value); };
  const Index unit = rows.tf32 ? 4 : 1;
  const cuuint64_t sizes[] = {u64(rows.bytes / unit), u64(inner.size), u64(outer.size)};
  const cuuint64_t strides[] = {u64(inner.stride), u64(outer.stride)};
  const cuuint32_t box[] = {u32(width / unit), u32(inner.box), u32(outer.box)}, steps[] = {1, 1, 1};
  const CUresult result =
      driver().encode_tiled(&map, rows.tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : CU_TENSOR_MAP_DATA_TYPE_UINT8, 3,
                            as_bytes(rows.data), sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                            width == 64 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B,
                            CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result != CUDA_SUCCESS)
    throw Error{TILEMUL_PLUGIN_FAILED, "cuTensorMapEncodeTiled: error " + std::to_string(result)};
}

void launch_on_hopper(const Queue& queue, const Product& product, const Kernel& kernel, const TensorProduct& common) {
  HopperProduct all = {common, kernel.tile_rows, kernel.tile_columns, kernel.cluster, rows_of_c(product)};
  describe(all.a_map, all.a, product.count, all.a.flipped ? box_rows : all.rows, box_width);
  describe(all.b_map, all.b, product.count, (all.b.flipped ? box_rows : all.columns) / all.cluster, box_width);
  if (all.c.data != nullptr)
    describe(all.c_map, all.c, product.count, piece_rows, piece_columns * size_of(product.c.type));
  launch(queue, kernel, std::min<Index>(Index{all.grid.tiles} * all.cluster, kernel.places), &all);
}

Format format_of(std::int32_t a, std::int32_t b) {
  if (a == TILEMUL_INT8) return b == TILEMUL_INT8 ? Format::s8s8 : Format::s8u8;
  if (a == TILEMUL_UINT8) return b == TILEMUL_INT8 ? Format::u8s8 : Format::u8u8;
  return a == TILEMUL_BFLOAT16 ? Format::bf16 : a == TILEMUL_FLOAT16 ? Format::f16 : Format::tf32;
}

/// -alpha A Z, where Z is a column full of B's zero point. It is a product like any other, and comes back spread over
/// C's columns.
Operand zero_point_term(const Queue& queue, const Product& product, FamilyIndex family, Scratch& scratch) {
  if (product.b.zero_point == 0 || product.k == 0) return {};
  const Index z_bytes = round_up(product.k, 16);
  Byte* memory = scratch.take(z_bytes + product.count * product.m * 4);
  check(cudaMemsetAsync(memory, product.b.zero_point, z_bytes, queue.stream), "filling memory");
  Product term = {
      .m = product.m, .n = 1, .k = product.k, .count = product.count, .alpha = {-product.alpha[0]}, .a = product.a};
  term.b = {.memory = memory, .row_stride = 1, .type = product.b.type};
  term.c = {.memory = memory, .offset = z_bytes, .row_stride = 1, .batch_stride = product.m, .type = TILEMUL_INT32};
  enqueue(queue, term, make_plan(term, family, queue));
  return term.c;
}

void enqueue_tensor(const Queue& queue, Product product, const Plan& plan) {
  // (A - Y)(B - Z) = A B - (A - Y) Z - Y B. The two terms take the place of the epilogue, which integers lack.
  Scratch for_a(queue), for_b(queue), for_row_term(queue), for_column_term(queue);
  if (is_byte(product.a.type)) {
    product.bias = zero_point_term(queue, product, plan.family, for_row_term);
    product.b.zero_point = 0;
    product.residual = zero_point_term(queue, transposed(product), plan.family, for_column_term);
    std::swap(product.residual.row_stride, product.residual.column_stride);
  }
  TensorProduct arguments = {.a = rows_of(queue, transposed(product), for_a),
                             .b = rows_of(queue, product, for_b),
                             .steps = static_cast<int>(ceil_div(product.k * size_of(product.a.type), box_width)),
                             .format = format_of(product.a.type, product.b.type),
                             .grid = grid_of(*plan.kernel, product.m, product.n, product.count),
                             .output = output_of(product)};
  if (plan.family == wgmma) return launch_on_hopper(queue, product, *plan.kernel, arguments);
  launch(queue, *plan.kernel, arguments.grid.tiles, &arguments);
}

}  // namespace

void load(Kernel& kernel, const cudaDeviceProp& gpu) {
  if (kernel.places > 0 || static_cast<std::size_t>(kernel.shared_bytes) > gpu.sharedMemPerBlockOptin) return;
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, kernel.entry), "loading a kernel");
  if (compiled.numRegs * kernel.threads < kernel.pooled_registers) return;  // it would wait for them forever
  check(cudaFuncSetAttribute(kernel.entry, cudaFuncAttributeMaxDynamicSharedMemorySize, kernel.shared_bytes),
        "reserving shared memory");
  int count = 0;
  const Launch one(kernel, kernel.cluster, nullptr);
  check(kernel.cluster > 1
            ? cudaOccupancyMaxActiveClusters(&count, kernel.entry, &one.configuration)
            : cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, kernel.entry, kernel.threads, kernel.shared_bytes),
        "asking for a kernel's occupancy");
  kernel.places = count * (kernel.cluster > 1 ? kernel.cluster : gpu.multiProcessorCount);
  kernel.starts_early = compiled.ptxVersion >= 90;
}

void enqueue(const Queue& queue, const Product& product, const Plan& plan) {
  const Product oriented = plan.transposed ? transposed(product) : product;
  is_exact(plan.family) ? enqueue_exact(queue, oriented, plan) : enqueue_tensor(queue, oriented, plan);
}

}  // namespace tilemul::internal::cuda
