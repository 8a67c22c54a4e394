// Stands in for src/cuda/kernels/ptx.cuh. instructions.cpp has the models.
#pragma once

#include <memory>

#include "cuda/kernels.hpp"
#include "language.hpp"

#define TILEMUL_INLINE inline
#define TILEMUL_HAS_WGMMA 1

namespace emulator {

using tilemul::internal::cuda::Format;

/// Copies a launch's arguments, and returns what each thread runs.
using Binder = std::function<void()> (*)(const void* entry, const void* arguments);
void register_kernel(const void* entry, Binder binder);

/// cuTensorMapEncodeTiled.
CUresult encode_tiled(CUtensorMap* opaque, CUtensorMapDataType type, cuuint32_t rank, void* data,
                      const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                      const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill);

void copy_async(std::uint32_t to, const void* from, int size, int bytes);
void wait_copies(std::size_t pending);
void mma(Format format, std::uint32_t* sums, const std::uint32_t* a, std::uint32_t b0, std::uint32_t b1);
void wgmma(Format format, bool flip_a, bool flip_b, int n, std::uint32_t* sums, std::uint64_t a, std::uint64_t b,
           bool accumulate);
void wgmma_wait(std::size_t pending);
void set_registers(int count, bool increase);

}  // namespace emulator

namespace tilemul::internal::cuda::ptx {

template <class Arguments>
const void* entry(void (*kernel)(const Arguments&)) {
  emulator::register_kernel(reinterpret_cast<const void*>(kernel), [](const void* function, const void* arguments) {
    const auto run = reinterpret_cast<decltype(kernel)>(const_cast<void*>(function));
    return std::function<void()>([run, copy = *static_cast<const Arguments*>(arguments)] { run(copy); });
  });
  return reinterpret_cast<const void*>(kernel);
}

using emulator::shared_address;
using emulator::shared_memory;
using emulator::Site;

inline int warp_index() { return emulator::thread_number % emulator::block_threads() / 32; }
inline int kept(int value) { return value; }
inline void sync_block(Site site = {}) { __syncthreads(site); }
void sync_warp(Site site = {});
void reconverge();
inline void sync_cluster(Site site = {}) {
  if (!site.removed) emulator::sync_cluster();
}
inline void follow_earlier_kernels() { emulator::follow_earlier_kernels(); }

float from_float16(std::uint16_t bits);
std::uint16_t to_float16(float value);
std::uint16_t to_bfloat16(float value);
inline std::uint32_t to_float16(float low, float high) {
  return to_float16(low) | std::uint32_t{to_float16(high)} << 16;
}
inline std::uint32_t to_bfloat16(float low, float high) {
  return to_bfloat16(low) | std::uint32_t{to_bfloat16(high)} << 16;
}
inline std::uint32_t to_tf32(std::uint32_t bits) {
  return std::isnan(__uint_as_float(bits)) ? 0x7fffe000 : (bits + 0x1000) & 0xffffe000;
}

template <int size>
void copy_if(bool wanted, std::uint32_t to, const void* from) {
  if (wanted) emulator::copy_async(to, from, size, size);
}
inline void copy_vector(void* to, const void* from, int bytes) {
  emulator::copy_async(shared_address(to), from, 16, bytes);
}
void commit_copies();
template <int pending>
void wait_copies(Site site = {}) {
  if (!site.removed) emulator::wait_copies(pending);
}

void load_matrices(std::uint32_t (&to)[4], const void* row, bool transposed);
template <bool transposed>
void load_matrices(std::uint32_t (&to)[4], const void* row) {
  load_matrices(to, row, transposed);
}
template <Format format>
void mma(std::uint32_t* sums, const std::uint32_t (&a)[4], std::uint32_t b0, std::uint32_t b1) {
  emulator::mma(format, sums, a, b0, b1);
}
void mma_float64(double& c0, double& c1, double& c2, double& c3, double a0, double a1, double b);

void init_barrier(std::uint64_t* barrier, int arrivals);
void publish_barriers(Site site = {});
void arrive(std::uint64_t* barrier, int rank, Site site = {});
void arrive_expecting(std::uint64_t* barrier, int bytes);
bool try_wait(std::uint64_t* barrier, int parity, Site site = {});
inline constexpr unsigned most_polls = 20;
inline void trap() { emulator::fault("trap"); }

inline void prefetch(const CUtensorMap& /*map*/) {}
void copy_box(void* to, const CUtensorMap& map, Coordinates at, std::uint64_t* barrier, bool both);
void publish_stores(Site site = {});
void store_box(const CUtensorMap& map, Coordinates at, const void* from);
void commit_stores();
void wait_stores(Site site = {});

template <int count>
void give_registers() {
  emulator::set_registers(count, false);
}
template <int count>
void take_registers() {
  emulator::set_registers(count, true);
}
void wgmma_fence(Site site = {});
void wgmma_commit();
template <int pending>
void wgmma_wait(Site site = {}) {
  if (!site.removed) emulator::wgmma_wait(pending);
}
template <int count>
void pin(std::uint32_t (&/*sums*/)[count]) {}
template <Format format, bool flip_a, bool flip_b, int width>
void wgmma(std::uint32_t (&sums)[128], std::uint64_t a, std::uint64_t b, bool accumulate) {
  emulator::wgmma(format, flip_a, flip_b, width, sums, a, b, accumulate);
}

}  // namespace tilemul::internal::cuda::ptx
