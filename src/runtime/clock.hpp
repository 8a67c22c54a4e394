#pragma once

#include <chrono>

namespace tilemul::internal {

/// In seconds, from some moment.
inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace tilemul::internal
