// The prices of the cost model, in cycles unless a comment says otherwise. None can change a result's bits.
//
// bench/refit_prices.cpp fits them to the times of every plan on random shapes, and rewrites this file. They were last
// fitted with avx2, 32 KiB of L1, 512 KiB of L2 and 32768 KiB of L3.
#pragma once

namespace tilemul::internal::cpu {

struct Prices {
  // A step of a tile.
  double fma_latency = 2.8;
  double overlapping_depth = 32;  // shorter tiles overlap each other, which hides that latency
  double split_load = 2.29;       // in loads, of a vector that crosses cache lines
  double transposition = 3;       // shuffles for each vector of A
  double ragged_transposition = 3.75;
  double step = 0.0626;  // beyond what the busiest unit needs
  double masked_step = 0.768;
  double step_vector = 0.0195;
  double step_column = 0.0338;

  // The end of a tile.
  double write_back = 7.28;
  double write_back_vector = 0.75;
  double joined_vector = 0.144;   // of a complex tile
  double diagonal_column = 15.6;  // of a tile that the diagonal of C cuts

  // Copies.
  double copy_vector = 4;
  double transposed_vector = 3.12;
  double ragged_transposed_vector = 3.08;
  double gathered_element = 2;
  double block_copy = 0.41;   // the share more that a copy to L2 takes than one to L1
  double panel_copy = 1.4;    // times a copy to L1
  double staged_column = 40;  // of a C whose columns are not contiguous
  double staged_triangle_element = 6.4;

  // The loops.
  double call = 15;
  double blocked_call = 384;
  double stream_start = 6.38;
  double folded_vector = 7.68;
  double block_column = 35.7;      // for each run
  double far_block_column = 56.8;  // where C is beyond L2
  double strip = 40;
  double strip_column = 0.355;    // where C is beyond L1
  double far_strip_column = 6;    // and beyond L2
  double tall_column = 0.962;     // times those
  double crowded_column = 0.391;  // where the columns of C fall on few sets of the caches
  double reread_byte = 0.01;      // of a B that each strip reads from L3
  double reread_crossed_byte = 0.04;

  // The shallow path.
  double shallow_term = 0.0312;
  double shallow_vector = 0.336;
  double shallow_column = 7.57;
  double shallow_factor = 0.947;

  // Operands in place. These are shares of the tiles' time.
  double scattered = 0.208;       // steps along k that outgrow L1
  double far_scattered = 0.291;   // and L2
  double crowded = 0.308;         // and that fall on one or two sets of L1
  double followed_lines = 0.308;  // times those, where strips go on along B's lines
  double evicted_strip = 0.24;
  double unaligned_a = 0.048;
  double far_unaligned_a = 0.0592;  // where it comes from L2
  double unpacked_b = 0.00391;
  double evicted_rows = 0.391;  // where B's columns evict a transposing tile's rows

  // Waiting for an operand beyond L2, in times that its bytes take to arrive. Crossed means read across its layout.
  double packed_a_stall = 0.384;
  double transposed_a_stall = 0.234;
  double prefetched_a_stall = 0.1;
  double packed_strip_stall = 0.6;
  double unfollowed_strip_stall = 2.4;
  double crossed_a_stall = 0.9;
  double crossed_strip_stall = 0.875;
  double unfollowed_a_stall = 1.02;
  double packed_b_stall = 1.79;
  double packed_crossed_b_stall = 0.688;
  double crossed_b_stall = 1;
  double unfollowed_b_stall = 4;
  double shallow_stall = 0.117;  // for C
  double far_shallow_stall = 0.481;

  // Teams. On shared cores the fits of team_start and late_share vary with the other guests, so those are set lower.
  double team_start = 1.6;      // times what runtime/threads.hpp has
  double border_column = 73.9;  // where two threads share a column of C
  double panel_task = 391;
  double moved_byte = 0.0194;  // of a block of C that another core had last
  double split_task = 366;
  double fold_column = 12.5;
  double fold_turn = 312;
  double folded_byte = 0.031;
  double folded_element = 3;  // where the columns of C are not contiguous
  double fetched_byte = 0.2;
  double short_task_bytes = 192;  // that a row along k loses each time a task cuts it

  // Shares of a team's whole time.
  double late_share = 0.12;  // cores differ from moment to moment, so a long part with a fixed owner ends late
  double uneven_triangle = 0.179;
  double uneven_columns = 10.2;  // over the columns of a part
  double split_k = 0.02;
};

}  // namespace tilemul::internal::cpu
