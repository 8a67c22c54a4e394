// The PTX instructions that Hopper adds: mbarriers, the copy engine (TMA) and wgmma. The rules of instructions.cpp
// hold.
#include <map>
#include <span>

#include "models.hpp"

namespace emulator {
namespace {

/// What the emulated cuTensorMapEncodeTiled leaves in a CUtensorMap, for three dimensions of bytes.
struct TensorMap {
  std::byte* data;
  std::uint64_t sizes[3], strides[2];
  std::uint32_t box[3], swizzle_bytes;
  bool tf32;
};

/// Swizzle<B, 4, 3>: the bits of an address from the seventh are added, without carry, to those from the fourth.
uint32_t swizzle(uint32_t address, uint32_t span) {
  return span == 0 ? address : address ^ (address >> 3 & (span - 16));
}

/// A matrix descriptor, and the manual's canonical layouts with swizzling.
const std::byte* described(uint64_t descriptor, bool mn_major, int size, int line, int p) {
  const auto field = [&](int low) { return static_cast<uint32_t>(descriptor >> low & 0x3fff) << 4; };
  const uint32_t start = field(0), leading = field(16), stride = field(32), mode = descriptor >> 62;
  require(mode != 0 && (descriptor & 0x3fffc000c000c000) == 0, "a descriptor has fields that are not modelled");
  const uint32_t span = 256 >> mode;
  require(start % (8 * span) < span, "without a base offset, a matrix must start in the first row of its swizzle");
  const uint32_t offset = mn_major ? line * size % span + line * size / span * leading + p % 8 * span + p / 8 * stride
                                   : line % 8 * span + line / 8 * stride + p * size;
  return shared_pointer(swizzle(start + offset, span), size);
}

/// A warp's part of a wgmma.
struct Wgmma {
  Format format;
  bool flip_a, flip_b, accumulate;
  int n, warp;
  uint64_t a, b;
  uint32_t* sums[32];

  void complete() const {
    const int size = element_bytes(format);
    matrices.format = format;
    matrices.n = n;
    for (int p = 0; p < 32 / size; ++p) {
      for (int i = 0; i < 16; ++i)
        matrices.a[i][p] = decode(format, true, described(a, flip_a, size, warp % 4 * 16 + i, p));
      for (int j = 0; j < n; ++j) matrices.b[p][j] = decode(format, false, described(b, flip_b, size, j, p));
    }
    static const std::int64_t& faulty = variable("faulty wgmma");
    matrices.multiply(faulty != 0);
    for (int lane = 0; lane < 32; ++lane) {
      if (!accumulate) std::fill_n(sums[lane], n / 2, 0);
      matrices.accumulate(lane, sums[lane], true);
    }
  }
};

struct Barrier {
  int expected, pending, bytes = 0;
  unsigned phase = 0;
  bool published = false, observed = true;

  bool advance() {
    if (pending != 0 || bytes != 0) return false;
    pending = expected;
    observed = false;
    ++phase;
    return true;
  }
  bool arrive() {
    require(observed, "an mbarrier has an arrival before anyone has waited for its last phase");
    require(--pending >= 0, "an mbarrier has too many arrivals");
    return advance();
  }
};

/// A box between a tensor and shared memory.
struct Box {
  TensorMap map;
  tilemul::internal::cuda::Coordinates at;
  uint32_t address;
  int rank;

  Box(const CUtensorMap& opaque, tilemul::internal::cuda::Coordinates corner, const void* shared, int owner)
      : map(reinterpret_cast<const TensorMap&>(opaque)), at(corner), address(shared_address(shared)), rank(owner) {
    require_earlier_kernels_ended();
    at.x *= map.tf32 ? 4 : 1;
    require(address % 128 == 0 && at.x % 16 == 0 && reinterpret_cast<std::uintptr_t>(&opaque) % 64 == 0,
            "TMA is misaligned");
  }

  uint32_t bytes() const { return map.box[0] * map.box[1] * map.box[2]; }

  /// Visits each 16 bytes in shared memory, with their place in the tensor and how many of them lie inside it.
  void for_each_chunk(const auto& visit) const {
    for (uint32_t offset = 0; offset < bytes(); offset += 16) {
      const uint64_t i = at.x + offset % map.box[0], j = at.y + offset / map.box[0] % map.box[1];
      const uint64_t l = at.z + offset / map.box[0] / map.box[1];
      const bool inside = i < map.sizes[0] && j < map.sizes[1] && l < map.sizes[2];
      const int present = inside ? std::min<uint64_t>(16, map.sizes[0] - i) : 0;
      std::byte* global = map.data + (inside ? i + j * map.strides[0] + l * map.strides[1] : 0);
      require(is_allocated(global, present), "TMA reaches outside an allocation");
      visit(shared_pointer(swizzle(address + offset, map.swizzle_bytes), 16, rank), global, present);
    }
  }

  /// As a store.
  void complete() const {
    for_each_chunk(
        [](const std::byte* shared, std::byte* global, int present) { std::memcpy(global, shared, present); });
  }
};

Groups<Wgmma> wgmmas[most_threads / 32];
Groups<Box> stores[most_threads];
bool fenced[most_threads / 32];
unsigned publications[most_threads], stored_publications[most_threads / 32];
std::map<const void*, Barrier> barriers;
unsigned spare_registers[2];

Barrier& barrier_at(const uint64_t* pointer, int rank = block_rank()) {
  const auto found = barriers.find(shared_pointer(shared_address(pointer), 8, rank));
  require(found != barriers.end(), "an mbarrier is used before it is initialised");
  return found->second;
}

}  // namespace

/// The rules are those in cuda.h.
CUresult encode_tiled(CUtensorMap* opaque, CUtensorMapDataType type, cuuint32_t rank, void* data,
                      const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                      const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                      CUtensorMapL2promotion /*promotion*/, CUtensorMapFloatOOBfill fill) {
  const cuuint32_t unit = type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 ? 4 : 1;
  if ((unit == 1 && type != CU_TENSOR_MAP_DATA_TYPE_UINT8) || rank != 3 ||
      interleave != CU_TENSOR_MAP_INTERLEAVE_NONE || fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE ||
      swizzle > CU_TENSOR_MAP_SWIZZLE_128B)
    return CUDA_ERROR_NOT_SUPPORTED;
  const cuuint32_t span = swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ? 0 : 16 << swizzle;
  bool valid = reinterpret_cast<std::uintptr_t>(opaque) % 64 == 0 && reinterpret_cast<std::uintptr_t>(data) % 16 == 0 &&
               box[0] * unit % 16 == 0 && (span == 0 || box[0] * unit <= span);
  for (int i = 0; i < 3; ++i) valid &= sizes[i] - 1 < 1ULL << 32 && box[i] - 1 < 256 && steps[i] == 1;
  for (int i = 0; i < 2; ++i)
    valid &= strides[i] % 16 == 0 && strides[i] < 1ULL << 40 && strides[i] >= sizes[i] * (i == 0 ? unit : strides[0]);
  if (!valid) return CUDA_ERROR_INVALID_VALUE;
  new (opaque) TensorMap{static_cast<std::byte*>(data),
                         {sizes[0] * unit, sizes[1], sizes[2]},
                         {strides[0], strides[1]},
                         {box[0] * unit, box[1], box[2]},
                         span,
                         unit == 4};
  return CUDA_SUCCESS;
}

void reset_hopper() {
  for (auto& groups : wgmmas) groups.clear();
  for (auto& groups : stores) groups.clear();
  std::ranges::fill(fenced, false);
  std::ranges::fill(publications, 0);
  std::ranges::fill(stored_publications, 0);
  std::ranges::fill(spare_registers, 0);
  barriers.clear();
}

void wgmma(Format format, bool flip_a, bool flip_b, int n, uint32_t* sums, uint64_t a, uint64_t b, bool accumulate) {
  require(variable("capability") == 90, "wgmma is an illegal instruction on this device");
  require(element_bytes(format) == 2 || !(flip_a || flip_b), "wgmma transposes only 16-bit types");
  as_warp(Wgmma{format, flip_a, flip_b, accumulate, n, thread_number / 32, a, b, {sums}}, [](auto of) {
    Wgmma all = of(0);
    require(fenced[all.warp], "wgmma follows other uses of its registers without a fence");
    for (int lane = 0; lane < 32; ++lane) {
      require(of(lane).a == all.a && of(lane).b == all.b, "the lanes of a wgmma have different descriptors");
      all.sums[lane] = of(lane).sums[0];
    }
    wgmmas[all.warp].add(all);
  });
}

void set_registers(int count, bool increase) {
  const int more = count - 65536 / block_threads() / 8 * 8;
  require(variable("capability") == 90 && count % 8 == 0 && count >= 24 && count <= 256 && block_threads() % 128 == 0 &&
              (increase ? more >= 0 : more <= 0),
          "setmaxnreg is misused");
  tilemul::internal::cuda::ptx::reconverge();
  unsigned& spare = spare_registers[block_rank()];
  while (more > static_cast<int>(spare)) sleep_on(spare);
  spare -= more;
}

void wgmma_wait(std::size_t pending) {
  as_warp(pending, [](auto of) {
    wgmmas[thread_number / 32].wait(of(0));
    if (of(0) == 0) fenced[thread_number / 32] = false;
  });
}

}  // namespace emulator

namespace tilemul::internal::cuda::ptx {

using namespace emulator;

void init_barrier(uint64_t* barrier, int arrivals) {
  require(shared_address(barrier) % 8 == 0, "an mbarrier is misaligned");
  barriers[barrier] = {arrivals, arrivals};
}

void publish_barriers(Site site) {
  for (auto& [address, barrier] : barriers) barrier.published = !site.removed;
}

void arrive(uint64_t* barrier, int rank, Site site) {
  if (!site.removed && barrier_at(barrier, rank).arrive()) yield();
}

void arrive_expecting(uint64_t* barrier, int bytes) {
  require((barrier_at(barrier).bytes += bytes) < 1 << 20, "an mbarrier expects too many bytes");
  barrier_at(barrier).arrive();
}

bool try_wait(uint64_t* pointer, int parity, Site site) {
  if (site.removed) return true;
  Barrier& barrier = barrier_at(pointer);
  if (static_cast<int>(barrier.phase % 2) != parity) return barrier.observed = true;
  sleep_on(barrier.phase);
  return false;
}

void copy_box(void* to, const CUtensorMap& map, Coordinates at, uint64_t* pointer, bool both) {
  for (int rank = 0; rank < 2; ++rank) {
    if (!both && rank != block_rank()) continue;
    const Box box(map, at, to, rank);
    Barrier& barrier = barrier_at(pointer, rank);
    require(barrier.published, "the copy engine may not see the mbarrier's initialisation");
    std::memset(shared_pointer(box.address, box.bytes(), rank), poison, box.bytes());
    postpone([box, &barrier] {
      box.for_each_chunk([&](std::byte* shared, const std::byte* global, int present) {
        Copy{shared, global, 16, present}.complete();
        if (!box.map.tf32) return;
        for (uint32_t& bits : *reinterpret_cast<uint32_t(*)[4]>(shared)) bits = to_tf32(bits);
      });
      barrier.bytes -= static_cast<int>(box.bytes());
      barrier.advance();
    });
  }
}

void publish_stores(Site site) { publications[thread_number] += site.removed ? 0 : 1; }

/// A warp writes each box together, so all of its lanes must have published since the last group of stores.
void store_box(const CUtensorMap& map, Coordinates at, const void* from) {
  const int warp = thread_number / 32;
  require(std::ranges::min(std::span(publications + 32 * warp, 32)) > stored_publications[warp],
          "the copy engine may not see what a lane has written");
  stores[thread_number].add({map, at, from, block_rank()});
}

void commit_stores() {
  stores[thread_number].commit();
  stored_publications[thread_number / 32] = publications[thread_number];
}

void wait_stores(Site site) {
  if (!site.removed) stores[thread_number].wait(0);
}

void wgmma_fence(Site site) {
  if (!site.removed) as_warp(0, [](auto) { fenced[thread_number / 32] = true; });
}

void wgmma_commit() {
  as_warp(0, [](auto) { wgmmas[thread_number / 32].commit(); });
}

}  // namespace tilemul::internal::cuda::ptx
