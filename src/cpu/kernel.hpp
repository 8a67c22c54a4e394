// The contract between the loops and an instruction set. All arithmetic happens behind it; the loops only move bytes.
// Vector lanes run down the rows of C, and all strides are in bytes.
#pragma once

#include <cstdint>

#include "core/problem.hpp"

namespace tilemul::internal {

inline constexpr Index cache_line = 64, page_bytes = 4096;

/// What happens to the sum s of a run.
enum class Write : std::uint8_t {
  replace,  // c = fma(alpha, s, +0)
  add,      // c = fma(alpha, s, c)
  scale,    // c = fma(alpha, s, beta * c)
  sums,     // s is stored as it is, to be folded later; a complex column takes two, half a column stride apart
};

struct Update {
  Scalar alpha, beta;
  Write write = Write::replace;
  bool conjugate_a = false, conjugate_b = false;
};

/// One run, or less, of a line of `count` tiles of one shape: down a block, across it, or through a batch.
struct Line {
  Index count, rows, depth;
  Index a_row, a_step;     // between rows of A, and along k
  Index b_column, b_step;  // between columns of B, and along k
  Index c_column;          // the rows of C are contiguous
  Index a_next, b_next, c_next;
  Update update;
  Index a_ahead;  // if not 0, a tile may prefetch so far beyond what it reads of A
  bool prefetches_c;
  Index b_fetch = 0;  // with it, each tile also fetches so many bytes of the packed sliver of B that follows its own
  Index lag = 0;      // values of k by which the second vector of a transposing tile is behind the first
};

using TileFunction = void (*)(const Line& line, const Byte* a, const Byte* b, Byte* c);

inline constexpr int max_tile_rows = 128, max_tile_columns = 8, max_streaming_columns = 4;

/// The tiles of one height.
struct TileFamily {
  int vectors, columns;                     // the height in registers, and the greatest width
  TileFunction by_width[max_tile_columns];  // by_width[0] computes one column
};

/// Tiles for every count of rows up to `rows`.
struct TileTable {
  int rows;
  std::uint8_t family_of[max_tile_rows + 1];
  std::uint8_t tallest[max_tile_columns + 1];  // the most rows that have a tile of each width
  TileFamily families[20];

  const TileFamily& operator[](Index count) const { return families[family_of[count]]; }
};

/// An operand as a tile reads it: slivers of a few rows of A, or columns of B, each running along k. A packed operand
/// and the caller's own differ only in these strides.
struct Slivers {
  Byte* data;
  Index next, across, step;  // between slivers, within one, and along k
};

/// Copies `rows` x `depth` elements into slivers of `height` contiguous rows.
using PackFunction = void (*)(const View& from, Index rows, Index depth, const Slivers& to, Index height);

/// How trsm divides by one diagonal element: it turns by w, then multiplies by the factor or divides by it.
struct Divisor {
  double w_re, w_im, factor;
  bool divides;
};

/// One diagonal block of trsm or trmm, on a strip of right-hand sides with one in each lane.
struct TriangleBlock {
  Index size;
  Index first_rows;  // of T's first sliver: the short one goes where its sums are shortest
  Slivers t;         // lower triangular; its other slivers have the kernel's `tile_columns` rows, and start at t.data
  const Byte* t_first;
  bool unit, conjugate;
  Scalar alpha;             // of trmm
  const Divisor* divisors;  // of trsm
  // If not null, a lone real right-hand side goes on from these sums, of the columns of T before the block.
  const Byte* sums = nullptr;
  Index sums_step = 0;
};

/// Whole strips side by side, by the ends of their first row.
struct Strips {
  Byte *begin, *end;
  Index row_bytes;
};
using TriangleFunction = void (*)(const TriangleBlock& block, const Strips& strips);

/// y = alpha A x + beta y in the order of dot products, over one run. The rows of A, and x and y, are contiguous.
using DotFunction = void (*)(const Update& update, Index rows, Index depth, const Byte* a, Index a_row, const Byte* x,
                             Byte* y, bool in_memory);
inline constexpr Index dot_group_bytes = 64;

/// A matrix engine's tile, which the loops prefer when both operands are packed. It takes any `rows` and `columns` up
/// to the kernel's tile.
struct MatrixEngine {
  void (*tile)(const Line& line, Index columns, const Byte* a, const Byte* b, Byte* c) = nullptr;
  double speedup = 1;  // over the vector tiles
};

struct Kernel {
  const char* isa;
  Type type;
  int lanes;                    // elements in one vector
  int tile_rows, tile_columns;  // MR and NR: the fastest tile

  TileTable tiles;        // for an A with contiguous rows
  TileTable transposing;  // for an A that is contiguous along k
  TileFunction packed;    // null, or a faster form of the fastest tile for when both operands are packed for it
  MatrixEngine engine;
  TileFunction streaming[max_streaming_columns];  // add one run to the stored sums of any number of rows

  PackFunction pack, pack_transposing;  // from contiguous rows, and from an operand contiguous along k

  /// Folds stored sums, or with null sums only beta, into the stored part of a C of any strides.
  void (*fold)(const Update& update, const Byte* sums, Index sums_column, const View& c, Index rows, Index columns);

  void (*invert)(const View& t, Index size, Divisor* divisors);
  TriangleFunction solve[2], multiply_triangle[2];  // on strips of `lanes`, and of `tile_rows`
  DotFunction dots;

  /// Does independent multiply-adds and nothing else; returns how many FLOP.
  double (*peak)(Index steps);
};

/// One instruction set's kernels, by Type.
struct Kernels {
  Kernel of[blas_type_count];
};

inline Update update_of(const Problem& problem) {
  const Write write = problem.beta.is(0) ? Write::replace : problem.beta.is(1) ? Write::add : Write::scale;
  return {problem.alpha, problem.beta, write, problem.a.conjugate, problem.b.conjugate};
}

/// The whole problem as one tile, on its operands in place.
[[gnu::always_inline]] inline Line line_of(const Problem& problem) {
  return {1,
          problem.m,
          problem.k,
          problem.a.row_stride,
          problem.a.column_stride,
          problem.b.column_stride,
          problem.b.row_stride,
          problem.c.column_stride,
          0,
          0,
          0,
          update_of(problem),
          0,
          false};
}

}  // namespace tilemul::internal
