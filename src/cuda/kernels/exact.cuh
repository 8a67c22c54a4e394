// float32, float64 and complex products with the CPU's bits.
//
// A block keeps its tile of c in shared memory, and the sums of the current run in registers. Slices of A and B arrive
// in two alternating buffers, as [p][line] whatever their layout in memory. A complex A is a real one with twice the
// rows, and a complex B one with twice the columns: only the fold knows the difference.
#pragma once

#include "cuda/kernels/output.cuh"

namespace tilemul::internal::cuda {

/// A warp's part of the tile, on the ordinary cores. Its lanes form a grid of 4 x 8, and each holds `rows` x `columns`
/// sums, in patches one vector wide and high.
template <class T, int rows_, int columns_>
struct Lanes {
  using Real = T;
  static constexpr int rows = rows_, columns = columns_, warp_rows = 4 * rows, warp_columns = 8 * columns;
  static constexpr int width = 16 / sizeof(Real), depth = 1;

  static TILEMUL_INLINE int row(int lane, int i) { return (i / width * 4 + lane / 8) * width + i % width; }
  static TILEMUL_INLINE int column(int lane, int j) { return (j / width * 8 + lane % 8) * width + j % width; }

  template <int a_pitch, int b_pitch>
  static TILEMUL_INLINE void multiply(Real (&sums)[rows][columns], const Real* a, const Real* b, int lane) {
    using Patch = Vector<Real, width>;
    Patch x[rows / width], y[columns / width];
#pragma unroll
    for (int i = 0; i < rows; i += width) x[i / width] = *reinterpret_cast<const Patch*>(a + row(lane, i));
#pragma unroll
    for (int j = 0; j < columns; j += width) y[j / width] = *reinterpret_cast<const Patch*>(b + column(lane, j));
#pragma unroll
    for (int i = 0; i < rows; ++i)
#pragma unroll
      for (int j = 0; j < columns; ++j)
        sums[i][j] = multiply_add(x[i / width].at[i % width], y[j / width].at[j % width], sums[i][j]);
  }
};

/// The same on the float64 tensor cores. The manual gives them the precision of fma but no order, so they are used only
/// where the self-check finds ours. Even and odd lines go to different instructions, so that a lane loads them as one
/// vector and ends up with all four sums of a complex element.
struct TensorLanes {
  using Real = double;
  static constexpr int rows = 4, columns = 8, warp_rows = 32, warp_columns = 32, width = 2, depth = 4;

  static TILEMUL_INLINE int row(int lane, int i) { return i / 2 * 16 + lane / 4 * 2 + i % 2; }
  static TILEMUL_INLINE int column(int lane, int j) { return j / 4 * 16 + lane % 4 * 4 + j % 4; }

  template <int a_pitch, int b_pitch>
  static TILEMUL_INLINE void multiply(Real (&sums)[rows][columns], const Real* a, const Real* b, int lane) {
    using Pair = Vector<Real, 2>;
    Pair x[2], y[2];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      x[i] = *reinterpret_cast<const Pair*>(a + lane % 4 * a_pitch + row(lane, 2 * i));
      y[i] = *reinterpret_cast<const Pair*>(b + lane % 4 * b_pitch + row(lane, 2 * i));
    }
#pragma unroll
    for (int i = 0; i < rows; i += 2)
#pragma unroll
      for (int line = 0; line < 4; ++line) {
        const int j = line / 2 * 4 + line % 2;
        ptx::mma_float64(sums[i][j], sums[i][j + 2], sums[i + 1][j], sums[i + 1][j + 2], x[i / 2].at[0], x[i / 2].at[1],
                         y[line / 2].at[line % 2]);
      }
  }
};

/// Brings `lines` lines of an operand into shared memory, `depth` numbers of each at a time.
template <class Real, int lines, int depth, int threads>
class Slicer {
 public:
  /// The padding spreads a warp's transposing copies over all banks.
  static constexpr int pitch = lines + 4;
  using Slice = Real[depth][pitch];

  TILEMUL_INLINE Slicer(const Lines& operand, int item, Index first_line, Index first_p)
      : operand_(operand),
        next_(operand.data + item * operand.batch_stride + offset(first_line + own_line(), first_p + own_p())),
        present_(within(operand.count - first_line, lines) - own_line()) {}

  /// Fetches `count` numbers of each line, and fills up with `padding`. Lines past the edge are left as they are.
  TILEMUL_INLINE void fetch(Slice& to, int count, Real padding) {
    if (count < depth)
      fetch_last(to, count, padding);
    else if (operand_.vectors)
      fetch_vectors(to);
    else if (lines > lines_apart && present_ > lines - lines_apart)
      fetch_elements(to, lines);  // without a test between the copies
    else
      fetch_elements(to, present_);
    next_ += depth * operand_.depth_stride;
  }

 private:
  /// With vectors, neighbouring lanes go across the lines. Else they go along k, for one sector of 32 bytes if that is
  /// contiguous. A thread's first copy is of its own line and p, and the others are at fixed distances from that.
  static constexpr int width = 16 / sizeof(Real), vectors_across = lines / width;
  static constexpr int sector = 32 / sizeof(Real), lines_apart = threads / sector;
  TILEMUL_INLINE int own_line() const {
    return operand_.vectors ? threadIdx.x % vectors_across * width : threadIdx.x / sector;
  }
  TILEMUL_INLINE int own_p() const { return operand_.vectors ? threadIdx.x / vectors_across : threadIdx.x % sector; }

  TILEMUL_INLINE Index offset(Index line, Index p) const {
    return (line >> 1) * operand_.pair_stride + (line & 1) * operand_.step + p * operand_.depth_stride;
  }

  TILEMUL_INLINE void fetch_vectors(Slice& to) const {
    constexpr int down = threads / vectors_across;
    static_assert(depth % down == 0);
    if (present_ <= 0) return;
    const int bytes = within(present_, width) * sizeof(Real);
    const Byte* from = next_;
#pragma unroll
    for (int p = 0; p < depth; p += down, from += down * operand_.depth_stride)
      ptx::copy_vector(&to[own_p() + p][own_line()], from, bytes);
  }

  TILEMUL_INLINE void fetch_elements(Slice& to, int present) const {
    const Byte* start = next_;
#pragma unroll
    for (int line = 0; line < lines; line += lines_apart, start += lines_apart / 2 * operand_.pair_stride) {
      if (line >= present) return;
      const Byte* from = start;
#pragma unroll
      for (int p = 0; p < depth; p += sector, from += sector * operand_.depth_stride)
        ptx::copy_element<sizeof(Real)>(&to[own_p() + p][own_line() + line], from);
    }
  }

  TILEMUL_INLINE void fetch_last(Slice& to, int count, Real padding) const {
    const Byte* corner = next_ - offset(own_line(), own_p());
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < lines * depth; i += threads) {
      const int line = i % lines, p = i / lines;
      if (p >= count)
        to[p][line] = padding;
      else if (line < own_line() + present_)
        ptx::copy_element<sizeof(Real)>(&to[p][line], corner + offset(line, p));
    }
  }

  const Lines& operand_;
  const Byte* next_;  // the thread's first number in the next slice
  int present_;       // lines from its own to the edge
};

template <class Warp, int warps_down, int warps_across, int depth>
struct Exact {
  using Real = typename Warp::Real;
  using Arguments = ExactProduct;
  static constexpr int threads = 32 * warps_down * warps_across, blocks = 512 / threads;
  static constexpr int rows = warps_down * Warp::warp_rows, columns = warps_across * Warp::warp_columns;
  static_assert(run_length % depth == 0);

  using SlicerA = Slicer<Real, rows, depth, threads>;
  using SlicerB = Slicer<Real, columns, depth, threads>;
  struct Shared {
    Real c[rows][columns];
    typename SlicerA::Slice a[2];
    typename SlicerB::Slice b[2];
  };
  static constexpr int shared_bytes = sizeof(Shared);

  using Sums = Real[Warp::rows][Warp::columns];

  /// Folds a run into a warp's part of c, which starts at (top, left) in real rows and columns.
  static TILEMUL_INLINE void fold_run(const ExactProduct& product, const Sums& sums, Shared& shared, int top,
                                      int left) {
    using Patch = Vector<Real, Warp::width>;
    const int lane = threadIdx.x % 32;
    const bool complex = product.output.complex;
    const Real sign_a = product.a.conjugate ? -1 : 1, sign_b = product.b.conjugate ? -1 : 1;
#pragma unroll
    for (int i = 0; i < Warp::rows; ++i) {
      if (complex && i % 2 == 1) continue;
#pragma unroll
      for (int j = 0; j < Warp::columns; j += Warp::width) {
        Patch s;
#pragma unroll
        for (int e = 0; e < Warp::width; ++e) s.at[e] = sums[i][j + e];
        if (complex) {
#pragma unroll
          for (int e = 0; e < Warp::width; e += 2) {
            s.at[e] -= sign_a * sign_b * sums[i | 1][j + e + 1];
            s.at[e + 1] = sign_b * s.at[e + 1] + sign_a * sums[i | 1][j + e];
          }
        }
        auto* place =
            reinterpret_cast<Patch*>(&shared.c[(top + Warp::row(lane, i)) >> complex][left + Warp::column(lane, j)]);
        Patch c = *place;
        fold(product.output.alpha, s, c);
        *place = c;
      }
    }
  }

  using Square = Quads<Real, 4>;

  /// Visits the block's tile of c in squares of 4 x 4, with the threads of a warp side by side.
  template <class Visit>
  static TILEMUL_INLINE void for_each_square(const ExactProduct& product, Shared& shared, Visit visit) {
    const bool complex = product.output.complex;
    Tile tile = locate<rows, columns>(product.grid, blockIdx.x);
    tile.row >>= complex;
#pragma unroll 1
    for (unsigned i = threadIdx.x * 4; i < unsigned{rows / 4 * columns} >> complex; i += threads * 4) {
      const int row = i / columns * 4, column = i % columns;
      const Place<4> place(product.output, tile, row, column);
      if (!place.empty())
        visit(place, [&](int down) { return reinterpret_cast<Quad<Real>*>(&shared.c[row + down][column]); });
    }
  }

  static TILEMUL_INLINE void run(const ExactProduct& product) {
    Shared& shared = *reinterpret_cast<Shared*>(ptx::shared_memory());
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int top = warp / warps_across * Warp::warp_rows, left = warp % warps_across * Warp::warp_columns;
    const bool split = product.split_items > 0;

    // Adding -0 changes no number, not even a zero. So a bare sum is folded into -0, and k is padded with -0 * +0.
    constexpr Real nothing = -Real{0};
    for_each_square(product, shared, [&](const Place<4>& place, auto row) {
      const Square c = split ? each(Square{}, [&](Real) { return nothing; }) : start<Real>(product.output, place);
#pragma unroll
      for (int i = 0; i < 4; ++i) *row(i) = c.at[i];
    });

    const Tile tile = locate<rows, columns>(product.grid, blockIdx.x);
    const int item = split ? tile.item % product.split_items : tile.item;
    const Index first_p = split ? tile.item / product.split_items * run_length : 0;
    Index unfetched = split ? within(product.k - first_p, run_length) : product.k;
    SlicerA a(product.a, item, tile.row, first_p);
    SlicerB b(product.b, item, tile.column, first_p);

    // Step -1 only fetches, so that the copying code is there once.
    Sums sums = {};
#pragma unroll 1
    for (int step = -1; unfetched > 0 || step >= 0; ++step, unfetched -= depth) {
      ptx::wait_copies<0>();
      ptx::sync_block();  // this step's slices are whole, and nobody reads the other buffers any more
      if (unfetched > 0) {
        a.fetch(shared.a[~step & 1], within(unfetched, depth), nothing);
        b.fetch(shared.b[~step & 1], within(unfetched, depth), 0);
        ptx::commit_copies();
      }
      if (step < 0) continue;
#pragma unroll
      for (int p = 0; p < depth; p += Warp::depth)
        Warp::template multiply<SlicerA::pitch, SlicerB::pitch>(sums, &shared.a[step & 1][p][top],
                                                                &shared.b[step & 1][p][left], lane);
      if (unfetched > 0 && step + 1 < run_length / depth) continue;
      fold_run(product, sums, shared, top, left);
      if (unfetched <= 0) break;
      step = -1;
#pragma unroll
      for (auto& row : sums)
#pragma unroll
        for (Real& sum : row) sum = 0;
    }

    ptx::sync_block();
    for_each_square(product, shared, [&](const Place<4>& place, auto row) {
      finish(product.output, place, Square{{*row(0), *row(1), *row(2), *row(3)}});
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
