// The pool has no lock and no queue: each worker is one atomic state, which a caller claims. So concurrent callers
// share whoever is idle, and a forked child only has to forget its parent's workers.
#include "runtime/pool.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstdint>
#include <utility>

#include "runtime/cpu.hpp"
#include "runtime/executor.hpp"
#include "runtime/once.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread.hpp"

namespace tilemul::internal {
namespace {

using Clock = std::chrono::steady_clock;

// Waking a sleeper takes tens of microseconds, so a worker stays up across the gaps in a factorisation.
constexpr std::chrono::microseconds stay_awake{500};
constexpr int reported_flags = FE_ALL_EXCEPT & ~FE_INEXACT;

/// The members [member, end) of a team. Whoever gets it runs the first, and recruits for the rest.
struct Assignment {
  TeamFunction function;
  const void* context;
  femode_t modes;
  int member, end;
  int candidates;  // how many workers may be asked
};

void lead(Assignment assignment);

/// Linux may start a thread on the CPU of the one that woke it, and leave both there for tens of milliseconds.
void leave_cpu(int cpu) {
  cpu_set_t mask;
  if (cpu < 0 || cpu != sched_getcpu() || sched_getaffinity(0, sizeof(mask), &mask) != 0 || CPU_COUNT(&mask) < 2)
    return;
  cpu_set_t others = mask;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0) sched_setaffinity(0, sizeof(mask), &mask);
}

class alignas(128) Worker {
 public:
  /// False if the worker is busy, or its thread cannot be created.
  bool offer(const Assignment& assignment) {
    State was = state_.load(std::memory_order_relaxed);
    do {
      if (was != State::unborn && was != State::idle && was != State::asleep) return false;
    } while (!state_.compare_exchange_weak(was, State::claimed, std::memory_order_acquire));
    if (was != State::idle) waker_cpu_.store(sched_getcpu(), std::memory_order_relaxed);
    if (was == State::unborn && !start()) {
      state_.store(State::unborn, std::memory_order_release);
      return false;
    }
    assignment_ = assignment;
    state_.store(State::offered, std::memory_order_release);
    if (was == State::asleep) futex(FUTEX_WAKE_PRIVATE, 1);
    return true;
  }

  /// Takes the offer back, or waits for the worker if it has accepted.
  void finish() {
    if (change(State::offered, State::idle)) return;
    for (Backoff backoff; state_.load(std::memory_order_acquire) != State::done;) backoff.wait();
    if (flags_ != 0) std::feraiseexcept(flags_);
    state_.store(State::idle, std::memory_order_release);
  }

  bool awake() const {
    const State state = state_.load(std::memory_order_relaxed);
    return state != State::unborn && state != State::asleep;
  }

  void forget() {
    if (state_.load(std::memory_order_relaxed) != State::unborn) state_.store(State::unborn, std::memory_order_relaxed);
  }

 private:
  enum class State : std::uint32_t { unborn, idle, asleep, claimed, offered, running, done };

  bool change(State from, State to) {
    return state_.load(std::memory_order_relaxed) == from &&
           state_.compare_exchange_strong(from, to, std::memory_order_acq_rel);
  }

  void futex(int operation, std::uint32_t value) { syscall(SYS_futex, &state_, operation, value, nullptr); }

  void await_offer() {
    auto bedtime = Clock::now() + stay_awake;
    for (Backoff backoff; !change(State::offered, State::running); backoff.wait()) {
      if (Clock::now() < bedtime || !change(State::idle, State::asleep)) continue;
      while (state_.load(std::memory_order_relaxed) == State::asleep)
        futex(FUTEX_WAIT_PRIVATE, static_cast<std::uint32_t>(State::asleep));
      leave_cpu(waker_cpu_.load(std::memory_order_relaxed));
      bedtime = Clock::now() + stay_awake;
    }
  }

  [[noreturn]] void serve() {
    leave_cpu(waker_cpu_.load(std::memory_order_relaxed));
    for (;;) {
      await_offer();
      fesetmode(&assignment_.modes);
      lead(assignment_);
      const int flags = flags_ = std::fetestexcept(reported_flags);
      state_.store(State::done, std::memory_order_release);
      if (flags != 0) std::feclearexcept(flags);
    }
  }

  bool start();

  std::atomic<State> state_ = State::unborn;
  std::atomic<int> waker_cpu_ = -1;
  int flags_ = 0;
  Assignment assignment_{};
};

constinit Worker workers[max_threads - 1];
constinit thread_local bool is_worker = false;

bool forget_workers_in_children() {
  const auto forget = [] {
    for (Worker& worker : workers) worker.forget();
  };
  return pthread_atfork(nullptr, nullptr, forget) == 0;
}

/// Binds this thread to one CPU of its mask.
void pin(int ordinal) {
  cpu_set_t mask;
  if (sched_getaffinity(getpid(), sizeof(mask), &mask) != 0) return;
  int skip = ordinal % CPU_COUNT(&mask);
  int cpu = 0;
  while (!CPU_ISSET(cpu, &mask) || skip-- > 0) ++cpu;
  CPU_ZERO(&mask);
  CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof(mask), &mask);
}

bool Worker::start() {
  if (!Once<forget_workers_in_children>::get()) return false;
  const auto main = [](void* argument) -> void* {
    auto* self = static_cast<Worker*>(argument);
    is_worker = true;
    pthread_setname_np(pthread_self(), "tilemul");
    if (settings().pin) pin(static_cast<int>(self - workers) + 1);
    std::feclearexcept(FE_ALL_EXCEPT);
    self->serve();
  };
  pthread_t thread{};
  const bool started = start_thread(thread, main, this);
  if (started) pthread_detach(thread);
  return started;
}

/// A member goes to the same worker every time if it can, so that it finds its data in that core's cache.
Worker* recruit(const Assignment& assignment) {
  for (int tried = 0; tried < assignment.candidates; ++tried) {
    Worker& worker = workers[(assignment.member - 1 + tried) % assignment.candidates];
    if (worker.offer(assignment)) return &worker;
  }
  return nullptr;
}

/// Hands half of the members to a worker, which does the same: a team of n starts in log n steps.
void lead(Assignment assignment) {  // NOLINT(misc-no-recursion)
  if (assignment.end - assignment.member == 1) return assignment.function(assignment.context, assignment.member);
  Assignment half = assignment;
  half.member = assignment.end = (assignment.member + assignment.end + 1) / 2;
  Worker* worker = recruit(half);
  lead(assignment);
  if (worker != nullptr) worker->finish();
}

}  // namespace

void run_team(int size, TeamFunction function, const void* context) {
  size = std::clamp(size, 1, max_threads);
  if (const tilemul_executor* executor = lent_executor.load(std::memory_order_acquire))
    return run_lent_team(*executor, size, function, context);
  Assignment team{function, context, {}, 0, size, std::max(size, thread_limit()) - 1};
  fegetmode(&team.modes);
  lead(team);
}

bool workers_are_wanted() {
  if (workers[0].awake()) return true;
  static constinit thread_local Clock::time_point asked;
  const Clock::time_point now = Clock::now();
  return now - std::exchange(asked, now) < stay_awake;
}

bool on_worker() { return is_worker; }

void Backoff::wait() {
  constexpr int pauses = 256;  // some microseconds
  if (waits_ < pauses) {
    ++waits_;
    spin_pause();
  } else {
    sched_yield();
  }
}

}  // namespace tilemul::internal
