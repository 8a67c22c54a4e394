// 16-bit, 8-bit and TF32 products on Hopper, in one persistent kernel for all sizes of tile.
//
// One thread has the copy engine (TMA) fill a ring of stages, and each group of four warps multiplies 64 rows of them.
// The ring runs on across tiles, so the next tile's boxes arrive while this one's sums are written. Two blocks may form
// a cluster: their tiles lie one below the other, and each fetches half of B for both.
#pragma once

#include "cuda/kernels/fragments.cuh"

namespace tilemul::internal::cuda {

/// A wait that nobody ends fails the launch, instead of hanging the GPU. It counts polls and not time, which would run
/// on while a debugger or another process has stopped the kernel.
TILEMUL_INLINE void wait(std::uint64_t* barrier, int parity) {
#pragma unroll 1
  for (unsigned polls = 0; !ptx::try_wait(barrier, parity); ++polls)
    if (polls == ptx::most_polls) ptx::trap();
}

/// Tells wgmma of boxes as the copy engine leaves them: a swizzle of 128 bytes, 1024 bytes from eight rows to the next
/// eight, and, if they are flipped, a box from 64 lines to the next 64.
template <bool flipped>
TILEMUL_INLINE std::uint64_t describe(std::uint32_t address, int instruction) {
  constexpr std::uint64_t leading = flipped ? box_bytes : 16, stride = 8 * box_width;
  constexpr std::uint64_t layout = std::uint64_t{1} << 62 | stride / 16 << 32 | leading / 16 << 16;
  return layout | ((address & 0x3ffff) / 16 + instruction * (flipped ? 16 * box_width : 32) / 16);
}

struct Wgmma {
  using Arguments = HopperProduct;
  static constexpr int consumer_warps = 8, threads = 32 * (consumer_warps + 4), blocks = 1;
  static constexpr int rows = 128, columns = 256;  // at most
  static constexpr int staging_bytes = 4096;       // for each warp, which leaves the largest tile four stages
  static constexpr int most_stages = 16, ring_bytes = (224 << 10) - consumer_warps * staging_bytes;

  /// An even share of the registers is too little for three groups, so the producer's hands most of its own over.
  static constexpr int producer_registers = 40, consumer_registers = 232;
  static constexpr int pooled_registers = 128 * (producer_registers + 2 * consumer_registers);

  struct Shared {
    Byte ring[ring_bytes];
    Byte staging[consumer_warps][staging_bytes];
    std::uint64_t full[most_stages], empty[most_stages];
  };
  static constexpr int alignment = 1024;  // the swizzle is a function of the address, with this period
  static constexpr int shared_bytes = sizeof(Shared) + alignment;

  /// A thread's place in the ring: a stage, and the parity of the laps before it.
  struct Cursor {
    int stage_bytes, stages, stage = 0, lap = 0;

    TILEMUL_INLINE explicit Cursor(const HopperProduct& product)
        : stage_bytes((product.rows + fetched_lines(product.columns, product.b.flipped)) * box_width),
          stages(within(ring_bytes / stage_bytes, most_stages)) {}

    TILEMUL_INLINE void advance() {
      if (++stage == stages) stage = 0, lap ^= 1;
    }
  };

  /// A block takes every so many tiles of the grid; with a cluster, the upper or the lower half of each.
  struct Tiles {
    const HopperProduct& product;
    unsigned paired = product.cluster - 1, index = blockIdx.x >> paired;

    TILEMUL_INLINE bool next(Tile& tile) {
      if (index >= product.grid.tiles) return false;
      tile = locate(product.grid, index, product.rows << paired, product.columns);
      tile.row += (blockIdx.x & paired) * product.rows;
      index += gridDim.x >> paired;
      return true;
    }
  };

  /// Fetches one step of some lines. Of each box, a block takes only its share of the rows, for all that share it.
  static TILEMUL_INLINE void fetch(Byte* to, const CUtensorMap& map, const Rows& operand, int item, Index first_line,
                                   int lines, int step, int sharers, std::uint64_t* barrier) {
    const int height = operand.flipped ? box_rows : lines, skipped = (blockIdx.x & (sharers - 1)) * (height / 2);
#pragma unroll 1
    for (int line = 0; line < lines; line += height) {
      const Corner corner(operand, static_cast<int>(first_line) + line, step);
      ptx::copy_box(to + (line + skipped) * box_width, map, operand.at(corner.byte, corner.row + skipped, item),
                    barrier, sharers > 1);
    }
  }

  static TILEMUL_INLINE void produce(const HopperProduct& product, Shared& shared) {
    Cursor at(product);
    const auto await_stage = [&] {
      wait(&shared.empty[at.stage], at.lap ^ 1);  // a new barrier counts the phase before its first as ended
    };
    Tiles tiles{product};
    for (Tile tile; tiles.next(tile);) {
#pragma unroll 1
      for (int step = 0; step < product.steps; ++step, at.advance()) {
        Byte *a = shared.ring + at.stage * at.stage_bytes, *b = a + product.rows * box_width;
        std::uint64_t* full = &shared.full[at.stage];
        await_stage();
        ptx::arrive_expecting(full, at.stage_bytes);  // zeros past an edge count too
        fetch(a, product.a_map, product.a, tile.item, tile.row, product.rows, step, 1, full);
        fetch(b, product.b_map, product.b, tile.item, tile.column, product.columns, step, product.cluster, full);
      }
    }
    // The block must outlive the other one's arrivals at its barriers.
#pragma unroll 1
    for (int i = 0; product.cluster > 1 && i < at.stages; ++i, at.advance()) await_stage();
  }

  using Sums = std::uint32_t[columns / 2];

  /// One tile's sums. A step's instructions are queued before those of the last have finished.
  template <class Variant, int width>
  static TILEMUL_INLINE void multiply(const HopperProduct& product, Sums& sums, Shared& shared, int warp, Cursor& at) {
    constexpr bool flip_a = Variant::flip_a, flip_b = Variant::flip_b;
    const int lane = threadIdx.x % 32;
    int last = 0;
#pragma unroll 1
    for (int step = 0; step < product.steps; ++step, last = at.stage, at.advance()) {
      const std::uint32_t stage = ptx::shared_address(shared.ring) + at.stage * at.stage_bytes;
      const std::uint32_t a = stage + warp / 4 * box_bytes, b = stage + product.rows * box_width;
      wait(&shared.full[at.stage], at.lap);
      ptx::reconverge();
      ptx::wgmma_fence();
#pragma unroll
      for (int i = 0; i < instructions_per_box; ++i)
        ptx::wgmma<Variant::format, flip_a, flip_b, width>(sums, describe<flip_a>(a, i), describe<flip_b>(b, i),
                                                           step > 0 || i > 0);
      ptx::wgmma_commit();
      ptx::wgmma_wait<1>();
      if (lane < product.cluster && step > 0) ptx::arrive(&shared.empty[last], lane);
    }
    ptx::reconverge();
    ptx::wgmma_wait<0>();
    if (lane < product.cluster) ptx::arrive(&shared.empty[last], lane);
  }

  template <int width = columns>
  static TILEMUL_INLINE void multiply_any(const HopperProduct& product, Sums& sums, Shared& shared, int warp,
                                          Cursor& at) {
    if constexpr (width > piece_columns) {
      if (product.columns < width) return multiply_any<width - piece_columns>(product, sums, shared, warp, at);
    }
    with_variant(product, [&](auto variant) { multiply<decltype(variant), width>(product, sums, shared, warp, at); });
  }

  /// Leaves a warp's rows of C to the copy engine, which writes them while the next tile is multiplied. `convert` turns
  /// two neighbouring sums into two elements.
  template <class Convert>
  static TILEMUL_INLINE void hand_over(const HopperProduct& product, const Tile& part, const Sums& sums, Byte* staging,
                                       Convert convert) {
    using Pair = decltype(convert(0, 0));
    constexpr int size = sizeof(Pair) / 2, pitch = piece_columns * size, piece_bytes = piece_rows * pitch;
    constexpr int pieces = staging_bytes / piece_bytes;
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int first = 0; first < columns / piece_columns; first += pieces) {
      if (first * piece_columns >= product.columns) return;
      ptx::wait_stores();
      ptx::sync_warp();
#pragma unroll
      for (int i = 0; i < 16 * pieces; i += 2) {
        const int offset = row_of_sum(lane, i) * pitch + column_of_sum(lane, i % 16) * size;
        const int swizzled = offset ^ (offset >> 3 & (pitch - 16));  // as the copy engine expects it
        *reinterpret_cast<Pair*>(staging + i / 16 * piece_bytes + swizzled) =
            convert(sums[16 * first + i], sums[16 * first + i + 1]);
      }
      ptx::publish_stores();
      ptx::sync_warp();
      if (lane != 0) continue;
#pragma unroll
      for (int i = 0; i < pieces; ++i)
        if (const int column = (first + i) * piece_columns; column < product.columns)
          ptx::store_box(
              product.c_map,
              product.c.at((static_cast<int>(part.column) + column) * size, static_cast<int>(part.row), part.item),
              staging + i * piece_bytes);
      ptx::commit_stores();
    }
  }

  static TILEMUL_INLINE void write(const HopperProduct& product, const Tile& part, const Sums& sums, Byte* staging) {
    if (product.c.data == nullptr)
      return write_fragments<columns>(product, part, sums, product.columns / piece_columns,
                                      *reinterpret_cast<Staging*>(staging));
    const float alpha = part_as<float>(product.output.alpha.re);
    const auto scaled = [&](std::uint32_t sum) { return multiply_add(alpha, __uint_as_float(sum), 0.0F); };
    const auto with = [&](auto convert) { hand_over(product, part, sums, staging, convert); };
    using Bits = std::uint32_t;
    switch (product.output.c.type) {
      case TILEMUL_BFLOAT16: return with([&](Bits x, Bits y) { return ptx::to_bfloat16(scaled(x), scaled(y)); });
      case TILEMUL_FLOAT16: return with([&](Bits x, Bits y) { return ptx::to_float16(scaled(x), scaled(y)); });
      case TILEMUL_FLOAT32: return with([&](Bits x, Bits y) { return Vector<float, 2>{{scaled(x), scaled(y)}}; });
      default:
        return with([factor = part_as<Bits>(product.output.alpha.re)](Bits x, Bits y) {
          return Vector<Bits, 2>{{factor * x, factor * y}};
        });
    }
  }

  static TILEMUL_INLINE void consume(const HopperProduct& product, Shared& shared, int warp) {
    Cursor at(product);
    Sums sums = {};
    Tiles tiles{product};
    for (Tile tile; tiles.next(tile);) {
      ptx::pin(sums);
      multiply_any(product, sums, shared, warp, at);
      ptx::pin(sums);
      write(product, {tile.row + piece_rows * warp, tile.column, tile.item}, sums, shared.staging[warp]);
    }
    ptx::wait_stores();
  }

  static TILEMUL_INLINE void run([[maybe_unused]] const HopperProduct& product) {
#if TILEMUL_HAS_WGMMA
    Byte* memory = ptx::shared_memory();
    Shared& shared = *reinterpret_cast<Shared*>(memory + (0 - ptx::shared_address(memory)) % alignment);
    const int warp = ptx::warp_index(), busy_warps = product.rows / piece_rows;
    if (threadIdx.x < most_stages) {
      ptx::init_barrier(&shared.full[threadIdx.x], 1);
      ptx::init_barrier(&shared.empty[threadIdx.x], busy_warps * product.cluster);
      ptx::publish_barriers();
    } else if (threadIdx.x == 32) {
      ptx::prefetch(product.a_map);
      ptx::prefetch(product.b_map);
      if (product.c.data != nullptr) ptx::prefetch(product.c_map);
    }
    ptx::reconverge();
    ptx::sync_cluster();
    ptx::follow_earlier_kernels();
    if (warp < consumer_warps) {
      ptx::take_registers<consumer_registers>();
      if (warp < busy_warps) consume(product, shared, warp);
    } else {
      ptx::give_registers<producer_registers>();
      if (threadIdx.x == 32 * consumer_warps) produce(product, shared);
    }
#endif
  }
};

}  // namespace tilemul::internal::cuda
