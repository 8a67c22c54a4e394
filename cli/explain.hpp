// tilemul explain: a product's plan, its bound, and its predicted time beside the measured one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tilemul/tilemul.h"

namespace tilemul::cli {

struct ExplainOptions {
  std::int64_t m = 0, n = 0, k = 0;
  std::string type = "float64";
  std::string trans = "NN";
  bool row_major = false;
  bool update = false;
  int threads = 0;
  bool json = false;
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
