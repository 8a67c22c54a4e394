// Which kernel runs a product, and how. None of it changes the bits within a family.
#pragma once

#include <vector>

#include "cuda/runtime.hpp"

namespace tilemul::internal::cuda {

using namespace plugin;
using Operand = tilemul_plugin_matrix;

constexpr bool is_complex(std::int32_t type) { return type == TILEMUL_COMPLEX64 || type == TILEMUL_COMPLEX128; }
constexpr bool is_double(std::int32_t type) { return type == TILEMUL_FLOAT64 || type == TILEMUL_COMPLEX128; }
constexpr bool is_byte(std::int32_t type) { return type == TILEMUL_INT8 || type == TILEMUL_UINT8; }
constexpr Index parts_of(std::int32_t type) { return is_complex(type) ? 2 : 1; }
constexpr Index real_size(std::int32_t type) {
  return is_double(type) ? 8 : has_16_bits(type) ? 2 : is_byte(type) ? 1 : 4;
}
constexpr Index size_of(std::int32_t type) { return real_size(type) * parts_of(type); }

/// The type that products of this one are summed in.
constexpr std::int32_t sum_type(std::int32_t type) {
  return is_byte(type) ? TILEMUL_INT32 : has_16_bits(type) ? TILEMUL_FLOAT32 : type;
}

/// Whether a family follows the program of docs/internals/arithmetic.md.
constexpr bool is_exact(FamilyIndex family) { return family < mma_sync; }

/// The families that may run a product on a GPU of that compute capability (90 for 9.0), best first. It depends on no
/// size or stride, so that a row has the same bits in any batch.
std::vector<FamilyIndex> families_for(const Product& product, int capability);

struct Plan {
  FamilyIndex family{};
  const Kernel* kernel = nullptr;
  bool transposed = false;  // computed as C' = B' A'
  Index round = 0;          // if not 0, k is split, and this many runs are summed at once before they are folded
};

Plan make_plan(const Product& product, FamilyIndex family, const Queue& queue);

}  // namespace tilemul::internal::cuda
