// How a Problem is cut. A Plan is plain data from a pure function, and no choice in it can change a result's bits.
#pragma once

#include <cstdint>

#include "cpu/gemm/calls.hpp"
#include "runtime/machine.hpp"

namespace tilemul::internal {
struct Topology;
}

namespace tilemul::internal::cpu {

struct Plan;
struct Prices;
extern const Prices fitted_prices;

struct Machine {
  const TileKernels* kernel;
  Caches caches;
  int threads;
  const Topology* topology = nullptr;  // null if the cores are all alike, and share one L3
  const Prices* prices = &fitted_prices;
  void (*observe)(const Plan& plan) = nullptr;  // if not null, it is shown every plan that could be chosen
};

/// How one thread reads A.
enum class Path : std::uint8_t {
  direct,       // in place, where its rows are contiguous
  transposing,  // in place, where it is contiguous along k
  streaming,    // in place, a few whole columns at a time, with the sums in L1
  packed,       // from a copy in L2
  shallow,      // from L1, again for each column of C, where k is very short
};

constexpr bool has_blocks(Path path) { return path != Path::streaming && path != Path::shallow; }

/// How threads share the work.
enum class Schedule : std::uint8_t {
  serial,
  grid,     // each takes parts of C, and packs for itself
  shared,   // those with one L3 pack a panel of B together, then take blocks of C
  split_k,  // each takes runs of k, and folds its sums into C when their turn comes
};

struct Plan {
  Path path = Path::packed;
  Schedule schedule = Schedule::serial;
  bool transposed = false;  // it is a plan for Problem::transposed()
  bool small = false;       // one thread goes in the strips of small.hpp, not in blocks
  bool packs_b = false, uses_engine = false;
  bool cold = false;                                // the operands are beyond L2
  bool prefetches_a = false, prefetches_c = false;  // while tiles run: the next block, and their own part
  bool prefetches_b = false;                        // the next micro-panel, which is in place
  bool staggers = false;                            // the two vectors of a transposing tile take different runs
  int threads = 1;
  Index a_ahead = 0;  // see TileCall
  Index tile_rows = 0, tile_columns = 0;
  Index block_rows = 0, block_columns = 0, block_depth = 0;  // whole runs deep, or all of k, or a Scheme's stretch
  Index grid_rows = 1, grid_columns = 1;                     // parts of C; for `shared`, of one panel
  Index region_rows = 1, region_columns = 1;                 // of `shared`: parts of C with panels of their own
  Index task_depth = 0;                                      // of `split_k`
  double cycles = 0;                                         // of the busiest thread, were memory instant
};

/// For a problem that multiplies, and is `normalised`.
Plan make_plan(const Problem& problem, const Machine& machine);

/// The time by which plans are compared, memory included. It also sets the plan's `cycles`. The problem is in the
/// plan's orientation.
double price(Plan& plan, const Problem& problem, const Machine& machine);

/// The same as `make_plan`, for this process's kernel and caches. Planning takes up to a microsecond, so each thread
/// keeps its last few.
Plan recall_plan(const Problem& problem, const Machine& machine);

/// One block on one thread, for a problem that is over too soon to repay `make_plan`.
Plan single_block_plan(const Problem& problem, const TileKernels& kernel);

/// The same problem with its strides as the kernels like them, where that needs no copy.
Problem normalised(Problem problem);

/// Whether that would surely change nothing.
inline bool is_normalised(const Problem& problem) {
  return problem.m > 1 && problem.n > 1 && problem.c.row_stride > 0 && problem.c.column_stride > 0;
}

/// A thread's scratch memory is a block, and a private panel or sums. Only a calling thread's panels may be larger.
inline constexpr Index most_private_panel_bytes = Index{2} << 20, most_panel_bytes = Index{4} << 20;

/// The bytes of each kind of scratch memory that one thread needs.
Index block_bytes(const Plan& plan, Type type);
Index panel_bytes(const Plan& plan, Type type);
Index sums_bytes(const Plan& plan, const Problem& problem);

/// Between values of k in a packed micro-panel of A, such that no vector crosses a cache line.
constexpr Index packed_step(Index rows, Type type) {
  const Index bytes = rows * size_of(type);
  return bytes <= 16 ? 16 : bytes <= 32 ? 32 : (bytes + cache_line - 1) & -cache_line;
}

/// Between the columns of stored sums.
constexpr Index sums_column(Index rows, Type type) {
  return round_up(rows * size_of(type), cache_line) * parts_of(type);
}

/// The largest buffer on a caller's stack, which can be as small as 64 KiB. A structured matrix may add 16 KiB.
inline constexpr Index stack_bytes = Index{24} << 10;

/// Strips count their columns in 16 bits.
inline constexpr Index most_strip_columns = Index{1} << 15;

/// The serial plan for when there is no scratch memory: its block and panel together fit `stack_bytes`. With a
/// `depth` other than 0, it packs both operands so deep.
Plan stack_plan(const Problem& problem, const TileKernels& kernel, Index depth = 0);

}  // namespace tilemul::internal::cpu
