// Tiles leave memory idle for most of their time. So they fetch what comes next, where that is contiguous along k: the
// next block of A, or the next micro-panel of a B that is read in place. Each run of a tile takes a piece of one row.
#pragma once

#include <utility>

#include "cpu/gemm/block.hpp"
#include "cpu/gemm/cost.hpp"

namespace tilemul::internal::cpu {

class Lookahead {
 public:
  Lookahead() = default;

  /// The block of A after this one.
  static Lookahead of_a(const Job& job, const Block& block) {
    const Plan& plan = job.plan;
    const Problem& problem = job.problem;
    const bool wraps = block.rows.end == problem.m;
    const Range rows = piece(problem.m, plan.block_rows, wraps ? 0 : block.rows.end / plan.block_rows);
    const Range depth = piece(problem.k, plan.block_depth, block.depth.begin / plan.block_depth + (wraps ? 1 : 0));
    if (depth.empty()) return {};
    const Index tiles = ceil_div(block.rows.size(), plan.tile_rows) * ceil_div(block.columns.size(), plan.tile_columns);
    return {problem.a.from(rows.begin, depth.begin), rows.size(), depth.size(), tiles, block.depth.size()};
  }

  /// `rows` x `depth` elements of `next`, for so many tiles, which are each `tile_depth` deep.
  Lookahead(const View& next, Index rows, Index depth, Index tiles, Index tile_depth)
      : row_(next.data), row_stride_(next.row_stride), rows_(rows), row_bytes_(depth * next.column_stride) {
    if (are_adjacent(next, row_bytes_)) row_bytes_ = row_stride_ * std::exchange(rows_, 1);
    const Index runs = ceil_div(tile_depth, run_length);
    const Index steps = std::max<Index>(tiles * runs / rows_, 1) * (tile_depth / runs);
    step_ = std::min(cache_line, ceil_div(row_bytes_, steps));
  }

  bool done() const { return rows_ == 0; }

  /// Gives the next piece to one run of one tile.
  void deal(TileCall& call) {
    call.stream = done() ? nullptr : row_ + dealt_;
    call.stream_step = step_;
    dealt_ += call.depth * step_;
    if (done() || dealt_ < row_bytes_) return;
    row_ += row_stride_;
    dealt_ = 0;
    --rows_;
  }

 private:
  const Byte* row_ = nullptr;
  Index row_stride_ = 0, rows_ = 0, row_bytes_ = 0, step_ = 0, dealt_ = 0;
};

}  // namespace tilemul::internal::cpu
