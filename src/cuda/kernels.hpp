// What the host and the kernels agree on. Each kernel takes one struct, and all strides are in bytes.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <vector>

#include "core/problem.hpp"
#include "tilemul/inference.h"

namespace tilemul::internal::cuda {

constexpr bool has_16_bits(std::int32_t type) { return type == TILEMUL_BFLOAT16 || type == TILEMUL_FLOAT16; }

/// A matrix of C's shape, as real numbers. A complex element is a pair of them, and so are two real elements.
struct Matrix {
  Byte* data = nullptr;
  Index row_stride = 0, pair_stride = 0, step = 0, batch_stride = 0;  // `step` is within a pair
  std::int32_t type = 0;                                              // a tilemul_type
  bool quads = false;                                                 // four numbers at a time are one aligned vector
};

/// c = activation(alpha sums + beta old + bias) + residual
struct Output {
  Index rows = 0, columns = 0;  // of real numbers
  Scalar alpha, beta;
  Matrix c, old, bias, residual;
  std::int32_t activation = 0;
  bool complex = false;
};

/// The tiles of one item. Blocks are numbered in one dimension, the only one that may exceed 65535.
struct Grid {
  unsigned rows = 0, columns = 0, tiles = 0;  // `tiles` counts those of all items
  unsigned band = 1;                          // rows of tiles that are taken together
};

/// The rows of A or the columns of B, as lines of real numbers along k. A complex line is a pair of them.
struct Lines {
  const Byte* data = nullptr;
  Index count = 0;
  Index pair_stride = 0, step = 0, depth_stride = 0, batch_stride = 0;
  bool vectors = false;  // neighbouring lines are contiguous, and aligned to 16 bytes
  bool along_k = false;  // if not vectors: the stride along k is the shorter one
  bool conjugate = false;
};

struct ExactProduct {
  Lines a, b;
  Index k = 0;
  Grid grid;
  Output output;
  /// If not 0, k is split: item r * split_items + q gets the bare sums of run r of product q.
  int split_items = 0;
};

/// Folds the sums of a split k into the output, in order.
struct Folding {
  Matrix sums;
  int items = 0, runs = 0;
  Output output;
};

/// What a tensor core multiplies.
enum class Format : std::uint8_t { bf16, f16, tf32, s8s8, s8u8, u8s8, u8u8 };

/// Tensor cores take their operands in boxes of 64 rows of 128 bytes.
inline constexpr int box_rows = 64, box_width = 128, box_bytes = box_rows * box_width;

/// The lines of a flipped operand come in whole boxes.
constexpr int fetched_lines(int lines, bool flipped) { return flipped ? (lines + box_rows - 1) & -box_rows : lines; }

/// A warp writes its sums in pieces of this size.
inline constexpr int piece_rows = 16, piece_columns = 32;

struct Coordinates {
  int x, y, z;
};

/// An operand as it lies in memory: rows of bytes that start on multiples of 16. A row is a line along k, unless the
/// operand is flipped, which only those of 16 bits may be.
struct Rows {
  const Byte* data = nullptr;
  Index count = 0, bytes = 0, pitch = 0, batch_stride = 0;
  bool flipped = false;
  bool tf32 = false;  // the copy engine rounds it, and so must count in numbers, not in bytes

  /// Whether items lie within a row's pitch, as the heads of attention do. The copy engine takes its axes by rising
  /// stride, so they then come before the rows.
  constexpr bool interleaved() const { return batch_stride != 0 && batch_stride < pitch; }

  constexpr Coordinates at(int byte, int row, int item) const {
    const int x = tf32 ? byte >> 2 : byte;
    return interleaved() ? Coordinates{x, item, row} : Coordinates{x, row, batch_stride == 0 ? 0 : item};
  }
};

struct TensorProduct {
  Rows a, b;
  int steps = 0;  // of one box along k
  Format format{};
  Grid grid;
  Output output;
};

struct HopperProduct : TensorProduct {
  int rows = 0, columns = 0, cluster = 1;  // of a block's tile; the grid counts those of clusters
  Rows c;                                  // if the copy engine can write it, and it is only alpha A B
  CUtensorMap a_map, b_map, c_map;
};

/// Copies real lines to rows, `pitch` apart, and widens them to float32 if asked.
struct Packing {
  Lines lines;
  Index k = 0;
  Grid grid;
  std::int32_t type = 0;  // a tilemul_type
  bool widen = false;
  Byte* to = nullptr;
  Index pitch = 0;
};

struct Kernel {
  const void* entry = nullptr;
  int threads = 0, shared_bytes = 0;
  int tile_rows = 0, tile_columns = 0;  // of real numbers
  int cluster = 1;                      // blocks, one below the other, that share their B
  int pooled_registers = 0;             // that its warps wait for, if they trade registers

  // What `load` finds on one GPU.
  int places = 0;             // how many blocks run at once
  bool starts_early = false;  // it waits for the stream's last kernel by itself
};

/// Kernels that give the same bits, with tiles of different sizes.
struct Family {
  const char* name = nullptr;
  std::vector<Kernel> kernels;
};

enum FamilyIndex : std::uint8_t { ffma, dfma, dmma, mma_sync, wgmma, family_count };

struct Kernels {
  Family families[family_count];
  Kernel fold_float32, fold_float64, pack;
};

const Kernels& kernels();

}  // namespace tilemul::internal::cuda
