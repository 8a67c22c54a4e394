// One block of a launch, or the two of a cluster, with their threads as fibers.
//
// The schedule is the least friendly that CUDA allows. A thread runs until it must wait, and a warp until none of its
// threads can, so whatever a missing barrier would permit does happen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace emulator {

struct Index3 {
  unsigned x = 0, y = 0, z = 0;
};

/// The built-in variables of the thread that is running.
inline Index3 thread_index, block_index, grid_size;
inline constexpr int most_threads = 1024;
inline int thread_number = 0;  // in the cluster

/// Whether the launch may begin before the stream's last kernel has ended. Each thread must then wait for that kernel.
inline bool starts_early = false;
void follow_earlier_kernels();
void require_earlier_kernels_ended();

/// Runs `kernel` in each thread of each block. Returns what went wrong, if anything.
std::string run_grid(Index3 grid, Index3 block, std::size_t shared_bytes, const std::function<void()>& kernel,
                     int cluster = 1);

/// Ends the launch.
[[noreturn]] void fault(const char* what);
inline void require(bool rule, const char* what) {
  if (!rule) fault(what);
}

/// The block's dynamic shared memory, and the address of each byte in the shared window. It starts out poisoned.
std::byte* shared_memory();
std::uint32_t shared_address(const void* pointer);
std::byte* shared_pointer(std::uint32_t address, std::size_t bytes);
/// In a block of the cluster, which must not have ended.
std::byte* shared_pointer(std::uint32_t address, std::size_t bytes, int rank);

/// All ones are a NaN in every floating-point type.
inline constexpr int poison = 0xff;

int block_threads();
int block_rank();
void sync_block();
void sync_cluster();

/// Waits for the warp's other lanes to get here too. The last one calls `perform` with the operands of all 32.
void converge(void (*perform)(void* const* lanes), void* operands);

/// Sleeps while `word` holds its present value, or until the block has nothing else to do; then time passes.
void sleep_on(const unsigned& word);

/// Gives the other warps a turn.
void yield();

/// Has `work` done as late as can be: when no thread can go on without it.
void postpone(std::function<void()> work);

/// Forgets what instructions had in flight. In instructions.cpp and hopper.cpp.
void reset_instructions();
void reset_hopper();

/// Settings and counters that tests share with the emulator, by name. They start at 0. In runtime.cpp.
std::int64_t& variable(const std::string& name);

/// Whether the bytes lie in one allocation of the device. In runtime.cpp.
bool is_allocated(const void* pointer, std::size_t bytes);

}  // namespace emulator
