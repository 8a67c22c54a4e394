// POWER8 and POWER9. A broadcast takes the issue slot of a multiply-add there, so packed tiles do without: a vector of
// A times a vector of B is one diagonal of their outer product, and exchanging lanes gives the others.
#include "kernels/generic/tiles.hpp"
#include "kernels/power/engine.hpp"
#include "kernels/power/vsx.hpp"

namespace tilemul::internal {

extern const ByType<TileKernels> vsx_tiles;

namespace {

template <class Real>
class Diagonals {
 public:
  using V = Vec<Vsx, Real, 1>;
  using Raw = typename V::Raw;
  static constexpr int lanes = V::lanes, half = lanes / 2, groups = engine_width / lanes;
  static constexpr Index b_step = engine_width * sizeof(Real);

  struct Step {
    Raw a[engine_height][2], b[4];  // each vector of A in two orders; of B in two for floats, and one for doubles
  };

  [[gnu::always_inline]] static void load(Step& step, auto v, const Byte* a, const Byte* b) {
    step.a[v][0] = load_exchanged(a, v);
    step.a[v][1] = load_in_order(a, v);
    if constexpr (v % half == 0) {
      step.b[v] = load_exchanged(b, v / half);
    } else {
      step.b[v] = V::swap_parts(step.b[v - 1]);
    }
  }

  [[gnu::always_inline]] void add(const Step& step, auto v) {
    repeat<engine_width>([&](auto i) {
      constexpr int g = i / lanes;
      constexpr int x = i % lanes;
      const Raw b = step.b[g * half + x % half];
      Raw& sum = sums_[i][v];
      sum = x < half ? V::fma(step.a[v][0], b, sum) : fma_from_upper(step.a[v][1], b, sum);
    });
    asm volatile("" : : "wa"(step.a[v][0]));  // or GCC would move a sum into its register, and later back
  }

  /// The diagonals are stored first and sorted out in memory: most permutations reach only half of the registers.
  [[gnu::always_inline]] void store(Raw* columns) {
    repeat<engine_height * engine_width>(
        [&](auto i) { store_exchanged(columns[i], sums_[i / engine_height][i % engine_height]); });
#pragma GCC unroll 1
    for (int i = 0; i < groups * engine_height; ++i)
      sort_into_columns(columns + i / engine_height * lanes * engine_height + i % engine_height);
  }

 private:
  // In little-endian mode lvx keeps the halves of a vector in order and lxvd2x exchanges them, both at no cost. The
  // compiler would make a load and a permutation of either.
  [[gnu::always_inline]] static Raw load_in_order(const Byte* from, int vector) {
    Raw loaded;
    asm volatile("lvx %0, %1, %2" : "=v"(loaded) : "b"(from), "r"(vector * V::bytes));
    return loaded;
  }
  [[gnu::always_inline]] static Raw load_exchanged(const Byte* from, int vector) {
    Raw loaded;
    asm volatile("lxvd2x %x0, %1, %2" : "=wa"(loaded) : "b"(from), "r"(vector * V::bytes));
    return loaded;
  }
  [[gnu::always_inline]] static void store_exchanged(Raw& to, Raw vector) {
    asm("stxvd2x %x1, %y0" : "=Z"(to) : "wa"(vector));
  }

  /// lvx reaches only the upper 32 registers; this keeps `a` from being copied out of them.
  [[gnu::always_inline]] static Raw fma_from_upper(Raw a, Raw b, Raw c) {
    if constexpr (lanes == 4) asm("xvmaddasp %x0, %x1, %x2" : "+wa"(c) : "v"(a), "wa"(b));
    if constexpr (lanes == 2) asm("xvmaddadp %x0, %x1, %x2" : "+wa"(c) : "v"(a), "wa"(b));
    return c;
  }

  static constexpr int other_half(int lane) { return lane ^ half; }
  template <int bit>
  static constexpr int second_where(int lane) {
    return (lane & bit) != 0 ? lanes + lane : lane;
  }

  /// Once the halves are back in order, lane l of diagonal x holds row l of column l ^ x. So for each bit, diagonals x
  /// and x ^ bit exchange the lanes that have it.
  [[gnu::always_inline]] static void sort_into_columns(Raw* first) {
    Raw block[lanes];
    repeat<lanes>([&](auto x) { block[x] = first[x * engine_height]; });
    repeat<half>([&](auto x) { block[half + x] = V::template shuffle<other_half>(block[half + x], Raw{}); });
    repeat<half>([&](auto round) {
      constexpr int bit = 1 << round;
      repeat<lanes>([&](auto x) {
        if constexpr ((x & bit) == 0) {
          const Raw without = block[x];
          block[x] = V::template shuffle<second_where<bit>>(without, block[x | bit]);
          block[x | bit] = V::template shuffle<second_where<bit>>(block[x | bit], without);
        }
      });
    });
    repeat<lanes>([&](auto x) { first[x * engine_height] = block[x]; });
  }

  Raw sums_[engine_width][engine_height] = {};  // each group of `lanes` columns has as many diagonals
};

template <class Real>
[[gnu::flatten]] void sum_whole_run(const Byte* a, const Byte* b, Index depth, void* sums) {
  Diagonals<Real> diagonals;
  add_steps_pipelined<1, 2>(diagonals, a, b, depth);
  diagonals.store(static_cast<typename Vec<Vsx, Real, 1>::Raw*>(sums));
}

/// Diagonals cannot be masked, so edges go to the generic tile.
template <class V>
void multiply_packed(const TileCall& call, Index columns, const Byte* a, const Byte* b, Byte* c) {
  if (is_whole<V>(call, columns)) return multiply_tiles_by<V>(sum_whole_run<typename V::Real>, call, columns, a, b, c);
  vsx_tiles.of[static_cast<int>(V::type)].tiles[call.rows].by_width[columns - 1](call, a, b, c);
}

template <class V>
struct WithEngine {
  static consteval TileKernels kernels() {
    TileKernels kernels = make_tile_kernels<V>();
    kernels.engine = {.tile = multiply_packed<V>, .speedup = 1.25};  // 32 issue slots a step, not 40
    return kernels;
  }
};

}  // namespace

constinit const ByType<TileKernels> vsx_tiles = for_each_type<Vsx, WithEngine>();

}  // namespace tilemul::internal
