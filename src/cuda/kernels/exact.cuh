// float32, float64 and complex products with the CPU's bits.
//
// A block keeps its tile of c in shared memory, and the sums of the current run in registers. Slices of A and B arrive
// in a ring of stages. A complex A is a real one with twice the rows, and a complex B one with twice the columns: only
// the fold knows the difference.
#pragma once

#include "cuda/kernels/lanes.cuh"
#include "cuda/kernels/slicer.cuh"

namespace tilemul::internal::cuda {

/// The copies of a slice are spread over `turns` of its steps. The registers leave room for `blocks` on a
/// multiprocessor.
template <class Warp, int warps_down, int warps_across, int depth, int stages, int turns, int blocks_>
struct Exact {
  using Real = typename Warp::Real;
  using Patch = typename Warp::Patch;
  using Arguments = ExactProduct;
  static constexpr int threads = 32 * warps_down * warps_across, blocks = blocks_, steps = depth / Warp::depth;
  static constexpr int rows = warps_down * Warp::warp_rows, columns = warps_across * Warp::warp_columns;
  static_assert(run_length % depth == 0 && steps % 2 == 0 && turns < steps);

  using SlicerA = Slicer<Real, rows, depth, threads>;
  using SlicerB = Slicer<Real, columns, depth, threads>;
  using SliceA = typename SlicerA::Target;
  using SliceB = typename SlicerB::Target;
  struct Stage {
    SliceA a;
    SliceB b;
  };
  struct Shared {
    Stage ring[stages];
    Real c[rows][columns];  // a complex c takes the even rows

    TILEMUL_INLINE Patch& patch(int row, int column) {
      return *reinterpret_cast<Patch*>(&c[row][column ^ Warp::swizzle(row)]);
    }
  };
  static constexpr int shared_bytes = sizeof(Shared);

  using Sums = Real[Warp::rows][Warp::columns];

  /// Folds a run into a warp's part of c, which starts at (top, left) in real rows and columns.
  template <bool complex>
  static TILEMUL_INLINE void fold_run(const ExactProduct& product, const Sums& sums, Shared& shared, int top,
                                      int left) {
    const int lane = threadIdx.x % 32;
    const Real sign_a = product.a.conjugate ? -1 : 1, sign_b = product.b.conjugate ? -1 : 1;
#pragma unroll
    for (int i = 0; i < Warp::rows; i += complex ? 2 : 1)
#pragma unroll
      for (int j = 0; j < Warp::columns; j += Warp::width) {
        Patch s;
#pragma unroll
        for (int e = 0; e < Warp::width; ++e) s.at[e] = sums[i][j + e];
#pragma unroll
        for (int e = 0; complex && e < Warp::width; e += 2) {
          s.at[e] -= sign_a * sign_b * sums[i | 1][j + e + 1];
          s.at[e + 1] = sign_b * s.at[e + 1] + sign_a * sums[i | 1][j + e];
        }
        Patch& place = shared.patch(top + Warp::row(lane, i), left + Warp::column(lane, j));
        Patch c = place;
        fold({product.output.alpha.re, complex ? product.output.alpha.im : 0}, s, c);
        place = c;
      }
  }

  using Square = Quads<Real, 4>;

  /// Visits the block's tile of c in squares of 4 x 4, with the threads of a warp side by side. `visit` gets a square's
  /// place, and a function that pairs each patch of a square with its twin in shared memory.
  template <class Visit>
  static TILEMUL_INLINE void for_each_square(const ExactProduct& product, Shared& shared, Visit visit) {
    const bool complex = product.output.complex;
    Tile tile = locate(product.grid, blockIdx.x, rows, columns);
    tile.row >>= complex;
#pragma unroll 1
    for (unsigned i = threadIdx.x * 4; i < unsigned{rows / 4 * columns} >> complex; i += threads * 4) {
      const int row = i / columns * 4, column = i % columns;
      const Place<4> place(product.output, tile, row, column);
      if (place.empty()) continue;
      visit(place, [&](Square& square, auto move) {
#pragma unroll
        for (int e = 0; e < 16; e += Warp::width)
          move(reinterpret_cast<Patch&>(square.at[e / 4].at[e % 4]),
               shared.patch((row + e / 4) << complex, column + e % 4));
      });
    }
  }

  static TILEMUL_INLINE void run(const ExactProduct& product) {
    Shared& shared = *reinterpret_cast<Shared*>(ptx::shared_memory());
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int top = warp / warps_across * Warp::warp_rows, left = warp % warps_across * Warp::warp_columns;
    const bool split = product.split_items > 0;
    const Tile tile = locate(product.grid, blockIdx.x, rows, columns);
    const int item = split ? tile.item % product.split_items : tile.item;
    const Index first_p = split ? tile.item / product.split_items * run_length : 0;
    const Index k = split ? within(product.k - first_p, run_length) : product.k;
    SlicerA a(product.a, item, tile.row, first_p);
    SlicerB b(product.b, item, tile.column, first_p);
    ptx::follow_earlier_kernels();

    // Adding -0 changes no number, not even a zero. So a bare sum is folded into -0, and k is padded with -0 * +0.
    constexpr Real nothing = -Real{0};
    const auto fetch = [&](Stage& stage, int unfetched, int turn, int of) {
      if (turn == 0 && unfetched < depth) [[unlikely]] {
        a.pad(stage.a, unfetched, nothing);
        b.pad(stage.b, unfetched, 0);
      }
      a.fetch(stage.a, turn, of);
      b.fetch(stage.b, turn, of);
      if (turn == of - 1) ptx::commit_copies();  // even if empty, so that the groups keep counting slices
    };
    const auto await_slice = [] {
      ptx::wait_copies<stages - 2>();
      ptx::sync_block();  // the next slice is whole, and nobody reads the last one any more
    };
#pragma unroll 1
    for (int i = 0; i < stages - 1; ++i) fetch(shared.ring[i], within(k, run_length) - i * depth, 0, 1);
    for_each_square(product, shared, [&](const Place<4>& place, auto pair) {
      Square c = split ? each(Square{}, [&](Real) { return nothing; }) : start<Real>(product.output, place);
      pair(c, [](const Patch& own, Patch& kept) { kept = own; });
    });

    // Each step's operands are loaded during the step before, across the barrier too.
    Warp operands[2];
    const int in_a = ptx::kept(SliceA::offset(Warp::first_p(lane)) + top + Warp::row(lane, 0));
    const int in_b = ptx::kept(SliceB::offset(Warp::first_p(lane)) + left + Warp::first_of_b(lane));
    int reading = 0, writing = stages - 1;
    const auto load = [&](int step) {
      operands[step % 2].load(&shared.ring[reading].a.numbers[in_a + SliceA::offset(step * Warp::depth)],
                              &shared.ring[reading].b.numbers[in_b + SliceB::offset(step * Warp::depth)]);
    };
    await_slice();
    load(0);
#pragma unroll 1
    for (Index rest = k; rest > 0; rest -= run_length) {
      Sums sums = {};
      const int terms = within(rest, run_length),
                ahead = ptx::kept(within(rest, 2 * run_length) - (stages - 1) * depth);
#pragma unroll 1
      for (int p = 0; p < terms; p += depth) {
#pragma unroll
        for (int step = 0; step < steps; ++step) {
          if (step == steps - 1) {
            await_slice();
            writing = reading;
            reading = reading + 1 == stages ? 0 : reading + 1;
          }
          load((step + 1) % steps);
          if (step < turns) fetch(shared.ring[writing], ahead - p, step, turns);
          operands[step % 2].multiply(sums);
        }
      }
      if (product.output.complex)
        fold_run<true>(product, sums, shared, top, left);
      else
        fold_run<false>(product, sums, shared, top, left);
    }

    ptx::sync_block();
    for_each_square(product, shared, [&](const Place<4>& place, auto pair) {
      Square c;
      pair(c, [](Patch& own, const Patch& kept) { own = kept; });
      finish(product.output, place, c);
    });
  }
};

/// The second half of a split k. A thread takes one quad through all runs.
template <class Real>
struct Fold {
  using Arguments = Folding;
  static constexpr int threads = 128, blocks = 4, shared_bytes = 0, rows = 1, columns = 4 * threads;

  static TILEMUL_INLINE void run(const Folding& folding) {
    const Output& output = folding.output;
    const Index across = (output.columns + 3) / 4, index = Index{blockIdx.x} * threads + threadIdx.x;
    const Index row = index / across;
    ptx::follow_earlier_kernels();
    if (row >= folding.items * output.rows) return;
    const Place<1> place(output, {row % output.rows, index % across * 4, static_cast<int>(row / output.rows)}, 0, 0);

    Quads<Real, 1> c = start<Real>(output, place);
    const Byte* sums = place.in<Byte>(folding.sums, 0, 0);
#pragma unroll 8
    for (int run = 0; run < folding.runs; ++run, sums += folding.items * folding.sums.batch_stride)
      fold(output.alpha, Quad<Real>(*reinterpret_cast<const Quad<Real>*>(sums)), c.at[0]);
    finish(output, place, c);
  }
};

}  // namespace tilemul::internal::cuda
