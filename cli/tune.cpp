#include "tune.hpp"

#include <algorithm>
#include <cstdio>

#include "common/blas_type.hpp"
#include "tilemul/device.hpp"

namespace tilemul::cli {
namespace {

std::vector<tilemul_device_info> chosen_devices(const std::vector<std::string>& names) {
  std::vector<tilemul_device_info> chosen(names.size());
  std::ranges::transform(names, chosen.begin(), device_info);
  if (!chosen.empty()) return chosen;
  device_info("opencl");  // throws the reason why there is none
  chosen = devices();
  std::erase_if(chosen, [](const auto& device) { return !std::string(device.name).starts_with("opencl:"); });
  return chosen;
}

void print_line(void*, const char* line) {
  std::printf("  %s\n", line);
  std::fflush(stdout);
}

}  // namespace

int tune(const TuneOptions& options) {
  for (const tilemul_device_info& device : chosen_devices(options.devices))
    for (const tilemul_type type : {TILEMUL_FLOAT32, TILEMUL_FLOAT64, TILEMUL_COMPLEX64, TILEMUL_COMPLEX128}) {
      const auto names_it = [&](const std::string& word) { return blas_type(word) == type; };
      if (options.types.empty() ? (device.types >> type & 1) == 0 : std::ranges::none_of(options.types, names_it))
        continue;
      std::printf("%s (%s), %s\n", device.name, device.model, tilemul_type_name(type));
      std::fflush(stdout);
      detail::check(tilemul_tune(device.name, type, options.seconds, print_line, nullptr));
    }
  return 0;
}

}  // namespace tilemul::cli
