// The rates of a nominal core, and the planner's thresholds. No value here can change a result's bits.
//
// They were tuned on an AMD EPYC (Zen 3) with AVX2, 32 KiB of L1, 512 KiB of L2 and 32 MiB of L3, under KVM.
#pragma once

#include "kernels/common.hpp"

namespace tilemul::internal::cpu {

/// The bytes that one core reads in a cycle, from each level.
struct Bandwidths {
  double l2 = 40, l3 = 20, memory = 8;
};

namespace rates {

inline constexpr double pipes = 2;               // multiply-adds that start in each cycle, and as many loads
inline constexpr double sustained_share = 0.94;  // of the rate of bare multiply-adds, when they also load
inline constexpr double unhidden_share = 0.3;    // of the shorter of computing and waiting for memory
inline constexpr double triangle_row_cycles = 8;
inline constexpr double dotted_bytes_per_cycle = 16;  // by gemv
inline constexpr double passed_bytes_per_cycle = 32;  // by the rest of levels 1 and 2

}  // namespace rates

/// Where one way of working gives way to another.
namespace limits {

// Products that skip the planner: their operands fit any L2, and they are over before a second thread could help.
inline constexpr Index tiny_side = 32, small_bytes = Index{128} << 10;
inline constexpr Index small_work = Index{512} << 10;          // bytes of A times columns
inline constexpr Index writing_depth = 2;                      // the values of k that writing C counts as
inline constexpr Index flat_rows = 2, flat_b_elements = 2048;  // beyond which the lanes are better filled with columns

// Strides that crowd the sets of L1.
inline constexpr Index l1_way_bytes = 4096, l1_bytes = Index{32} << 10, least_conflict_bytes = 512;
inline constexpr Index l1_ways = 8, crowding_bytes = page_bytes / 2;
inline constexpr Index transposing_lines = 16;

// What the hardware's prefetcher follows.
inline constexpr Index short_depth = 16, followed_rows = 48, followed_columns = 16;
inline constexpr Index followed_column_bytes = 1280, learnt_row_bytes = 1024, followed_step_bytes = 4 * cache_line;

// How far software fetches ahead.
inline constexpr Index packed_steps_ahead = 8, bytes_ahead = 5 * cache_line, crowded_bytes_ahead = 3 * cache_line;
inline constexpr Index prefetching_columns = 96;  // of a C whose tiles fetch the next block of A
inline constexpr Index c_prefetch_depth = 128, prefetched_column_bytes = 512;

// Shares of the caches. Other cores use L3 too.
inline constexpr double roomy = 0.75;  // of a cache, for what must leave room for the other operands
inline constexpr double block_of_l2 = 0.5, direct_block_of_l2 = 0.125, near_panel_of_l2 = 0.25, sums_of_l2 = 0.125;
inline constexpr double own_l3 = 0.5, safe_l3 = 0.25;

// Shapes.
inline constexpr Index stream_depth = 8;             // values of k between a streaming tile's loads of its sums
inline constexpr Index tiny_triangle_elements = 64;  // of a B that is not worth copying for tiles
inline constexpr Index shallow_a_bytes = Index{16} << 10;
inline constexpr Index few_rows = 128, few_columns = 64, few_tiles = 4;
inline constexpr Index turning_depth = 32;  // from which a C of few rows or columns may be written across its layout
inline constexpr Index transposing_block_tiles = 32, least_transposing_columns = 4, long_row_bytes = 2 * page_bytes;
inline constexpr Index strip_depth = 128, strip_columns = 32, strip_l2s = 6;  // strips beyond these read too much again

// Teams.
inline constexpr double long_share = 1e6;  // cycles, from which threads may share panels
inline constexpr double even_speed = 0.9;  // of a team's slowest thread over the mean, below which parts are cut finer
inline constexpr Index uneven_parts_each = 3;
inline constexpr Index panel_tasks_each = 2, split_tasks_each = 4, batch_items_each = 4;

}  // namespace limits

/// So much of a cache.
constexpr Index share_of(Index bytes, double share) { return static_cast<Index>(static_cast<double>(bytes) * share); }

}  // namespace tilemul::internal::cpu
