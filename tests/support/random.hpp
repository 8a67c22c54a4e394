// A seeded generator that gives the same sequence with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace tilemul::test {

using Index = std::int64_t;

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// Both ends are included.
  Index between(Index low, Index high) { return low + static_cast<Index>(next() % (high - low + 1)); }
  bool one_in(Index n) { return between(1, n) == 1; }
  double sign() { return one_in(2) ? 1 : -1; }

  /// In [-1, 1), with every bit of the significand in use.
  double real() { return static_cast<double>(static_cast<std::int64_t>(next())) * 0x1p-63; }

  template <class Range>
  auto pick(const Range& choices) {
    return std::begin(choices)[between(0, std::ssize(choices) - 1)];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick<std::initializer_list<T>>(choices);
  }

 private:
  std::uint64_t state_;
};

}  // namespace tilemul::test
