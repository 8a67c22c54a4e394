// Attention, and the functions of rows.
#include "reference/operators.hpp"

#include <cmath>
#include <random>

#include "products.hpp"
#include "tilemul/operators.hpp"

namespace tilemul::selftest {
namespace {

using reference::Table;
using Floats = std::vector<float>;

/// Multiples of 2^-12, from `least` to 16 more.
Table seeded(Index rows, Index columns, double least = -8) {
  std::mt19937 random(rows * columns);
  Table table{rows, columns};
  for (double& value : table.values) value = least + static_cast<double>(random() % 65536) / 4096;
  return table;
}

Floats floats_of(const Table& table) { return {table.values.begin(), table.values.end()}; }

/// `call(x, y, options)` writes what `expected(x)` gives.
Product of_rows(const std::string& name, Index y_columns, const auto& call, const auto& expected) {
  static constexpr Index rows = 37, columns = 531;
  const double least = name == "log" ? 0x1p-12 : -8;
  const auto compute = [=](int threads) {
    const Floats x = floats_of(seeded(rows, columns, least));
    const Index width = y_columns > 0 ? y_columns : columns;
    Floats y(rows * width);
    const tilemul_options options = detail::raw(Options{.threads = threads});
    detail::check(call(&row_major(x.data(), rows, columns).raw(), &row_major(y.data(), rows, width).raw(), &options));
    return bytes_of(y);
  };
  return {name, compute, [=] { return bytes_of(floats_of(expected(seeded(rows, columns, least)))); }};
}

/// Causal, after more than a run of keys, of which the mask hides the first few.
Product attention_of(Index queries) {
  static constexpr Index keys = 300, depth = 16, padding = 7;
  static constexpr float scale = 0x1p-6F;
  const auto mask = [](Index rows) {
    Table table{rows, keys};
    for (Index i = 0; i < rows * keys; ++i) table.values[i] = i % keys < padding ? -HUGE_VAL : 0;
    return table;
  };
  const auto compute = [=](int threads) {
    const Floats q = floats_of(seeded(queries, depth)), k = floats_of(seeded(keys, depth)), hidden = floats_of(mask(1));
    const Floats v = floats_of(seeded(keys, depth, -3));
    Floats y(q.size());
    attention(nchw(q.data(), 1, 1, queries, depth), nchw(k.data(), 1, 1, keys, depth),
              nchw(v.data(), 1, 1, keys, depth), nchw(y.data(), 1, 1, queries, depth),
              {.causal = true, .scale = scale, .mask = nchw(hidden.data(), 1, 1, 1, keys)}, {.threads = threads});
    return bytes_of(y);
  };
  const auto expected = [=] {
    const Table y = reference::attention(seeded(queries, depth), seeded(keys, depth), seeded(keys, depth, -3),
                                         mask(queries), keys - queries, scale);
    return bytes_of(floats_of(y.block(0, 0, queries, depth)));
  };
  return {"attention " + std::to_string(queries) + " " + std::to_string(keys), compute, expected};
}

}  // namespace

std::vector<Product> operators() {
  std::vector<Product> all = {attention_of(1), attention_of(50)};
  int32_t function = TILEMUL_EXP;
  for (const char* name : {"exp", "log", "tanh", "erf", "sigmoid", "sin", "cos"}) {
    const auto expected = [=](Table x) {
      for (double& value : x.values) value = reference::apply(function, static_cast<float>(value));
      return x;
    };
    all.push_back(of_rows(name, 0, std::bind_front(tilemul_apply, function++), expected));
  }
  static constexpr tilemul_normalising plain = {sizeof(plain), 1e-5, nullptr, nullptr, nullptr, nullptr};
  const auto normalise = [](auto* x, auto* y, auto* options) { return tilemul_layer_norm(x, &plain, y, options); };
  all.push_back(
      of_rows("layer norm", 0, normalise, [](const Table& x) { return reference::layer_norm(x, {}, {}, 1e-5); }));
  all.push_back(of_rows("softmax", 0, tilemul_softmax, [](const Table& x) { return reference::softmax(x, false); }));
  all.push_back(of_rows("mean", 1, std::bind_front(tilemul_reduce, TILEMUL_MEAN),
                        std::bind_front(reference::reduce, TILEMUL_MEAN)));
  return all;
}

}  // namespace tilemul::selftest
