// POWER10's Matrix-Multiply Assist. One instruction adds the outer product of 4 reals of B and one vector of A to an
// accumulator, as fused multiply-adds, so a run has the bits of any other kernel's. See docs/internals/kernels.md.
#include <utility>

#include "kernels/generic/tiles.hpp"
#include "kernels/power/engine.hpp"
#include "kernels/power/mma.hpp"

namespace tilemul::internal {
namespace {

/// The eight accumulators, as the first `rows` by `columns` reals of a tile. Accumulator 2 v + g holds vector v of
/// columns 4 g to 4 g + 3.
template <class Real, int rows, int columns>
class Accumulators {
 public:
  static constexpr bool single = sizeof(Real) == 4;
  static constexpr int lanes = 16 / sizeof(Real), vectors = (rows + lanes - 1) / lanes;
  static constexpr Index b_step = engine_width * sizeof(Real);

  /// One value of k. Four reals of B are a vector of floats, or a pair of vectors of doubles.
  struct Step {
    __vector_pair a[2], doubles[2];
    Bits floats[2];
    Bits last;  // of an odd number of vectors of A, where a pair could reach beyond the block
  };

  [[gnu::always_inline]] Accumulators() {
    for_each([&]<int v, int g>() { __builtin_mma_xxsetaccz(&sums_[2 * v + g]); });
  }

  [[gnu::always_inline]] static void load(Step& step, int quarter, const Byte* a, const Byte* b) {
    const int i = quarter % 2;
    if (quarter < 2 && 4 * i < columns) {
      if constexpr (single) step.floats[i] = reinterpret_cast<const Bits*>(b)[i];
      if constexpr (!single) step.doubles[i] = reinterpret_cast<const __vector_pair*>(b)[i];
    } else if (quarter >= 2) {
      if (vectors >= 2 * i + 2) step.a[i] = reinterpret_cast<const __vector_pair*>(a)[i];
      if (vectors == 2 * i + 1) step.last = reinterpret_cast<const Bits*>(a)[2 * i];
    }
  }

  template <int vector>
  [[gnu::always_inline]] void add(Step& step, std::integral_constant<int, vector> /*v*/) {
    for_each<2 * vector, 2 * vector + 2>([&]<int v, int g>() {
      // A pair is taken apart at each use, or GCC would copy its halves to other registers.
      Bits halves[2];
      if constexpr (v < vectors / 2 * 2) {
        __builtin_vsx_disassemble_pair(halves, &step.a[v / 2]);
      } else {
        halves[0] = step.last;
      }
      const Bits a = halves[v % 2];
      __vector_quad* sum = &sums_[2 * v + g];
      constexpr int row_mask = first_bits(rows - v * lanes, lanes);
      constexpr int column_mask = first_bits(columns - 4 * g, 4);
      constexpr bool whole = rows >= (v + 1) * lanes && columns >= 4 * (g + 1);
      if constexpr (single && whole) __builtin_mma_xvf32gerpp(sum, step.floats[g], a);
      if constexpr (single && !whole) __builtin_mma_pmxvf32gerpp(sum, step.floats[g], a, column_mask, row_mask);
      if constexpr (!single && whole) __builtin_mma_xvf64gerpp(sum, step.doubles[g], a);
      if constexpr (!single && !whole) __builtin_mma_pmxvf64gerpp(sum, step.doubles[g], a, column_mask, row_mask);
    });
  }

  [[gnu::always_inline]] void store(Bits* sums) {
    for_each([&]<int v, int g>() {
      Bits four[4];
      __builtin_mma_disassemble_acc(four, &sums_[2 * v + g]);
#pragma GCC unroll 4
      for (int j = 0; j < 4; ++j) sums[(4 * g + j) * engine_height + v] = four[j];
    });
  }

 private:
  /// The ISA numbers both lanes and mask bits from the big end, so in little-endian mode bit 0 is the first real.
  static consteval int first_bits(int count, int most) { return (1 << (count < most ? count : most)) - 1; }

  /// Visits the accumulators that hold any of the tile.
  template <int i = 0, int end = 8, class Visit>
  [[gnu::always_inline]] static void for_each(const Visit& visit) {
    if constexpr (i / 2 * lanes < rows && i % 2 * 4 < columns) visit.template operator()<i / 2, i % 2>();
    if constexpr (i + 1 < end) for_each<i + 1, end>(visit);
  }

  __vector_quad sums_[8];
};

template <class Real>
constexpr int tile_reals = engine_height * 16 / sizeof(Real);

template <class Real>
[[gnu::flatten]] void sum_whole_run(const Byte* a, const Byte* b, Index depth, void* sums) {
  Accumulators<Real, tile_reals<Real>, engine_width> accumulators;
  add_steps_pipelined<2, 18>(accumulators, a, b, depth);
  accumulators.store(static_cast<Bits*>(sums));
}

/// Beyond its edge a micro-panel holds leftovers. Masked products are not computed, so they raise no exception flag.
template <class Real, int rows, int columns>
[[gnu::flatten]] void sum_edge_run(const Byte* a, const Byte* b, Index depth, void* sums) {
  Accumulators<Real, rows, columns> accumulators;
  add_steps(accumulators, a, b, depth);
  accumulators.store(static_cast<Bits*>(sums));
}

/// Masks are immediate operands, so each edge has its own small loop. Complex types use those of their reals.
template <class Real, int... i>
SumRun edge_run(Index rows, Index columns, std::integer_sequence<int, i...> /*edges*/) {
  static constexpr SumRun edges[] = {sum_edge_run<Real, i / engine_width + 1, i % engine_width + 1>...};
  return edges[(rows - 1) * engine_width + columns - 1];
}

template <class V>
void multiply_packed(const TileCall& call, Index columns, const Byte* a, const Byte* b, Byte* c) {
  using Real = typename V::Real;
  constexpr std::make_integer_sequence<int, tile_reals<Real> * engine_width> edges;
  const SumRun sum_run = is_whole<V>(call, columns) ? sum_whole_run<Real>
                                                    : edge_run<Real>(call.rows * V::parts, columns * V::parts, edges);
  multiply_tiles_by<V>(sum_run, call, columns, a, b, c);
}

template <class V>
struct WithEngine {
  static consteval TileKernels kernels() {
    TileKernels kernels = make_tile_kernels<V>();
    kernels.engine = {.tile = multiply_packed<V>, .speedup = 2};  // two 512-bit results a cycle, not four of 128 bits
    return kernels;
  }
};

}  // namespace

extern constinit const ByType<TileKernels> mma_tiles = for_each_type<Mma, WithEngine>();

}  // namespace tilemul::internal
