// The peak is measured in a fraction of a second, all of which may fall in a slow spell of a shared machine.
#pragma once

#include <algorithm>

#include "common/library.hpp"
#include "tilemul/tilemul.hpp"

namespace tilemul::cli {

/// The roofline's peak for the type of this BLAS letter.
inline auto& peak_of(auto& roofline, char type) {
  return type == 's' || type == 'c' ? roofline.float32_flops : roofline.float64_flops;
}

/// A rate above the peak proves the peak too low, unless a device or the fast mode helped. The peak is then measured
/// again, and becomes the highest rate that was seen. Returns whether it rose.
inline bool raise_peak(tilemul_roofline& roofline, char type, double flops) {
  double& peak = peak_of(roofline, type);
  if (flops <= peak || may_use_devices() || uses_fast_mode()) return false;
  const tilemul_roofline again = measure_roofline(roofline.threads);
  roofline.float32_flops = std::max(roofline.float32_flops, again.float32_flops);
  roofline.float64_flops = std::max(roofline.float64_flops, again.float64_flops);
  peak = std::max(peak, flops);
  return true;
}

}  // namespace tilemul::cli
