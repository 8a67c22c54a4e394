// Two ways for a team to share numbered tasks. Both let any one member finish them all.
#pragma once

#include <algorithm>
#include <atomic>

#include "core/range.hpp"
#include "runtime/pool.hpp"

namespace tilemul::internal {

/// A count on a cache line of its own.
class alignas(64) Counter {
 public:
  /// Returns the value before. As a source of tickets, it hands out tasks in order, so a task may wait for earlier
  /// ones.
  Index increment() {
    leave_if_dismissed();
    return value_.fetch_add(1, std::memory_order_acq_rel);
  }
  Index value() const { return value_.load(std::memory_order_acquire); }

  void await(Index least) const {
    for (Backoff backoff; value() < least; backoff.wait()) leave_if_dismissed();
  }

 private:
  std::atomic<Index> value_ = 0;
};

/// Runs independent tasks. Each member starts on a share of its own, the same in every call, so that its data is still
/// in its cache; then it takes what the others have not reached. A task is also told its member, which is below
/// `threads`.
template <class Task>
void parallel_for_members(Index count, int threads, const Task& task) {
  constexpr int most_shares = 64;
  threads = static_cast<int>(std::min<Index>(threads, count));
  if (threads <= 1) {
    for (Index index = 0; index < count; ++index) task(index, 0);
    return;
  }
  const int shares = std::min(threads, most_shares);
  Counter taken[most_shares];
  run_team(threads, [&](int member) {
    for (int visited = 0; visited < shares; ++visited) {
      const int share = (member + visited) % shares;
      const Range tasks = part(count, shares, share);
      while (taken[share].value() < tasks.size()) {
        const Index index = tasks.begin + taken[share].increment();
        if (index < tasks.end) task(index, member);
      }
    }
  });
}

template <class Task>
void parallel_for(Index count, int threads, const Task& task) {
  parallel_for_members(count, threads, [&](Index index, int) { task(index); });
}

}  // namespace tilemul::internal
