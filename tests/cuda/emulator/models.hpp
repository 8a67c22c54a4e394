// What the models of the instructions share.
#pragma once

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>
#include <vector>

#include "cuda/kernels/ptx.cuh"

namespace emulator {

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

inline bool is_integer(Format format) { return format >= Format::s8s8; }
inline int element_bytes(Format format) { return is_integer(format) ? 1 : format == Format::tf32 ? 4 : 2; }

inline double decode(Format format, bool of_a, const std::byte* element) {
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
inline Matrices matrices;

/// A warp-wide instruction. `perform` gets a function from a lane to its operands.
template <class Operands, class Perform>
void as_warp(Operands operands, Perform /*perform*/) {
  converge(
      [](void* const* lanes) {
        Perform{}([=](int lane) -> Operands& { return *static_cast<Operands*>(lanes[lane]); });
      },
      &operands);
}

}  // namespace emulator
