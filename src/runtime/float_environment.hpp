#pragma once

#include <cfenv>

namespace tilemul::internal {

/// While it lives, the thread's floating-point flags and modes are ours to change. Then it gets its own back.
class BorrowedEnvironment {
 public:
  /// Clears the flags and keeps the modes, but nothing traps.
  BorrowedEnvironment() { std::feholdexcept(&own_); }
  explicit BorrowedEnvironment(const std::fenv_t* meanwhile) : BorrowedEnvironment() { std::fesetenv(meanwhile); }
  BorrowedEnvironment(const BorrowedEnvironment&) = delete;
  BorrowedEnvironment& operator=(const BorrowedEnvironment&) = delete;
  ~BorrowedEnvironment() { std::fesetenv(&own_); }

 private:
  std::fenv_t own_{};
};

}  // namespace tilemul::internal
