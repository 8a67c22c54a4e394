// Which of the process's CPUs share a core, a cache or a memory node, and how fast they are.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/affinity.hpp"
#include "runtime/environment.hpp"
#include "runtime/machine.hpp"

namespace tilemul::internal {

/// What a number of threads can expect, if the system gives them idle cores before it doubles up, and fast ones first.
struct Team {
  Caches caches;       // the least that any has: its own share of L1 and L2, and its domain's L3
  int domains = 1;     // that they may be spread over
  double slowest = 1;  // the speed of the slowest thread, over the mean
};

/// A domain is the CPUs that share an L3 and a NUMA node. Without an L3, it is the whole node.
struct Topology {
  struct Cpu {
    std::int16_t number, core, sibling;  // it is the `sibling`-th of the process's CPUs in that core, from 0
    std::int16_t l1_kib, l2_kib;         // of its core
    float speed;                         // of its core, in any unit
  };

  /// Of these CPUs, from the files under `root`. What those do not tell is taken to be alike everywhere, as `fallback`.
  /// It is too large for a caller's stack, so it is filled in place, from all zeros.
  void read(const CpuSet& usable, const Caches& fallback, const char* root = "");

  Team team(int threads) const;
  int domain_of(int cpu) const { return cpu >= 0 && cpu < CpuSet::most ? domain[cpu] : 0; }

  /// The CPU that a team's member is best bound to.
  int cpu_of(int member) const { return cpus[member % count].number; }

  int count, cores, domains;
  Index l3;
  std::array<Cpu, max_threads> cpus;  // in the order in which threads should take them
  std::array<std::uint8_t, CpuSet::most> domain;
};

/// This process's, read at first use.
const Topology& topology();

}  // namespace tilemul::internal
