// Times contenders that have threads of their own, in short turns, in one process.
#pragma once

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/timer.hpp"

namespace tilemul::cli {

struct Contender {
  std::function<void()> call;
  bool uses_openmp = false;
};

inline int running_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string line;
    std::getline(std::ifstream(task.path() / "stat"), line);
    count += line.find(") R ") != std::string::npos ? 1 : 0;
  }
  return count;
}

/// Workers spin for a while after a call, on the cores that the next contender needs.
inline void wait_for_idle_workers() {
  for (const Stopwatch watch; running_threads() > 1; sched_yield())
    if (watch.seconds() > 5) throw std::runtime_error("some threads never sleep; unset OMP_WAIT_POLICY");
}

/// Wakes OpenMP's workers, each bound to a CPU of its own: Linux may leave a woken thread on the CPU of its waker.
/// OMP_PROC_BIND would keep the main thread bound too, and tilemul would then see one CPU.
inline void spread_openmp_workers() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::vector<int> cpus = {sched_getcpu()};
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &allowed) && cpu != cpus[0]) cpus.push_back(cpu);
#pragma omp parallel
  if (omp_get_thread_num() > 0) {
    cpu_set_t own{};
    CPU_SET(cpus[omp_get_thread_num() % cpus.size()], &own);
    sched_setaffinity(0, sizeof(own), &own);
  }
}

/// Each contender's least seconds per call, from turns that go on for `budget` seconds, and for three rounds at least.
inline std::vector<double> take_turns(const std::vector<Contender>& contenders, double budget) {
  constexpr double turn_seconds = 0.006;
  std::vector<Timer> timers(contenders.size());
  std::vector<double> best(contenders.size(), INFINITY);
  const Stopwatch watch;
  for (int round = 0; round < 3 || watch.seconds() < budget; ++round)
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      wait_for_idle_workers();
      if (contenders[i].uses_openmp) spread_openmp_workers();
      const auto loop = [&](std::int64_t calls) {
        while (calls-- > 0) contenders[i].call();
      };
      best[i] = std::min(best[i], timers[i].seconds_per_call(loop, turn_seconds));
    }
  return best;
}

}  // namespace tilemul::cli
