// Fibers switch by _longjmp, since swapcontext makes a system call. The checked version refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "block.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <csetjmp>
#include <cstring>
#include <deque>
#include <utility>

namespace emulator {
namespace {

constexpr std::size_t stack_bytes = 64 << 10, shared_capacity = 256 << 10;

/// CUDA keeps the first kilobyte of the window, and promises no more than the alignment that the kernel declares.
constexpr std::uint32_t shared_origin = 1024 + 16;

struct Fiber {
  std::jmp_buf start, resume;
  bool made, begun, ended, times_out, follows;
  Index3 index;
  const unsigned* awaited;  // it cannot run while this holds `value`
  unsigned value;

  bool can_run() const { return !ended && (awaited == nullptr || *awaited != value); }
};

struct Meeting {
  int arrived = 0;
  unsigned generation = 0;
};

struct Warp : Meeting {
  void (*instruction)(void* const*) = nullptr;
  void* operands[32] = {};
};

struct Block {
  int threads = 0;  // of all blocks of the cluster
  int each = 0;
  unsigned first_x = 0;
  Meeting barriers[2], cluster_barrier;
  int ended[2] = {};
  Warp warps[most_threads / 32];
  std::deque<std::function<void()>> postponed;
  unsigned ticks = 0;
  bool yielded = false;
};

Fiber fibers[most_threads];
Block block;
std::jmp_buf scheduler, launcher;
const std::function<void()>* body;
const char* failure;
std::byte* shared_begins[2];
std::size_t shared_size;

/// Memory between two guard pages.
std::byte* map_guarded(std::size_t bytes) {
  constexpr std::size_t guard = 64 << 10;
  auto* all = static_cast<std::byte*>(mmap(nullptr, bytes + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(all + guard, bytes, PROT_READ | PROT_WRITE);
  return all + guard;
}

void fiber_main() {
  _setjmp(fibers[thread_number].start);  // each later block enters here
  (*body)();
  require_earlier_kernels_ended();  // the next kernel waits only for this one
  fibers[thread_number].ended = true;
  ++block.ended[block_rank()];
  _longjmp(scheduler, 1);
}

void run_fiber(int number) {
  Fiber& fiber = fibers[number];
  thread_number = number;
  thread_index = fiber.index;
  block_index.x = block.first_x + block_rank();
  fiber.awaited = nullptr;
  if (_setjmp(scheduler) != 0) return;
  if (std::exchange(fiber.begun, true)) _longjmp(fiber.resume, 1);
  if (std::exchange(fiber.made, true)) _longjmp(fiber.start, 1);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {map_guarded(stack_bytes), 0, stack_bytes};
  makecontext(&context, fiber_main, 0);
  setcontext(&context);
}

void suspend(const unsigned* awaited, bool times_out = false) {
  Fiber& fiber = fibers[thread_number];
  fiber.awaited = awaited;
  fiber.value = awaited != nullptr ? *awaited : 0;
  fiber.times_out = times_out;
  if (_setjmp(fiber.resume) == 0) _longjmp(scheduler, 1);
}

/// Returns true, without waiting, to the last of `parties`.
bool meet(Meeting& meeting, int parties) {
  if (++meeting.arrived < parties) {
    suspend(&meeting.generation);
    return false;
  }
  meeting.arrived = 0;
  ++meeting.generation;
  return true;
}

bool run_warp(int warp) {
  bool ran = false;
  block.yielded = false;
  for (int lane = 0, idle = 0; idle < 32 && !block.yielded; lane = (lane + 1) % 32, ++idle) {
    const int number = warp * 32 + lane;
    if (number >= block.threads || !fibers[number].can_run()) continue;
    run_fiber(number);
    ran = true;
    idle = -1;
  }
  return ran;
}

void let_time_pass() {
  require(++block.ticks < 100, "a wait never ends");
  bool woke = false;
  for (int i = 0; i < block.threads; ++i) {
    if (fibers[i].ended || !fibers[i].times_out) continue;
    fibers[i].awaited = nullptr;
    woke = true;
  }
  require(woke, "deadlock: some threads wait for others that never come");
}

void run_block(Index3 size, int cluster, bool backwards) {
  block = {};
  block.each = static_cast<int>(size.x * size.y * size.z);
  block.threads = cluster * block.each;
  block.first_x = block_index.x;
  reset_instructions();
  reset_hopper();
  for (int rank = 0; rank < cluster; ++rank) std::memset(shared_begins[rank], poison, shared_size);
  for (unsigned i = 0; i < cluster * size.x * size.y * size.z; ++i) {
    fibers[i].begun = fibers[i].ended = fibers[i].follows = false;
    fibers[i].awaited = nullptr;
    fibers[i].index = {i % size.x, i / size.x % size.y, i / size.x / size.y % size.z};
  }
  const int warps = (block.threads + 31) / 32;
  while (!std::all_of(fibers, fibers + block.threads, [](const Fiber& fiber) { return fiber.ended; })) {
    bool ran = false;
    for (int i = 0; i < warps; ++i) ran |= run_warp(backwards ? warps - 1 - i : i);
    if (ran) continue;
    if (block.postponed.empty()) {
      let_time_pass();
    } else {
      block.postponed.front()();
      block.postponed.pop_front();
    }
  }
  require(block.postponed.empty(), "the block ended with a copy to its shared memory in flight");
}

}  // namespace

std::string run_grid(Index3 grid, Index3 size, std::size_t shared_bytes, const std::function<void()>& kernel,
                     int cluster) {
  static std::byte* const windows[] = {map_guarded(shared_capacity), map_guarded(shared_capacity)};
  shared_size = shared_bytes;
  for (int rank = 0; rank < 2; ++rank)
    shared_begins[rank] = windows[rank] + shared_capacity - (shared_bytes + 15) / 16 * 16;
  body = &kernel;
  grid_size = grid;
  if (_setjmp(launcher) != 0) return failure;
  for (unsigned i = 0; i < grid.x * grid.y; i += cluster) {
    block_index = {i % grid.x, i / grid.x, 0};
    run_block(size, cluster, i / cluster % 2 == 1);
  }
  return {};
}

void follow_earlier_kernels() { fibers[thread_number].follows = true; }
void require_earlier_kernels_ended() {
  require(!starts_early || fibers[thread_number].follows, "a thread does not wait for the stream's last kernel");
}

void fault(const char* what) {
  failure = what;
  _longjmp(launcher, 1);
}

std::byte* shared_memory() { return shared_begins[block_rank()]; }

std::uint32_t shared_address(const void* pointer) {
  const auto offset = static_cast<std::size_t>(static_cast<const std::byte*>(pointer) - shared_memory());
  require(offset < shared_size, "an address is outside shared memory");
  return shared_origin + offset;
}

std::byte* shared_pointer(std::uint32_t address, std::size_t bytes) {
  return shared_pointer(address, bytes, block_rank());
}

std::byte* shared_pointer(std::uint32_t address, std::size_t bytes, int rank) {
  require(rank * block.each < block.threads && block.ended[rank] < block.each,
          "an access is to a block that is not running");
  require(address >= shared_origin && address - shared_origin + bytes <= shared_size,
          "an access is outside shared memory");
  return shared_begins[rank] + (address - shared_origin);
}

int block_threads() { return block.each; }
int block_rank() { return thread_number >= block.each ? 1 : 0; }
void sync_block() { meet(block.barriers[block_rank()], block.each); }
void sync_cluster() { meet(block.cluster_barrier, block.threads); }

void converge(void (*perform)(void* const*), void* operands) {
  Warp& warp = block.warps[thread_number / 32];
  require(warp.arrived == 0 || warp.instruction == perform, "the lanes of a warp are at different instructions");
  warp.instruction = perform;
  warp.operands[thread_number % 32] = operands;
  if (meet(warp, 32)) perform(warp.operands);
}

void sleep_on(const unsigned& word) { suspend(&word, true); }

void yield() {
  block.yielded = true;
  suspend(nullptr);
}

void postpone(std::function<void()> work) { block.postponed.push_back(std::move(work)); }

}  // namespace emulator
