// The central promise: any call, through any interface and on any thread count, has the bits of the reference.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <cstring>

#include "call.hpp"
#include "matchers.hpp"
#include "reference/blas.hpp"
#include "tilemul/view.hpp"

namespace tilemul::test {
namespace {

class RandomCalls : public testing::TestWithParam<std::tuple<Routine, Shapes>> {};

TEST_P(RandomCalls, HaveTheBitsOfTheReference) {
  const auto [routine, shapes] = GetParam();
  const bool big = shapes == Shapes::large || shapes == Shapes::oblong;
  const double budget = (big ? 6e7 : 2e7) * (routine == Routine::gemm ? 6 : 1);
  for_random_specs(routine, shapes, budget, [](const Spec& spec) {
    EXPECT_TRUE(passes(Call(spec).check({1, Random(spec.seed).pick({2, 2, 3, 4, 7, 16, 61})})));
    return !HasFailure();
  });
}

INSTANTIATE_TEST_SUITE_P(, RandomCalls,
                         testing::Combine(testing::ValuesIn(all_routines), testing::ValuesIn(all_shapes)),
                         [](const auto& test) {
                           return name(std::get<Routine>(test.param)) + '_' + name(std::get<Shapes>(test.param));
                         });

/// One element of a real product, as the first program in docs/internals/arithmetic.md has it.
template <class T>
T element(T alpha, const View<const T>& a, const View<const T>& b, T beta, T c, Index i, Index j) {
  c = beta == 0 ? 0 : beta * c;
  for (Index run = 0; run < a.columns() && alpha != 0; run += 256) {
    T s = 0;
    for (Index p = run; p < std::min(run + 256, a.columns()); ++p) s = std::fma(a(i, p), b(p, j), s);
    c = std::fma(alpha, s, c);
  }
  return c;
}

template <class T>
void run_ten_lines(const Call& call) {
  const auto view = [](const tilemul_matrix& raw) {
    return View<T>(static_cast<T*>(raw.data), raw.rows, raw.columns, raw.row_stride, raw.column_stride);
  };
  const View<T> c = view(call.c);
  for (Index i = 0; i < c.rows(); ++i)
    for (Index j = 0; j < c.columns(); ++j)
      c(i, j) = element<T>(call.spec.alpha.real(), view(call.a), view(call.b), call.spec.beta.real(), c(i, j), i, j);
}

TEST(RealProducts, HaveTheBitsOfTenLines) {
  for (const Shapes shapes : {Shapes::tiny, Shapes::edges, Shapes::runs})
    for_random_specs(Routine::gemm, shapes, 1e7, [](Spec spec) {
      spec.type = is_single(spec.type) ? TILEMUL_FLOAT32 : TILEMUL_FLOAT64;
      const Call call(spec);
      const auto ten_lines = is_single(spec.type) ? run_ten_lines<float> : run_ten_lines<double>;
      EXPECT_TRUE(passes(call.check(call.result_of([&] { ten_lines(call); }), [&] { call.run(); })));
      return !HasFailure();
    });
}

TEST(Kernel, IsTheOneThatThisRunIsFor) {
  tilemul_info info{};
  info.size = sizeof(info);
  ASSERT_EQ(tilemul_get_info(&info), TILEMUL_OK);
  const char* named = std::getenv("TILEMUL_TEST_EXPECTED_ISA");
  const std::string supported = info.supported_isas;
  const std::string expected = named != nullptr ? named : supported.substr(0, supported.find(' '));
  EXPECT_EQ(info.isa, expected);
  for (const tilemul_type type : all_types) {
    const TypedScalar one(type, 1);
    const tilemul_matrix square = tilemul_strided(type, nullptr, 100, 100, 1, 100);
    tilemul_plan* plan = nullptr;
    ASSERT_EQ(tilemul_plan_create(1, &one, &square, &square, &one, &square, nullptr, &plan), TILEMUL_OK);
    tilemul_plan_info description{};
    description.size = sizeof(description);
    ASSERT_EQ(tilemul_plan_describe(plan, nullptr, &description), TILEMUL_OK);
    EXPECT_EQ(description.kernel, expected);
    tilemul_plan_destroy(plan);
  }
}

TEST(EveryEdge, OfEveryTileHasTheBitsOfTheReference) {
  Random random(1);
  for (const tilemul_type type : all_types)
    for (Index m = 1; m <= (is_complex(type) ? 33 : 65); ++m)
      for (Index n = 1; n <= 17; ++n) {
        if (random.real() > 2 * effort() - 1) continue;
        Spec spec = random_spec(random, Routine::gemm, Shapes::tiny);
        spec.type = type;
        spec.m = m;
        spec.n = n;
        spec.k += 1;
        ASSERT_TRUE(passes(Call(spec).check()));
      }
}

TEST(EveryEdge, OfALoneRightHandSideHasTheBitsOfTheReference) {
  Random random = seeded(7);
  for (const Routine routine : {Routine::trsm, Routine::trmm})
    for (const tilemul_type type : {TILEMUL_FLOAT32, TILEMUL_FLOAT64})
      for (const Index size : {65, 96, 127, 330})
        for (const bool upper : {false, true}) {
          const Call call({.routine = routine,
                           .type = type,
                           .m = size,
                           .n = 1,
                           .k = size,
                           .alpha = random.pick({1.0, 0.7}),
                           .upper = upper,
                           .unit = random.one_in(2),
                           .dense = true,
                           .seed = random.next()});
          ASSERT_TRUE(passes(call.check({1})));
        }
}

TEST(Threads, DoNotChangeAWideProduct) {
  for (const Interface interface : {Interface::fortran, Interface::cblas_row_major}) {
    const Index n = effort() < 1 ? 350 : 3500;
    EXPECT_TRUE(passes(Call({.interface = interface, .m = 80, .n = n, .k = 80}).check({1, 2, 3, 7, 200})));
  }
}

/// Rows [first, first + count) of a view.
tilemul_matrix rows(tilemul_matrix view, Index first, Index count) {
  view.data = address(view, first, 0);
  view.rows = count;
  return view;
}

TEST(BatchInvariance, RowsHaveTheSameBitsAloneAndTogether) {
  for (const Shapes shapes : {Shapes::edges, Shapes::runs, Shapes::skinny})
    for_random_specs(Routine::gemm, shapes, 1e7, [](Spec spec) {
      spec.interface = Interface::api;
      Call call(spec);
      const Bytes together = call.result_of([&] { call.run(); });
      const tilemul_matrix a = call.a;
      const tilemul_matrix c = call.c;
      for (const Index batch : {1, 7})
        EXPECT_TRUE(passes(call.check(together, [&] {
          for (Index i = 0; i < spec.m; i += batch) {
            call.a = rows(a, i, std::min(batch, spec.m - i));
            call.c = rows(c, i, call.a.rows);
            call.run();
          }
        })));
      return !HasFailure();
    });
}

TEST(BatchInvariance, ARightHandSideHasTheSameBitsAloneAndTogether) {
  using reference::transposed;
  for (const Routine routine : {Routine::trsm, Routine::trmm})
    for (const Shapes shapes : {Shapes::edges, Shapes::runs})
      for_random_specs(routine, shapes, 1e7, [](Spec spec) {
        spec.interface = Interface::api;
        Call call(spec);
        const Bytes together = call.result_of([&] { call.run(); });
        const tilemul_matrix sides = transposed(call.c);
        EXPECT_TRUE(passes(call.check(together, [&] {
          for (Index j = 0; j < sides.rows; ++j) {
            call.c = transposed(rows(sides, j, 1));
            call.run();
          }
        })));
        return !HasFailure();
      });
}

TEST(BatchInvariance, EqualRowsHaveEqualBitsAtEveryPosition) {
  for (const tilemul_type type : all_types)
    for (const Interface interface : all_interfaces) {
      const Call call({.interface = interface, .type = type, .m = 71, .n = 19, .k = 300, .dense = true});
      for (Index i = 1; i < call.a.rows; ++i)
        for (Index p = 0; p < call.a.columns; ++p) set(call.a, i, p, get(call.a, 0, p));
      call.run();
      for (Index i = 1; i < call.c.rows; ++i)
        for (Index j = 0; j < call.c.columns; ++j)
          ASSERT_EQ(get(call.c, i, j), get(call.c, 0, j)) << describe(call.spec);
    }
}

}  // namespace
}  // namespace tilemul::test
