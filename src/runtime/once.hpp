#pragma once

#include <pthread.h>

#include <atomic>
#include <type_traits>

namespace tilemul::internal {

/// The value of `make()`, computed at first use. Unlike a local static, it cannot hang a child that was forked while
/// another thread computed it, and it is never destroyed, so static destructors may still multiply.
template <auto make>
class Once {
 public:
  using Value = decltype(make());
  static_assert(std::is_trivially_destructible_v<Value>);

  static const Value& get() {
    if (!ready()) [[unlikely]] {
      pthread_once(&control_, [] {
        value_ = make();
        ready_.store(true, std::memory_order_release);
      });
    }
    return value_;
  }

  static bool ready() { return ready_.load(std::memory_order_acquire); }

 private:
  static inline constinit pthread_once_t control_ = PTHREAD_ONCE_INIT;
  static inline constinit std::atomic<bool> ready_ = false;
  static inline constinit Value value_{};
};

}  // namespace tilemul::internal
