// Threads of the library's own.
#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>

#include "runtime/float_environment.hpp"

namespace tilemul::internal {

inline bool start_thread(pthread_t& thread, void* (*main)(void*), void* argument) {
  // The host's signals are for the host's threads; only faults belong to the thread that makes them.
  sigset_t blocked;
  sigset_t saved;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &saved);
  const bool started = pthread_create(&thread, nullptr, main, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  return started;
}

/// Runs a function that calls drivers on a thread of its own, in the default floating-point modes: drivers need more
/// stack than a caller may have, and their threads inherit modes and signal masks. If no thread can be had, `join` runs
/// the function.
class Aside {
 public:
  template <class Function>
  void start(Function& function) {
    function_ = &function;
    call_ = [](void* context) { (*static_cast<Function*>(context))(); };
    started_ = start_thread(thread_, main, this);
  }

  void join() {
    if (started_) {
      pthread_join(thread_, nullptr);
    } else if (call_ != nullptr) {
      main(this);
    }
  }

 private:
  static void* main(void* argument) {
    const auto& self = *static_cast<Aside*>(argument);
    const BorrowedEnvironment defaults(FE_DFL_ENV);
    self.call_(self.function_);
    return nullptr;
  }

  void (*call_)(void*) = nullptr;
  void* function_ = nullptr;
  pthread_t thread_{};
  bool started_ = false;
};

template <class Function>
void run_aside(Function function) {
  Aside aside;
  aside.start(function);
  aside.join();
}

}  // namespace tilemul::internal
