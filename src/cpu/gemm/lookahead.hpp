// Copies wait for memory, and tiles leave it idle. So the tiles of one block of A fetch the next, where its rows are
// contiguous along k: each run of a tile takes a piece of one row.
#pragma once

#include <utility>

#include "cpu/gemm/block.hpp"
#include "cpu/gemm/cost.hpp"

namespace tilemul::internal::cpu {

class Lookahead {
 public:
  Lookahead(const Job& job, const Block& block) {
    const Plan& plan = job.plan;
    const Problem& problem = job.problem;
    if (!plan.prefetches_a) return;
    const bool wraps = block.rows.end == problem.m;
    const Range rows = piece(problem.m, plan.block_rows, wraps ? 0 : block.rows.end / plan.block_rows);
    const Range depth = piece(problem.k, plan.block_depth, block.depth.begin / plan.block_depth + (wraps ? 1 : 0));
    if (depth.empty()) return;
    row_ = problem.a.at(rows.begin, depth.begin);
    row_stride_ = problem.a.row_stride;
    rows_ = rows.size();
    row_bytes_ = depth.size() * size_of(problem.type);
    if (are_adjacent(problem.a, row_bytes_)) row_bytes_ = row_stride_ * std::exchange(rows_, 1);
    const Index runs = ceil_div(block.depth.size(), run_length);
    const Index tiles = ceil_div(block.rows.size(), plan.tile_rows) * ceil_div(block.columns.size(), plan.tile_columns);
    const Index steps = std::max<Index>(tiles * runs / rows_, 1) * (block.depth.size() / runs);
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
