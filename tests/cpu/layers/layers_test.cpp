// pack, linear and conv2d.
#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <numbers>
#include <thread>

#include "matchers.hpp"
#include "trial.hpp"

namespace tilemul::test {
namespace {

constexpr std::array weight_types = {TILEMUL_FLOAT32, TILEMUL_FLOAT16, TILEMUL_BFLOAT16, TILEMUL_INT8,
                                     TILEMUL_UINT8,   TILEMUL_INT4,    TILEMUL_UINT4};

Table unpacked(const Packed& weights, const Array& to) {
  EXPECT_EQ(tilemul_unpack(weights.get(), &to.matrix), TILEMUL_OK) << tilemul_last_error();
  return to.read();
}

Table linear(const Array& x, const Packed& w, const Array& y, const tilemul_options& options,
             const tilemul_epilogue* epilogue = nullptr) {
  EXPECT_EQ(tilemul_linear(&x.matrix, w.get(), epilogue, &y.matrix, &options), TILEMUL_OK) << tilemul_last_error();
  return y.read();
}

Array floats(Index rows, Index columns) { return {TILEMUL_FLOAT32, Table{rows, columns}}; }

TEST(Pack, RoundsAndQuantisesAsTheReferenceDoes) {
  Random random = seeded(620);
  for (const tilemul_type type : weight_types)
    for (int round = 0; round < rounds(20); ++round) {
      const auto [rows, outputs, inputs] = random_sizes(random);
      const Packed w = Packed::random(random, type, outputs, inputs, random_group(random, type));
      const Array to = Array::output(random, random.pick(float_types), {outputs, inputs, 1, 1});
      ASSERT_TRUE(passes(to.difference(w.values.rounded(to.matrix.type), [&] { unpacked(w, to); }))) << current_spec();
    }
}

TEST(Pack, QuantisesAwkwardGroupsToWithinAStep) {
  const std::vector<std::array<double, 2>> pairs = {
      {0, 0},      {1, 1},     {-1, -1},        {-1, 1},       {3, 5},
      {-5, 3},     {1e-44, 0}, {1e-38, -3e-39}, {1e37, -2e37}, {0x1p127, -0x1p127},
      {0, 0x1p127}};
  Table w{std::ssize(pairs), 32};
  for (Index j = 0; j < w.rows; ++j)
    for (Index p = 0; p < 32; ++p) w(j, p) = static_cast<float>(std::lerp(pairs[j][0], pairs[j][1], p / 31.0));
  for (const tilemul_type type : quantised_types) {
    const tilemul_packing packing = {sizeof(packing), type, 32};
    const Table values = unpacked(Packed::pack(Array(TILEMUL_FLOAT32, w), &packing), floats(w.rows, 32));
    EXPECT_TRUE(passes(difference(values.plus(0), quantise(w, type, 32).values().plus(0))));
    for (Index j = 0; j < w.rows; ++j) {
      const double step =
          std::max(std::abs(pairs[j][0]), std::abs(pairs[j][1])) / (format_of(type).bits == 4 ? 7 : 127);
      for (Index p = 0; p < 32; ++p) ASSERT_NEAR(values(j, p), w(j, p), step + 1e-42) << format_of(type).name;
    }
  }
}

TEST(Pack, DescribesWeightsThatTakeLittleMoreThanTheirBits) {
  for (const tilemul_type type : weight_types) {
    const tilemul_packing packing = {sizeof(packing), type, format_of(type).is_integer() ? 128 : 0};
    tilemul_weights_info info = {sizeof(info)};
    ASSERT_EQ(tilemul_weights_describe(Packed::pack(floats(64, 512), &packing).get(), &info), TILEMUL_OK);
    EXPECT_EQ((std::array<Index, 5>{info.type, info.outputs, info.inputs, info.group_size, info.filter_groups}),
              (std::array<Index, 5>{type, 64, 512, packing.group_size, 1}));
    EXPECT_GE(info.bytes, 64 * 64 * format_of(type).bits);
    EXPECT_LE(info.bytes, 64 * 64 * (format_of(type).bits + 1));
  }
}

TEST(Linear, HasTheBitsOfTheReference) {
  Random random = seeded(621);
  for (const tilemul_type w : weight_types)
    for (const tilemul_type x : float_types)
      for (int round = 0; round < rounds(20); ++round) {
        const Trial trial = linear_trial(random, w, x, random_sizes(random), TILEMUL_PORTABLE);
        ASSERT_TRUE(passes(trial.check(random.pick({1, 3}))));
      }
}

TEST(Linear, WithQuantisedInputsHasTheBitsOfTheReference) {
  Random random = seeded(622);
  for (const tilemul_type w : quantised_types)
    for (const tilemul_type x : {TILEMUL_FLOAT32, TILEMUL_FLOAT16, TILEMUL_BFLOAT16, TILEMUL_INT8, TILEMUL_UINT8})
      for (int round = 0; round < 1 + rounds(20); ++round) {
        const Trial trial = linear_trial(random, w, x, random_sizes(random), TILEMUL_INT8_ACTIVATIONS);
        ASSERT_TRUE(passes(trial.check(random.pick({1, 3}))));
      }
}

TEST(Linear, HandlesEveryEdgeOfATile) {
  Random random = seeded(623);
  for (const tilemul_type w : {TILEMUL_FLOAT32, TILEMUL_FLOAT16, TILEMUL_BFLOAT16, TILEMUL_UINT8, TILEMUL_INT4})
    for (const auto arithmetic : {TILEMUL_PORTABLE, TILEMUL_INT8_ACTIVATIONS})
      for (Index rows = 1; rows <= 18 && (arithmetic == TILEMUL_PORTABLE || format_of(w).is_integer()); ++rows)
        for (Index slivers = 0; slivers < 4; ++slivers) {
          const Sizes sizes = {rows, 16 * slivers + random.pick<Index>({16, random.between(1, 15)}),
                               random.between(1, 70)};
          ASSERT_TRUE(passes(linear_trial(random, w, TILEMUL_FLOAT32, sizes, arithmetic).check(1)));
        }
}

TEST(Linear, OfIntegersWithoutScalesIsExact) {
  Random random = seeded(624);
  for (const tilemul_type w_type : quantised_types)
    for (const tilemul_type x_type : {TILEMUL_INT8, TILEMUL_UINT8})
      for (int round = 0; round < rounds(6); ++round) {
        const auto [rows, outputs, inputs] = random_sizes(random);
        const auto values = random.pick({Values::ordinary, Values::special});
        Array x = Array::input(random, x_type, {rows, inputs, 1, 1}, source_of(random, x_type, values));
        Array w = Array::input(random, w_type, {outputs, inputs, 1, 1}, source_of(random, w_type, values));
        for (Array* array : {&x, &w}) array->matrix.zero_point = source_of(random, array->matrix.type, values)();
        const Array y = Array::output(random, TILEMUL_INT32, {rows, outputs, 1, 1});
        const Table expected =
            integer_product(x.read().plus(-x.matrix.zero_point), w.read().plus(-w.matrix.zero_point));
        ASSERT_TRUE(passes(y.difference(expected, [&] { linear(x, Packed::pack(w), y, options_of(2)); })))
            << x.describe() << ", " << w.describe();
      }
}

// Some CPUs have a kernel that is exact from -64 to 63, and saturates on any weight beyond.
TEST(Linear, OfIntegersIsExactAtTheEndsOfSevenBitsAndWithOneWordBeyond) {
  Random random = seeded(629);
  for (const double stray : {63, 64, -65, 127, -128})
    for (Index rows = 1; rows <= 9; ++rows) {
      const Index outputs = random.between(1, 70), inputs = 4 * random.between(1, rows == 9 ? 300 : 20);
      Table w{outputs, inputs};
      for (double& weight : w.values) weight = random.pick({-64, 63, 63, int(random.between(-64, 63))});
      std::fill_n(&w(random.between(0, outputs - 1), 4 * random.between(0, inputs / 4 - 1)), 4, stray);
      const tilemul_type type = random.pick({TILEMUL_INT8, TILEMUL_UINT8});
      const Array x = Array::input(random, type, {rows, inputs, 1, 1}, source_of(random, type, Values::special));
      const Array y = Array::output(random, TILEMUL_INT32, {rows, outputs, 1, 1});
      const Packed packed = Packed::pack(Array(TILEMUL_INT8, w));
      ASSERT_TRUE(passes(y.difference(integer_product(x.read(), w), [&] { linear(x, packed, y, options_of(2)); })))
          << rows << " rows, and weights of " << stray;
    }
}

TEST(Linear, OfSevenBitsInGroupsHasTheBitsOfItsProgram) {
  Random random = seeded(630);
  for (Index rows = 1; rows <= 11; ++rows) {
    const Index outputs = random.between(1, 70), inputs = random.between(33, 300), group = random.pick({32, 128});
    const Index groups = (inputs + group - 1) / group;
    Quantised w{group, {outputs, inputs}, Table{outputs, groups}.plus(0.375), {outputs, groups}};
    for (double& weight : w.q.values) weight = random.pick({-64, 63, 63, int(random.between(-64, 63))});
    for (double& zero : w.zeros.values) zero = random.pick({0, -128, 127});
    const Array scales(TILEMUL_FLOAT32, w.scales), zeros(TILEMUL_INT8, w.zeros);
    const tilemul_packing packing = {sizeof(packing), 0, group, &scales.matrix, &zeros.matrix};
    const Packed packed = Packed::pack(Array(TILEMUL_INT8, w.q), &packing);
    const Array x = Array::input(random, TILEMUL_FLOAT32, {rows, inputs, 1, 1}, [&] {
      return random.pick({1.0, 1.0, -0.9});
    });
    EXPECT_TRUE(passes(difference(linear(x, packed, floats(rows, outputs), options_of(2, TILEMUL_INT8_ACTIVATIONS)),
                                  quantised_product(x.read(), false, w))));
  }
}

TEST(Linear, GivesARowTheSameBitsInAnyBatchAndOnAnyThreads) {
  Random random = seeded(625);
  const auto [rows, outputs, inputs] = effort() < 0.2 ? Sizes{18, 20, 300} : Sizes{70, 200, 1100};
  for (const tilemul_type type : weight_types) {
    const Packed w = Packed::random(random, type, outputs, inputs, random_group(random, type));
    const bool integers = format_of(type).is_integer();
    const int32_t x_type = integers ? TILEMUL_FLOAT32 : type;
    const auto arithmetic = integers ? TILEMUL_INT8_ACTIVATIONS : TILEMUL_NATIVE;
    const Array x = Array::input(random, x_type, {rows, inputs, 1, 1}, source_of(random, x_type));
    const Table all = linear(x, w, floats(rows, outputs), options_of(1, arithmetic));
    const Table near = float_product(x.read(), w.values);
    double error = 0, size = 0;
    for (Index e = 0; e < rows * outputs; ++e) {
      error += std::abs(all.values[e] - near.values[e]);
      size += std::abs(near.values[e]);
    }
    EXPECT_LE(error, size * (integers ? 0.02 : 1e-5)) << current_spec();
    for (const Index count : {Index{1}, Index{4}, Index{5}, Index{16}, rows}) {
      const Index first = random.between(0, rows - count);
      const Table part = linear(Array(x_type, x.read().block(first, 0, count, inputs)), w, floats(count, outputs),
                                options_of(random.pick({2, 3, 7}), arithmetic));
      EXPECT_TRUE(passes(difference(part, all.block(first, 0, count, outputs))))
          << count << " rows; " << current_spec();
    }
  }
}

TEST(Linear, ActivationsAreThoseOfTheCLibraryWithinRounding) {
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  const std::pair<int32_t, std::function<double(double)>> functions[] = {
      {TILEMUL_RELU, [](double x) { return std::max(x, 0.0); }},
      {TILEMUL_GELU, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }},
      {TILEMUL_GELU_TANH,
       [&](double x) { return x * logistic(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)); }},
      {TILEMUL_SILU, [&](double x) { return x * logistic(x); }}};
  std::vector<double> points = {std::nan(""), -HUGE_VAL, HUGE_VAL, 3e38, -3e38, 1e-30, -1e-30, 200, -200};
  for (int i = -1000; i <= 1000; ++i) points.push_back(i / 47.0);
  const Array w(TILEMUL_FLOAT32, Table{std::ssize(points), 1, points});
  const Table x = w.read();
  for (const auto& [activation, function] : functions) {
    const tilemul_epilogue epilogue = {sizeof(epilogue), activation};
    const Table y =
        linear(Array(TILEMUL_FLOAT32, Table{1, 1, {1}}), Packed::pack(w), floats(1, x.rows), options_of(1), &epilogue);
    EXPECT_TRUE(std::isnan(y(0, 0)));
    EXPECT_EQ(y(0, 1), 0);
    EXPECT_EQ(y(0, 2), HUGE_VAL);
    for (Index j = 3; j < x.rows; ++j) {
      // Far out, the rounding of the exponent's argument counts in full.
      const double exact = function(x(j, 0));
      const double ulps = x(j, 0) > -1 ? 8 : x(j, 0) > -3 ? 32 : 512;
      ASSERT_NEAR(y(0, j), exact, ulps * 0x1p-24 * std::abs(exact) + 1e-35) << activation << " at " << x(j, 0);
    }
  }
}

TEST(Linear, MayWriteOverItsInput) {
  Random random = seeded(626);
  const Index size = effort() < 0.2 ? 70 : 400;
  const Packed w = Packed::random(random, TILEMUL_FLOAT32, size, size, 0);
  const Array x = floats(9, size);
  x.fill(source_of(random, TILEMUL_FLOAT32));
  const tilemul_epilogue epilogue = {sizeof(epilogue), TILEMUL_RELU, nullptr, &x.matrix};
  const Table expected = finish(float_product(x.read(), w.values), {}, TILEMUL_RELU, x.read());
  EXPECT_TRUE(passes(difference(linear(x, w, x, options_of(3), &epilogue), expected)));
}

TEST(Linear, WithoutInputsIsItsEpilogueAndWithoutRowsTouchesNothing) {
  const Array bias(TILEMUL_FLOAT16, Table{1, 2, {-1, 3}});
  const tilemul_epilogue epilogue = {sizeof(epilogue), TILEMUL_RELU, &bias.matrix};
  for (const tilemul_type type : weight_types)
    for (const auto arithmetic : {TILEMUL_NATIVE, TILEMUL_INT8_ACTIVATIONS}) {
      const tilemul_packing packing = {sizeof(packing), type};
      const tilemul_options options = options_of(1, arithmetic);
      EXPECT_EQ(linear(floats(2, 0), Packed::pack(floats(2, 0), &packing), floats(2, 2), options, &epilogue).values,
                (std::vector<double>{0, 3, 0, 3}));
      linear(floats(0, 5), Packed::pack(floats(2, 5), &packing), floats(0, 2), options);
      linear(floats(2, 5), Packed::pack(floats(0, 5), &packing), floats(2, 0), options);
    }
}

TEST(Linear, RaisesNoFlagFromTheOutputsThatASliverLacks) {
  const Array scales(TILEMUL_FLOAT32, Table{3, 1}.plus(0x1p-20));
  for (const tilemul_type type : quantised_types)
    for (const auto arithmetic : {TILEMUL_NATIVE, TILEMUL_INT8_ACTIVATIONS})
      for (const Index rows : {1, 9}) {
        Array w(type, Table{3, 64}.plus(2));
        w.matrix.zero_point = 1;
        const tilemul_packing packing = {sizeof(packing), type, 0, &scales.matrix};
        const Packed weights = Packed::pack(w, &packing);
        const Array x(TILEMUL_FLOAT32, Table{rows, 64}.plus(127 * 0x1p120)), y = floats(rows, 3);
        std::feclearexcept(FE_ALL_EXCEPT);
        EXPECT_EQ(linear(x, weights, y, options_of(1, arithmetic))(0, 2), 127 * 0x1p106);
        EXPECT_EQ(std::fetestexcept(FE_INVALID | FE_OVERFLOW), 0) << format_of(type).name << ", " << rows << " rows";
      }
}

TEST(Linear, AnInfiniteInputRaisesNoFlag) {
  Random random = seeded(630);
  for (const tilemul_type type : weight_types)
    for (int round = 0; round < 2 + rounds(30); ++round) {
      const auto [rows, outputs, inputs] = random_sizes(random);
      const tilemul_packing packing = {sizeof(packing), type, random_group(random, type)};
      const Packed w = Packed::pack(Array(TILEMUL_FLOAT32, Table{outputs, inputs}.plus(0.5)), &packing);
      Table values = Table{rows, inputs}.plus(1);
      values(random.between(0, rows - 1), random.between(0, inputs - 1)) = infinity;
      const Array x(random.pick(float_types), values);
      const Array y = floats(rows, outputs);
      const tilemul_epilogue epilogue = {sizeof(epilogue), static_cast<int32_t>(random.between(0, TILEMUL_SILU))};
      const tilemul_options options = options_of(random.pick({1, 3}));
      std::feclearexcept(FE_ALL_EXCEPT);
      ASSERT_EQ(tilemul_linear(&x.matrix, w.get(), &epilogue, &y.matrix, &options), TILEMUL_OK);
      ASSERT_EQ(std::fetestexcept(FE_INVALID | FE_OVERFLOW), 0)
          << x.describe() << " by " << outputs << " outputs of " << format_of(type).name;
    }
}

TEST(Linear, ManyThreadsMayShareWeights) {
  Random random = seeded(627);
  const Packed w = Packed::random(random, TILEMUL_INT8, 40, 100, 32);
  const Array x = Array::input(random, TILEMUL_FLOAT32, {17, 100, 1, 1}, source_of(random, TILEMUL_FLOAT32));
  const Table expected = quantised_product(x.read(), false, w.integers);
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers)
    caller = std::jthread([&] {
      EXPECT_TRUE(passes(difference(linear(x, w, floats(17, 40), options_of(2, TILEMUL_INT8_ACTIVATIONS)), expected)));
    });
}

TEST(Conv2d, HasTheBitsOfTheReference) {
  Random random = seeded(628);
  for (const tilemul_type type : weight_types)
    for (int round = 0; round < 1 + rounds(type == TILEMUL_FLOAT32 ? 120 : 20); ++round) {
      const bool quantises = format_of(type).is_integer() && round % 2 == 0;
      const Trial trial = convolution_trial(random, type, quantises ? TILEMUL_INT8_ACTIVATIONS : TILEMUL_PORTABLE);
      ASSERT_TRUE(passes(trial.check(random.pick({1, 3}))));
    }
}

TEST(Conv2d, IsACrossCorrelationAndMayWriteOverItsInput) {
  const Array image(TILEMUL_FLOAT32, {1, 1, 2, 3}, {6, 6, 3, 1}), filter(TILEMUL_FLOAT32, {1, 1, 1, 3}, {3, 3, 3, 1});
  image.write({1, 6, {1, 2, 3, 4, 5, 6}});
  filter.write({1, 3, {100, 10, 1}});
  const tilemul_convolution same = {.size = sizeof(same), .padding = {0, 1}};
  ASSERT_EQ(tilemul_conv2d(&image.tensor, Packed::pack_filters(filter, 0).get(), &same, &image.tensor, nullptr),
            TILEMUL_OK);
  EXPECT_EQ(image.read().values, (std::vector<double>{12, 123, 230, 45, 456, 560}));
}

}  // namespace
}  // namespace tilemul::test
