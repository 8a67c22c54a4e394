#include "cuda/plan.hpp"

#include <cmath>
#include <cstdlib>
#include <limits>
#include <utility>

namespace tilemul::internal::cuda {
namespace {

/// In cycles of a multiprocessor. They come from counting instructions and bytes, and have not been measured.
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

/// For each multiprocessor: four runs of the tiles that fit it, so that a round of a split keeps it busy.
constexpr Index round_bytes = 512 << 10;

bool is_float(std::int32_t type) { return type == TILEMUL_FLOAT32 || has_16_bits(type); }

double real(Index value) { return static_cast<double>(value); }

/// Of a number of A or B, as the family takes it.
Index number_size(const Product& product, FamilyIndex family) {
  return real_size(is_exact(family) ? sum_type(product.a.type) : product.a.type);
}

/// The product is the one that the kernel sees, so it may be transposed.
double tile_cycles(const Product& product, FamilyIndex family, const Kernel& kernel, Index depth) {
  const Prices& price = prices[family];
  const Index size = number_size(product, family);
  const bool flipped = family == wgmma && size == 2 && product.b.row_stride != 1;
  const int rows = kernel.tile_rows, columns = fetched_lines(kernel.tile_columns, flipped);
  const double area = rows * kernel.tile_columns, loaded = rows + real(columns) / kernel.cluster;
  const double step = std::max(area * price.multiply + loaded * price.load, (rows + columns) * fetch_price);
  const bool scattered =
      product.m > 1 && product.n > 1 && std::abs(product.c.row_stride) < std::abs(product.c.column_stride);
  return price.start + real(depth * size) * step + area * (scattered ? scattered_write_price : price.write);
}

/// How long the busiest multiprocessor takes, in tiles. A last wave that is nearly empty costs as much as a full one.
double waves(const Kernel& kernel, Index blocks, int multiprocessors) {
  const Index most = ceil_div(blocks, std::min(multiprocessors, kernel.places));
  const Index threads = std::min(most, ceil_div(kernel.places, multiprocessors)) * kernel.threads;
  return real(most) * std::sqrt(std::max(1.0, busy_threads / real(threads)));
}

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

Plan make_plan(const Product& given, FamilyIndex family, const Queue& queue) {
  const Index parts = parts_of(given.a.type), runs = ceil_div(given.k, run_length);
  const int multiprocessors = queue.multiprocessors;
  Plan best;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](const Plan& plan, double cycles) {
    if (cycles >= least) return;
    least = cycles;
    best = plan;
  };
  for (const bool turned : {false, true}) {
    const Product product = turned ? transposed(given) : given;
    for (const Kernel& kernel : queue.kernels->families[family].kernels) {
      if (kernel.places == 0) continue;
      const Index down = ceil_div(product.m * parts, Index{kernel.tile_rows} * kernel.cluster) * kernel.cluster;
      const Index tiles = product.count * down * ceil_div(product.n * parts, kernel.tile_columns);
      consider({family, &kernel, turned},
               waves(kernel, tiles, multiprocessors) * tile_cycles(product, family, kernel, product.k));
      if (!is_exact(family) || tiles >= kernel.places || runs < 2) continue;

      const Index run_bytes = product.count * product.m * round_up(product.n * parts, 4) * number_size(product, family);
      const Index round = even_piece(runs, multiprocessors * round_bytes / run_bytes);
      const double folding =
          real(runs * run_bytes) / multiprocessors * split_price + real(ceil_div(runs, round)) * fold_price;
      consider(
          {family, &kernel, turned, round},
          waves(kernel, tiles * runs, multiprocessors) * tile_cycles(product, family, kernel, run_length) + folding);
    }
  }
  return best;
}

}  // namespace tilemul::internal::cuda
