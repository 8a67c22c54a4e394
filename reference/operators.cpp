#include "reference/operators.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/functions.hpp"
#include "core/sine.hpp"
#include "tilemul/operators.h"

namespace tilemul::reference {
namespace {

struct OneFloat {
  using Raw = float;
  using Word = std::uint32_t;
  using Wide = double;
  using WideWord = std::uint64_t;

  template <class To, class From>
  static To as(From from) {
    return std::bit_cast<To>(from);
  }
  static float all(float x) { return x; }
  static float fma(float a, float b, float c) { return std::fma(a, b, c); }
  static float shifted(float x, float n) { return as<float>(as<Word>(x) + (as<Word>(n) << 23)); }
};
using Functions = internal::Functions<OneFloat>;
using Row = std::vector<float>;

constexpr float infinity = HUGE_VALF;

Row row_of(const Table& table, Index i) {
  const auto first = table.values.begin() + i * table.columns;
  return {first, first + table.columns};
}

double total_of(const Row& terms, bool squares = false) {
  std::array<double, 16> s{};
  for (std::size_t p = 0; p < terms.size(); ++p) s[p % 16] += squares ? double{terms[p]} * terms[p] : terms[p];
  for (int h = 8; h > 0; h /= 2)
    for (int l = 0; l < h; ++l) s[l] += s[l + h];
  return s[0];
}

float greatest_of(const Row& row) {
  float most = -infinity;
  for (const float x : row) most = x > most ? x : most;
  return most + 0.0F;
}

struct Weighed {
  float greatest;
  Row weights;
  double total;

  explicit Weighed(const Row& scores) : greatest(greatest_of(scores)), weights(scores) {
    for (float& x : weights) x = Functions::weight(x - greatest);
    total = total_of(weights);
  }
  float factor() const { return static_cast<float>(1 / total); }
  float logarithm() const { return Functions::log(static_cast<float>(total)); }
};

}  // namespace

// The polynomials are themselves the definition. Tests of their own compare them with the C library's functions.
float apply(int32_t function, float x) {
  switch (function) {
    case TILEMUL_EXP: return Functions::exp(x);
    case TILEMUL_LOG: return Functions::log(x);
    case TILEMUL_TANH: return Functions::tanh(x);
    case TILEMUL_ERF: return Functions::erf(x);
    case TILEMUL_SIGMOID: return Functions::sigmoid(x);
    case TILEMUL_SIN: return static_cast<float>(internal::Sine<OneFloat>::of(x, 0, infinity));
    case TILEMUL_COS: return static_cast<float>(internal::Sine<OneFloat>::of(x, 0.5, infinity));
    default: return internal::Activations<OneFloat>::apply(static_cast<internal::Activation>(function), x);
  }
}

Table reduce(int32_t reduction, const Table& x) {
  Table y{x.rows, 1};
  for (Index i = 0; i < x.rows; ++i) {
    double total = total_of(row_of(x, i), reduction == TILEMUL_EUCLIDEAN_NORM);
    if (reduction == TILEMUL_EUCLIDEAN_NORM) total = std::sqrt(total);
    if (reduction == TILEMUL_MEAN) total /= static_cast<double>(x.columns);
    y(i, 0) = static_cast<float>(total);
  }
  return y;
}

Table softmax(const Table& x, bool logarithmic) {
  Table y = x;
  for (Index i = 0; i < x.rows; ++i) {
    const Weighed row(row_of(x, i));
    for (Index j = 0; j < x.columns; ++j)
      y(i, j) =
          logarithmic ? static_cast<float>(x(i, j)) - row.greatest - row.logarithm() : row.weights[j] * row.factor();
  }
  return y;
}

Table layer_norm(const Table& x, const Table& gains, const Table& biases, double epsilon) {
  Table y = x;
  const auto count = static_cast<double>(x.columns);
  const auto part = [](const Table& row, Index j, double absent) {
    return static_cast<float>(row.values.empty() ? absent : row(0, j));
  };
  for (Index i = 0; i < x.rows; ++i) {
    Row row = row_of(x, i);
    const auto mean = static_cast<float>(total_of(row) / count);
    for (float& value : row) value -= mean;
    const auto factor = static_cast<float>(1 / std::sqrt(total_of(row, true) / count + epsilon));
    for (Index j = 0; j < x.columns; ++j) y(i, j) = std::fma(row[j] * factor, part(gains, j, 1), part(biases, j, 0));
  }
  return y;
}

Table attention(const Table& q, const Table& k, const Table& v, const Table& mask, Index past, float scale) {
  Table y{q.rows, v.columns + 1};
  for (Index i = 0; i < q.rows; ++i) {
    Row terms = mask.values.empty() ? Row(k.rows) : row_of(mask, i);
    terms.resize(std::clamp<Index>(past + i + 1, 0, k.rows));
    const float most = greatest_of(terms);
    Row scores;
    Table values{0, v.columns};
    for (Index j = 0; j < std::ssize(terms); ++j) {
      const bool is_near = std::isnan(terms[j]) || terms[j] == most || terms[j] > most - 8192;
      if (terms[j] == -infinity || !is_near) continue;
      const Table score =
          float_product(q.block(i, 0, 1, q.columns), k.block(j, 0, 1, k.columns), scale, 1, {1, 1, {terms[j]}});
      scores.push_back(static_cast<float>(score(0, 0)));
      for (Index d = 0; d < v.columns; ++d) values.values.push_back(v(j, d));
      ++values.rows;
    }
    const Weighed row(scores);
    const Table sums = float_product({1, values.rows, {row.weights.begin(), row.weights.end()}}, values.transposed());
    for (Index d = 0; d < v.columns && values.rows > 0; ++d) y(i, d) = static_cast<float>(sums(0, d)) * row.factor();
    y(i, v.columns) = row.logarithm() + row.greatest;
  }
  return y;
}

}  // namespace tilemul::reference
