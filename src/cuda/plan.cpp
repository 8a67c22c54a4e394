#include "cuda/plan.hpp"

#include <cstdlib>
#include <limits>
#include <utility>

namespace tilemul::internal::cuda {
namespace {

/// In cycles of a multiprocessor.
struct Prices {
  double multiply;  // for each element of a tile and each byte along k
  double load;      // on top of that, for each byte that a tile takes from A and B
  double write;     // for each element of a tile
  double start;     // for each tile
};
constexpr Prices prices[family_count] = {{1. / 512, 1. / 40, 0.2, 1500},
                                         {1. / 512, 1. / 40, 0.4, 1500},
                                         {1. / 1024, 1. / 160, 0.4, 1500},
                                         {1. / 3000, 1. / 200, 0.2, 1500},
                                         {1. / 4096, 1. / 2000, 0.03, 300}};

/// For each byte that reaches a multiprocessor from L2, which overlaps with the arithmetic.
constexpr double fetch_price = 1. / 56;
/// Writing across C's rows takes a sector for each element.
constexpr double scattered_write_price = 1;
/// For each byte of a split's sums, which are written and read back, and for the kernel that folds them.
constexpr double split_price = 1. / 10, fold_price = 4000;
/// With fewer threads than this on a multiprocessor, their latencies show.
constexpr double busy_threads = 256;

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

Plan make_plan(const Product& product, FamilyIndex family, const Queue& queue) {
  const Index parts = parts_of(product.a.type), runs = ceil_div(product.k, run_length);
  const Index size = real_size(is_exact(family) ? sum_type(product.a.type) : product.a.type);
  const bool by_columns = product.m > 1 && std::abs(product.c.row_stride) < std::abs(product.c.column_stride);
  const Prices& price = prices[family];
  Plan best;
  double least = std::numeric_limits<double>::infinity();
  for (const bool transposed : {by_columns, !by_columns})
    for (const Kernel& kernel : queue.kernels->families[family].kernels) {
      if (kernel.places == 0) continue;
      const Index m = transposed ? product.n : product.m, n = transposed ? product.m : product.n;
      const Index tiles = product.count * ceil_div(m * parts, Index{kernel.tile_rows} * kernel.cluster) *
                          kernel.cluster * ceil_div(n * parts, kernel.tile_columns);
      const double area = kernel.tile_rows * kernel.tile_columns, lines = kernel.tile_rows + kernel.tile_columns;
      const double fetched = kernel.tile_rows + kernel.tile_columns * (kernel.cluster > 1 ? 0.9 : 1.0);
      const double step = std::max(area * price.multiply + fetched * price.load, lines * fetch_price);
      const bool scattered = transposed != by_columns && m > 1 && n > 1;
      const double ends = price.start + area * (scattered ? scattered_write_price : price.write);
      // The busiest multiprocessor decides.
      const auto consider = [&](Index blocks, Index depth, Index wave, double more) {
        const auto turns = static_cast<double>(ceil_div(blocks, std::min(queue.multiprocessors, kernel.places)));
        const double cost =
            std::max(turns, busy_threads / kernel.threads) * (static_cast<double>(depth * size) * step + ends) + more;
        if (cost < least) least = cost, best = {family, &kernel, transposed, wave};
      };
      consider(tiles, product.k, 0, 0);
      if (!is_exact(family) || tiles >= kernel.places || runs < 2) continue;
      const Index run_bytes = product.count * m * round_up(n * parts, 4) * size;
      const Index wave = even_piece(runs, queue.multiprocessors * wave_bytes / run_bytes);
      consider(tiles * runs, run_length, wave,
               static_cast<double>(runs * run_bytes) / queue.multiprocessors * split_price +
                   static_cast<double>(ceil_div(runs, wave)) * fold_price);
    }
  return best;
}

}  // namespace tilemul::internal::cuda
