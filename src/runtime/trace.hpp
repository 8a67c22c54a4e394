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

/// A checked call, as `batch` products of an m x k and a k x n matrix.
struct TracedCall {
  std::array<const char*, 3> name;  // in pieces
  std::array<char, 4> flags;
  bool row_major;
  Type type;
  Index m, n, k;
  int halves;  // of the arithmetic of a full product; a triangle has one
  Index batch;
};

/// For libtilemul_mpi alone. With a `start` of 0, stops recording this thread's calls, and returns the time. With that
/// time, resumes, and records `call`, if there is one, as lasting since then.
extern "C" [[gnu::visibility("default")]] std::int64_t tilemul_private_trace(const TracedCall* call,
                                                                             std::int64_t start);

/// Records a call as lasting for this object's life. Made without one, it does nothing.
class Trace {
 public:
  Trace() : start_(0) {}
  explicit Trace(const TracedCall& call) : call_(call), start_(now()) {}
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  [[gnu::always_inline]] ~Trace() {
    if (start_ != 0) record(TracedCall(call_), start_);  // the copy lets an idle Trace vanish
  }

 private:
  friend std::int64_t tilemul_private_trace(const TracedCall* call, std::int64_t start);

  static std::int64_t now();  // in nanoseconds
  static void record(const TracedCall& call, std::int64_t start);

  TracedCall call_;
  std::int64_t start_;
};

}  // namespace tilemul::internal
