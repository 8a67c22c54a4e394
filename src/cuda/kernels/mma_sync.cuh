// 16-bit, 8-bit and TF32 products on the tensor cores of Ampere and later: cp.async, ldmatrix and mma.sync.
#pragma once

#include "cuda/kernels/fragments.cuh"

namespace tilemul::internal::cuda {

/// The offset of 16 bytes in a box. Each of eight rows has them in another order, so that ldmatrix meets all banks.
TILEMUL_INLINE int swizzled(int row, int chunk) { return row * box_width + (chunk ^ (row & 7)) * 16; }

template <int warps_down, int warps_across, int warp_side, int stages>
struct MmaSync {
  using Arguments = TensorProduct;
  static constexpr int threads = 32 * warps_down * warps_across, blocks = 1;
  static constexpr int rows = warps_down * warp_side, columns = warps_across * warp_side;
  static constexpr int a_bytes = rows * box_width, stage_bytes = (rows + columns) * box_width;
  static constexpr int shared_bytes = stages * stage_bytes;

  /// What lies outside the operand becomes zeros.
  template <int lines>
  static TILEMUL_INLINE void fetch(Byte* to, const Rows& operand, int item, int first_line, int step) {
    const int first_row = threadIdx.x / 8, chunk = threadIdx.x % 8;
    const Byte* data = operand.data + item * operand.batch_stride;
    to += swizzled(first_row, chunk);
#pragma unroll
    for (int line = 0; line < lines; line += box_rows) {
      const Corner corner(operand, first_line + line, step);
      const int byte = corner.byte + chunk * 16, row = corner.row + first_row;
      const int width = within(static_cast<int>(operand.bytes) - byte, 16);
#pragma unroll
      for (int down = 0; down < box_rows; down += threads / 8) {
        const int bytes = row + down < static_cast<int>(operand.count) ? width : 0;
        ptx::copy_vector(to + (line + down) * box_width, bytes > 0 ? data + (row + down) * operand.pitch + byte : data,
                         bytes);
      }
    }
  }

  /// A lane's address for ldmatrix, in the matrix of the eight lines from `line` and their 16 bytes at `chunk`.
  static TILEMUL_INLINE int matrix_row(bool flipped, int line, int chunk) {
    const int row = threadIdx.x % 8;
    return flipped ? (line & -box_rows) * box_width + swizzled(chunk * 8 + row, (line >> 3) & 7)
                   : swizzled(line + row, chunk);
  }

  template <Format format, int count>
  static TILEMUL_INLINE void multiply(std::uint32_t (&sums)[count], const TensorProduct& product, const Byte* stage,
                                      int top, int left) {
    constexpr int squares = warp_side / 16;
    const bool flip_a = format <= Format::f16 && product.a.flipped, flip_b = format <= Format::f16 && product.b.flipped;
    // The four matrices of A go down first, and those of B along k first.
    const int low = threadIdx.x / 8 % 2, high = threadIdx.x / 16 % 2;
#pragma unroll 2
    for (int chunk = 0; chunk < 2 * instructions_per_box; chunk += 2) {
      std::uint32_t a[squares][4], b[squares][4];
#pragma unroll
      for (int i = 0; i < squares; ++i) {
        ptx::load_matrices(a[i], stage + matrix_row(flip_a, top + 16 * i + 8 * low, chunk + high), flip_a);
        ptx::load_matrices(b[i], stage + a_bytes + matrix_row(flip_b, left + 16 * i + 8 * high, chunk + low), flip_b);
      }
#pragma unroll
      for (int i = 0; i < squares; ++i)
#pragma unroll
        for (int j = 0; j < 2 * squares; ++j)
          ptx::mma<format>(&sums[(i * 2 * squares + j) * 4], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
    }
  }

  static TILEMUL_INLINE void run(const TensorProduct& product) {
    Byte* shared = ptx::shared_memory();
    const int warp = threadIdx.x / 32, top = warp / warps_across * warp_side, left = warp % warps_across * warp_side;
    const Tile tile = locate<rows, columns>(product.grid, blockIdx.x);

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
      with_format(product.format, [&](auto format) {
        multiply<decltype(format)::value>(sums, product, shared + step % stages * stage_bytes, top, left);
      });
    }

    ptx::sync_block();  // the boxes' memory is free
    write_fragments<warp_side>(product, {tile.row + top, tile.column + left, tile.item}, sums,
                               reinterpret_cast<Staging*>(shared)[warp]);
  }
};

}  // namespace tilemul::internal::cuda
