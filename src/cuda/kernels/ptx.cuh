// All that the kernels use of the GPU, as thin wrappers of PTX. tests/cuda/emulator has a second version of this file,
// which models each instruction on the CPU.
#pragma once

#include <cstdint>

#include "cuda/kernels.hpp"

#define TILEMUL_INLINE __device__ __forceinline__

#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || !defined(__CUDA_ARCH__)
#define TILEMUL_HAS_WGMMA 1
#else
#define TILEMUL_HAS_WGMMA 0
#endif

namespace tilemul::internal::cuda::ptx {

/// What cudaLaunchKernel takes.
template <class Arguments>
const void* entry(void (*kernel)(Arguments)) {
  return reinterpret_cast<const void*>(kernel);
}

TILEMUL_INLINE Byte* shared_memory() {
  extern __shared__ __align__(16) Byte memory[];
  return memory;
}
TILEMUL_INLINE std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Through a shuffle, so that the compiler knows it to be the same in all lanes.
TILEMUL_INLINE int warp_index() { return __shfl_sync(0xffffffff, static_cast<int>(threadIdx.x / 32), 0); }

/// Keeps a value in a register. The compiler would compute it again in each turn of a loop.
TILEMUL_INLINE int kept(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

TILEMUL_INLINE void sync_block() { __syncthreads(); }
TILEMUL_INLINE void sync_warp() { __syncwarp(); }
/// Orders no memory of ours, but brings lanes that a branch has parted to one instruction again.
TILEMUL_INLINE void reconverge() { __syncwarp(); }

/// Two blocks of a cluster, or a lone one. It orders only the initialisation of barriers.
TILEMUL_INLINE void sync_cluster() {
  asm volatile("barrier.cluster.arrive.relaxed.aligned;\nbarrier.cluster.wait.aligned;" ::: "memory");
}

/// Comes before a kernel's first use of global memory. Compiled for Hopper, it may start before the stream's last
/// kernel has ended, and lets the next one do so too.
TILEMUL_INLINE void follow_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Conversions, which round to nearest even and keep subnormals.

TILEMUL_INLINE float from_float16(std::uint16_t bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
TILEMUL_INLINE std::uint16_t to_float16(float value) {
  std::uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
TILEMUL_INLINE std::uint16_t to_bfloat16(float value) {
  std::uint16_t bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

TILEMUL_INLINE std::uint32_t to_float16(float low, float high) {
  std::uint32_t bits;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}
TILEMUL_INLINE std::uint32_t to_bfloat16(float low, float high) {
  std::uint32_t bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}
/// Ties go away from zero, since Ampere has no other mode.
TILEMUL_INLINE std::uint32_t to_tf32(std::uint32_t bits) {
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
  return bits;
}

// Asynchronous copies to shared memory. Both addresses are aligned to the size.

/// If `wanted`. With the condition inside, a row of copies has no branches, and can mingle with the arithmetic.
template <int size>
TILEMUL_INLINE void copy_if(bool wanted, std::uint32_t to, const void* from) {
#define TILEMUL_COPY_IF(cache)                                                  \
  asm volatile("{\n.reg .pred p;\nsetp.ne.b32 p, %0, 0;\n@p cp.async." cache    \
               ".shared.global.L2::128B [%1], [%2], %3;\n}" ::"r"(int{wanted}), \
               "r"(to), "l"(from), "n"(size))
  if constexpr (size == 16)
    TILEMUL_COPY_IF("cg");
  else
    TILEMUL_COPY_IF("ca");
#undef TILEMUL_COPY_IF
}
/// Reads `bytes`, and fills the rest of the 16 with zeros. With no bytes, `from` may lie outside any allocation.
TILEMUL_INLINE void copy_vector(void* to, const void* from, int bytes) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from), "r"(bytes)
               : "memory");
}
TILEMUL_INLINE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
/// Waits for this thread's groups of copies, all but the `pending` latest.
template <int pending>
TILEMUL_INLINE void wait_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
}

// Tensor cores, by warp. Sums are 32-bit registers that hold floats or integers, as the format has it.

/// Four matrices of 8 rows of 16 bytes. Lane 8 i + r gives the address of row r of matrix i.
template <bool transposed>
TILEMUL_INLINE void load_matrices(std::uint32_t (&to)[4], const void* row) {
  if constexpr (transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row))
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row))
                 : "memory");
  }
}

/// 16 x 8 sums += A (16 rows of 32 bytes) B (8 columns of 32 bytes).
template <Format format>
TILEMUL_INLINE void mma(std::uint32_t* sums, const std::uint32_t (&a)[4], std::uint32_t b0, std::uint32_t b1) {
#define TILEMUL_MMA(name, depth, types)                                     \
  if constexpr (format == Format::name)                                     \
  asm volatile("mma.sync.aligned.m16n8" depth ".row.col." types             \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "            \
               "{%0, %1, %2, %3};"                                          \
               : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  TILEMUL_MMA(bf16, "k16", "f32.bf16.bf16.f32");
  TILEMUL_MMA(f16, "k16", "f32.f16.f16.f32");
  TILEMUL_MMA(tf32, "k8", "f32.tf32.tf32.f32");
  TILEMUL_MMA(s8s8, "k32", "s32.s8.s8.s32");
  TILEMUL_MMA(s8u8, "k32", "s32.s8.u8.s32");
  TILEMUL_MMA(u8s8, "k32", "s32.u8.s8.s32");
  TILEMUL_MMA(u8u8, "k32", "s32.u8.u8.s32");
#undef TILEMUL_MMA
}

/// 16 x 8 sums += A (16 x 4) B (4 x 8). Before Hopper, there is only an instruction for eight rows.
TILEMUL_INLINE void mma_float64(double& c0, double& c1, double& c2, double& c3, double a0, double a1, double b) {
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
               : "d"(a0), "d"(a1), "d"(b));
#else
  asm volatile(
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};\n"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
      : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
      : "d"(a0), "d"(a1), "d"(b));
#endif
}

// Hopper's barriers. A phase ends when its arrivals, and the bytes that they announced, are all in.

TILEMUL_INLINE void init_barrier(std::uint64_t* barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
}
/// Lets the copy engine see the barriers that this thread has initialised.
TILEMUL_INLINE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;\nfence.proxy.async.shared::cta;" ::: "memory");
}
/// At that barrier in a block of the cluster.
TILEMUL_INLINE void arrive(std::uint64_t* barrier, int rank) {
  asm volatile(
      "{\n.reg .b32 r;\nmapa.shared::cluster.u32 r, %0, %1;\nmbarrier.arrive.shared::cluster.b64 _, [r];\n}" ::"r"(
          shared_address(barrier)),
      "r"(rank)
      : "memory");
}
TILEMUL_INLINE void arrive_expecting(std::uint64_t* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
               : "memory");
}
/// Whether the latest phase of that parity has ended. It may sleep for a while before it says no.
TILEMUL_INLINE bool try_wait(std::uint64_t* barrier, int parity) {
  std::uint32_t ended;
  asm volatile("{\n.reg .pred p;\nmbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\nselp.u32 %0, 1, 0, p;\n}"
               : "=r"(ended)
               : "r"(shared_address(barrier)), "r"(parity)
               : "memory");
  return ended != 0;
}
/// They take ten seconds at the least.
inline constexpr unsigned most_polls = 1U << 30;
TILEMUL_INLINE void trap() { __trap(); }

// Hopper's copy engine (TMA), which moves the boxes that a tensor map describes.

TILEMUL_INLINE void prefetch(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// Fetches a box, and reports its bytes to the barrier. With `both`, it does so in both blocks of the cluster.
TILEMUL_INLINE void copy_box(void* to, const CUtensorMap& map, Coordinates at, std::uint64_t* barrier, bool both) {
#define TILEMUL_COPY_BOX(multicast, mask)                                                                      \
  asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes" multicast         \
               " [%0], [%1, {%2, %3, %4}], [%5]" mask ";" ::"r"(shared_address(to)),                           \
               "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(shared_address(barrier)), "h"(std::uint16_t{3}) \
               : "memory")
  if (both)
    TILEMUL_COPY_BOX(".multicast::cluster", ", %6");
  else
    TILEMUL_COPY_BOX("", "");
#undef TILEMUL_COPY_BOX
}

/// Lets the copy engine see what this thread has written to shared memory.
TILEMUL_INLINE void publish_stores() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
/// Writes what lies inside the tensor.
TILEMUL_INLINE void store_box(const CUtensorMap& map, Coordinates at, const void* from) {
  asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map), "r"(at.x),
               "r"(at.y), "r"(at.z), "r"(shared_address(from))
               : "memory");
}
TILEMUL_INLINE void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }
/// Waits until this thread's stores have been read from shared memory.
TILEMUL_INLINE void wait_stores() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

// Hopper's tensor cores, by group of four warps. They read both operands from shared memory, asynchronously.

/// The four warps go down to `count` registers a thread, or wait until others have given up enough for that many.
template <int count>
TILEMUL_INLINE void give_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count));
}
template <int count>
TILEMUL_INLINE void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count));
}

TILEMUL_INLINE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
TILEMUL_INLINE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int pending>
TILEMUL_INLINE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}
/// Keeps the compiler from moving its own uses of the sums across a fence or a wait.
template <int count>
TILEMUL_INLINE void pin(std::uint32_t (&sums)[count]) {
#pragma unroll
  for (std::uint32_t& sum : sums) asm volatile("" : "+r"(sum)::"memory");
}

// clang-format off
#define TILEMUL_NAMES_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define TILEMUL_NAMES_64 TILEMUL_NAMES_32 \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define TILEMUL_NAMES_96 TILEMUL_NAMES_64 \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define TILEMUL_NAMES_128 TILEMUL_NAMES_96 \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define TILEMUL_NAMES_160 TILEMUL_NAMES_128 \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define TILEMUL_NAMES_192 TILEMUL_NAMES_160 \
  ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define TILEMUL_NAMES_224 TILEMUL_NAMES_192 \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111"
#define TILEMUL_NAMES_256 TILEMUL_NAMES_224 \
  ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define TILEMUL_SUMS_4(i) "+r"(sums[i]), "+r"(sums[i + 1]), "+r"(sums[i + 2]), "+r"(sums[i + 3])
#define TILEMUL_PIECE(i) TILEMUL_SUMS_4(i), TILEMUL_SUMS_4(i + 4), TILEMUL_SUMS_4(i + 8), TILEMUL_SUMS_4(i + 12)
#define TILEMUL_SUMS_32 TILEMUL_PIECE(0)
#define TILEMUL_SUMS_64 TILEMUL_SUMS_32, TILEMUL_PIECE(16)
#define TILEMUL_SUMS_96 TILEMUL_SUMS_64, TILEMUL_PIECE(32)
#define TILEMUL_SUMS_128 TILEMUL_SUMS_96, TILEMUL_PIECE(48)
#define TILEMUL_SUMS_160 TILEMUL_SUMS_128, TILEMUL_PIECE(64)
#define TILEMUL_SUMS_192 TILEMUL_SUMS_160, TILEMUL_PIECE(80)
#define TILEMUL_SUMS_224 TILEMUL_SUMS_192, TILEMUL_PIECE(96)
#define TILEMUL_SUMS_256 TILEMUL_SUMS_224, TILEMUL_PIECE(112)

// After the predicate, floats have the signs of A and B, and those of 16 bits also the flips.
#define TILEMUL_WGMMA(name, n, types, add, descriptors, rest)                                                           \
  if constexpr (format == Format::name && width == n)                                                                   \
    asm volatile("{\n.reg .pred p;\nsetp.ne.b32 p, " add ", 0;\n"                                                       \
                 "wgmma.mma_async.sync.aligned.m64n" #n types " {" TILEMUL_NAMES_##n "}, " descriptors ", p" rest ";\n}" \
                 : TILEMUL_SUMS_##n                                                                                     \
                 : "r"(int{accumulate}), "l"(a), "l"(b), "n"(int{flip_a}), "n"(int{flip_b}) : "memory");
#define TILEMUL_WGMMAS(n, add, descriptors, flips)                               \
  TILEMUL_WGMMA(bf16, n, "k16.f32.bf16.bf16", add, descriptors, ", 1, 1, " flips) \
  TILEMUL_WGMMA(f16, n, "k16.f32.f16.f16", add, descriptors, ", 1, 1, " flips)    \
  TILEMUL_WGMMA(tf32, n, "k8.f32.tf32.tf32", add, descriptors, ", 1, 1")          \
  TILEMUL_WGMMA(s8s8, n, "k32.s32.s8.s8", add, descriptors, "")                   \
  TILEMUL_WGMMA(s8u8, n, "k32.s32.s8.u8", add, descriptors, "")                   \
  TILEMUL_WGMMA(u8s8, n, "k32.s32.u8.s8", add, descriptors, "")                   \
  TILEMUL_WGMMA(u8u8, n, "k32.s32.u8.u8", add, descriptors, "")

/// Sets 64 x `width` sums to A (64 rows of 32 bytes) B, or adds that to them. `a` and `b` are descriptors. A flipped
/// operand is contiguous along m or n.
template <Format format, bool flip_a, bool flip_b, int width>
TILEMUL_INLINE void wgmma(std::uint32_t (&sums)[128], std::uint64_t a, std::uint64_t b, bool accumulate) {
  static_assert(width % 32 == 0 && width <= 256);
  TILEMUL_WGMMAS(32, "%16", "%17, %18", "%19, %20")
  TILEMUL_WGMMAS(64, "%32", "%33, %34", "%35, %36")
  TILEMUL_WGMMAS(96, "%48", "%49, %50", "%51, %52")
  TILEMUL_WGMMAS(128, "%64", "%65, %66", "%67, %68")
  TILEMUL_WGMMAS(160, "%80", "%81, %82", "%83, %84")
  TILEMUL_WGMMAS(192, "%96", "%97, %98", "%99, %100")
  TILEMUL_WGMMAS(224, "%112", "%113, %114", "%115, %116")
  TILEMUL_WGMMAS(256, "%128", "%129, %130", "%131, %132")
}
// clang-format on

}  // namespace tilemul::internal::cuda::ptx
