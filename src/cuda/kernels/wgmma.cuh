// 16-bit, 8-bit and TF32 products on Hopper. A block stays on its multiprocessor and takes one tile after another. One
// thread has the copy engine fill a ring of stages, and each group of four warps multiplies 64 rows of them. The ring
// runs on across tiles, so the next tile's boxes arrive while this one's sums are written.
#pragma once

#include "cuda/kernels/fragments.cuh"

namespace tilemul::internal::cuda {

/// No wait lasts longer than a tile's epilogue. One that takes seconds fails the launch, instead of hanging the GPU.
TILEMUL_INLINE void wait(std::uint64_t* barrier, int parity) {
  if (ptx::try_wait(barrier, parity)) return;
  const std::uint32_t begin = ptx::coarse_time();
  for (bool late = false; !ptx::try_wait(barrier, parity); late = ptx::coarse_time() - begin > 4)
    if (late) ptx::trap();
}

/// Tells wgmma of boxes as the copy engine leaves them: a swizzle of 128 bytes, 1024 bytes from eight rows to the next
/// eight, and, if they are flipped, a box from 64 lines to the next 64.
template <bool flipped>
TILEMUL_INLINE std::uint64_t describe(std::uint32_t address, int instruction) {
  constexpr std::uint64_t leading = flipped ? box_bytes : 16, stride = 8 * box_width;
  constexpr std::uint64_t layout = std::uint64_t{1} << 62 | stride / 16 << 32 | leading / 16 << 16;
  return layout | ((address & 0x3ffff) / 16 + instruction * (flipped ? 16 * box_width : 32) / 16);
}

template <int groups, int columns_, int stages>
struct Wgmma {
  using Arguments = TensorProduct;
  static constexpr int consumer_warps = 4 * groups, threads = 32 * (consumer_warps + 4), blocks = 1;
  static constexpr int rows = groups * box_rows, columns = columns_, boxes = (rows + columns) / box_rows;

  /// An even share of the registers is too little for three groups, so the producer's hands most of its own over.
  static constexpr int producer_registers = 40, consumer_registers = 232;
  static constexpr int pooled_registers = groups > 1 ? 128 * (producer_registers + groups * consumer_registers) : 0;

  struct Shared {
    Byte ring[stages][boxes][box_bytes];
    Staging staging[consumer_warps];
    std::uint64_t full[stages], empty[stages];
  };
  static constexpr int alignment = 1024;  // the swizzle is a function of the address, with this period
  static constexpr int shared_bytes = sizeof(Shared) + alignment;

  /// A stage, and the parity of the laps before it.
  struct Cursor {
    int stage = 0, lap = 0;

    TILEMUL_INLINE void advance() {
      if (++stage == stages) stage = 0, lap ^= 1;
    }
  };

  static TILEMUL_INLINE void produce(const TensorProduct& product, Shared& shared) {
    Cursor at;
    for (unsigned index = blockIdx.x; index < product.grid.tiles; index += gridDim.x) {
      const Tile tile = locate<rows, columns>(product.grid, index);
#pragma unroll 1
      for (int step = 0; step < product.steps; ++step, at.advance()) {
        wait(&shared.empty[at.stage], at.lap ^ 1);  // a new barrier counts the phase before its first as ended
        ptx::arrive_expecting(&shared.full[at.stage], boxes * box_bytes);  // zeros past an edge count too
#pragma unroll
        for (int box = 0; box < boxes; ++box) {
          const bool of_a = box < groups;
          const Rows& operand = of_a ? product.a : product.b;
          const Index line = of_a ? tile.row + box * box_rows : tile.column + (box - groups) * box_rows;
          const Corner corner(operand, static_cast<int>(line), step);
          const int item = operand.batch_stride == 0 ? 0 : tile.item;
          ptx::copy_box(shared.ring[at.stage][box], of_a ? product.a_map : product.b_map, corner.byte,
                        operand.interleaved() ? item : corner.row, operand.interleaved() ? corner.row : item,
                        &shared.full[at.stage]);
        }
      }
    }
  }

  using Sums = std::uint32_t[columns / 2];

  /// One tile's sums. A step's instructions are queued before those of the last have finished.
  template <class Variant>
  static TILEMUL_INLINE void multiply(Sums& sums, int steps, Shared& shared, int warp, Cursor& at) {
    constexpr bool flip_a = Variant::flip_a, flip_b = Variant::flip_b;
    const bool leader = threadIdx.x % 32 == 0;
    int last = 0;
#pragma unroll 1
    for (int step = 0; step < steps; ++step, last = at.stage, at.advance()) {
      const std::uint32_t a = ptx::shared_address(shared.ring[at.stage][warp / 4]);
      const std::uint32_t b = ptx::shared_address(shared.ring[at.stage][groups]);
      wait(&shared.full[at.stage], at.lap);
      ptx::reconverge();
      ptx::wgmma_fence();
#pragma unroll
      for (int i = 0; i < instructions_per_box; ++i)
        ptx::wgmma<Variant::format, flip_a, flip_b>(sums, describe<flip_a>(a, i), describe<flip_b>(b, i),
                                                    step > 0 || i > 0);
      ptx::wgmma_commit();
      ptx::wgmma_wait<1>();
      if (leader && step > 0) ptx::arrive(&shared.empty[last]);
    }
    ptx::reconverge();
    ptx::wgmma_wait<0>();
    if (leader) ptx::arrive(&shared.empty[last]);
  }

  static TILEMUL_INLINE void consume(const TensorProduct& product, Shared& shared, int warp) {
    Cursor at;
    Sums sums = {};
    for (unsigned index = blockIdx.x; index < product.grid.tiles; index += gridDim.x) {
      ptx::pin(sums);
      with_variant(product, [&](auto variant) { multiply<decltype(variant)>(sums, product.steps, shared, warp, at); });
      ptx::pin(sums);
      const Tile tile = locate<rows, columns>(product.grid, index);
      write_fragments<columns>(product, {tile.row + 16 * warp, tile.column, tile.item}, sums, shared.staging[warp]);
    }
  }

  static TILEMUL_INLINE void run([[maybe_unused]] const TensorProduct& product) {
#if TILEMUL_HAS_WGMMA
    Byte* memory = ptx::shared_memory();
    Shared& shared = *reinterpret_cast<Shared*>(memory + (0 - ptx::shared_address(memory)) % alignment);
    if (threadIdx.x == 0) {
      for (int stage = 0; stage < stages; ++stage) {
        ptx::init_barrier(&shared.full[stage], 1);
        ptx::init_barrier(&shared.empty[stage], consumer_warps);
      }
      ptx::publish_barriers();
    }
    ptx::sync_block();
    if (const int warp = ptx::warp_index(); warp < consumer_warps) {
      if constexpr (pooled_registers > 0) ptx::take_registers<consumer_registers>();
      consume(product, shared, warp);
    } else {
      if constexpr (pooled_registers > 0) ptx::give_registers<producer_registers>();
      if (threadIdx.x == 32 * consumer_warps) produce(product, shared);
    }
#endif
  }
};

}  // namespace tilemul::internal::cuda
