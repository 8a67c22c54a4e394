// A product that is planned once and run many times: on a batch, or through the API's plans.
#pragma once

#include "cpu/gemm/limits.hpp"
#include "cpu/gemm/plan.hpp"

namespace tilemul::internal::cpu {

/// Whole products are the cheapest way to share a batch, if there are enough of them.
inline bool shares_whole_products(Index count, int threads) {
  return count % threads == 0 || count >= limits::batch_items_each * threads;
}

class Prepared {
 public:
  /// The problem's data pointers are not used.
  Prepared(const Problem& problem, Index count);

  void run(const Batch& batch, const void* a, const void* b, const void* c) const;

  /// One product, on the threads that the batch leaves it.
  [[gnu::always_inline]] void run_one(const Byte* a, const Byte* b, Byte* c) const {
    if (transposed_) std::swap(a, b);
    if (step_count_ == 1) return steps_[0].tile(steps_[0].call, a, b, c);
    run_oriented(a, b, c);
  }

  /// As it is computed.
  const Problem& problem() const { return problem_; }
  const Plan& plan() const { return plan_; }
  int batch_threads() const { return batch_threads_; }

 private:
  /// One call of a tile, and where it starts in each operand.
  struct Step {
    TileFunction tile;
    TileCall call;
    Index a, b, c;
  };
  static constexpr int most_steps = 6;

  void plan_small();
  void run_oriented(const Byte* a, const Byte* b, Byte* c) const;
  void run_items(const Batch& batch, Range items, const void* a, const void* b, const void* c) const;

  bool planned_ = false, transposed_ = false;
  int step_count_ = 0;  // 0 unless the steps are the whole product
  Step steps_[most_steps];
  Problem problem_;
  Plan plan_;
  int batch_threads_ = 1;
};

}  // namespace tilemul::internal::cpu
