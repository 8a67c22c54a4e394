// The schedule, in simulated time.
#include "device/schedule.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "spec.hpp"

namespace tilemul::test {
namespace {

using internal::Range;
using internal::device::Cost;
using internal::device::Schedule;

struct Lane {
  Cost believed, real;
  double dies_at = INFINITY;
};

struct Outcome {
  double end = 0;
  std::vector<Index> done;  // by each lane
  Index lost = 0;           // in the hands of lanes that died
};

/// Each piece of work takes up to 5% more or less than its cost.
Outcome simulate(Index units, const std::vector<Lane>& lanes, bool everyone, Random& random) {
  std::vector<Cost> costs(lanes.size());
  std::ranges::transform(lanes, costs.begin(), &Lane::believed);
  Schedule schedule(units, costs, everyone);
  const auto end_of = [&](int i, double start) {
    const auto size = static_cast<double>(schedule.work(i).size());
    return size == 0 ? INFINITY : start + size * lanes[i].real.unit * (1 + 0.05 * random.real());
  };
  std::vector<double> ends(lanes.size());
  for (int i = 0; i < std::ssize(lanes); ++i) ends[i] = end_of(i, lanes[i].real.start);

  Outcome outcome{0, std::vector<Index>(lanes.size())};
  std::vector<int> times_taken(units);
  for (auto next = std::ranges::min_element(ends); std::isfinite(*next); next = std::ranges::min_element(ends)) {
    const int i = static_cast<int>(next - ends.begin());
    const Range work = schedule.work(i);
    for (Index unit = work.begin; unit < work.end; ++unit) ++times_taken[unit];
    const bool dies = (outcome.end = *next) > lanes[i].dies_at;
    (dies ? outcome.lost : outcome.done[i]) += work.size();
    dies ? schedule.retire(i) : schedule.advance(i, outcome.end);
    *next = end_of(i, outcome.end);
  }
  EXPECT_EQ(times_taken, std::vector<int>(units, 1));
  return outcome;
}

/// Were the work infinitely divisible, and every speed known.
double ideal_end(Index units, const std::vector<Lane>& lanes) {
  double rate = 0;
  auto work = static_cast<double>(units);
  for (const Lane& lane : lanes) {
    rate += 1 / lane.real.unit;
    work += lane.real.start / lane.real.unit;
  }
  return work / rate;
}

TEST(Schedule, EndsWithinATenthOfTheIdealOnLanesOfUnequalAndMisjudgedSpeed) {
  Random random = seeded(70);
  double worst = 0, sum = 0;
  constexpr int trials = 2000;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<Lane> lanes(random.between(2, 5));
    for (Lane& lane : lanes) {
      lane.real = {0.5 + 0.5 * random.real(), std::pow(10, 1 + random.real())};  // speeds up to 100 times apart
      lane.believed = {lane.real.start, lane.real.unit * std::pow(2, random.real())};
    }
    const Index units = random.between(128, 512);  // 8192 columns and more
    const double excess = simulate(units, lanes, false, random).end / ideal_end(units, lanes) - 1;
    worst = std::max(worst, excess);
    sum += excess;
  }
  std::printf("past the ideal: %.1f%% on average, %.1f%% at worst\n", 100 * sum / trials, 100 * worst);
  EXPECT_LT(worst, 0.10);
}

TEST(Schedule, LeavesOutALaneThatWouldOnlyDelayUnlessEveryoneIsNamed) {
  Random random = seeded(71);
  const std::vector<Lane> lanes{{{0, 1}, {0, 1}}, {{50, 0.1}, {50, 0.1}}, {{0, 90}, {0, 90}}};
  EXPECT_EQ(simulate(32, lanes, false, random).done, (std::vector<Index>{32, 0, 0}));
  EXPECT_EQ(simulate(32, lanes, true, random).done, (std::vector<Index>{30, 1, 1}));
}

TEST(Schedule, OthersTakeOverWhatWaitedForALaneThatDied) {
  Random random = seeded(72);
  const Outcome outcome = simulate(200, {{{0, 1}, {0, 1}}, {{0, 1}, {0, 1}, 5}}, false, random);
  EXPECT_EQ(outcome.lost, 13);
  EXPECT_EQ(outcome.done[0], 187);
}

}  // namespace
}  // namespace tilemul::test
