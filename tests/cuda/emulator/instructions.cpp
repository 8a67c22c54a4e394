// The PTX instructions that Ampere has, after the formulas of NVIDIA's "Parallel Thread Execution ISA". Nothing here
// knows a kernel.
//
// Whatever is asynchronous spoils its destination at once and completes at the last moment that the manual allows.
#include <map>

#include "models.hpp"

namespace emulator {
namespace {

Groups<Copy> copies[most_threads];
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
}

bool is_removed(const char* file, int line) {
  static std::map<std::pair<const char*, int>, std::int64_t> numbers;
  static std::int64_t &count = variable("barriers"), &removed = variable("removed barrier");
  std::int64_t& number = numbers[{file, line}];
  if (number == 0) variable(std::strrchr(file, '/') + 1 + (':' + std::to_string(line))) = number = ++count;
  return number == removed;
}

void copy_async(uint32_t to, const void* from, int size, int bytes) {
  require_earlier_kernels_ended();
  require(to % size == 0 && reinterpret_cast<std::uintptr_t>(from) % size == 0, "cp.async is misaligned");
  require(bytes >= 0 && bytes <= size && (bytes == 0 || is_allocated(from, bytes)),
          "cp.async reads outside an allocation");
  std::byte* destination = shared_pointer(to, size);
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

}  // namespace tilemul::internal::cuda::ptx
