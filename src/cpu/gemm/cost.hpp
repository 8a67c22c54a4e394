// The cost model: what a plan does, at the prices of prices.hpp.
#pragma once

#include "cpu/gemm/limits.hpp"
#include "cpu/gemm/plan.hpp"

namespace tilemul::internal::cpu {

inline double real(Index value) { return static_cast<double>(value); }

/// One thread's cycles for the whole problem, packing included, were memory instant.
double compute_cycles(const Problem& problem, const Plan& plan, const Machine& machine);

/// A bound below that, which needs only the plan's path and what it packs.
double least_cycles(const Problem& problem, const Plan& plan, const Machine& machine);

/// The bytes of the three operands, and what moving them costs each of `threads`.
double footprint(const Problem& problem);
double memory_cycles(const Problem& problem, const Caches& caches, int threads, const Bandwidths& bandwidths = {});

/// Whether its operands come from memory, given that other cores use L3 too.
inline bool in_memory(const Problem& problem, const Caches& caches) {
  return footprint(problem) > limits::safe_l3 * static_cast<double>(caches.l3);
}

/// Prefetching overlaps the two, but not perfectly.
inline double overlapped(double compute, double memory) {
  return std::max(compute, memory) + rates::unhidden_share * std::min(compute, memory);
}

/// Of a matrix times a vector, whose time goes into reading `count` rows. Summing one costs about as much as a line.
inline double vector_cycles(Index count, Index row_bytes) {
  return static_cast<double>(count) * static_cast<double>(row_bytes + cache_line) / rates::dotted_bytes_per_cycle;
}

/// Of level 2's pass over `count` rows or columns of `length` elements.
inline double sweep_cycles(Index count, Index length, Type type) {
  return static_cast<double>(count) * static_cast<double>(length * size_of(type) + 2 * cache_line) /
         rates::passed_bytes_per_cycle;
}

/// Whether each column starts at a multiple of `bytes`, which is a power of two.
inline bool is_aligned(const View& view, Index bytes) {
  return ((reinterpret_cast<std::intptr_t>(view.data) | view.column_stride) & (bytes - 1)) == 0;
}

/// Whether rows of so many bytes are as good as one piece of memory.
inline bool are_adjacent(const View& view, Index bytes) {
  return view.row_stride >= bytes && view.row_stride <= bytes + cache_line;
}

/// Whether so many of an operand's lines, `stride` apart, fall on the same cache sets that they evict each other.
inline bool conflicts(Index stride, Index lines) {
  const Index period = std::min<Index>(stride & -stride, limits::l1_way_bytes);
  return period >= limits::least_conflict_bytes && period * lines > limits::l1_bytes;
}

}  // namespace tilemul::internal::cpu
