#include "runtime/machine.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "runtime/affinity.hpp"
#include "runtime/once.hpp"
#include "runtime/system_files.hpp"

namespace tilemul::internal {
namespace {

Caches read_caches() {
  Caches found;
  const auto set = [&](Index level, Index bytes) {
    if (bytes > 0 && level >= 1 && level <= 3) (level == 1 ? found.l1 : level == 2 ? found.l2 : found.l3) = bytes;
  };
  set(1, sysconf(_SC_LEVEL1_DCACHE_SIZE));
  set(2, sysconf(_SC_LEVEL2_CACHE_SIZE));
  set(3, sysconf(_SC_LEVEL3_CACHE_SIZE));
  // sysfs knows more machines than sysconf, and gives the L3 of one core's cluster, not of the whole socket.
  for_each_cache("", 0, [&](Index level, Index bytes, const char* /*folder*/) { set(level, bytes); });
  return found;
}

int count_cpus() {
  const int masked = CpuSet::of_process().count();
  const int cpus = masked > 0 ? masked : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  return std::max(1, std::min(cpus, cgroup_quota().value_or(cpus)));
}

bool lists_cpu(std::string_view names) {
  return names == "cpu" || names.starts_with("cpu,") || names.ends_with(",cpu") ||
         names.find(",cpu,") != std::string_view::npos;
}

}  // namespace

std::optional<int> cgroup_quota(const char* root, Index* group) {
  std::optional<int> tightest;
  FileLines groups(root, "proc/self/cgroup");
  // Each line is "number:controllers:path"; version 2 names no controller.
  while (char* line = groups.next()) {
    const char* first = std::strchr(line, ':');
    const char* second = first != nullptr ? std::strchr(first + 1, ':') : nullptr;
    if (second == nullptr) continue;
    const std::string_view controllers(first + 1, second);
    const bool unified = controllers.empty();
    if (!unified && !lists_cpu(controllers)) continue;

    char folder[path_size];
    const int mount = std::snprintf(folder, sizeof(folder), "%s/sys/fs/cgroup%s", root, unified ? "" : "/cpu");
    if (mount < 0 || mount >= path_size) continue;
    static_cast<void>(std::snprintf(folder + mount, sizeof(folder) - mount, "%s", second + 1));
    // A container sees its own group at the mount point, so the walk upwards finds that one too.
    for (char* end = std::strchr(folder, '\0'); end != nullptr; end = std::strrchr(folder + mount, '/')) {
      *end = '\0';
      const Index quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us");
      const Index period = read_number(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
      if (quota <= 0 || period <= 0) continue;
      const int cpus = static_cast<int>(std::min<Index>((quota - 1) / period + 1, 1 << 20));
      if (cpus > tightest.value_or(cpus)) continue;
      tightest = cpus;
      if (struct stat status{}; group != nullptr && stat(folder, &status) == 0)
        *group = static_cast<Index>(status.st_ino);
    }
  }
  return tightest;
}

const Caches& caches() { return Once<read_caches>::get(); }
int usable_cpus() { return Once<count_cpus>::get(); }

}  // namespace tilemul::internal
