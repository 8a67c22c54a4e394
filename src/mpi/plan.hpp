// How ranks share a product: plain data from pure functions, which need no MPI. See docs/internals/mpi.md.
#pragma once

#include <optional>

#include "core/type.hpp"
#include "mpi/layout.hpp"

namespace tilemul::internal::mpi {

/// What all ranks know of a product. m, n and k are positive.
struct Job {
  Type type{};
  Index m = 0, n = 0, k = 0;
  int ranks = 1;
  bool reads_c = false;
  Index memory_bytes = 0;  // for one rank's buffers; 0 is the default
  Layout a{}, b{}, c{};

  double share_bytes() const;  // of the three matrices, if spread evenly
  Index memory_limit() const;
};

/// What moving one matrix needs on any rank, in elements. All are 0 if it is used where it lies.
struct Buffers {
  Index panel = 0;  // what the rank works on; it needs as much again for that as messages
  Index held = 0;   // what it holds of everybody's panels, as messages

  Index total() const { return 2 * panel + held; }
};

/// Ranks form a grid over m, n and k. Each goes through its part of C in passes, and in each pass through its part of k
/// in rounds of one block. Ranks that differ only in k are layers: a ring, round which C goes in tiles.
struct Plan {
  Axis rows, columns, depth;              // a block of `depth` is whole runs
  Index pass_rows = 0, pass_columns = 0;  // local indices
  Index tile_rows = 0, tile_columns = 0;
  Buffers a{}, b{}, c{};

  Layout a_layout() const { return {rows, depth, columns}; }
  Layout b_layout() const { return {depth, columns, rows}; }
  Layout c_layout(int layer) const { return {rows, columns, {}, layer * depth.stride}; }

  Index ring_elements() const { return depth.parts > 1 ? pass_rows * pass_columns : 0; }
  Index buffer_elements() const { return a.total() + b.total() + c.total() + ring_elements(); }

  Index row_passes(const Job& job) const { return ceil_div(rows.most(job.m), pass_rows); }
  Index column_passes(const Job& job) const { return ceil_div(columns.most(job.n), pass_columns); }
  Index slabs(const Job& job) const { return ceil_div(job.k, depth.block); }
  Index rounds(const Job& job) const { return ceil_div(slabs(job), depth.parts); }
  Index tiles() const { return ceil_div(pass_rows, tile_rows) * ceil_div(pass_columns, tile_columns); }
};

/// None if the memory limit is too small for any.
std::optional<Plan> make_plan(const Job& job);

/// The job with its matrices laid out so that its plan is cheapest.
Job with_best_layouts(Job job);

/// One rank's speeds. Plans are always chosen for these defaults, since all ranks must choose alike.
struct Rates {
  double float64_flops = 50e9;
  double copying = 10e9, network = 5e9;  // bytes/s
  double latency = 2e-6;                 // of a message
};

/// Of the busiest rank.
struct Times {
  double compute = 0, copying = 0;
  double network = 0, exposed = 0;  // all of it, and the part that no compute can hide

  double predicted() const { return copying + exposed + std::max(compute, network - exposed); }
};

Times predict(const Job& job, const Plan& plan, const Rates& rates);

/// The bytes that ranks receive, exactly.
struct Volume {
  double total = 0, most = 0;
};

Volume volume_of(const Job& job, const Plan& plan);

/// The bytes that some rank must receive under any plan and any memory, if work and matrices are spread evenly.
double least_volume(const Job& job);

}  // namespace tilemul::internal::mpi
