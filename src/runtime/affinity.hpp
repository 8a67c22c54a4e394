// The CPUs that threads may run on.
#pragma once

#include <pthread.h>
#include <sched.h>

namespace tilemul::internal {

class CpuSet {
 public:
  static constexpr int most = 8192;

  /// Empty if there is no such thread. 0 is the calling one.
  static CpuSet of_thread(pid_t thread);

  /// What the process was given, however its threads have shared that out. A thread's own mask does not tell: OpenMP
  /// binds the main thread before the program starts, and a new thread inherits the mask of its creator.
  static CpuSet of_process();

  /// From a list in the form of /sys, such as "0-3,8". Null is an empty one.
  static CpuSet listed(const char* text);

  int count() const { return CPU_COUNT_S(sizeof(sets_), sets_); }
  bool has(int cpu) const { return CPU_ISSET_S(cpu, sizeof(sets_), sets_); }
  void add(int cpu) { CPU_SET_S(cpu, sizeof(sets_), sets_); }
  void add(const CpuSet& other) { CPU_OR_S(sizeof(sets_), sets_, sets_, other.sets_); }
  void keep(const CpuSet& other) { CPU_AND_S(sizeof(sets_), sets_, sets_, other.sets_); }
  void remove(int cpu) { CPU_CLR_S(cpu, sizeof(sets_), sets_); }

  bool bind(pthread_t thread) const { return pthread_setaffinity_np(thread, sizeof(sets_), sets_) == 0; }

 private:
  cpu_set_t sets_[most / CPU_SETSIZE]{};
};

/// Moves the calling thread to another CPU of its mask, if it is on this one.
void leave_cpu(int cpu);

}  // namespace tilemul::internal
