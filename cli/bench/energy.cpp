#include "bench/energy.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

namespace tilemul::cli {
namespace {

namespace fs = std::filesystem;

double joules_in(const fs::path& file) {
  double microjoules = 0;
  return std::ifstream(file) >> microjoules ? 1e-6 * microjoules : NAN;
}

// A package's counter includes its cores' but not its memory's. Those of "psys" and intel-rapl-mmio would count twice.
// AMD's CPUs use Intel's names.
void add_powercap(Energy& energy) {
  const char* chosen = std::getenv("TILEMUL_POWERCAP_DIR");
  const fs::path folder = chosen != nullptr && *chosen != '\0' ? chosen : "/sys/class/powercap";
  std::error_code absent;
  for (const fs::path& zone : std::set<fs::path>(fs::directory_iterator(folder, absent), {})) {
    std::string name;
    std::ifstream(zone / "name") >> name;
    if (!zone.filename().string().starts_with("intel-rapl:") || !(name.starts_with("package") || name == "dram"))
      continue;
    const fs::path counter = zone / "energy_uj";
    if (std::isnan(joules_in(counter))) {
      energy = {{}, {"CPU: cannot read " + counter.string() + ", which Linux shows only to root"}};
      return;
    }
    energy.meters.push_back(
        {name, false, joules_in(zone / "max_energy_range_uj"), 1e-3, [=] { return joules_in(counter); }});
  }
  if (energy.meters.empty()) energy.missing.push_back("CPU: " + folder.string() + " has no energy counters");
}

// NVML comes with the driver. Its functions return 0 on success.
void add_nvml(Energy& energy) {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  const auto call = [library](const char* name, auto... arguments) {
    void* function = library != nullptr ? dlsym(library, name) : nullptr;
    return function != nullptr && reinterpret_cast<int (*)(decltype(arguments)...)>(function)(arguments...) == 0;
  };
  unsigned count = 0;
  if (!call("nvmlInit_v2") || !call("nvmlDeviceGetCount_v2", &count) || count == 0)
    energy.missing.emplace_back("GPU: NVML is absent, or finds none");
  for (unsigned index = 0; index < count; ++index) {
    void* device = nullptr;
    const bool found = call("nvmlDeviceGetHandleByIndex_v2", index, &device);
    const auto read = [call, device] {
      unsigned long long millijoules = 0;
      return call("nvmlDeviceGetTotalEnergyConsumption", device, &millijoules) ? 1e-3 * millijoules : NAN;
    };
    if (found && !std::isnan(read()))
      energy.meters.push_back({"gpu-" + std::to_string(index), true, NAN, 0.1, read});
    else
      energy.missing.push_back("GPU " + std::to_string(index) + ": NVML has no energy counter for it");
  }
}

}  // namespace

Energy Energy::find(bool with_gpus) {
  Energy energy;
  add_powercap(energy);
  if (with_gpus) add_nvml(energy);
  return energy;
}

Energy Energy::without_gpus() const {
  Energy rest = *this;
  std::erase_if(rest.meters, [](const Meter& meter) { return meter.gpu; });
  return rest;
}

double Energy::shortest_seconds() const {
  double stalest = 0;
  for (const Meter& meter : meters) stalest = std::max(stalest, meter.update_seconds);
  return 20 * stalest;
}

std::optional<double> Energy::joules(const std::function<void()>& load) const {
  std::vector<double> before(meters.size());
  std::ranges::transform(meters, before.begin(), [](const Meter& meter) { return meter.joules(); });
  load();
  double total = 0;
  for (std::size_t i = 0; i < meters.size(); ++i) {
    const double used = meters[i].joules() - before[i];
    total += used < 0 ? used + meters[i].range : used;
  }
  return total > 0 ? std::optional(total) : std::nullopt;
}

}  // namespace tilemul::cli
