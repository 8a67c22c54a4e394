// tilemul tune: searches the kernel parameters of OpenCL devices, and keeps the fastest for later processes.
#pragma once

#include <string>
#include <vector>

namespace tilemul::cli {

struct TuneOptions {
  std::vector<std::string> devices;  ///< empty for all OpenCL devices
  std::vector<std::string> types;    ///< names or BLAS letters; empty for all that a device has
  double seconds = 15;               ///< for each device and type
};

int tune(const TuneOptions& options);

}  // namespace tilemul::cli
