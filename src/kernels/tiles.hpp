// The contract of the tile kernels, which compute matrix products and copy their operands.
#pragma once

#include "kernels/common.hpp"

namespace tilemul::internal {

/// What tiles prefetch while they compute: pieces of their own height, so far from their first column of C. As tiles
/// follow each other down a block, each entry therefore covers as many contiguous bytes as a column of that block.
struct Fetch {
  static constexpr int most = 64;

  int count = 0;
  Index ahead[most];
};

/// One run, or less, of `count` tiles of one shape: down a block, across it, or through a batch.
struct TileCall {
  Index count, rows, depth;
  Index a_row, a_step;                       // between rows of A, and along k
  Index b_column, b_step;                    // between columns of B, and along k
  Index c_column;                            // the rows of C are contiguous
  Index a_next = 0, b_next = 0, c_next = 0;  // between tiles
  Update update{};
  Index a_ahead = 0;  // if not 0, a tile may prefetch so far beyond what it reads of A
  const Fetch* fetch = nullptr;
  Index b_fetch = 0;             // with it, each tile also fetches so many bytes of the next packed micro-panel of B
  const Byte* stream = nullptr;  // with `a_ahead`, a tile may instead prefetch from here on,
  Index stream_step = 0;         // so many bytes for each value of k
  Index lag = 0;                 // values of k by which the second vector of a transposing tile is behind the first
};

using TileFunction = void (*)(const TileCall& call, const Byte* a, const Byte* b, Byte* c);

/// One run of `count` whole columns of C, or of what its triangle stores of them.
using ShallowFunction = void (*)(const TileCall& call, const Byte* a, const Byte* b, const View& c);

inline constexpr int max_tile_rows = 128, max_tile_columns = 8, max_streaming_columns = 4, max_shallow_depth = 8;

/// `TileCall::stream` is for tiles of so many real columns or more, and of the fastest height or a vector above it.
inline constexpr int least_streaming_width = 4;

/// The tiles of one height.
struct TilesOfHeight {
  int vectors, columns;                     // the height in registers, and the greatest width
  TileFunction by_width[max_tile_columns];  // by_width[0] computes one column
};

/// Tiles for every count of rows up to `rows`.
struct TileTable {
  int rows;
  std::uint8_t height_of[max_tile_rows + 1];
  std::uint8_t tallest[max_tile_columns + 1];  // the most rows that have a tile of each width
  TilesOfHeight heights[20];

  const TilesOfHeight& operator[](Index count) const { return heights[height_of[count]]; }
};

/// An operand as a tile reads it: micro-panels of a few rows of A, or columns of B, each running along k. A packed
/// operand and the caller's own differ only in these strides.
struct Micropanels {
  Byte* data;
  Index next, across, step;  // between micro-panels, within one, and along k
  bool cached = false;       // what is packed into them is in L2, where to prefetch it would only crowd L1
};

/// Copies `rows` x `depth` elements into micro-panels of `height` contiguous rows.
using PackFunction = void (*)(const View& from, Index rows, Index depth, const Micropanels& to, Index height);

/// Adds `from` to `to`, with a weight. One of them is real, and the other has the kernel's type:
///   real to real      to = fma(w.re, from, to)
///   complex to real   to = fma(w.im, from.im, fma(w.re, from.re, to))
///   real to complex   to = (fma(w.re, from, to.re), fma(w.im, from, to.im))
/// If `ahead` is not 0, it may prefetch so far beyond what it reads.
using MixFunction = void (*)(Scalar w, const View& from, const View& to, Index rows, Index columns, Index ahead);

/// A matrix engine's tile, which the loops prefer when both operands are packed. It takes any `rows` and `columns` up
/// to the kernel's tile.
struct MatrixEngine {
  void (*tile)(const TileCall& call, Index columns, const Byte* a, const Byte* b, Byte* c) = nullptr;
  double speedup = 1;  // over the vector tiles
};

struct TileKernels {
  const char* isa;
  Type type;
  int lanes;                    // elements in one vector
  int tile_rows, tile_columns;  // MR and NR: the fastest tile

  TileTable tiles;        // for an A with contiguous rows
  TileTable transposing;  // for an A that is contiguous along k
  TileFunction packed;    // null, or a faster form of the fastest tile for when both operands are packed for it
  MatrixEngine engine;
  TileFunction streaming[max_streaming_columns];  // add one run to the stored sums of any number of rows
  ShallowFunction shallow[max_shallow_depth];     // shallow[0] takes a depth of 1

  PackFunction pack, pack_transposing;  // from contiguous rows, and from an operand contiguous along k

  /// Folds stored sums, or with null sums only beta, into the stored part of a C of any strides.
  void (*fold)(const Update& update, const Byte* sums, Index sums_column, const View& c, Index rows, Index columns);

  MixFunction gather, spread;  // of the fast mode: to reals, and from them

  /// Does independent multiply-adds and nothing else; returns how many FLOP.
  double (*peak)(Index steps);
};

}  // namespace tilemul::internal
