// One product is computed with each tile, from each layout. All results must have the same bits, and those must be the
// CPU's; where tensor cores round in their own way, they must be close to them.
#include "cuda/self_check.hpp"

#include <cmath>
#include <cstring>
#include <random>

namespace tilemul::internal::cuda {
namespace {

using Bytes = std::vector<Byte>;

/// Ragged, and enough to reach every warp of the largest tiles. The rows of C are whole vectors.
constexpr Index m = 243, n = 248;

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
  check(drain(queue.stream), "running queued work");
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

/// To nearest even. There is no NaN among them.
Bytes to_bfloat16(const Bytes& floats) {
  Bytes rounded(floats.size() / 2);
  for (std::size_t i = 0; i < rounded.size(); i += 2) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &floats[2 * i], sizeof bits);
    bits = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    std::memcpy(&rounded[i], &bits, 2);
  }
  return rounded;
}

/// The product in one layout, in one block of memory that holds C, A and B.
class Trial {
 public:
  Trial(const Queue& queue, const Bytes& a, const Bytes& b, const Product& product, Layout layout)
      : queue_(queue), product_(product), memory_(c_bytes()), scratch_(queue) {
    product_.a = arrange(a, product.a.type, m, product.k, layout, memory_);
    std::swap(product_.a.row_stride, product_.a.column_stride);
    product_.b = arrange(b, product.b.type, n, product.k, layout, memory_);
    copy_ = scratch_.take(std::ssize(memory_));
    copy_now(queue, copy_, memory_.data(), memory_.size());
  }

  Bytes on_host() {
    const Product product = in(memory_.data(), m, n);
    if (host->reference(&product) != TILEMUL_PLUGIN_OK)
      throw Error{TILEMUL_PLUGIN_NO_MEMORY, "the CPU could not compute the self-check's product"};
    return {memory_.begin(), memory_.begin() + c_bytes()};
  }

  /// All of C, of which only a corner is computed.
  Bytes on_device(const Plan& plan, Index rows = m, Index columns = n) const {
    Bytes c(c_bytes());
    check(cudaMemsetAsync(copy_, 0xff, c.size(), queue_.stream), "filling memory");
    enqueue(queue_, in(copy_, rows, columns), plan);
    copy_now(queue_, c.data(), copy_, c.size());
    return c;
  }

  /// Whether one tile of the plan has the expected bits.
  bool repeats(const Bytes& expected, const Plan& plan) const {
    const Index parts = parts_of(product_.c.type), size = size_of(product_.c.type);
    Index rows = plan.kernel->tile_rows * plan.kernel->cluster / parts, columns = plan.kernel->tile_columns / parts;
    if (plan.transposed) std::swap(rows, columns);
    rows = std::min(rows, m);
    columns = std::min(columns, n);
    const Bytes c = on_device(plan, rows, columns);
    for (Index i = 0; i < rows; ++i)
      if (std::memcmp(&c[i * n * size], &expected[i * n * size], columns * size) != 0) return false;
    return true;
  }

 private:
  Index c_bytes() const { return m * n * size_of(product_.c.type); }

  Product in(Byte* memory, Index rows, Index columns) const {
    Product product = product_;
    product.m = rows;
    product.n = columns;
    product.a.memory = product.b.memory = product.c.memory = memory;
    return product;
  }

  const Queue& queue_;
  Product product_;
  Bytes memory_;
  Scratch scratch_;
  Byte* copy_ = nullptr;
};

}  // namespace

std::string self_check(const Queue& queue, FamilyIndex family, std::int32_t a_type, std::int32_t b_type) {
  std::vector<const Kernel*> usable;
  for (const Kernel& kernel : queue.kernels->families[family].kernels)
    if (kernel.places > 0) usable.push_back(&kernel);
  if (usable.empty()) return "the GPU has too few registers or too little shared memory for it";

  // More than one run, or more steps than the ring of the largest tile has stages.
  const Index k = is_exact(family) ? run_length + 21 : 5 * box_width / size_of(a_type) - 5;
  const int bits = is_exact(family) ? 52 : 10;
  std::mt19937_64 random;
  const Bytes a = random_lines(a_type, m, k, bits, random), b = random_lines(b_type, n, k, bits, random);
  Product product = {.k = k,
                     .count = 1,
                     .alpha = {1},
                     .a = {.type = a_type},
                     .b = {.type = b_type},
                     .c = {.row_stride = n, .column_stride = 1, .type = sum_type(a_type)}};
  Trial along(queue, a, b, product, Layout::along_k);
  const Trial across(queue, a, b, product, Layout::across_k), unaligned(queue, a, b, product, Layout::unaligned);

  Bytes expected = along.on_host();
  if (!is_exact(family)) {
    Kernel alone = *usable.back();
    alone.places = alone.cluster;  // so that a persistent block takes tile after tile
    const Bytes whole = along.on_device({family, &alone});
    if (is_byte(a_type) ? whole != expected : !close(whole, expected)) return "its result is not the CPU's";
    expected = whole;
  }
  for (const Kernel* kernel : usable)
    if (!along.repeats(expected, {family, kernel}) || !across.repeats(expected, {family, kernel, true}))
      return "its tile of " + std::to_string(kernel->tile_rows) + " x " + std::to_string(kernel->tile_columns) +
             " gives other bits";
  if (!unaligned.repeats(expected, {family, usable.back(), false, is_exact(family) ? 2 : 0}))
    return "its result depends on the layout";
  if (product.c.type != TILEMUL_FLOAT32) return {};
  product.c.type = TILEMUL_BFLOAT16;
  if (!Trial(queue, a, b, product, Layout::along_k).repeats(to_bfloat16(expected), {family, usable.front()}))
    return "its result depends on the type of C";
  return {};
}

}  // namespace tilemul::internal::cuda
