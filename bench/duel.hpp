// tilemul against one peer, in one process.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "bench/check.hpp"
#include "bench/timer.hpp"

namespace tilemul::cli {

template <class T>
void require_product(const View<T>& a, const View<T>& b, const View<T>& c) {
  Residual<T> residual(c.rows(), c.columns(), {});
  residual.add(1, a, b);
  residual.add(-1, c);
  if (!residual.vanishes()) throw std::runtime_error("a result is wrong");
}

/// The seconds of each side's fastest call.
struct Duel {
  double ours = INFINITY, theirs = INFINITY;

  double ratio() const { return theirs / ours; }
};

/// Each side is a loop, as Timer takes it.
Duel duel(const auto& ours, const auto& theirs, int rounds, double turn_seconds) {
  Timer our_timer, their_timer;
  Duel best;
  for (int round = 0; round < rounds; ++round) {
    best.ours = std::min(best.ours, our_timer.seconds_per_call(ours, turn_seconds));
    // One turn is enough to place a library that is far behind, and slow to time.
    if (round == 0 || best.ratio() < 4 || best.theirs < 0.01)
      best.theirs = std::min(best.theirs, their_timer.seconds_per_call(theirs, turn_seconds));
  }
  return best;
}

}  // namespace tilemul::cli
