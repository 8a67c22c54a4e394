// Logging calls for TILEMUL_VERBOSE, and counting them for `tilemul run --report`.
#pragma once

#include <array>
#include <cstdint>

#include "core/type.hpp"
#include "runtime/once.hpp"

namespace tilemul::internal {

/// Whether anyone wants to hear of calls. It never changes.
bool is_traced();
inline bool tracing() { return Once<is_traced>::get(); }

/// What a call does, for the trace. The count of operations wraps for sizes that no memory holds.
struct Work {
  std::array<Index, 3> sizes{};  // -1 where the routine has none
  std::uint64_t flops = 0;       // were the type real
  Index batch = 1;
};

/// `batch` products, which each do `halves` / 2 of the arithmetic of an m x k by a k x n matrix.
constexpr Work product_work(Index m, Index n, Index k, int halves = 2, Index batch = 1) {
  return {{m, n, k}, std::uint64_t{1} * m * n * k * halves * batch, batch};
}
constexpr Work vector_work(Index n, int flops_each) { return {{n, -1, -1}, std::uint64_t{1} * n * flops_each}; }
constexpr Work band_work(Index m, Index n, Index diagonals) {
  return {{m, n, diagonals}, std::uint64_t{2} * std::min(m, n) * std::min(diagonals, std::max(m, n))};
}
constexpr Work factor_work(Index n, int thirds) { return {{n, n, -1}, std::uint64_t{1} * n * n * n * thirds / 3}; }

/// A checked call.
struct TracedCall {
  std::array<const char*, 3> name;  // in pieces, which never change
  std::array<char, 4> flags;
  bool row_major = false;
  Type type{};
  Work work{};
};

struct CallShape;
CallShape shape_of(const TracedCall& call);

/// Only while `tracing()`. Returns the time for `record`, or 0 if the call needs nothing more: most short calls are
/// counted here, and not timed.
std::int64_t begin_trace(const TracedCall& call);
void record(const TracedCall& call, std::int64_t start);

/// Counts a product's operations for a device, if there is to be a report.
void record_on_device(const char* name, const char* model, std::uint64_t flops);

/// The same as `begin_trace` for a call of our own APIs, which also enters the log of `tilemul check`. `operands` is
/// their digest, or 0.
std::int64_t begin_own_trace(const TracedCall& call, std::uint64_t operands);

/// For libtilemul_mpi alone. With a `start` of 0, stops recording this thread's calls, and returns the time. With that
/// time, resumes, and records `call`, if there is one, as lasting since then.
extern "C" [[gnu::visibility("default")]] std::int64_t tilemul_private_trace(const TracedCall* call,
                                                                             std::int64_t start);

/// Records a call as lasting for this object's life. Made without one, it does nothing.
class Trace {
 public:
  Trace() : start_(0) {}
  Trace(const TracedCall& call, std::uint64_t operands) : call_(call), start_(begin_own_trace(call, operands)) {}
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  [[gnu::always_inline]] ~Trace() {
    if (start_ != 0) record(TracedCall(call_), start_);  // the copy lets an idle Trace vanish
  }

 private:
  TracedCall call_;
  std::int64_t start_;
};

}  // namespace tilemul::internal
