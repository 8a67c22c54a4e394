// The PTX instructions, after the formulas of NVIDIA's "Parallel Thread Execution ISA". Nothing here knows a kernel.
//
// Whatever is asynchronous spoils its destination at once and completes at the last moment that the manual allows.
#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "cuda/kernels/ptx.cuh"

namespace emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

/// Operations that are committed in groups, and complete in that order.
template <class Operation>
struct Groups {
  std::vector<Operation> operations;
  std::deque<std::size_t> sizes;
  std::size_t open = 0;

  void add(const Operation& operation) { operations.push_back(operation), ++open; }
  void commit() { sizes.push_back(std::exchange(open, 0)); }
  void wait(std::size_t pending) {
    for (; sizes.size() > pending; sizes.pop_front()) {
      const auto end = operations.begin() + sizes.front();
      std::for_each(operations.begin(), end, [](const Operation& operation) { operation.complete(); });
      operations.erase(operations.begin(), end);
    }
  }
  void clear() { operations.clear(), sizes.clear(), open = 0; }
};

struct Copy {
  std::byte* to;
  const void* from;
  int size, bytes;

  void complete() const {
    std::memset(to, 0, size);
    std::memcpy(to, from, bytes);
  }
};

bool is_integer(Format format) { return format >= Format::s8s8; }
int element_bytes(Format format) { return is_integer(format) ? 1 : format == Format::tf32 ? 4 : 2; }

double decode(Format format, bool of_a, const std::byte* element) {
  const auto read = [&](auto value) { return std::memcpy(&value, element, sizeof value), value; };
  if (format == Format::bf16) return std::bit_cast<float>(uint32_t{read(std::uint16_t{})} << 16);
  if (format == Format::f16) return tilemul::internal::cuda::ptx::from_float16(read(std::uint16_t{}));
  if (format == Format::tf32) return std::bit_cast<float>(read(uint32_t{}) & 0xffffe000);
  const bool is_signed = format == Format::s8s8 || format == (of_a ? Format::s8u8 : Format::u8s8);
  return is_signed ? read(std::int8_t{}) : read(std::uint8_t{});
}

/// A warp's 16 rows of a matrix instruction.
struct Matrices {
  Format format;
  int n;
  double a[16][32], b[32][256], product[16][256];

  void multiply(bool faulty) {
    const int depth = 32 / element_bytes(format) - (faulty ? 1 : 0);
    for (int i = 0; i < 16; ++i)
      for (int left = 0; left < n; left += 8) {
        double totals[8] = {};
        for (int p = 0; p < depth; ++p)
#pragma GCC unroll 8
          for (int j = 0; j < 8; ++j) totals[j] += a[i][p] * b[p][left + j];
        std::copy_n(totals, 8, &product[i][left]);
      }
  }

  /// mma and wgmma lay sums out alike. The manual leaves their rounding open, so here they differ, and a test would see
  /// a product that changes from one to the other.
  void accumulate(int lane, uint32_t* sums, bool truncate) const {
    for (int i = 0; i < n / 2; ++i) {
      const double term = product[lane / 4 + (i % 4 >= 2 ? 8 : 0)][i / 4 * 8 + lane % 4 * 2 + i % 2];
      if (is_integer(format)) {
        sums[i] += static_cast<std::int32_t>(term);
      } else {
        const double total = std::bit_cast<float>(sums[i]) + term;
        const auto nearest = static_cast<float>(total);
        sums[i] = std::bit_cast<uint32_t>(nearest) - (truncate && std::abs(nearest) > std::abs(total) ? 1 : 0);
      }
    }
  }
};
Matrices matrices;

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

Groups<Copy> copies[most_threads];
Groups<Wgmma> wgmmas[most_threads / 32];
bool fenced[most_threads / 32];
std::map<uint32_t, Barrier> barriers;
unsigned spare_registers;

Barrier& barrier_at(const uint64_t* pointer) {
  const auto found = barriers.find(shared_address(pointer));
  require(found != barriers.end(), "an mbarrier is used before it is initialised");
  return found->second;
}

/// A warp-wide instruction. `perform` gets a function from a lane to its operands.
template <class Operands, class Perform>
void as_warp(Operands operands, Perform /*perform*/) {
  converge(
      [](void* const* lanes) {
        Perform{}([=](int lane) -> Operands& { return *static_cast<Operands*>(lanes[lane]); });
      },
      &operands);
}

/// Rounds to nearest even, to a 16-bit format with that many bits of fraction.
std::uint16_t narrow(float value, int fraction) {
  const int bias = (1 << (14 - fraction)) - 1, sign = std::signbit(value) ? 0x8000 : 0;
  const int infinity = (2 * bias + 1) << fraction;
  if (!std::isfinite(value)) return std::isnan(value) ? 0x7fff : sign | infinity;
  const int exponent = value == 0 ? 1 - bias : std::max(std::ilogb(value), 1 - bias);
  const auto units = static_cast<int>(std::nearbyint(std::ldexp(std::abs(double{value}), fraction - exponent)));
  return sign | std::min(((exponent + bias - 1) << fraction) + units, infinity);
}

}  // namespace

void reset_instructions() {
  for (auto& groups : copies) groups.clear();
  for (auto& groups : wgmmas) groups.clear();
  std::fill(std::begin(fenced), std::end(fenced), false);
  barriers.clear();
  spare_registers = 0;
}

bool is_removed(const char* file, int line) {
  static std::map<std::pair<const char*, int>, std::int64_t> numbers;
  static std::int64_t &count = variable("barriers"), &removed = variable("removed barrier");
  std::int64_t& number = numbers[{file, line}];
  if (number == 0) variable(std::strrchr(file, '/') + 1 + (':' + std::to_string(line))) = number = ++count;
  return number == removed;
}

void copy_async(void* to, const void* from, int size, int bytes) {
  require(shared_address(to) % size == 0 && reinterpret_cast<std::uintptr_t>(from) % size == 0,
          "cp.async is misaligned");
  require(bytes >= 0 && bytes <= size && (bytes == 0 || is_allocated(from, bytes)),
          "cp.async reads outside an allocation");
  std::byte* destination = shared_pointer(shared_address(to), size);
  std::memset(destination, poison, size);
  copies[thread_number].add({destination, from, size, bytes});
}

void wait_copies(std::size_t pending) { copies[thread_number].wait(pending); }

void mma(Format format, uint32_t* sums, const uint32_t* a, uint32_t b0, uint32_t b1) {
  struct Operands {
    Format format;
    uint32_t* sums;
    uint32_t a[4], b[2];
  };
  as_warp(Operands{format, sums, {a[0], a[1], a[2], a[3]}, {b0, b1}}, [](auto of) {
    const Format format = matrices.format = of(0).format;
    matrices.n = 8;
    // The manual's three tables, for m16n8k8, k16 and k32, in terms of the elements in a register.
    const int size = element_bytes(format), each = 4 / size;
    for (int lane = 0; lane < 32; ++lane) {
      const int group = lane >> 2, in_group = lane % 4;
      for (int i = 0; i < 4 * each; ++i)
        matrices.a[group + (i / each % 2 == 1 ? 8 : 0)][in_group * each + i % each + (i >= 2 * each ? 4 * each : 0)] =
            decode(format, true, reinterpret_cast<const std::byte*>(of(lane).a) + i * size);
      for (int i = 0; i < 2 * each; ++i)
        matrices.b[in_group * each + i % each + (i >= each ? 4 * each : 0)][group] =
            decode(format, false, reinterpret_cast<const std::byte*>(of(lane).b) + i * size);
    }
    static const std::int64_t& faulty = variable("faulty mma");
    matrices.multiply(faulty != 0);
    for (int lane = 0; lane < 32; ++lane) matrices.accumulate(lane, of(lane).sums, false);
  });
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
  while (more > static_cast<int>(spare_registers)) sleep_on(spare_registers);
  spare_registers -= more;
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

void reconverge() {
  as_warp(0, [](auto) {});
}
void sync_warp(Site site) {
  if (!site.removed) reconverge();
}

float from_float16(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float magnitude = exponent == 31 ? (fraction == 0 ? INFINITY : NAN)
                                         : static_cast<float>((fraction + (exponent > 0 ? 1024 : 0)) * 0x1p-25 *
                                                              (std::int64_t{1} << std::max(exponent, 1)));
  return bits >> 15 != 0 ? -magnitude : magnitude;
}
std::uint16_t to_float16(float value) { return narrow(value, 10); }
std::uint16_t to_bfloat16(float value) { return narrow(value, 7); }

void commit_copies() { copies[thread_number].commit(); }

void load_matrices(uint32_t (&to)[4], const void* row, bool transposed) {
  require(shared_address(row) % 16 == 0, "ldmatrix is misaligned");
  struct Operands {
    uint32_t* to;
    const std::uint16_t* row;
    bool transposed;
  };
  const auto* elements = reinterpret_cast<const std::uint16_t*>(shared_pointer(shared_address(row), 16));
  as_warp(Operands{to, elements, transposed}, [](auto of) {
    for (int matrix = 0; matrix < 4; ++matrix) {
      unsigned banks = 0;  // in groups of four
      for (int i = 0; i < 8; ++i) banks |= 1U << shared_address(of(8 * matrix + i).row) / 16 % 8;
      require(banks == 0xff, "the rows of an ldmatrix share a bank, which is allowed but slow");
      const auto at = [&](int i, int j) -> uint32_t {
        return of(0).transposed ? of(8 * matrix + j).row[i] : of(8 * matrix + i).row[j];
      };
      for (int lane = 0; lane < 32; ++lane)
        of(lane).to[matrix] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
    }
  });
}

void mma_float64(double& c0, double& c1, double& c2, double& c3, double a0, double a1, double b) {
  struct Operands {
    double *c[4], a[2], b;
  };
  // Lane 4 g + t holds A(g, t), A(g + 8, t) and B(t, g). The order of the four terms is not in the manual.
  as_warp(Operands{{&c0, &c1, &c2, &c3}, {a0, a1}, b}, [](auto of) {
    static const std::int64_t& backwards = variable("faulty mma_float64");
    for (int lane = 0; lane < 32; ++lane)
      for (int i = 0; i < 4; ++i)
        for (int term = 0; term < 4; ++term) {
          const int p = backwards != 0 ? 3 - term : term, column = lane % 4 * 2 + i % 2;
          *of(lane).c[i] = std::fma(of(lane / 4 * 4 + p).a[i / 2], of(column * 4 + p).b, *of(lane).c[i]);
        }
  });
}

void init_barrier(uint64_t* barrier, int arrivals) {
  require(shared_address(barrier) % 8 == 0, "an mbarrier is misaligned");
  barriers[shared_address(barrier)] = {arrivals, arrivals};
}

void publish_barriers(Site site) {
  for (auto& [address, barrier] : barriers) barrier.published = !site.removed;
}

void arrive(uint64_t* barrier, Site site) {
  if (!site.removed && barrier_at(barrier).arrive()) yield();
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

void copy_box(void* to, const CUtensorMap& opaque, int x, int y, int z, uint64_t* pointer) {
  const auto& map = reinterpret_cast<const TensorMap&>(opaque);
  Barrier& barrier = barrier_at(pointer);
  const uint32_t address = shared_address(to), bytes = map.box[0] * map.box[1] * map.box[2];
  require(barrier.published, "the copy engine may not see the mbarrier's initialisation");
  require(address % 128 == 0 && x % 16 == 0 && reinterpret_cast<std::uintptr_t>(&map) % 64 == 0, "TMA is misaligned");
  std::memset(shared_pointer(address, bytes), poison, bytes);
  postpone([=, &barrier] {
    for (uint32_t offset = 0; offset < bytes; offset += 16) {
      const uint64_t i = x + offset % map.box[0], j = y + offset / map.box[0] % map.box[1];
      const uint64_t l = z + offset / map.box[0] / map.box[1];
      const bool inside = i < map.sizes[0] && j < map.sizes[1] && l < map.sizes[2];
      const int present = inside ? std::min<uint64_t>(16, map.sizes[0] - i) : 0;
      const std::byte* from = map.data + (inside ? i + j * map.strides[0] + l * map.strides[1] : 0);
      require(is_allocated(from, present), "TMA reads outside an allocation");
      Copy{shared_pointer(swizzle(address + offset, map.swizzle_bytes), 16), from, 16, present}.complete();
    }
    barrier.bytes -= static_cast<int>(bytes);
    barrier.advance();
  });
}

void wgmma_fence(Site site) {
  if (!site.removed) as_warp(0, [](auto) { fenced[thread_number / 32] = true; });
}

void wgmma_commit() {
  as_warp(0, [](auto) { wgmmas[thread_number / 32].commit(); });
}

}  // namespace tilemul::internal::cuda::ptx
