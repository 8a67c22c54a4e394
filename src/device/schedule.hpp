// Sharing equal units of work among lanes of unequal, and badly known, speed. It is plain data and reads no clock, so
// tests run it in simulated time.
//
// Each lane starts with a range of its own, sized so that all would end together. It takes half of its fair share at a
// time, which measures its real speed while there is still work to move; and once its range is used up, it steals from
// the end of the one that is furthest behind.
#pragma once

#include <array>
#include <span>

#include "core/range.hpp"

namespace tilemul::internal::device {

/// In seconds.
struct Cost {
  double start = 0, unit = 1;
};

class Schedule {
 public:
  static constexpr int most_lanes = 32;

  /// With `everyone`, even a lane that will not help gets a unit, while they last. Time starts at 0.
  Schedule(Index units, std::span<const Cost> costs, bool everyone);

  /// What a lane is working on. Its first work is reserved from the start; when it has none, it is done.
  Range work(int lane) const { return lanes_[lane].work; }

  /// What is meant for a lane, but not begun.
  Range waiting(int lane) const { return lanes_[lane].waiting; }

  /// The lane has completed its work, and gets more if that helps.
  void advance(int lane, double now);

  /// The lane stops. What was waiting for it goes to those that still work, if any do.
  void retire(int lane) { lanes_[lane].work = {}; }

 private:
  struct Lane {
    Cost cost;
    Range work, waiting;
    double began = 0;
  };
  using Shares = std::array<Index, most_lanes>;

  Shares divide(Index units, const std::array<Cost, most_lanes>& costs) const;

  std::array<Lane, most_lanes> lanes_{};
  int count_;
};

}  // namespace tilemul::internal::device
