#include "runtime/topology.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

#include "runtime/once.hpp"
#include "runtime/system_files.hpp"

namespace tilemul::internal {
namespace {

constexpr Index least_l2 = Index{256} << 10;  // a hypervisor may claim that all cores share one
constexpr Index most_kib = INT16_MAX, full_capacity = 1024;
constexpr double least_speed = 0.2;    // no real core is slower, beside the mean
constexpr float efficient_core = 0.5;  // Intel's have half the multiply-adders of its other cores

CpuSet read_list(const char* folder, const char* name) { return CpuSet::listed(FileLines(folder, name).next()); }

/// All CPUs, if the kernel knows no nodes.
CpuSet node_of(int cpu, const CpuSet& all, const char* root) {
  const CpuSet nodes = read_list(root, "sys/devices/system/node/online");
  for (int node = 0; node < CpuSet::most; ++node) {
    if (!nodes.has(node)) continue;
    const CpuSet cpus = read_list(Folder("%s/sys/devices/system/node/node%d", root, node).path, "cpulist");
    if (cpus.has(cpu)) return cpus;
  }
  return all;
}

class Reader {
 public:
  Reader(Topology& found, const CpuSet& usable, const Caches& fallback, const char* root)
      : found_(found),
        usable_(usable),
        fallback_(fallback),
        root_(root),
        efficient_(read_list(root, "sys/devices/cpu_atom/cpus")) {}

  void read() {
    // Arm's kernels give each core a capacity. Where that is missing or the same for all, the clock tells more.
    for (int cpu = 0; cpu < CpuSet::most; ++cpu) {
      if (!usable_.has(cpu)) continue;
      const Index capacity = read_number(folder_of(cpu).path, "cpu_capacity");
      if (capacity > 0 && capacity < full_capacity) measure_ = "cpu_capacity";
      if (capacity != full_capacity) break;
    }
    for (int cpu = 0; cpu < CpuSet::most; ++cpu)
      if (usable_.has(cpu) && !in_core_.has(cpu)) add_core(cpu);
    if (found_.count == 0) add_core(0);
  }

 private:
  Folder folder_of(int cpu) const { return Folder("%s/sys/devices/system/cpu/cpu%d", root_, cpu); }

  void add_core(int first) {
    const Folder folder = folder_of(first);
    CpuSet siblings = read_list(folder.path, "topology/thread_siblings_list");
    const int threads = std::max(siblings.count(), 1);
    Caches own = fallback_;
    CpuSet with_l3 = usable_;
    for_each_cache(root_, first, [&](Index level, Index bytes, const char* cache) {
      if (bytes <= 0) return;
      if (level == 1) own.l1 = bytes;
      if (level == 2)
        own.l2 = std::max(std::min(bytes, least_l2),
                          bytes * threads / std::max(read_list(cache, "shared_cpu_list").count(), threads));
      if (level != 3) return;
      own.l3 = bytes;
      if (in_domain_.has(first)) return;
      if (const CpuSet shared = read_list(cache, "shared_cpu_list"); shared.has(first)) with_l3 = shared;
    });
    if (!in_domain_.has(first)) add_domain(first, with_l3, own.l3);

    const auto kib = [](Index bytes) { return static_cast<std::int16_t>(std::min(bytes >> 10, most_kib)); };
    Topology::Cpu cpu{0,           static_cast<std::int16_t>(found_.cores),
                      0,           kib(own.l1),
                      kib(own.l2), static_cast<float>(read_number(folder.path, measure_))};
    if (efficient_.has(first)) cpu.speed *= efficient_core;
    siblings.keep(usable_);
    siblings.add(first);
    for (int number = first; number < CpuSet::most && found_.count < max_threads; ++number) {
      if (!siblings.has(number) || in_core_.has(number)) continue;
      cpu.number = static_cast<std::int16_t>(number);
      found_.cpus[found_.count++] = cpu;
      ++cpu.sibling;
    }
    if (cpu.sibling > 0) ++found_.cores;
    in_core_.add(siblings);
  }

  [[gnu::noinline]] void add_domain(int first, CpuSet& members, Index l3) {
    members.keep(node_of(first, usable_, root_));
    for (int cpu = first; cpu < CpuSet::most; ++cpu)
      if (members.has(cpu)) found_.domain[cpu] = static_cast<std::uint8_t>(found_.domains);
    in_domain_.add(members);
    found_.l3 = found_.domains == 0 ? l3 : std::min(found_.l3, l3);
    ++found_.domains;
  }

  Topology& found_;
  const CpuSet& usable_;
  const Caches& fallback_;
  const char* root_;
  const char* measure_ = "cpufreq/cpuinfo_max_freq";
  CpuSet efficient_, in_core_, in_domain_;
};

constinit Topology of_process{};

const Topology* read_own() {
  of_process.read(CpuSet::of_process(), caches());
  return &of_process;
}

}  // namespace

void Topology::read(const CpuSet& usable, const Caches& fallback, const char* root) {
  Reader(*this, usable, fallback, root).read();
  const std::span found = std::span(cpus).first(count);
  // Speeds compare only if all are known.
  if (std::ranges::min(found, {}, &Cpu::speed).speed <= 0)
    for (Cpu& cpu : found) cpu.speed = 1;
  std::ranges::sort(found, {}, [](const Cpu& cpu) { return std::tuple(cpu.sibling, -cpu.speed, cpu.number); });
}

Team Topology::team(int threads) const {
  const std::span taken = std::span(cpus).first(std::min(threads, count));
  std::array<std::uint8_t, max_threads> sharers{};
  for (const Cpu& cpu : taken) ++sharers[cpu.core];
  Team team{{INT64_MAX, INT64_MAX, l3}, std::min(threads, domains), INFINITY};
  double total = 0;
  for (const Cpu& cpu : taken) {
    const int sharing = std::max<int>(sharers[cpu.core], 1);
    team.caches.l1 = std::min(team.caches.l1, (Index{cpu.l1_kib} << 10) / sharing);
    team.caches.l2 = std::min(team.caches.l2, (Index{cpu.l2_kib} << 10) / sharing);
    team.slowest = std::min(team.slowest, double{cpu.speed} / sharing);
    total += double{cpu.speed} / sharing;
  }
  team.slowest = std::max(least_speed, team.slowest * static_cast<double>(taken.size()) / total);
  return team;
}

const Topology& topology() { return *Once<read_own>::get(); }

}  // namespace tilemul::internal
