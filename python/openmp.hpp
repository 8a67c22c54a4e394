// PyTorch's OpenMP threads, lent to the library. They spin between operators, so a second pool would fight them for the
// cores.
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <stdexcept>

#include "tilemul/tilemul.h"

namespace tilemul::python {

class OpenMp {
 public:
  /// Takes the runtime that a loaded library uses. GNU's, LLVM's and Intel's all have these names.
  static void find(const char* library) {
    void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    const auto bind = [&]<class Function>(Function*& function, const char* name) {
      // As for the library itself, a name that the whole process sees goes first.
      void* found = dlsym(RTLD_DEFAULT, name);
      if (found == nullptr && handle != nullptr) found = dlsym(handle, name);
      if (found == nullptr) throw std::runtime_error("tilemul.torch needs a PyTorch that was built with OpenMP");
      function = reinterpret_cast<Function*>(found);
    };
    bind(parallel, "GOMP_parallel");
    bind(set_num_threads, "omp_set_num_threads");
    bind(thread_number, "omp_get_thread_num");
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
  }

  /// For this thread alone, unlike torch.set_num_threads.
  static void limit(int threads) { set_num_threads(threads); }

  /// While it lives, this thread's calls run on its OpenMP team. A forked child has lost that team, and GNU's runtime
  /// would wait for it for ever.
  OpenMp() { tilemul_set_thread_executor(forked ? nullptr : &executor); }
  OpenMp(const OpenMp&) = delete;
  OpenMp& operator=(const OpenMp&) = delete;
  ~OpenMp() { tilemul_set_thread_executor(nullptr); }

 private:
  /// Always the whole team, as PyTorch does: GNU's runtime ends the threads that a smaller one leaves out.
  static void run(void* /*context*/, int count, tilemul_task task, void* argument) {
    auto member = [=] {
      if (const int index = thread_number(); index < count) task(argument, index);
    };
    parallel([](void* call) { (*static_cast<decltype(member)*>(call))(); }, &member, 0, 0);
  }

  static inline void (*parallel)(void (*)(void*), void*, unsigned threads, unsigned flags) = nullptr;
  static inline void (*set_num_threads)(int) = nullptr;
  static inline int (*thread_number)() = nullptr;
  static inline std::atomic<bool> forked = false;
  static constexpr tilemul_executor executor = {sizeof(tilemul_executor), run, nullptr};
};

}  // namespace tilemul::python
