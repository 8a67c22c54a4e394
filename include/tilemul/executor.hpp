// Runs tilemul on a program's own thread pool. See docs/reference/api.md.
#pragma once

#include <functional>
#include <utility>

#include "tilemul/tilemul.hpp"

namespace tilemul {

/// While it lives, every threaded call in the process runs through `run`. It must outlive those calls.
class LentExecutor {
 public:
  using Task = std::function<void(int index)>;
  /// Calls `task` for each index below `count`, by the rules of tilemul_executor. If it throws, which it may do only
  /// when no task is running, the calling thread does the remaining work and the exception is dropped.
  using Run = std::function<void(int count, const Task& task)>;

  explicit LentExecutor(Run run) : run_(std::move(run)) { detail::check(tilemul_set_executor(&raw_)); }
  LentExecutor(const LentExecutor&) = delete;
  LentExecutor& operator=(const LentExecutor&) = delete;
  ~LentExecutor() { tilemul_set_executor(previous_); }

 private:
  static void call(void* self, int count, tilemul_task task, void* argument) noexcept {
    try {
      static_cast<LentExecutor*>(self)->run_(count, [=](int index) { task(argument, index); });
    } catch (...) {
    }
  }

  Run run_;
  tilemul_executor raw_{sizeof(tilemul_executor), call, this};
  const tilemul_executor* previous_ = tilemul_get_executor();
};

}  // namespace tilemul
