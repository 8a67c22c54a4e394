#include "cuda/plan.hpp"

#include <cstdlib>
#include <limits>
#include <utility>

namespace tilemul::internal::cuda {
namespace {

// These prices come from counting instructions and bytes, and have not been measured.

/// A skinny tile reads two to three times as much shared memory for each multiply-add.
constexpr double skinny_price = 1.6;
/// Writing a run's sum and reading it back takes about as long as 64 of its 256 multiply-adds.
constexpr double split_price = 1.25;
/// Starting a tile and writing it, in steps along k: along C's rows, and across them, a sector for each element.
constexpr double write_price = 64, scattered_write_price = 256;

/// For each multiprocessor: four runs of the tiles that fit it, so that a wave keeps it busy.
constexpr Index wave_bytes = 512 << 10;

bool is_float(std::int32_t type) { return type == TILEMUL_FLOAT32 || has_16_bits(type); }

}  // namespace

std::vector<FamilyIndex> families_for(const Product& product, int capability) {
  const std::int32_t a = product.a.type, b = product.b.type;
  const auto with_tensor_cores = [&](std::vector<FamilyIndex> families) {
    families.insert(families.begin(), mma_sync);
    if (capability == 90 && product.k > 0) families.insert(families.begin(), wgmma);
    return families;
  };
  if (is_float(a) && is_float(b)) {
    const bool native =
        a == TILEMUL_FLOAT32 ? product.arithmetic == TILEMUL_TF32 : product.arithmetic != TILEMUL_PORTABLE;
    if (native && a == b && product.k > 0) return with_tensor_cores({ffma});
    return {ffma};
  }
  if (has_epilogue(product) || product.c.type != sum_type(a)) return {};
  if (is_byte(a) && is_byte(b)) return with_tensor_cores({});
  if (a == TILEMUL_COMPLEX64) return {ffma};
  if (!is_double(a)) return {};
  // Only the data centre's chips, whose capability ends in 0, have float64 tensor cores that are worth using.
  if (capability % 10 == 0 && capability <= 100) return {dmma, dfma};
  return {dfma};
}

Plan make_plan(const Product& product, FamilyIndex family, int multiprocessors) {
  const Index parts = parts_of(product.a.type), runs = ceil_div(product.k, run_length);
  const bool by_columns = product.m > 1 && std::abs(product.c.row_stride) < std::abs(product.c.column_stride);
  Plan best;
  double least = std::numeric_limits<double>::infinity();
  for (const bool transposed : {by_columns, !by_columns})
    for (const bool skinny : {false, true}) {
      Plan plan = {family, skinny, transposed};
      const Kernel& kernel = plan.kernel();
      const Index m = transposed ? product.n : product.m, n = transposed ? product.m : product.n;
      const Index tiles =
          product.count * ceil_div(m * parts, kernel.tile_rows) * ceil_div(n * parts, kernel.tile_columns);
      const Index places = Index{multiprocessors} * kernel.blocks;
      const double step = kernel.blocks * kernel.tile_rows * kernel.tile_columns * (skinny ? skinny_price : 1);
      const double write = transposed == by_columns || m == 1 || n == 1 ? write_price : scattered_write_price;
      const auto consider = [&](Index blocks, double depth) {
        const double cost = static_cast<double>(ceil_div(blocks, places)) * (depth + write) * step;
        if (cost < least) least = cost, best = plan;
      };
      consider(tiles, static_cast<double>(product.k));
      if (!is_exact(family) || tiles >= places || runs < 2) continue;
      const Index run_bytes = product.count * m * round_up(n * parts, 4) * real_size(sum_type(product.a.type));
      plan.wave = even_piece(runs, multiprocessors * wave_bytes / run_bytes);
      consider(tiles * runs, run_length * split_price);
    }
  return best;
}

}  // namespace tilemul::internal::cuda
