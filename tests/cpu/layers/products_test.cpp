// gemm on narrow types. Every operand lies against a guard page, aligned only to its element.
#include <gtest/gtest.h>

#include <bit>
#include <cfenv>
#include <cfloat>
#include <cmath>

#include "matchers.hpp"
#include "trial.hpp"

namespace tilemul::test {
namespace {

template <class Scalar>
Table gemm(Scalar alpha, const Array& a, const Array& b, Scalar beta, const Array& c, tilemul_options options = {}) {
  options.size = sizeof(options);
  EXPECT_EQ(tilemul_gemm(&alpha, &a.matrix, &b.matrix, &beta, &c.matrix, &options), TILEMUL_OK) << tilemul_last_error();
  return c.read();
}

Table filled(Index rows, Index columns, double value) { return {rows, columns, std::vector(rows * columns, value)}; }

/// One value, repeated by strides of 0.
Array constant(int32_t type, Index rows, Index columns, double value, double zero_point = 0) {
  Array array(type, filled(1, 1, value));
  array.matrix = tilemul_strided(static_cast<tilemul_type>(type), array.matrix.data, rows, columns, 0, 0);
  array.matrix.zero_point = static_cast<Index>(zero_point);
  return array;
}

// The variable lists the sets for float16, bfloat16, int16, int8 and int4, or one for them all.
TEST(NarrowKernels, AreThoseThatThisRunIsFor) {
  std::string sets;
  for (const tilemul_type type : {TILEMUL_FLOAT16, TILEMUL_BFLOAT16, TILEMUL_INT16, TILEMUL_INT8, TILEMUL_INT4})
    sets += (sets.empty() ? "" : ",") + std::string(tilemul_get_isa(type));
  if (const char* named = std::getenv("TILEMUL_TEST_EXPECTED_ISA")) {
    const std::string one = named;
    EXPECT_EQ(sets, one.find(',') != std::string::npos ? one : one + ',' + one + ',' + one + ',' + one + ',' + one);
  }
  EXPECT_EQ(tilemul_get_isa(TILEMUL_INT32), nullptr);
  EXPECT_EQ(tilemul_get_isa(tilemul_type{}), nullptr);
}

TEST(IntegerProducts, OfEveryPairOfTypesEqualA64BitReference) {
  Random random = seeded(600);
  for (const tilemul_type a : integer_types)
    for (const tilemul_type b : integer_types)
      for (int round = 0; round < rounds(16); ++round) {
        const Sizes sizes = random_sizes(random);
        const Trial trial = integer_trial(random, a, b, sizes, random.pick({Values::ordinary, Values::special}));
        ASSERT_TRUE(passes(trial.check(random.pick({1, 3}))));
      }
}

TEST(IntegerProducts, AreExactAtTheExtremesOfEachRange) {
  for (const tilemul_type a_type : integer_types)
    for (const tilemul_type b_type : integer_types)
      for (int corner = 0; corner < 8; ++corner) {
        const Format a = format_of(a_type), b = format_of(b_type);
        const double x = (corner & 1) != 0 ? a.highest : a.lowest, y = (corner & 2) != 0 ? b.highest : b.lowest;
        // A zero point at the other end doubles the range.
        const double x_zero = corner < 4 ? 0 : a.lowest + a.highest - x;
        const double y_zero = corner < 4 ? 0 : b.lowest + b.highest - y;
        for (const auto& [m, n, k] : {Sizes{1, 3, 1100}, Sizes{17, 17, 70}}) {
          const auto sum = static_cast<int32_t>(static_cast<Index>((x - x_zero) * (y - y_zero)) * k);
          const Table c = gemm(1, constant(a_type, m, k, x, x_zero), constant(b_type, k, n, y, y_zero), 0,
                               Array(TILEMUL_INT32, Table{m, n}));
          ASSERT_TRUE(passes(difference(c, filled(m, n, sum)))) << a.name << ' ' << b.name << ", corner " << corner;
        }
      }
}

TEST(IntegerProducts, NeverSaturate) {
  const Table pair = gemm(1, Array(TILEMUL_UINT8, filled(1, 2, 255)), Array(TILEMUL_INT8, filled(2, 1, 127)), 0,
                          Array(TILEMUL_INT32, Table{1, 1}));
  EXPECT_EQ(pair(0, 0), 64770);
  // Long enough to wrap in a kernel's own sums, whichever operand it takes as the unsigned one.
  constexpr Index k = 70'000;
  for (const bool swapped : {false, true}) {
    const Index size = swapped ? 1 : 5;
    const Table c = gemm(1, constant(swapped ? TILEMUL_UINT8 : TILEMUL_INT8, size, k, swapped ? 255 : -128),
                         constant(swapped ? TILEMUL_INT8 : TILEMUL_UINT8, k, size, swapped ? -128 : 255), 0,
                         Array(TILEMUL_INT32, Table{size, size}));
    EXPECT_TRUE(passes(difference(c, filled(size, size, 0x1p32 - 255.0 * 128 * k))));
  }
}

TEST(IntegerProducts, HandleEveryEdgeOfATile) {
  Random random = seeded(601);
  for (const tilemul_type type : {TILEMUL_INT16, TILEMUL_INT8, TILEMUL_INT4})
    for (Index m = 1; m <= 34; ++m)
      for (Index slivers = 0; slivers < 5; ++slivers) {
        // With a second stage, which must add to each sum once.
        const Index k = random.between(1, 70) + (slivers == 1 && m < 10 ? 2048 : 0);
        const Sizes sizes = {m, 16 * slivers + random.pick<Index>({16, random.between(1, 15)}), k};
        ASSERT_TRUE(passes(integer_trial(random, type, type, sizes).check(1)));
      }
}

// Such a B is read where it lies, or has its words transposed, and the other random sizes are seldom so wide.
TEST(NarrowProducts, OfAFewRowsByAWideMatrixHaveTheBitsOfTheReference) {
  Random random = seeded(611);
  for (int round = 0; round < rounds(40); ++round) {
    const Sizes sizes = {random.between(1, 4), random.between(500, 1100), random.pick<Index>({9, 66, 258})};
    const Values values = random.pick({Values::ordinary, Values::special, Values::underflow});
    const int32_t a = random.pick(integer_types), b = random.pick(integer_types),
                  w = random.pick({TILEMUL_FLOAT16, TILEMUL_BFLOAT16});
    const Trial trial = random.one_in(2) ? integer_trial(random, a, b, sizes, values)
                                         : float_trial(random, w, w, TILEMUL_FLOAT32, sizes, values);
    ASSERT_TRUE(passes(trial.check(random.pick({1, 2}))));
  }
}

TEST(PortableProducts, OfEveryMixOfFloatsHaveTheBitsOfTheReference) {
  Random random = seeded(602);
  for (const tilemul_type a : float_types)
    for (const tilemul_type b : float_types)
      for (const tilemul_type c : float_types)
        for (int round = 0; round < rounds(12); ++round) {
          const Sizes sizes = random_sizes(random);
          const auto values = random.pick({Values::ordinary, Values::zeros, Values::underflow, Values::special});
          const Trial trial = float_trial(random, a, b, c, sizes, values);
          ASSERT_TRUE(passes(trial.check(random.pick({1, 3}))));
        }
}

TEST(PortableProducts, WidenEvery16BitFloatAndRoundToTheNearest) {
  const tilemul_options portable = options_of(1, TILEMUL_PORTABLE);
  const Array one(TILEMUL_FLOAT32, filled(1, 1, 1));
  const std::uint32_t step = effort() < 0.2 ? 17 : 1;
  for (const tilemul_type type : {TILEMUL_FLOAT16, TILEMUL_BFLOAT16}) {
    std::vector<double> all, between;
    for (std::uint32_t bits = 0; bits < 0x10000; bits += step) {
      const double value = decode(type, bits);
      all.push_back(value + 0.0);  // a sum starts at +0
      const double next = decode(type, (bits + 1) % 0x10000);
      const auto tie =
          static_cast<float>(std::isinf(next) ? 1.5 * value - decode(type, bits - 1) / 2 : (value + next) / 2);
      between.insert(between.end(), {tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
    }
    const Table row = {1, std::ssize(all), all};
    const Table column = row.transposed();
    const Array wide_row(TILEMUL_FLOAT32, row), wide_column(TILEMUL_FLOAT32, column);
    EXPECT_TRUE(passes(difference(gemm(1.0F, one, Array(type, row), 0.0F, wide_row, portable), row)));
    EXPECT_TRUE(passes(difference(gemm(1.0F, Array(type, column), one, 0.0F, wide_column, portable), column)));
    const Table ties = {1, std::ssize(between), between};
    const Table rounded = gemm(1.0F, one, Array(TILEMUL_FLOAT32, ties), 0.0F, Array(type, Table{1, ties.columns}));
    EXPECT_TRUE(passes(difference(rounded, ties.rounded(type))));
  }
}

TEST(NativeProducts, AreExactWhereNothingRounds) {
  Random random = seeded(603);
  for (const tilemul_type type : {TILEMUL_FLOAT16, TILEMUL_BFLOAT16})
    for (int round = 0; round < 8 + rounds(40); ++round) {
      const Sizes sizes = random_sizes(random);
      const tilemul_type c = random.pick(float_types);
      Trial trial = float_trial(random, type, type, c, sizes, Values::zeros, TILEMUL_NATIVE);
      // The sign of a zero is an engine's own.
      trial.expected = trial.expected.plus(0);
      ASSERT_TRUE(passes(trial.check(random.pick({1, 3}), [&](const auto& run) {
        run();
        trial.output.write(trial.output.read().plus(0));
      })));
    }
}

TEST(NativeProducts, AreAccurateAndTheSameOnAnyThreadsAndInAnyBatch) {
  Random random = seeded(604);
  const auto [m, n, k] = effort() < 0.2 ? Sizes{19, 18, 600} : Sizes{70, 130, 1100};
  for (const tilemul_type type : {TILEMUL_FLOAT16, TILEMUL_BFLOAT16}) {
    const Array a = Array::input(random, type, {m, k, 1, 1}, source_of(random, type));
    const Array b = Array::input(random, type, {k, n, 1, 1}, source_of(random, type));
    const Array c(TILEMUL_FLOAT32, Table{m, n});
    const Table all = gemm(1.0F, a, b, 0.0F, c, options_of(1));
    const Table portable = float_product(a.read(), b.read().transposed());
    for (Index e = 0; e < m * n; ++e) ASSERT_NEAR(all.values[e], portable.values[e], k * 0x1p-22);
    for (const int threads : {2, 7})
      EXPECT_TRUE(passes(difference(gemm(1.0F, a, b, 0.0F, c, options_of(threads)), all)));
    for (const auto& [rows, columns] : {std::pair<Index, Index>{1, n}, {m, 1}, {1, 1}, {5, 17}}) {
      const Index i = random.between(0, m - rows), j = random.between(0, n - columns);
      const Table part =
          gemm(1.0F, Array(type, a.read().block(i, 0, rows, k)), Array(type, b.read().block(0, j, k, columns)), 0.0F,
               Array(TILEMUL_FLOAT32, Table{rows, columns}));
      EXPECT_TRUE(passes(difference(part, all.block(i, j, rows, columns)))) << rows << " x " << columns;
    }
  }
}

float flushed(double x) { return static_cast<float>(std::abs(x) < FLT_MIN ? std::copysign(0.0, x) : x); }

/// Of two products and a sum, as docs/internals/arithmetic.md has them. A product of two bfloat16 is exact as a double.
float vdpbf16ps(float sum, double even, double odd) { return flushed(flushed(sum + odd) + even); }

float bfdot(float sum, double even, double odd) {
  const auto add_to_odd = [](float a, float b) {
    const float nearest = a + b, b_part = nearest - a, error = (a - (nearest - b_part)) + (b - b_part);
    const bool stays = error == 0 || std::bit_cast<std::uint32_t>(nearest) % 2 == 1;
    return flushed(stays ? nearest : std::nextafter(nearest, error * INFINITY));
  };
  return add_to_odd(sum, add_to_odd(flushed(even), flushed(odd)));
}

Table dot_product(decltype(bfdot) dot, const Table& x, const Table& w, float alpha) {
  Table c{x.rows, w.rows};
  for (Index i = 0; i < x.rows; ++i)
    for (Index j = 0; j < w.rows; ++j) {
      const auto term = [&](Index p) { return double{flushed(x(i, p))} * flushed(w(j, p)); };
      float total = 0;
      for (Index first = 0; first < x.columns; first += 512) {
        float sum = 0;
        for (Index p = first; p < std::min(first + 512, x.columns); p += 2) sum = dot(sum, term(p), term(p + 1));
        total += sum;
      }
      c(i, j) = std::fma(alpha, total, 0.0F);
    }
  return c;
}

// The shapes take W in slivers, in rows and row by row, with few rows of X and with many.
TEST(NativeProducts, OnDotInstructionsHaveTheBitsOfTheirProgramAndPortableOnesDoNot) {
  const std::string isa = tilemul_get_isa(TILEMUL_BFLOAT16);
  if (isa != "bf16" && isa != "avx512_bf16") GTEST_SKIP() << isa << " has no dot instruction for bfloat16";
  Random random = seeded(612);
  for (const auto& [m, n, k] : {Sizes{1, 70, 1568}, Sizes{2, 130, 544}, Sizes{4, 19, 550}, Sizes{11, 19, 544}})
    for (const bool along_k : {false, true}) {
      const Array a(TILEMUL_BFLOAT16, Table{m, k}), c(TILEMUL_FLOAT32, Table{m, n});
      const Array b(TILEMUL_BFLOAT16, {k, n, 1, 1}, {along_k ? 1 : n, along_k ? k : 1, 1, 1});
      // Magnitudes far apart make the sums round, and the smaller scale makes some products subnormal.
      const int scale = random.pick({0, -50});
      for (const Array& input : {a, b})
        input.fill([&] { return std::ldexp(random.real(), scale - static_cast<int>(random.between(0, 15))); });
      const Table x = a.read(), w = b.read().transposed();
      const Table native = dot_product(isa == "bf16" ? bfdot : vdpbf16ps, x, w, -0.7F);
      const Table portable = float_product(x, w, -0.7F, 0, c.read());
      ASSERT_NE(native.values, portable.values);
      EXPECT_TRUE(passes(difference(gemm(-0.7F, a, b, 0.0F, c), native))) << b.describe();
      EXPECT_TRUE(passes(difference(gemm(-0.7F, a, b, 0.0F, c, options_of(1, TILEMUL_PORTABLE)), portable)));
    }
}

TEST(NarrowProducts, ReadOnlyWhatTheirScalarsAskFor) {
  const double nan = std::nan("");
  for (const tilemul_type type : {TILEMUL_FLOAT16, TILEMUL_BFLOAT16}) {
    const auto all = [&](Index rows, Index columns, double value) { return Array(type, filled(rows, columns, value)); };
    const auto expect = [](const Table& c, double value) { return passes(difference(c, filled(3, 5, value))); };
    EXPECT_TRUE(expect(gemm(1.0F, all(3, 7, 1), all(7, 5, 2), 0.0F, all(3, 5, nan)), 14));
    EXPECT_TRUE(expect(gemm(0.0F, all(3, 7, nan), all(7, 5, nan), 2.0F, all(3, 5, 3)), 6));
    EXPECT_TRUE(expect(gemm(0.0F, all(3, 7, nan), all(7, 5, nan), 1.0F, all(3, 5, -0.0)), -0.0));
    EXPECT_TRUE(expect(gemm(1.0F, all(3, 0, 0), all(0, 5, 0), 2.0F, all(3, 5, 3)), 6));
    EXPECT_TRUE(expect(gemm(1.0F, all(3, 0, 0), all(0, 5, 0), 0.0F, all(3, 5, nan)), 0));
    EXPECT_TRUE(expect(gemm(1.0F, all(3, 7, HUGE_VAL), all(7, 5, 0), 0.0F, all(3, 5, 0)), nan));
    // Padding k must not bring a zero to meet the Inf.
    EXPECT_TRUE(expect(gemm(1.0F, all(3, 7, HUGE_VAL), all(7, 5, HUGE_VAL), 0.0F, all(3, 5, 0)), HUGE_VAL));
    gemm(1.0F, all(0, 7, 0), all(7, 5, 0), 0.0F, all(0, 5, 0));
    gemm(1.0F, all(3, 7, 0), all(7, 0, 0), 0.0F, all(3, 0, 0));
  }
  const Array c(TILEMUL_INT32, filled(3, 5, 7));
  EXPECT_EQ(gemm(1, Array(TILEMUL_INT8, Table{3, 0}), Array(TILEMUL_INT8, Table{0, 5}), 3, c).values,
            filled(3, 5, 21).values);
}

TEST(NarrowProducts, InABatchAreThoseAlone) {
  Random random = seeded(605);
  constexpr Index count = 5, m = 3, n = 7, k = 9;  // odd, so that 4-bit matrices start inside a byte
  const auto batch = [](const Array& array, Index rows) {
    tilemul_matrix view = array.matrix;
    view.rows = rows;
    view.batch_stride = rows * view.row_stride;
    return view;
  };
  for (const tilemul_type type : {TILEMUL_BFLOAT16, TILEMUL_UINT8, TILEMUL_INT4}) {
    const bool integers = format_of(type).is_integer();
    const Array a(type, Table{count * m, k}), b(type, Table{count * k, n});
    const Array c(integers ? TILEMUL_INT32 : TILEMUL_FLOAT32, Table{count * m, n});
    for (const Array& input : {a, b}) input.fill(source_of(random, type));
    const std::uint32_t one = encode(c.matrix.type, 1), zero = 0;
    const tilemul_matrix views[] = {batch(a, m), batch(b, k), batch(c, m)};
    const tilemul_options options = options_of(2, TILEMUL_PORTABLE);
    ASSERT_EQ(tilemul_gemm_batch(count, &one, &views[0], &views[1], &zero, &views[2], &options), TILEMUL_OK);
    for (Index q = 0; q < count; ++q) {
      const Table x = a.read().block(q * m, 0, m, k), w = b.read().block(q * k, 0, k, n).transposed();
      EXPECT_TRUE(
          passes(difference(c.read().block(q * m, 0, m, n), integers ? integer_product(x, w) : float_product(x, w))));
    }
  }
}

TEST(NarrowProducts, MayWriteOverAnInput) {
  Random random = seeded(606);
  const Index size = effort() < 0.2 ? 70 : 300;
  const Array a(TILEMUL_BFLOAT16, Table{size, size});
  a.fill(source_of(random, TILEMUL_BFLOAT16));
  const Table apart = gemm(1.0F, a, a, 1.0F, Array(TILEMUL_BFLOAT16, a.read()));
  EXPECT_TRUE(passes(difference(gemm(1.0F, a, a, 1.0F, a), apart)));
}

TEST(HugeOffsets, ReachNarrowOperands) {
  Random random = seeded(607);
  for (const tilemul_type type : {TILEMUL_INT4, TILEMUL_INT8}) {
    constexpr Index far = (Index{1} << 31) + 1;
    const Array a(type, {5, 40, 1, 1}, {far, 1, 1, 1}), b(type, {40, 5, 1, 1}, {1, -far, 1, 1});
    for (const Array& input : {a, b}) input.fill(source_of(random, type));
    const Table c = gemm(1, a, b, 0, Array(TILEMUL_INT32, {5, 5, 1, 1}, {far / 2, 1, 1, 1}));
    EXPECT_TRUE(passes(difference(c, integer_product(a.read(), b.read().transposed()))));
  }
}

TEST(NarrowCalls, RaiseNoFlagFromUnusedLanesOrStaleMemory) {
  Random random = seeded(608);
  for (int round = 0; round < 4 + rounds(40); ++round) {
    const tilemul_type type = random.pick({TILEMUL_FLOAT16, TILEMUL_BFLOAT16});
    const auto arithmetic = random.pick({TILEMUL_NATIVE, TILEMUL_PORTABLE});
    const Array out(TILEMUL_FLOAT32, Table{35, 70});
    gemm(1.0F, constant(type, 35, 80, HUGE_VAL), constant(type, 80, 70, HUGE_VAL), 0.0F, out,
         options_of(1, arithmetic));
    const Sizes sizes = {random.between(1, 34), random.between(1, 69), random.between(1, 79)};
    const Trial trial = float_trial(random, type, type, random.pick(float_types), sizes, Values::ordinary);
    const tilemul_options options = options_of(1, arithmetic);
    std::feclearexcept(FE_ALL_EXCEPT);
    ASSERT_EQ(trial.call(&options), TILEMUL_OK);
    ASSERT_EQ(std::fetestexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO), 0) << trial.description;
  }
}

TEST(NarrowCalls, RaiseNoFlagForOneInfinity) {
  Random random = seeded(610);
  for (int round = 0; round < 10 + rounds(300); ++round) {
    const auto [m, n, k] = random_sizes(random);
    const Index infinite = random.between(0, 4);
    const auto operand = [&](Index which, int32_t type, Index rows, Index columns) {
      Table values = filled(rows, columns, 1);
      if (which == infinite) values(random.between(0, rows - 1), random.between(0, columns - 1)) = infinity;
      Array array = Array::output(random, type, {rows, columns, 1, 1});
      array.write(values);
      return array;
    };
    const tilemul_type type = random.pick({TILEMUL_FLOAT16, TILEMUL_BFLOAT16});
    const Array a = operand(0, type, m, k);
    const Array b = operand(1, random.one_in(4) ? TILEMUL_FLOAT32 : type, k, n);
    const Array c = operand(2, random.pick(float_types), m, n);
    const float alpha = infinite == 3 ? HUGE_VALF : random.pick({1.0F, 1.0F, 1.0F, 0.0F});
    const float beta = infinite == 4 ? HUGE_VALF : random.pick({0.0F, 1.0F});
    const tilemul_options options = options_of(1, random.pick({TILEMUL_NATIVE, TILEMUL_PORTABLE}));
    std::feclearexcept(FE_ALL_EXCEPT);
    ASSERT_EQ(tilemul_gemm(&alpha, &a.matrix, &b.matrix, &beta, &c.matrix, &options), TILEMUL_OK);
    ASSERT_EQ(std::fetestexcept(FE_INVALID | FE_OVERFLOW), 0)
        << a.describe() << " by " << b.describe() << ", alpha " << alpha << ", beta " << beta;
  }
}

TEST(NarrowCalls, InAnotherRoundingModeHaveTheBitsOfOneThread) {
  Random random = seeded(609);
  const Sizes sizes = effort() < 0.2 ? Sizes{20, 40, 300} : Sizes{80, 300, 300};
  const auto upward = [](const auto& run) {
    std::fesetround(FE_UPWARD);
    run();
    std::fesetround(FE_TONEAREST);
  };
  for (Trial trial : {float_trial(random, TILEMUL_BFLOAT16, TILEMUL_BFLOAT16, TILEMUL_FLOAT32, sizes, Values::ordinary,
                                  TILEMUL_NATIVE),
                      linear_trial(random, TILEMUL_UINT4, TILEMUL_FLOAT32, sizes, TILEMUL_INT8_ACTIVATIONS)}) {
    static_cast<void>(trial.check(1, [&](const auto& run) {
      upward(run);
      trial.expected = trial.output.read();
    }));
    EXPECT_TRUE(passes(trial.check(3, upward)));
  }
}

}  // namespace
}  // namespace tilemul::test
