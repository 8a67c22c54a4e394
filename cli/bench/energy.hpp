// The machine's energy counters: powercap's for CPUs and memory, and NVML's for NVIDIA GPUs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tilemul::cli {

struct Meter {
  std::string name;
  bool gpu;
  double range;                    ///< in joules; there the counter starts again
  double update_seconds;           ///< how stale a reading may be
  std::function<double()> joules;  ///< NaN if it cannot be read
};

struct Energy {
  static Energy find(bool with_gpus);

  Energy without_gpus() const;
  /// How long a load must last for the counters' steps to matter little.
  double shortest_seconds() const;
  /// Of all meters together, during `load`. Nothing if one fails, or none moves.
  std::optional<double> joules(const std::function<void()>& load) const;

  std::vector<Meter> meters;
  std::vector<std::string> missing;  ///< what cannot be read, and why
};

}  // namespace tilemul::cli
