// Indices, and ways to cut them.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tilemul::internal {

using Index = std::int64_t;

/// Sums over k restart after this many terms. The results' bits depend on it: see docs/internals/arithmetic.md.
inline constexpr Index run_length = 256;

constexpr Index ceil_div(Index size, Index unit) { return (size + unit - 1) / unit; }
constexpr Index round_up(Index size, Index unit) { return ceil_div(size, unit) * unit; }
constexpr Index round_down(Index size, Index unit) { return size / unit * unit; }

/// The smallest multiple of `unit` that cuts `size` into as few pieces as `most` does, so that the last is no stub.
constexpr Index even_piece(Index size, Index most, Index unit = 1) {
  return round_up(ceil_div(size, ceil_div(size, std::max(unit, round_down(most, unit)))), unit);
}

struct Range {
  Index begin = 0, end = 0;

  constexpr Index size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
};

[[gnu::always_inline]] constexpr Range overlap(Range one, Range other) {
  return {one.begin > other.begin ? one.begin : other.begin, one.end < other.end ? one.end : other.end};
}

/// Piece `index` of [0, size), cut every `step`.
constexpr Range piece(Index size, Index step, Index index) {
  return {std::min(size, index * step), std::min(size, (index + 1) * step)};
}

/// Part `index` of [0, size), cut into `parts` nearly equal ones at multiples of `unit`.
constexpr Range part(Index size, Index parts, Index index, Index unit = 1) {
  const Index units = ceil_div(size, unit);
  return {std::min(size, units * index / parts * unit), std::min(size, units * (index + 1) / parts * unit)};
}

/// The pieces of a range, for a range-based loop.
struct Split {
  Index at, stop, step;

  constexpr Split begin() const { return *this; }
  constexpr Index end() const { return stop; }
  constexpr bool operator!=(Index last) const { return at < last; }
  constexpr void operator++() { at += step; }
  constexpr Range operator*() const { return {at, std::min(stop, at + step)}; }
};

constexpr Split split(Range range, Index step) { return {range.begin, range.end, step}; }
constexpr Split split(Index size, Index step) { return {0, size, step}; }

}  // namespace tilemul::internal
