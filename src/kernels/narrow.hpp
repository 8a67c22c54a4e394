// The contract of the narrow kernels, which compute layers: sums (rows x outputs) = X (rows x depth) W'.
//
// W lies in *slivers* of 16 outputs. A sliver is a sequence of 64-byte *lines*, which hold one 32-bit *word* for each
// output. A word holds 1, 2, 4 or 8 consecutive values of k, the first in its lowest bits. Every dot instruction and
// matrix engine reads that layout as it is. 8-bit and 4-bit weights are unsigned.
//
// X lies in rows of values, `x_row_bytes` apart; its integers are signed. Where they are twice as wide as the weights,
// the values that meet one word are reordered into two: first the even ones, then the odd ones.
//
// All strides are in bytes. Our own memory is aligned to 64 bytes, and k is padded with zeros. The outputs that a
// sliver lacks have NaN for their weights or scales, which raises no flag. Only the sums of the float32 tiles and of
// `multiply_groups` may lie in Y. A tile may load, and ignore, the start of the line after a sliver of 8-bit weights.
#pragma once

#include <cstdint>

#include "core/activation.hpp"
#include "core/type.hpp"
#include "core/view.hpp"
#include "kernels/rows.hpp"

namespace tilemul::internal {

inline constexpr Index sliver_outputs = 16, line_bytes = 64, piece_slivers = 4;

/// A piece is at most one *stage* deep: so many bytes of each row of X. For float32 that is one run.
inline constexpr Index stage_bytes = 1024, x_row_bytes = stage_bytes + line_bytes;
inline constexpr Index least_group = 32, stage_groups = stage_bytes / least_group;

/// How a row of X was quantised in one group.
struct RowGroup {
  float scale;
  std::int32_t negated_sum;  // of its integers
};

/// A line for each group of each sliver.
struct Lines {
  const Byte* data;
  Index sliver, group;
};

/// What the integers of a piece stand for, from its first group on.
struct Groups {
  Index size;            // values of k, a multiple of `least_group`; a piece's last group may be short
  Lines scales, zeros;   // float32 and int32
  const RowGroup* of_x;  // `stage_groups` for each row
};

/// Up to `piece_slivers` slivers of W by any number of rows of X.
struct Piece {
  const Byte* w;
  Index w_sliver, slivers;
  const Byte* x;
  Index rows;
  Index depth;  // values of k, padded to the kernel's `depth_unit`
  Byte* sums;   // float32 or int32, with the outputs contiguous
  Index sums_row;
  bool first;  // the sums hold nothing yet, and count as +0
  float alpha;
  Groups groups;
  const Byte* ahead;  // what the next piece reads from memory, for prefetching: `ahead_bytes` of each sliver
  Index ahead_sliver, ahead_bytes;
};

/// Rows of X, by a W of floats in which each output's row is contiguous. The depth is a multiple of
/// `unpacked_unit`. With fewer outputs than that, the rows before W's first must exist to make them up.
struct UnpackedPiece {
  const Byte* w;
  Index w_row, outputs, depth;
  const Byte* x;
  Index x_stage, rows;  // from one stage of X to the next
  Byte* sums;
  Index sums_row;
  bool first;
  float alpha;
};

/// One row of X, and `depth` rows of W that each hold a 32-bit value for every output.
struct Terms {
  const Byte *x, *w;
  Index w_row, depth;
  Byte* sums;
  Index outputs;                // whole pieces
  std::int32_t x_zero, w_zero;  // of integers
  const Byte* ahead;            // as much of the user's W again, for prefetching
  Index ahead_row, ahead_bits;
};

using PieceFunction = void (*)(const Piece& piece);
using UnpackedFunction = void (*)(const UnpackedPiece& piece);

/// How an int8 of -64 is stored. Quantisers offer a range of -64 to 63 for the sake of CPUs without VNNI.
inline constexpr int seven_bits_least = 64;

/// Multiplies words as they are, with a dot instruction or a matrix engine.
struct WordKernel {
  const char* name;
  Type w, x;  // float16, bfloat16 or int16 for both; or uint8 with int8 or int16; or uint4 with int8 or int4

  /// Continues the sums: exactly, modulo 2^32, or with the instruction's own rounding. An element's bits must not
  /// depend on its place, nor on `rows` or `slivers`.
  PieceFunction multiply;

  /// For each group in order, sum = fma(scale * x's scale, float(w x - zero * x's sum), sum). May be null.
  PieceFunction multiply_groups = nullptr;

  /// Both or neither: the sums of `multiply`, for a W that is not in slivers and needs no padding. See NarrowKernels.
  UnpackedFunction multiply_unpacked = nullptr;
  void (*add_terms)(const Terms& terms) = nullptr;  // of an even depth

  int depth_unit = least_group;  // at most 16 words
  int row_unit = 1;              // it may read X and write sums up to a multiple of so many rows; at most 16
  int least_rows = 1;            // with fewer, a later kernel with the same bits is faster
  void (*enter)() = nullptr;     // around many pieces, for an engine with state to set up
  void (*leave)() = nullptr;
  int w_centre = 0;         // `multiply` takes each weight less this, for an instruction that needs them signed
  bool seven_bits = false;  // it takes only the 128 weights from `seven_bits_least` on

  /// If not null, rearranges the first `bytes` of each row of a stage of X in place, once for all the pieces it meets.
  void (*arrange)(Byte* x, Index rows, Index bytes) = nullptr;
};

/// `rows` rows of `count` contiguous elements.
struct Rows {
  const Byte* from;
  Index from_row;
  Byte* to;
  Index to_row, rows, count;
};

/// What turns a row of exact sums into a result: sum - (zeros - w_centre) * x_sum - x_zero * totals, modulo 2^32.
struct Offsets {
  const Byte* zeros;   // int32, of W for each output
  const Byte* totals;  // int32, the sum of w - zero for each output
  std::int32_t x_sum, x_zero, w_centre;
};

inline constexpr Index unpacked_unit = 16;
inline constexpr int most_decoding_rows = 4;

/// One instruction set's vector code. A *value* is a float32 or an int32, whichever holds the type.
struct NarrowKernels {
  const char* isa;
  int streamed_slivers;  // of a tile of four vectors

  /// By the type of W (a float, uint8 or uint4), for a float32 X: sum = fma(alpha, s, sum) for one run s. The narrow
  /// ones decode as they load, and take up to `most_decoding_rows` rows and groups in which scale * zero is exact.
  PieceFunction multiply[all_type_count];
  /// The same for each run in turn, by the float type of a W that is not in slivers.
  UnpackedFunction multiply_unpacked[all_type_count];
  /// Adds to the sums of one float32 sliver, where X has a line for each value of k, and each output its own lane.
  PieceFunction multiply_lanes;
  /// Continue each sum with its terms, in order.
  void (*add_float_terms)(const Terms& terms);
  void (*add_integer_terms)(const Terms& terms);
  /// Writes a piece's W as float32 slivers, `run_length` lines apart.
  void (*decode[all_type_count])(const Piece& piece, Byte* to);

  /// From the user's elements of 8 bits or more to values, and back to floats. Both touch just `count` in each row.
  void (*widen[all_type_count])(const Rows& rows);
  void (*round[all_type_count])(const Rows& rows);

  /// Adds `offset` to `depth` lines of integers, packs them into lines of words, and adds them to a line of totals.
  void (*encode_lines)(int bits, const Byte* values, Index depth, std::int32_t offset, Byte* to, Byte* totals);
  /// The same in place, for `count` lines that hold words already. `offset` is 0, or half of their range.
  void (*adopt_lines)(int bits, Byte* lines, Index count, std::int32_t offset, Byte* totals);
  /// Adds `offset` to `count` integers, and stores them as whole lines of a row of X, `bits` wide and, if `reordered`,
  /// for weights of half that. Returns their sum.
  std::int32_t (*encode_row)(int bits, bool reordered, const Byte* values, Index count, std::int32_t offset, Byte* to);

  /// The greatest of `least` and the magnitudes, or NaN if there is one.
  float (*largest)(const Byte* values, Index count, float least);
  /// Turns each `group` floats into integers of -127 to 127. If `largest` is not null, it stands for each group's own.
  void (*quantise)(Byte* values, Index count, Index group, const float* largest, RowGroup* groups);

  // On a row of sums, in place.
  void (*settle)(Byte* sums, Index count, const Offsets& offsets);
  void (*rescale)(Byte* sums, Index count, const Byte* scales, float x_scale);  // from int32 to float32
  void (*finish)(Byte* sums, Index count, const Byte* bias, Activation activation, const Byte* residual);
  void (*scale)(Byte* values, Index count, Type type, double factor);
  void (*combine)(Byte* sums, Index count, Type type, double alpha, const Byte* c);  // fma(alpha, sum, c)

  RowKernels rows;
};

/// What one kernel file provides.
struct NarrowSet {
  NarrowKernels base;   // all null if it only adds dot instructions or an engine to an earlier set
  WordKernel words[6];  // the narrowest X first; the unused ones are null
};

}  // namespace tilemul::internal
