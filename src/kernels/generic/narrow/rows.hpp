// The row kernels; kernels/rows.hpp has their contract.
#pragma once

#include "core/sine.hpp"
#include "kernels/generic/narrow/convert.hpp"

namespace tilemul::internal {

template <class L>
class RowSteps {
  using Raw = typename L::Raw;
  using Word = typename L::Word;
  using Wide = typename L::Wide;
  using Of = Functions<L>;

 public:
  static constexpr RowKernels kernels() { return {apply, add_up, weigh, adjust, survey}; }

 private:
  static constexpr float infinity = __builtin_inff();
  static constexpr int step_vectors = total_lanes / L::lanes;

  [[gnu::flatten]] static void apply(Function function, const Byte* from, Byte* to, Index count) {
    if (from == to) pad(to, count, 1);
    const auto each = [&](const auto& change) __attribute__((always_inline)) {
      for (Index at = 0; at < count * L::element; at += L::bytes) L::store(to + at, change(L::load(from + at)));
    };
    switch (function) {
      case Function::exp: return each([](Raw x) { return Of::exp(x); });
      case Function::log: return each([](Raw x) { return Of::log(x); });
      case Function::tanh: return each([](Raw x) { return Of::tanh(x); });
      case Function::erf: return each([](Raw x) { return Of::erf(x); });
      case Function::sigmoid: return each([](Raw x) { return Of::sigmoid(x); });
      case Function::sin: return sines(from, to, count, 0);
      case Function::cos: return sines(from, to, count, 0.5);
    }
    switch (static_cast<Activation>(function)) {
      case Activation::identity: return each([](Raw x) { return x; });
      case Activation::relu: return each([](Raw x) { return Activations<L>::relu(x); });
      case Activation::gelu: return each([](Raw x) { return Activations<L>::gelu(x); });
      case Activation::gelu_tanh: return each([](Raw x) { return Activations<L>::gelu_tanh(x); });
      case Activation::silu: return each([](Raw x) { return Activations<L>::silu(x); });
    }
  }

  [[gnu::noinline, gnu::flatten]] static void sines(const Byte* from, Byte* to, Index count, double phase) {
    const float largest = Convert<L>::largest(from, count, 0);
    for (Index at = 0; at < count * L::element; at += L::bytes / 2)
      L::put(to + at,
             __builtin_convertvector(Sine<L>::of(L::load_wide(from + at), phase, largest), typename L::Narrowed));
  }

  [[gnu::flatten]] static void add_up(Byte* values, Index count, bool squares, Totals& totals) {
    pad(values, count, 0);
    if (squares) return add_terms(values, count, totals, [](Wide x) { return x * x; });
    add_terms(values, count, totals, [](Wide x) { return x; });
  }

  [[gnu::flatten]] static float weigh(Byte* values, Index count, Byte* weights, Totals& totals) {
    const Index bytes = pad(values, count, -infinity);
    const Raw most = greatest(values, bytes);
#pragma GCC unroll 2
    for (Index at = 0; at < bytes; at += L::bytes) L::store(weights + at, Of::weight(L::load(values + at) - most));
    add_terms(weights, count, totals, [](Wide x) { return x; });
    return most[0] + 0.0F;  // whichever zero came first
  }

  [[gnu::flatten]] static void adjust(Byte* values, Index count, float shift, float factor, const Byte* gains,
                                      const Byte* biases) {
    if (gains == nullptr) return L::each(values, count, [&](Raw x, Index) { return (x - shift) * factor; });
    L::each(values, count,
            [&](Raw x, Index at) { return L::fma((x - shift) * factor, L::load(gains + at), L::load(biases + at)); });
  }

  [[gnu::flatten]] static Visible survey(Byte* mask, Index count, bool flags) {
    if (flags)
      L::template each<Word>(mask, count, [](Word flag, Index) { return flag != 0 ? Raw{} : L::all(-infinity); });
    const float most = greatest(mask, pad(mask, count, -infinity))[0];
    // Rounding may swallow the gap, but the greatest must stay visible.
    const float hidden = most - hiding_gap < most ? most - hiding_gap : most > 0 ? -infinity : most * 1.000001F;
    const auto max = [](Word a, Word b) { return a > b ? a : b; };
    Word ends = __builtin_convertvector(L::generate([](int i) { return static_cast<float>(i + 1); }), Word);
    Word first_inverted{}, end{}, seen{};
    for (Index at = 0; at < count * L::element; at += L::bytes, ends += L::lanes) {
      const Word sees = ~L::template as<Word>(L::load(mask + at) <= hidden);
      first_inverted = max(first_inverted, ~ends & sees);
      end = max(end, ends & sees);
      seen -= sees;
    }
    if (L::total(seen) == 0) return {{}, 0, hidden};
    return {{~L::reduce(first_inverted, max)[0] - 1, L::reduce(end, max)[0]}, L::total(seen), hidden};
  }

  /// Fills the padding, and returns the bytes of the row with it.
  [[gnu::always_inline]] static Index pad(Byte* values, Index count, float rest) {
    const Index bytes = (count + total_lanes - 1) / total_lanes * total_lanes * L::element;
    L::pad(values, count, L::all(rest));
    for (Index at = (count + L::lanes - 1) / L::lanes * L::bytes; at < bytes; at += L::bytes)
      L::store(values + at, L::all(rest));
    return bytes;
  }

  /// In every lane. It passes over NaN.
  [[gnu::always_inline]] static Raw greatest(const Byte* values, Index bytes) {
    const auto max = [](Raw a, Raw b) { return a > b ? a : b; };
    Raw most[step_vectors];
    for (Raw& one : most) one = L::all(-infinity);
    for (Index at = 0; at < bytes; at += step_vectors * L::bytes)
#pragma GCC unroll 4
      for (int v = 0; v < step_vectors; ++v) most[v] = max(L::load(values + at + v * L::bytes), most[v]);
#pragma GCC unroll 4
    for (int v = 1; v < step_vectors; ++v) most[0] = max(most[0], most[v]);
    return L::reduce(most[0], max);
  }

  template <class Term>
  [[gnu::always_inline]] static void add_terms(const Byte* values, Index count, Totals& totals, const Term& term) {
    Wide sums[2 * step_vectors];
#pragma GCC unroll 8
    for (int v = 0; v < 2 * step_vectors; ++v) sums[v] = L::template get<Wide>(bytes_of(totals) + v * L::bytes);
    for (const Byte* at = values; at < values + count * L::element; at += total_lanes * L::element)
#pragma GCC unroll 8
      for (int v = 0; v < 2 * step_vectors; ++v) sums[v] += term(L::load_wide(at + v * L::bytes / 2));
#pragma GCC unroll 8
    for (int v = 0; v < 2 * step_vectors; ++v) L::put(bytes_of(totals) + v * L::bytes, sums[v]);
  }

  [[gnu::always_inline]] static Byte* bytes_of(Totals& totals) { return reinterpret_cast<Byte*>(totals.lanes); }
};

}  // namespace tilemul::internal
