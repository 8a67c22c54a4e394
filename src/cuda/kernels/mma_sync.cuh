// 16-bit, 8-bit and TF32 products on the tensor cores of Ampere and later: cp.async, ldmatrix and mma.sync.
#pragma once

#include "cuda/kernels/fragments.cuh"

namespace tilemul::internal::cuda {

/// The offset of 16 bytes in a box. Each of eight rows has them in another order, so that ldmatrix meets all banks.
TILEMUL_INLINE int swizzled(int row, int chunk) { return row * box_width + (chunk ^ (row & 7)) * 16; }

template <int warps_down, int warps_across, int warp_side, int stages, int blocks_>
struct MmaSync {
  using Arguments = TensorProduct;
  static constexpr int threads = 32 * warps_down * warps_across, blocks = blocks_;
  static constexpr int rows = warps_down * warp_side, columns = warps_across * warp_side;
  static constexpr int a_bytes = rows * box_width, stage_bytes = (rows + columns) * box_width;
  static constexpr int shared_bytes = stages * stage_bytes;

  /// A thread's copies for one step. If the boxes cross an edge, what lies outside the operand becomes zeros.
  template <int lines, bool crossing>
  static TILEMUL_INLINE void copy(Byte* to, const Rows& operand, int item, const Corner& corner) {
    constexpr int rows_apart = threads / 8;
    const int first_row = threadIdx.x / 8, chunk = threadIdx.x % 8;
    int byte = corner.byte + chunk * 16, row = corner.row + first_row;
    const Byte* from = operand.data + item * operand.batch_stride + row * operand.pitch + byte;
    const Corner next(operand, box_rows, 0);
    to += swizzled(first_row, chunk);
#pragma unroll
    for (int line = 0; line < lines; line += box_rows) {
      const int width = within(static_cast<int>(operand.bytes) - byte, 16);
#pragma unroll
      for (int down = 0; down < box_rows; down += rows_apart) {
        const int bytes = row + down < static_cast<int>(operand.count) ? width : 0;
        ptx::copy_vector(to + (line + down) * box_width, from + down * operand.pitch, crossing ? bytes : 16);
      }
      byte += next.byte, row += next.row, from += next.row * operand.pitch + next.byte;
    }
  }

  template <int lines>
  static TILEMUL_INLINE void fetch(Byte* to, const Rows& operand, int item, int first_line, int step) {
    const Corner first(operand, first_line, step), last(operand, first_line + lines - box_rows, step);
    if (last.byte + box_width <= static_cast<int>(operand.bytes) &&
        last.row + box_rows <= static_cast<int>(operand.count))
      copy<lines, false>(to, operand, item, first);
    else
      copy<lines, true>(to, operand, item, first);
  }

  /// A lane's offset for ldmatrix, in the matrix of the eight lines from `line` and their 16 bytes at `chunk`. It is
  /// then moved on by whole squares of 16 lines, and by instructions along k. One of the two changes the row, and the
  /// other only bits that the swizzle has flipped, so all of a step's addresses take a few instructions.
  template <bool flipped>
  static TILEMUL_INLINE int matrix_row(int line, int chunk, int square, int instruction) {
    const int row = threadIdx.x % 8;
    const int first = flipped ? (line & -box_rows) * box_width + swizzled(chunk * 8 + row, (line >> 3) & 7)
                              : swizzled(line + row, chunk);
    return (first ^ (flipped ? square : instruction) * 32) + (flipped ? instruction : square) * 16 * box_width;
  }

  template <class Variant, int count>
  static TILEMUL_INLINE void multiply(std::uint32_t (&sums)[count], const Byte* stage, int top, int left) {
    constexpr int squares = warp_side / 16;
    constexpr bool flip_a = Variant::flip_a, flip_b = Variant::flip_b;
    // The four matrices of A go down first, and those of B along k first.
    const int low = threadIdx.x / 8 % 2, high = threadIdx.x / 16 % 2;
#pragma unroll
    for (int p = 0; p < instructions_per_box; ++p) {
      std::uint32_t a[squares][4], b[squares][4];
#pragma unroll
      for (int i = 0; i < squares; ++i) {
        ptx::load_matrices<flip_a>(a[i], stage + matrix_row<flip_a>(top + 8 * low, high, i, p));
        ptx::load_matrices<flip_b>(b[i], stage + a_bytes + matrix_row<flip_b>(left + 8 * high, low, i, p));
#pragma unroll
        for (int e = 0; Variant::format == Format::tf32 && e < 4; ++e) {
          a[i][e] = ptx::to_tf32(a[i][e]);
          b[i][e] = ptx::to_tf32(b[i][e]);
        }
      }
#pragma unroll
      for (int i = 0; i < squares; ++i)
#pragma unroll
        for (int j = 0; j < 2 * squares; ++j)
          ptx::mma<Variant::format>(&sums[(i * 2 * squares + j) * 4], a[i], b[j / 2][j % 2 * 2],
                                    b[j / 2][j % 2 * 2 + 1]);
    }
  }

  static TILEMUL_INLINE void run(const TensorProduct& product) {
    Byte* shared = ptx::shared_memory();
    const int warp = threadIdx.x / 32, top = warp / warps_across * warp_side, left = warp % warps_across * warp_side;
    const Tile tile = locate(product.grid, blockIdx.x, rows, columns);
    ptx::follow_earlier_kernels();

    std::uint32_t sums[warp_side * warp_side / 32] = {};
#pragma unroll 1
    for (int ahead = 0; ahead < product.steps + stages - 1; ++ahead) {
      const int step = ahead - (stages - 1);
      ptx::wait_copies<stages - 2>();
      ptx::sync_block();  // this step's boxes are whole, and nobody reads those of the last step any more
      if (ahead < product.steps) {
        Byte* stage = shared + ahead % stages * stage_bytes;
        fetch<rows>(stage, product.a, tile.item, static_cast<int>(tile.row), ahead);
        fetch<columns>(stage + a_bytes, product.b, tile.item, static_cast<int>(tile.column), ahead);
      }
      ptx::commit_copies();  // even if empty, so that the groups keep counting steps
      if (step < 0) continue;
      const Byte* stage = shared + step % stages * stage_bytes;
      with_variant(product, [&](auto variant) { multiply<decltype(variant)>(sums, stage, top, left); });
    }

    ptx::sync_block();  // the boxes' memory is free
    write_fragments<warp_side>(product, {tile.row + top, tile.column + left, tile.item}, sums, std::size(sums) / 16,
                               reinterpret_cast<Staging*>(shared)[warp]);
  }
};

}  // namespace tilemul::internal::cuda
