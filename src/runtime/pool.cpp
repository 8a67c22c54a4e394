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
#include <bit>
#include <cerrno>
#include <cfenv>
#include <chrono>
#include <csetjmp>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>

#include "runtime/affinity.hpp"
#include "runtime/cpu.hpp"
#include "runtime/executor.hpp"
#include "runtime/jumps.hpp"
#include "runtime/machine.hpp"
#include "runtime/once.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread.hpp"
#include "runtime/topology.hpp"

namespace tilemul::internal {
namespace {

using Clock = std::chrono::steady_clock;

// Waking a sleeper takes tens of microseconds, so a worker stays up across the gaps in a factorisation.
constexpr std::chrono::microseconds stay_awake{500};
// A process ends with its last thread, as after a pthread_exit from main, so a worker that is not wanted must end.
constexpr std::chrono::seconds stay_alive{2};
constexpr int reported_flags = FE_ALL_EXCEPT & ~FE_INEXACT;

/// The members [member, end) of a team. Whoever gets it runs the first, and recruits for the rest.
struct Assignment {
  TeamFunction function;  // null tells a worker to end
  const void* context;
  femode_t modes;
  int member, end;
  int candidates;  // how many workers may be asked
};

void lead(const Assignment& assignment);

class alignas(128) Worker {
 public:
  /// False if the worker is busy, or its thread cannot be created. `leader` is any address that is the caller's alone.
  bool offer(const Assignment& assignment, const Assignment* leader) {
    State was = state_.load(std::memory_order_relaxed);
    do {
      if (was != unborn && was != idle && was != asleep) return false;
    } while (!state_.compare_exchange_weak(was, under(leader, claimed), std::memory_order_acquire));
    if (was != idle) waker_cpu_.store(sched_getcpu(), std::memory_order_relaxed);
    if (was == unborn) {
      const BlockedSignals blocked;
      if (!start()) {
        forget();
        return false;
      }
    }
    assignment_ = assignment;
    dismissed_.store(false, std::memory_order_relaxed);
    state_.store(under(leader, offered), std::memory_order_release);
    if (was == asleep) futex(FUTEX_WAKE_PRIVATE, 1);
    return true;
  }

  /// Takes the offer back, or waits for the worker if it has accepted.
  void finish(const Assignment* leader) {
    if (change(under(leader, offered), idle)) return;
    for (Backoff backoff; state_.load(std::memory_order_acquire) != under(leader, done); backoff.wait())
      leave_if_dismissed();
    if (flags_ != 0) std::feraiseexcept(flags_);
    state_.store(idle, std::memory_order_release);
  }

  /// Tells the worker to drop what this leader gave it.
  void dismiss(const Assignment* leader) {
    if (serves(leader)) dismissed_.store(true, std::memory_order_relaxed);
  }

  /// Frees the worker from a leader that a signal may have stopped at any instruction of `offer` or `finish`.
  void reclaim(const Assignment* leader) {
    if (!serves(leader)) return;
    if (state_.load(std::memory_order_relaxed) == under(leader, claimed)) {
      state_.store(thread_ != pthread_t{} ? idle : unborn, std::memory_order_release);
    } else {
      finish(leader);
    }
    futex(FUTEX_WAKE_PRIVATE, 1);
  }

  /// Ends the thread, unless it is busy.
  void retire() {
    const Assignment none{};
    if (state_.load(std::memory_order_relaxed) == unborn || !offer(none, &none)) return;
    retiring_ = true;
    pthread_join(thread_, nullptr);
    // The kernel counts a thread for a moment longer. Under a debugger, that may last.
    const auto limit = Clock::now() + std::chrono::milliseconds(100);
    while (syscall(SYS_tgkill, getpid(), id_, 0) == 0 && Clock::now() < limit) sched_yield();
    forget();
  }

  bool awake() const {
    const State state = state_.load(std::memory_order_relaxed);
    return state != unborn && state != asleep;
  }

  void forget() {
    if (state_.load(std::memory_order_relaxed) == unborn) return;
    thread_ = {};
    retiring_ = false;
    state_.store(unborn, std::memory_order_release);
  }

  /// On the worker's own thread.
  void heed_dismissal() {
    if (!dismissed_.load(std::memory_order_relaxed)) return;
    dismissed_.store(false, std::memory_order_relaxed);
    _longjmp(*exit_, 1);
  }

 private:
  /// A phase, added from `claimed` on to the address of the leader.
  using State = std::uintptr_t;
  enum Phase : State { unborn, idle, asleep, claimed, offered, running, done };
  static_assert(alignof(Assignment) == 8 && std::endian::native == std::endian::little, "a futex sees the phase");

  static State under(const Assignment* leader, Phase phase) { return reinterpret_cast<State>(leader) + phase; }
  static State phase(State state) { return state % alignof(Assignment); }

  bool serves(const Assignment* leader) const {
    const State state = state_.load(std::memory_order_relaxed);
    return state - phase(state) == reinterpret_cast<State>(leader);
  }

  bool change(State from, State to) {
    return state_.load(std::memory_order_relaxed) == from &&
           state_.compare_exchange_strong(from, to, std::memory_order_acq_rel);
  }

  void futex(int operation, std::uint32_t value, const timespec* timeout = nullptr) {
    syscall(SYS_futex, &state_, operation, value, timeout);
  }

  /// Linux may start a thread on the CPU of the one that woke it, and leave both there for tens of milliseconds.
  void leave_waker() { leave_cpu(waker_cpu_.load(std::memory_order_relaxed)); }

  /// False if nobody woke the thread in time. It must then end, and the next offer starts another.
  bool sleep() {
    const auto expiry = Clock::now() + stay_alive;
    constexpr timespec timeout{.tv_sec = stay_alive.count(), .tv_nsec = 0};
    while (state_.load(std::memory_order_relaxed) == asleep) {
      futex(FUTEX_WAIT_PRIVATE, asleep, &timeout);
      if (Clock::now() >= expiry && change(asleep, under(nullptr, claimed))) {
        pthread_detach(pthread_self());
        forget();
        return false;
      }
    }
    return true;
  }

  /// False if the thread is to end.
  bool accept_offer() {
    auto bedtime = Clock::now() + stay_awake;
    for (Backoff backoff;; backoff.wait()) {
      const State state = state_.load(std::memory_order_relaxed);
      if (phase(state) == offered && change(state, state - offered + running)) return assignment_.function != nullptr;
      if (Clock::now() < bedtime || !change(idle, asleep)) continue;
      if (!sleep()) return false;
      leave_waker();
      bedtime = Clock::now() + stay_awake;
    }
  }

  void serve() {
    // Until then, its creator may still be setting its mask.
    for (Backoff backoff; phase(state_.load(std::memory_order_relaxed)) == claimed;) backoff.wait();
    if (settings().pin) pin();
    leave_waker();
    std::jmp_buf exit;
    exit_ = &exit;
    while (accept_offer()) {
      fesetmode(&assignment_.modes);
      if (_setjmp(exit) == 0) lead(assignment_);
      const int flags = flags_ = std::fetestexcept(reported_flags);
      state_.store(state_.load(std::memory_order_relaxed) - running + done, std::memory_order_release);
      if (flags != 0) std::feclearexcept(flags);
    }
  }

  /// After dlopen, the loader allocates a thread's variables at their first use, and ends the process if it cannot.
  /// While a worker waits here, callers take their offers back. False if it is retired meanwhile.
  bool await_heap() const {
    for (; !retiring_; usleep(10'000)) {
      void* volatile trial = std::malloc(16 << 10);
      if (trial == nullptr) continue;
      std::free(trial);
      return true;
    }
    return false;
  }

  bool start();
  void pin() const;

  std::atomic<State> state_ = unborn;
  Assignment assignment_{};
  int flags_ = 0;
  std::atomic<bool> dismissed_ = false, retiring_ = false;
  std::atomic<int> waker_cpu_ = -1;
  pthread_t thread_{};
  pid_t id_ = 0;
  std::jmp_buf* exit_ = nullptr;
};

constinit Worker workers[max_threads - 1];
constinit thread_local Worker* this_worker = nullptr;

// The program's threads that are leading a team, each of which has a core. A jump out of a signal's handler between
// the two changes can only make the count too low.
constinit std::atomic<int> leaders = 0;
constinit thread_local bool is_leader = false;

void stop_leading() {
  if (is_leader) --leaders;
  is_leader = false;
}

/// A program may take care to have one thread when it forks, and Python warns if it has more.
bool watch_forks() {
  const auto retire = [] {
    const int saved = errno;
    for (Worker& worker : workers) worker.retire();
    errno = saved;
  };
  const auto forget = [] {
    for (Worker& worker : workers) worker.forget();
    leaders = is_leader ? 1 : 0;
  };
  return pthread_atfork(retire, nullptr, forget) == 0;
}

bool Worker::start() {
  if (!Once<watch_forks>::get()) return false;
  const auto main = [](void* argument) -> void* {
    auto* self = static_cast<Worker*>(argument);
    self->id_ = static_cast<pid_t>(syscall(SYS_gettid));
    if (!self->await_heap()) return nullptr;
    this_worker = self;
    pthread_setname_np(pthread_self(), "tilemul");
    std::feclearexcept(FE_ALL_EXCEPT);
    self->serve();
    this_worker = nullptr;  // the last thread of a process runs its exit handlers, which may multiply
    return nullptr;
  };
  const CpuSet cpus = CpuSet::of_process();
  if (!start_thread(thread_, main, this)) return false;
  cpus.bind(thread_);
  return true;
}

/// On the worker's own thread, whose stack has room for reading the topology.
void Worker::pin() const {
  CpuSet own;
  own.add(topology().cpu_of(static_cast<int>(this - workers) + 1));
  own.keep(CpuSet::of_thread(0));
  if (own.count() > 0) own.bind(pthread_self());
}

/// A member goes to the same worker every time if it can, so that it finds its data in that core's cache.
Worker* recruit(const Assignment& assignment, const Assignment* leader) {
  for (int tried = 0; tried < assignment.candidates; ++tried) {
    Worker& worker = workers[(assignment.member - 1 + tried) % assignment.candidates];
    if (worker.offer(assignment, leader)) return &worker;
  }
  return nullptr;
}

/// Hands half of the members to a worker, which does the same: a team of n starts in log n steps.
void share_out(const Assignment& whole, int end) {  // NOLINT(misc-no-recursion)
  if (end - whole.member == 1) return whole.function(whole.context, whole.member);
  Assignment half = whole;
  half.member = (whole.member + end + 1) / 2;
  half.end = end;
  Worker* worker = recruit(half, &whole);
  share_out(whole, half.member);
  if (worker != nullptr) worker->finish(&whole);
}

/// The team works on its caller's stack, so a jump out of the call waits until each worker has jumped out of its own.
void lead(const Assignment& assignment) {
  const OnJump disband([&] {
    const std::span candidates(workers, assignment.candidates);
    for (Worker& worker : candidates) worker.dismiss(&assignment);
    for (Worker& worker : candidates) worker.reclaim(&assignment);
  });
  share_out(assignment, assignment.end);
}

}  // namespace

void run_team(int size, TeamFunction function, const void* context) {
  size = std::clamp(size, 1, max_threads);
  if (const tilemul_executor* executor =
          thread_executor != nullptr ? thread_executor : lent_executor.load(std::memory_order_acquire))
    return run_lent_team(*executor, size, function, context);
  Assignment team{function, context, {}, 0, size, std::max(size, thread_limit()) - 1};
  fegetmode(&team.modes);
  if (on_worker() || is_leader) return lead(team);
  const OnJump resign(stop_leading);
  is_leader = true;
  // When a program calls from a pool of its own, workers may have only the cores that its threads leave.
  if (const int others = leaders++; others > 0)
    team.candidates = std::clamp(std::max(usable_cpus(), size) - 1 - others, 0, team.candidates);
  lead(team);
  stop_leading();
}

void leave_if_dismissed() {
  if (Worker* worker = this_worker) worker->heed_dismissal();
}

bool workers_are_wanted() {
  if (thread_executor != nullptr || workers[0].awake()) return true;
  static constinit thread_local Clock::time_point asked;
  const Clock::time_point now = Clock::now();
  return now - std::exchange(asked, now) < stay_awake;
}

bool on_worker() { return this_worker != nullptr; }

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
