// CUDA's additions to C++, for a compiler that lacks them.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "block.hpp"

#undef __global__
#undef __device__
#undef __shared__
#undef __launch_bounds__
#undef __grid_constant__
#define __global__
#define __device__
#define __shared__ static  // one block runs at a time
#define __launch_bounds__(...)
#define __grid_constant__ &  // all threads see one copy, and may take its address

inline const emulator::Index3& threadIdx = emulator::thread_index;
inline const emulator::Index3& blockIdx = emulator::block_index;
inline const emulator::Index3& gridDim = emulator::grid_size;

namespace emulator {

/// Whether a test has removed the barrier or wait in that line of the source. Each gets a number when it first runs.
bool is_removed(const char* file, int line);

/// The line of a call, as a default argument.
struct Site {
  Site(const char* file = __builtin_FILE(), int line = __builtin_LINE()) : removed(is_removed(file, line)) {}
  bool removed;
};

}  // namespace emulator

inline void __syncthreads(emulator::Site site = {}) {
  if (!site.removed) emulator::sync_block();
}
inline float __uint_as_float(std::uint32_t bits) { return std::bit_cast<float>(bits); }
inline std::uint32_t __float_as_uint(float x) { return std::bit_cast<std::uint32_t>(x); }
inline float __fmaf_rn(float x, float y, float z) { return std::fma(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return std::fma(x, y, z); }
