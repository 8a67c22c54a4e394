// The thread pool. Its one primitive is a team; runtime/tasks.hpp shares work within one.
#pragma once

namespace tilemul::internal {

using TeamFunction = void (*)(const void* context, int member);

/// Runs `function` as member 0 on this thread, and as up to `size` - 1 more members on idle workers. Any of those may
/// start late or never, so member 0 must be able to do all the work. Returns once all that started have finished.
/// Workers take this thread's floating-point modes, and their exception flags come back to it.
/// Under a lent executor, member 0 may run elsewhere first, and then once more on this thread.
void run_team(int size, TeamFunction function, const void* context);

template <class Function>
void run_team(int size, const Function& function) {
  if (size <= 1) return function(0);
  const auto call = [](const void* context, int member) { (*static_cast<const Function*>(context))(member); };
  run_team(size, call, &function);
}

/// A team's caller may be jumped out of, as on Ctrl-C. Its workers then leave their members at this call, by a jump
/// too, so members make it between tasks and while they wait for one, and hold nothing then that needs a destructor.
void leave_if_dismissed();

/// Whether a short job should take workers. It should if they are awake, or if this thread asked so recently that they
/// would still be: then more such jobs are likely to follow. Threads that were lent to this one count as awake.
bool workers_are_wanted();

/// Whether this thread is one of the pool's.
bool on_worker();

/// One step of waiting for another thread: a pause at first, then giving up the CPU, which that thread may need.
class Backoff {
 public:
  void wait();

 private:
  int waits_ = 0;
};

}  // namespace tilemul::internal
