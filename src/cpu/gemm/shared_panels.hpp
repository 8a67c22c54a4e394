// The schedule of long products. C is cut into a region for each L3, and the threads of that cache, its crew, share the
// region's panels of B. Threads are not bound to CPUs, so crews form as they arrive.
#pragma once

#include "cpu/gemm/block.hpp"

namespace tilemul::internal::cpu {

class SharedPanels {
 public:
  /// The page-aligned memory that it needs.
  static Index bytes(const Plan& plan, Type type);

  SharedPanels(const Job& job, Byte* memory);

  /// One thread's part, with its own `buffer` for blocks of A. Any one thread would finish all the work.
  void work(int domain, Byte* buffer);

 private:
  class Region;

  Region* regions_;
  Index count_, seats_;
};

}  // namespace tilemul::internal::cpu
