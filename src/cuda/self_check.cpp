// One product is computed with each tile, from each layout. All results must have the same bits, and those must be the
// CPU's; where tensor cores round in their own way, they must be close to them.
#include "cuda/self_check.hpp"

#include <cmath>
#include <cstring>
#include <random>

namespace tilemul::internal::cuda {
namespace {

using Bytes = std::vector<Byte>;

/// Ragged, and enough to reach every warp of the large tiles.
constexpr Index m = 99, n = 201;

/// `count` lines of `length` elements between 1/8 and 2 in size, with `most_bits` bits of fraction at most. Every
/// seventh line is so small that products of two such lines underflow, to subnormals and to zeros of both signs.
Bytes random_lines(std::int32_t type, Index count, Index length, int most_bits, std::mt19937_64& random) {
  const Index size = real_size(type), reals = length * parts_of(type);
  const int fraction = is_double(type) ? 52 : type == TILEMUL_BFLOAT16 ? 7 : type == TILEMUL_FLOAT16 ? 10 : 23;
  const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1), bias = (sign >> (fraction + 1)) - 1;
  const int dropped = std::max(fraction - most_bits, 0);
  Bytes bytes(count * reals * size);
  for (Index i = 0; i < count * reals; ++i) {
    std::uint64_t bits = random();
    const std::uint64_t exponent = bias - (i / reals % 7 == 3 ? (bias + fraction) / 2 : 0) - random() % 4;
    if (!is_byte(type))
      bits = (bits & sign) | exponent << fraction | bits % (std::uint64_t{1} << fraction) >> dropped << dropped;
    std::memcpy(&bytes[i * size], &bits, size);
  }
  return bytes;
}

enum class Layout { along_k, across_k, unaligned };

/// Lays out lines as the columns of a B.
Operand arrange(const Bytes& lines, std::int32_t type, Index count, Index k, Layout layout, Bytes& arranged) {
  const Index size = size_of(type),
              pitch = round_up(layout == Layout::across_k ? count : k, 16) + (layout == Layout::unaligned);
  Operand operand = {
      .offset = round_up(std::ssize(arranged), 16), .row_stride = 1, .column_stride = pitch, .type = type};
  if (layout == Layout::across_k) std::swap(operand.row_stride, operand.column_stride);
  arranged.resize(operand.offset + (layout == Layout::across_k ? k : count) * pitch * size);
  for (Index j = 0; j < count; ++j)
    for (Index p = 0; p < k; ++p)
      std::memcpy(&arranged[operand.offset + (p * operand.row_stride + j * operand.column_stride) * size],
                  &lines[(j * k + p) * size], size);
  return operand;
}

/// No copy may still be in flight when a failure frees the host's side of it.
void copy_now(const Queue& queue, void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue.stream), "copying");
  check(cudaStreamSynchronize(queue.stream), "running queued work");
}

bool close(const Bytes& one, const Bytes& other) {
  for (std::size_t i = 0; i < one.size(); i += sizeof(float)) {
    float x, y;
    std::memcpy(&x, &one[i], sizeof x);
    std::memcpy(&y, &other[i], sizeof y);
    if (!(std::abs(x - y) < 0.01F)) return false;  // 20 times the rounding, and less than any one term
  }
  return true;
}

}  // namespace

std::string self_check(const Queue& queue, FamilyIndex family, std::int32_t a_type, std::int32_t b_type) try {
  const Kernel& large = kernels().families[family].large;
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, large.entry), "loading it");
  if (compiled.numRegs * large.threads < large.pooled_registers) return "it would wait forever for registers";

  // More than one run, or more steps than the longest ring has stages.
  const Index k = is_exact(family) ? run_length + 37 : 13 * box_width / size_of(a_type) - 5;
  const int bits = is_exact(family) ? 52 : 10;
  std::mt19937_64 random;
  const Bytes a = random_lines(a_type, m, k, bits, random), b = random_lines(b_type, n, k, bits, random);
  const std::int32_t c_type = sum_type(a_type);
  const Index c_bytes = m * n * size_of(c_type);

  // One block of memory holds C, A and B.
  const auto compute = [&](Layout layout, const auto& multiply) {
    Bytes memory(c_bytes, Byte{0xff});
    Product product = {.m = m, .n = n, .k = k, .count = 1, .alpha = {1}};
    product.a = arrange(a, a_type, m, k, layout, memory);
    std::swap(product.a.row_stride, product.a.column_stride);
    product.b = arrange(b, b_type, n, k, layout, memory);
    product.c = {.row_stride = n, .column_stride = 1, .type = c_type};
    multiply(product, memory);
    memory.resize(c_bytes);
    return memory;
  };
  const auto on_device = [&](Layout layout, const Plan& plan) {
    return compute(layout, [&](Product& product, Bytes& memory) {
      Scratch scratch(queue);
      Byte* copy = scratch.take(std::ssize(memory));
      product.a.memory = product.b.memory = product.c.memory = copy;
      copy_now(queue, copy, memory.data(), memory.size());
      enqueue(queue, product, plan);
      copy_now(queue, memory.data(), copy, c_bytes);
    });
  };
  const Bytes expected = compute(Layout::along_k, [&](Product& product, Bytes& memory) {
    product.a.memory = product.b.memory = product.c.memory = memory.data();
    if (host->reference(&product) != TILEMUL_PLUGIN_OK)
      throw Error{TILEMUL_PLUGIN_NO_MEMORY, "the CPU could not compute the self-check's product"};
  });

  const Bytes first = on_device(Layout::along_k, {family});
  const bool rounds_alike = is_exact(family) || is_byte(a_type);
  if (rounds_alike ? first != expected : !close(first, expected)) return "its result differs from the CPU's";
  if (on_device(Layout::across_k, {family}) != first ||
      on_device(Layout::across_k, {.family = family, .skinny = true, .transposed = true}) != first ||
      on_device(Layout::unaligned, {.family = family, .skinny = true, .wave = is_exact(family) ? 2 : 0}) != first)
    return "its result depends on the layout or the tile";
  return {};
} catch (const Error& error) {
  if (error.status == TILEMUL_PLUGIN_NO_MEMORY) throw;
  return error.message;
}

}  // namespace tilemul::internal::cuda
