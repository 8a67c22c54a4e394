// tilemul explain: a product's plan, its bound, and its predicted time beside the measured one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tilemul/tilemul.h"

namespace tilemul::cli {

struct ClusterOptions {
  int ranks = 0;          ///< 0 is this machine alone
  std::vector<int> grid;  ///< none, for the best layouts
  std::int64_t block = 64;
  std::int64_t memory_mib = 0;
  double gflops = 0, bandwidth = 5, latency = 2;  ///< of a rank, in the flags' units
};

struct ExplainOptions {
  std::int64_t m = 0, n = 0, k = 0;
  std::string type = "float64";
  std::string trans = "NN";
  bool row_major = false;
  bool update = false;
  int threads = 0;
  bool json = false;
  ClusterOptions cluster;
};

struct Explanation {
  ExplainOptions product;  ///< with the type by name
  tilemul_plan_info plan;
  tilemul_roofline roofline;
  double flops, peak_flops;
  double measured_seconds;
  std::vector<tilemul_share> shares;  ///< none if the CPU is alone
};

int explain(const ExplainOptions& options);

}  // namespace tilemul::cli
