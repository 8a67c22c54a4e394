#include "runtime/affinity.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "runtime/environment.hpp"
#include "runtime/symbols.hpp"

namespace tilemul::internal {
namespace {

/// Adds the places of an OpenMP runtime that binds its threads, most of which may not exist yet. It puts the main
/// thread on its first place. If no thread is there, the process has since been bound elsewhere.
void add_openmp_places(CpuSet& cpus) {
  constexpr std::array binding{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  if (std::ranges::none_of(binding, variable)) return;
  void* runtime = find_symbol("omp_get_num_places", Scope::process);
  if (runtime == nullptr) return;
  auto* size_of_place = find_function<int(int)>("omp_get_place_num_procs", Scope::object, runtime);
  auto* list_place = find_function<void(int, int*)>("omp_get_place_proc_ids", Scope::object, runtime);
  if (size_of_place == nullptr || list_place == nullptr) return;
  const int places = reinterpret_cast<int (*)()>(runtime)();
  for (int place = 0; place < places; ++place) {
    std::array<int, max_threads> members{};
    const int size = size_of_place(place);
    if (size > std::ssize(members)) continue;
    list_place(place, members.data());
    if (place == 0 && !cpus.has(members[0])) return;
    for (int i = 0; i < size; ++i) cpus.add(members[i]);
  }
}

}  // namespace

CpuSet CpuSet::of_thread(pid_t thread) {
  CpuSet cpus;
  sched_getaffinity(thread, sizeof(cpus.sets_), cpus.sets_);
  return cpus;
}

CpuSet CpuSet::of_process() {
  CpuSet cpus = of_thread(0);
  cpus.add(of_thread(getpid()));
  if (cpus.count() == sysconf(_SC_NPROCESSORS_ONLN)) return cpus;
  if (DIR* threads = opendir("/proc/self/task")) {
    while (const dirent* entry = readdir(threads)) cpus.add(of_thread(std::atoi(entry->d_name)));
    closedir(threads);
  }
  add_openmp_places(cpus);
  return cpus;
}

CpuSet CpuSet::listed(const char* text) {
  CpuSet cpus;
  for (char* end = nullptr; text != nullptr && std::isdigit(static_cast<unsigned char>(*text)) != 0;
       text = *end == ',' ? end + 1 : nullptr) {
    const long first = std::strtol(text, &end, 10);
    const long last = *end == '-' ? std::strtol(end + 1, &end, 10) : first;
    for (long cpu = first; cpu <= last && cpu < most; ++cpu) cpus.add(static_cast<int>(cpu));
  }
  return cpus;
}

void leave_cpu(int cpu) {
  if (cpu < 0 || cpu != sched_getcpu()) return;
  const CpuSet own = CpuSet::of_thread(0);
  CpuSet others = own;
  others.remove(cpu);
  if (others.count() > 0 && others.bind(pthread_self())) own.bind(pthread_self());
}

}  // namespace tilemul::internal
