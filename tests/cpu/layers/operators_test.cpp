// Attention, softmax, norms, sums and functions, and layers on weights that are not packed.
#include "reference/operators.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "matchers.hpp"
#include "tilemul/operators.h"
#include "trial.hpp"

namespace tilemul::test {
namespace {

Array random_floats(Random& random, const Shape& shape, Values values = Values::ordinary) {
  const int32_t type = random.pick(float_types);
  return Array::input(random, type, shape, source_of(random, type, values));
}

/// Whether a call succeeds, and writes `expected` rounded to Y's type.
testing::AssertionResult writes(const Array& y, const Table& expected, const std::function<tilemul_status()>& call) {
  tilemul_status status = TILEMUL_OK;
  const std::string found = y.difference(expected.rounded(y.tensor.type), [&] { status = call(); });
  return passes(status == TILEMUL_OK ? found : tilemul_last_error());
}

/// The matrix of one head of a tensor. An axis of one element repeats it.
Table head_of(const Table& all, const Shape& has, Index sequence, Index head, Index rows, Index columns) {
  Table matrix{rows, columns};
  for (Index i = 0; i < rows; ++i)
    for (Index j = 0; j < columns; ++j)
      matrix(i, j) = all(sequence % has[0], (head % has[1] * has[2] + i % has[2]) * has[3] + j % has[3]);
  return matrix;
}

/// Padding on both sides, a gap that all queries share, a sliding window, or scattered keys.
Table random_mask(Random& random, const Shape& shape, double hidden, bool flags) {
  Table mask{shape[0], shape[1] * shape[2] * shape[3]};
  const Index keys = shape[3];
  const Index kind = random.between(0, 3);
  for (Index s = 0; s < shape[0]; ++s) {
    const Index first = random.between(0, keys / 3), end = keys - random.between(0, keys / 8),
                gap = random.between(0, keys);
    for (Index at = 0; at < mask.columns; ++at) {
      const Index key = at % keys, query = at / keys % shape[2];
      const bool sees = key >= first && key < end && (kind != 1 || key < gap || key > gap + 5) &&
                        (kind != 2 || key >= first + query) && (kind != 3 || random.between(0, 4) > 0);
      mask(s, at) = flags ? double(sees) : sees ? double(random.between(-4, 0)) / 2 : hidden;
    }
  }
  return mask;
}

TEST(Attention, HasTheBitsOfItsProgramUnderAnyMaskTypesStridesAndThreads) {
  Random random = seeded(640);
  for (int round = 0; round < rounds(150); ++round) {
    const Index sequences = random.between(1, 2), key_heads = random.between(1, 2), group = random.pick({1, 1, 3});
    const bool is_long = round % 4 == 0;
    const Index queries = is_long ? random.pick({1, 7}) : random.pick({1, 2, 19, 37}), heads = key_heads * group;
    const Index keys = is_long ? random.between(400, 600) : random.between(0, 40);
    const Index depth = random.pick({0, 1, 5, 16}), value_depth = random.pick({1, 7, 16, 33});
    const Shape shapes[] = {
        {sequences, heads, queries, depth},
        {sequences, key_heads, keys, depth},
        {sequences, key_heads, keys, value_depth},
        {random.pick({Index{1}, sequences}), random.pick({Index{1}, heads}), random.pick({Index{1}, queries}), keys}};
    const Array q = random_floats(random, shapes[0]), k = random_floats(random, shapes[1]);
    const Array v = random_floats(random, shapes[2]);
    if (Table values = v.read(); round % 3 == 0 && keys > 0) {  // it must reach only the queries that see it
      values(0, random.between(0, values.columns - 1)) = random.pick({HUGE_VAL, std::nan("")});
      v.write(values);
    }
    const int32_t mask_type = random.pick({0, int{TILEMUL_UINT8}, int{TILEMUL_FLOAT32}, int{TILEMUL_BFLOAT16}});
    Array mask;
    Table terms;
    if (mask_type != 0) {
      mask = Array::output(random, mask_type, shapes[3]);
      mask.write(random_mask(random, shapes[3], random.pick({-HUGE_VAL, -3e38, -1e4}), mask_type == TILEMUL_UINT8));
      terms = mask.read();
      if (mask_type == TILEMUL_UINT8)
        for (double& term : terms.values) term = term != 0 ? 0 : -HUGE_VAL;
    }
    const Array y = Array::output(random, random.pick(float_types), {sequences, heads, queries, value_depth});
    const Array totals = Array::output(random, TILEMUL_FLOAT32, {sequences, heads, queries, 1});
    const float scale = 0.3F;
    const tilemul_attending how = {sizeof(how), random.pick({0, 1}), random.pick({Index{0}, keys - queries}),
                                   &scale,      mask.as_tensor(),    &totals.tensor};

    Table expected{sequences, heads * queries * value_depth}, expected_totals{sequences, heads * queries};
    const Table all[] = {q.read(), k.read(), v.read()};
    for (Index item = 0; item < sequences * heads; ++item) {
      const Index s = item / heads, h = item % heads;
      const auto of = [&](int i, Index head) {
        return head_of(all[i], shapes[i], s, head, shapes[i][2], shapes[i][3]);
      };
      const Table one = reference::attention(of(0, h), of(1, h / group), of(2, h / group),
                                             mask_type != 0 ? head_of(terms, shapes[3], s, h, queries, keys) : Table{},
                                             how.causal != 0 ? how.past : keys, scale);
      std::ranges::copy(one.block(0, 0, queries, value_depth).values, &expected(s, h * queries * value_depth));
      std::ranges::copy(one.block(0, value_depth, queries, 1).values, &expected_totals(s, h * queries));
    }
    const tilemul_options options = options_of(random.pick({1, 2, 5}));
    ASSERT_TRUE(writes(y, expected,
                       [&] { return tilemul_attention(&q.tensor, &k.tensor, &v.tensor, &how, &y.tensor, &options); }))
        << "round " << round;
    ASSERT_TRUE(passes(difference(totals.read(), expected_totals))) << "round " << round;
  }
}

TEST(Rows, HaveTheBitsOfTheirProgramsInAnyTypesStridesAndThreads) {
  Random random = seeded(641);
  for (int round = 0; round < rounds(100); ++round) {
    const Index rows = random.pick({0, 1, 3, 35}),
                columns = random.between(0, random.pick({3, 40, rows > 3 ? 300 : 5000}));
    const Array x = random_floats(random, {rows, columns, 1, 1}, random.pick({Values::ordinary, Values::special}));
    const Array y = Array::output(random, random.pick(float_types), {rows, columns, 1, 1});
    const Array sums = Array::output(random, random.pick(float_types), {rows, 1, 1, 1});
    const tilemul_options options = options_of(random.pick({1, 3}));
    const Table given = x.read();

    const auto function = static_cast<int32_t>(round % 12 <= TILEMUL_SILU ? round % 12 : round % 12 - 5 + TILEMUL_EXP);
    Table changed = given;
    for (double& value : changed.values) value = reference::apply(function, static_cast<float>(value));
    ASSERT_TRUE(writes(y, changed, [&] { return tilemul_apply(function, &x.matrix, &y.matrix, &options); }))
        << function;
    ASSERT_TRUE(writes(sums, reference::reduce(round % 3, given),
                       [&] { return tilemul_reduce(round % 3, &x.matrix, &sums.matrix, &options); }));
    ASSERT_TRUE(writes(y, reference::softmax(given, round % 2 == 0), [&] {
      return (round % 2 == 0 ? tilemul_log_softmax : tilemul_softmax)(&x.matrix, &y.matrix, &options);
    }));
    const Array gains = round % 4 < 2 ? random_floats(random, {1, columns, 1, 1}) : Array{};
    const Array biases = round % 2 == 0 ? random_floats(random, {1, columns, 1, 1}) : Array{};
    const auto read = [](const Array& array) { return array.as_matrix() != nullptr ? array.read() : Table{}; };
    const tilemul_normalising how = {sizeof(how), 1e-5, gains.as_matrix(), biases.as_matrix()};
    ASSERT_TRUE(writes(y, reference::layer_norm(given, read(gains), read(biases), 1e-5),
                       [&] { return tilemul_layer_norm(&x.matrix, &how, &y.matrix, &options); }));
  }
}

TEST(Rows, KeepTheirSumBetweenAnyNumberOfZeros) {
  Random random = seeded(642);
  Table x{20, 100};
  for (Index j = 0; j < 74; ++j) {
    const double term = std::ldexp(double(random.between(-9999, 9999)), static_cast<int>(random.between(-60, 60)));
    for (Index i = 0; i < x.rows; ++i) x(i, i + j) = j < 37 ? term : -x(i, i + (j * 5) % 37);  // only the errors remain
  }
  const Array in(TILEMUL_FLOAT32, x), sums(TILEMUL_FLOAT32, Table{x.rows, 1});
  ASSERT_EQ(tilemul_reduce(TILEMUL_SUM, &in.matrix, &sums.matrix, nullptr), TILEMUL_OK);
  const Table found = sums.read();
  EXPECT_NE(found(0, 0), 0);
  EXPECT_EQ(found.values, std::vector<double>(x.rows, found(0, 0)));
}

// TILEMUL_TEST_EFFORT=100000 makes this one take every float32.
TEST(Functions, AreWithinTheirStatedErrors) {
  const struct {
    int32_t function;
    double (*exact)(double);
    double ulps;
  } bounds[] = {{TILEMUL_EXP, std::exp, 0.91},
                {TILEMUL_LOG, std::log, 0.88},
                {TILEMUL_TANH, std::tanh, 1.27},
                {TILEMUL_ERF, std::erf, 1.01},
                {TILEMUL_SIGMOID, [](double x) { return 1 / (1 + std::exp(-x)); }, 2.41},
                {TILEMUL_SIN, std::sin, 0.501},
                {TILEMUL_COS, std::cos, 0.501}};
  const auto step = static_cast<std::uint64_t>(1e5 / effort()) | 1;
  for (std::uint64_t bits = 0; bits < std::uint64_t{1} << 32;) {
    std::vector<float> x = {0.0F, -0.0F, HUGE_VALF, -HUGE_VALF, 1, 88.72283F, 88.72284F, -103.9F, 0x1p-149F};
    for (; x.size() < 1 << 16 && bits < std::uint64_t{1} << 32; bits += step)
      x.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    std::vector<float> y = x;
    const tilemul_matrix from = tilemul_strided(TILEMUL_FLOAT32, x.data(), 1, std::ssize(x), 0, 1);
    const tilemul_matrix to = tilemul_strided(TILEMUL_FLOAT32, y.data(), 1, std::ssize(x), 0, 1);
    for (const auto& [function, exact, ulps] : bounds) {
      ASSERT_EQ(tilemul_apply(function, &from, &to, nullptr), TILEMUL_OK);
      for (std::size_t i = 0; i < x.size(); ++i) {
        const double truth = exact(x[i]);
        const bool is_near = std::isfinite(static_cast<float>(truth))
                                 ? std::abs(y[i] - truth) <= std::ldexp(ulps, std::max(std::ilogb(truth), -126) - 23)
                                 : y[i] == static_cast<float>(truth);
        ASSERT_TRUE(std::isnan(truth) ? std::isnan(y[i]) : is_near && std::signbit(y[i]) == std::signbit(truth))
            << "function " << function << " gives " << y[i] << " at " << x[i] << ", for " << truth;
      }
    }
  }
}

// T5 and its kin put positions into buckets by truncating such logarithms.
TEST(Functions, RoundTheLogarithmsOfPowersOfTwoCorrectly) {
  for (int n = -30; n <= 30; ++n)
    EXPECT_EQ(reference::apply(TILEMUL_LOG, std::ldexp(1.0F, n)), static_cast<float>(std::log(std::ldexp(1.0, n))))
        << n;
}

TEST(Linear, OnUnpackedWeightsHasTheBitsOfGemm) {
  Random random = seeded(643);
  for (int round = 0; round < rounds(120); ++round) {
    const bool is_deep = round == 0;  // more than one block of X
    const Index rows = is_deep          ? 16
                       : round % 3 == 0 ? 1
                                        : random.between(1, 20),
                outputs = is_deep ? 16 : random.between(1, 75);
    const Index inputs = is_deep ? 4112 : 16 * random.between(0, rows == 1 ? 70 : 20) + (round % 8 == 1 ? 3 : 0);
    const Array x = random_floats(random, {rows, inputs, 1, 1}), bias = random_floats(random, {1, outputs, 1, 1});
    const Array w(random.pick(float_types), {outputs, inputs, 1, 1}, {inputs + random.between(0, 1), 1, 1, 1},
                  round % 2 == 0);
    w.fill(source_of(random, w.matrix.type));
    const Array y = Array::output(random, random.pick(float_types), {rows, outputs, 1, 1});
    const tilemul_epilogue epilogue = {sizeof(epilogue), TILEMUL_RELU, &bias.matrix};
    const tilemul_options options = options_of(random.pick({1, 3}), TILEMUL_PORTABLE);
    ASSERT_TRUE(writes(y,
                       reference::finish(reference::float_product(x.read(), w.read()), bias.read(), TILEMUL_RELU, {}),
                       [&] { return tilemul_linear_unpacked(&x.matrix, &w.matrix, &epilogue, &y.matrix, &options); }))
        << rows << " x " << outputs << " x " << inputs;
  }
}

TEST(Operators, RefuseBadArgumentsAndLeaveTheOutputAlone) {
  const auto tensor = [](Index heads, Index positions) {
    Array array(TILEMUL_FLOAT32, {1, heads, positions, 4}, {0, 4 * positions, 4, 1});
    array.fill([] { return 7; });
    return array;
  };
  const Array q = tensor(3, 2), k = tensor(1, 5), y = tensor(3, 2), two_heads = tensor(2, 5);
  const Table before = y.read();
  const auto refuses = [&](tilemul_status status, const std::string& message) {
    EXPECT_EQ(status, TILEMUL_INVALID_ARGUMENT);
    EXPECT_EQ(tilemul_last_error(), message);
    EXPECT_EQ(y.read().values, before.values);
  };
  const auto attend = [&](const Array& query, const Array& key, const Array& value, const Array& mask = {}) {
    const tilemul_attending how = {sizeof(how), 0, 0, nullptr, mask.as_tensor()};
    return tilemul_attention(query.as_tensor(), &key.tensor, &value.tensor, &how, &y.tensor, nullptr);
  };
  refuses(attend({}, k, k), "attention: Q is null");
  refuses(attend(q, k, two_heads), "attention: V is 1 x 2 x 5 x 4, but must be 1 x 1 x 5 x 4");
  refuses(attend(q, two_heads, two_heads), "attention: Q has 3 heads, which is no multiple of the 2 of K");
  refuses(attend(q, k, k, q), "attention: mask is 1 x 3 x 2 x 4, but must be 1 x 3 x 2 x 5, or 1 on any axis");
  refuses(attend(y, k, k), "attention: Y may share memory with another operand");

  const tilemul_matrix rows = tilemul_strided(TILEMUL_FLOAT32, y.tensor.data, 4, 4, 4, 1);
  const tilemul_matrix turned = tilemul_strided(TILEMUL_FLOAT32, y.tensor.data, 4, 4, 1, 4);
  refuses(tilemul_apply(9, &rows, &rows, nullptr), "apply: function is 9, which is unknown");
  refuses(tilemul_softmax(&rows, &turned, nullptr), "softmax: Y may share memory with another operand");
  refuses(tilemul_reduce(TILEMUL_SUM, &rows, &rows, nullptr), "reduce: Y is 4 x 4, but must be 4 x 1");
  refuses(tilemul_layer_norm(&rows, nullptr, &rows, nullptr), "layer_norm: normalising is null");
  const std::int64_t indices[] = {0, 1, 2, 3};
  refuses(tilemul_unpack_rows(Packed::pack(Array(TILEMUL_FLOAT32, Table{3, 4})).get(), indices, &rows),
          "unpack_rows: rows[3] is 3, but the weights have 3 outputs");
}

}  // namespace
}  // namespace tilemul::test
