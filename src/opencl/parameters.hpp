// The shapes that a kernel may take on a device, and how it cuts a product. Plain data from pure functions.
#pragma once

#include <string>
#include <vector>

#include "core/problem.hpp"

namespace tilemul::internal::opencl {

enum class Form : std::uint8_t { gpu, cpu };

struct Limits {
  Form form;
  Index group_items;  // the most in a work-group
  Index local_bytes;
  Index vector_bytes;
  Index units;  // work-groups that run at once
};

/// Sizes count elements. See kernels/gpu.cl and kernels/cpu.cl.
struct Parameters {
  Form form;
  Index item_rows, item_columns;
  Index group_rows, group_columns;
  Index depth;  // of what lies in local memory
  Index lanes;
  Index block_rows;  // the most that a work-group takes

  Index items() const { return group_rows * group_columns; }
  std::string text() const;
  std::string compiler_options(Type type) const;
  /// In how many ways the two differ.
  int distance(const Parameters& other) const;
};

/// All that fit the limits, the likeliest first.
std::vector<Parameters> candidates(const Limits& limits, Type type);

/// The part of C that one work-group computes.
struct Block {
  Index rows, columns;
};

Block block_for(const Parameters& parameters, Index units, Index m, Index n, Index count);

}  // namespace tilemul::internal::opencl
