#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "common/stopwatch.hpp"

namespace tilemul::cli {

/// Times bursts of calls, each long enough to hide the clock. It remembers that length for the next turn.
class Timer {
 public:
  /// `loop(n)` makes n calls. The fastest burst counts, since noise only ever adds time.
  template <class Loop>
  double seconds_per_call(const Loop& loop, double budget) {
    const double shortest_burst = std::min(1e-3, budget / 4);
    double best = INFINITY;
    int bursts = 0;
    // The first burst meets cold caches, which matters unless it is very long.
    for (double spent = 0; spent < budget || bursts < (best < 0.1 ? 2 : 1);) {
      const Stopwatch burst;
      loop(calls_);
      const double seconds = burst.seconds();
      spent += seconds;
      if (seconds < shortest_burst) {
        calls_ *= 2;
      } else {
        best = std::min(best, seconds / static_cast<double>(calls_));
        ++bursts;
      }
    }
    return best;
  }

 private:
  std::int64_t calls_ = 1;
};

}  // namespace tilemul::cli
