#include "tune.hpp"

#include <algorithm>
#include <cstdio>

#include "core/type.hpp"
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
  const auto asked = [&](const std::string& word) { return std::ranges::count(options.types, word) != 0; };
  for (const tilemul_device_info& device : chosen_devices(options.devices))
    for (int index = 0; index < internal::blas_type_count; ++index) {
      const auto type = static_cast<tilemul_type>(TILEMUL_FLOAT32 + index);
      const char* name = internal::type_traits[index].name;
      if (options.types.empty() ? (device.types >> type & 1) == 0 : !asked(name) && !asked({"sdcz"[index]})) continue;
      std::printf("%s (%s), %s\n", device.name, device.model, name);
      std::fflush(stdout);
      detail::check(tilemul_tune(device.name, type, options.seconds, print_line, nullptr));
    }
  return 0;
}

}  // namespace tilemul::cli
