#include "reference/layers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "reference/operators.hpp"

namespace tilemul::reference {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class Element>
Table tabulate(Index rows, Index columns, const Element& element) {
  Table table{rows, columns};
  for (Index i = 0; i < rows; ++i)
    for (Index j = 0; j < columns; ++j) table(i, j) = element(i, j);
  return table;
}

std::uint64_t wide(double integer) { return static_cast<std::int64_t>(integer); }

}  // namespace

Table Table::transposed() const {
  return tabulate(columns, rows, [&](Index i, Index j) { return (*this)(j, i); });
}
Table Table::block(Index row, Index column, Index height, Index width) const {
  return tabulate(height, width, [&](Index i, Index j) { return (*this)(row + i, column + j); });
}
Table Table::plus(double term) const {
  return tabulate(rows, columns, [&](Index i, Index j) { return (*this)(i, j) + term; });
}
Table Table::rounded(int32_t type) const {
  return tabulate(rows, columns, [&](Index i, Index j) { return decode(type, encode(type, (*this)(i, j))); });
}

Table float_product(const Table& x, const Table& w, float alpha, float beta, const Table& c) {
  return tabulate(x.rows, w.rows, [&](Index i, Index j) {
    float result = beta == 0 ? 0 : beta * static_cast<float>(c(i, j));
    for (Index run = 0; run < x.columns && alpha != 0; run += 256) {
      float s = 0;
      for (Index p = run; p < std::min(run + 256, x.columns); ++p)
        s = std::fma(static_cast<float>(x(i, p)), static_cast<float>(w(j, p)), s);
      result = std::fma(alpha, s, result);
    }
    return result;
  });
}

Table integer_product(const Table& x, const Table& w, Index alpha, Index beta, const Table& c) {
  return tabulate(x.rows, w.rows, [&](Index i, Index j) {
    std::uint64_t s = 0;
    for (Index p = 0; p < x.columns; ++p) s += wide(x(i, p)) * wide(w(j, p));
    return static_cast<std::int32_t>(alpha * s + (beta == 0 ? 0 : beta * wide(c(i, j))));
  });
}

Table Quantised::centred() const {
  return tabulate(q.rows, q.columns, [&](Index j, Index p) { return q(j, p) - zeros(j, p / group); });
}

Table Quantised::values() const {
  const Table integers = centred();
  return tabulate(q.rows, q.columns, [&](Index j, Index p) {
    return static_cast<float>(scales(j, p / group)) * static_cast<float>(static_cast<int>(integers(j, p)));
  });
}

Quantised quantise(const Table& w, int32_t type, Index group) {
  if (group == 0) group = std::max<Index>(w.columns, 1);
  const Index groups = (w.columns + group - 1) / group;
  const Format format = format_of(type);
  const auto clamped = [&](double q) { return std::clamp(q, format.lowest, format.highest); };
  Quantised result{group, {w.rows, w.columns}, {w.rows, groups}, {w.rows, groups}};
  for (Index j = 0; j < w.rows; ++j)
    for (Index g = 0; g < groups; ++g) {
      const Index end = std::min((g + 1) * group, w.columns);
      float least = 0;
      float greatest = 0;
      for (Index p = g * group; p < end; ++p) {
        least = std::min<float>(least, w(j, p));
        greatest = std::max<float>(greatest, w(j, p));
      }
      const auto h = static_cast<float>(format.highest);
      const float scale =
          type == TILEMUL_INT8 ? std::max(greatest, -least) / 127
          : type == TILEMUL_INT4
              ? (-least >= greatest ? least : greatest) / -8
              : std::bit_cast<float>((std::bit_cast<uint32_t>(greatest / h - least / h) + 255) / 256 * 256);
      result.scales(j, g) = scale;
      if (scale == 0) continue;
      if (format.lowest == 0) result.zeros(j, g) = clamped(std::rint(-least / scale));
      for (Index p = g * group; p < end; ++p)
        result.q(j, p) = clamped(std::rint(static_cast<float>(w(j, p)) / scale) + result.zeros(j, g));
    }
  return result;
}

Table quantised_product(const Table& x, bool holds_integers, const Quantised& w) {
  const Table centred = w.centred();
  Table c{x.rows, w.q.rows};
  for (Index i = 0; i < x.rows; ++i)
    for (Index p = 0; p < x.columns; p += w.group) {
      Table u = x.block(i, p, 1, std::min(w.group, x.columns - p));
      float d = 1;
      if (!holds_integers) {
        float m = 0;
        for (const double value : u.values) m = std::max<float>(m, std::isfinite(value) ? std::abs(value) : unbounded);
        d = std::isinf(m) ? static_cast<float>(not_a_number) : m / 127;
        for (double& value : u.values)
          value = m < 0x1p-120F || std::isinf(m) ? 0 : std::rint(static_cast<float>(value) * (127 / m));
      }
      const Table sums = integer_product(u, centred.block(0, p, c.columns, u.columns));
      for (Index j = 0; j < c.columns; ++j)
        c(i, j) = std::fma(static_cast<float>(w.scales(j, p / w.group)) * d, static_cast<float>(sums(0, j)),
                           static_cast<float>(c(i, j)));
    }
  return c;
}

Table finish(Table c, const Table& bias, int32_t activation, const Table& residual) {
  return tabulate(c.rows, c.columns, [&](Index i, Index j) {
    auto y = static_cast<float>(c(i, j));
    if (!bias.values.empty()) y += static_cast<float>(bias(0, j));
    y = apply(activation, y);
    return residual.values.empty() ? y : y + static_cast<float>(residual(i, j));
  });
}

}  // namespace tilemul::reference
