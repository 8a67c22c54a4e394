// The search for a device's fastest parameters.
#pragma once

#include <functional>
#include <string>

#include "opencl/device.hpp"

namespace tilemul::internal::opencl {

/// Starts from the kernel in use, and always tries the parameters nearest to the best so far.
void tune(Device& device, tilemul_type type, double seconds, const std::function<void(const std::string&)>& report);

}  // namespace tilemul::internal::opencl
