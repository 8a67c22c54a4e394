// The cost model. It counts cycles of a core that starts two multiply-adds and two loads in each, and bytes moved.
#pragma once

#include "cpu/plan.hpp"

namespace tilemul::internal {

/// The bytes that one core reads in a cycle, from each level.
struct Bandwidths {
  double l2 = 40, l3 = 20, memory = 8;
};

/// One thread's cycles for the whole problem, packing included, were memory instant.
double compute_cycles(const Problem& problem, const Plan& plan, const Machine& machine);

/// A bound below that, which needs only the plan's path and what it packs.
double least_cycles(const Problem& problem, const Plan& plan, const Kernel& kernel);

/// The bytes of the three operands, and what moving them costs each of `threads`.
double footprint(const Problem& problem);
double memory_cycles(const Problem& problem, const Caches& caches, int threads, const Bandwidths& bandwidths = {});

/// Whether its operands come from memory, given that other cores use L3 too.
inline bool in_memory(const Problem& problem, const Caches& caches) {
  return 4 * footprint(problem) > static_cast<double>(caches.l3);
}

/// Prefetching overlaps the two, but not perfectly.
inline double overlapped(double compute, double memory) {
  return std::max(compute, memory) + 0.3 * std::min(compute, memory);
}

/// Starting and joining a team whose workers are awake.
double team_cycles(int threads);

/// The most of `threads` that so much work can keep busy: each that is added must bring several times its cost.
inline int useful_threads(double cycles, int threads) {
  return static_cast<int>(std::min<double>(threads, 1 + cycles / (4 * team_cycles(2))));
}

/// Whether so many of an operand's lines, `stride` apart, fall on the same cache sets that they evict each other.
inline bool conflicts(Index stride, Index lines) {
  const Index period = std::min<Index>(stride & -stride, 4096);
  return period >= 512 && period * lines > (Index{32} << 10);
}

}  // namespace tilemul::internal
