// The fast mode's schemes, on matrices far smaller than those that they are chosen for.
#include "cpu/gemm/fast.hpp"

#include <gtest/gtest.h>

#include "cpu/gemm/problems.hpp"
#include "kernels/select.hpp"
#include "matchers.hpp"
#include "reference/blas.hpp"

namespace tilemul::internal::cpu {
namespace {

bool multiply_by(int levels, const test::Call& call, const Caches& caches = {}, int threads = 1,
                 const Topology* topology = nullptr) {
  const Problem problem = problem_from(call);
  return multiply_fast(problem, {levels, is_complex(problem.type)},
                       {&tile_kernels(problem.type), caches, threads, topology});
}

test::Spec random_product(test::Random& random, Index most_m, Index most_n, Index most_k) {
  test::Spec spec = test::random_spec(random, test::Routine::gemm, test::Shapes::tiny);
  spec.interface = test::Interface::api;
  spec.m = random.between(1, most_m);
  spec.n = random.between(1, most_n);
  spec.k = random.between(1, most_k);
  spec.alpha = random.pick({test::Complex(1), test::Complex(0.7, -0.3)});
  spec.values = random.pick({test::Values::ordinary, test::Values::zeros});
  return spec.legal();
}

int random_levels(test::Random& random, const test::Spec& spec) {
  return static_cast<int>(random.between(test::is_complex(spec.type) ? 0 : 1, 2));
}

TEST(EveryKindOfPlan, OfTheFastModeHasTheBitsOfItsReference) {
  test::Random random = test::seeded(6);
  constexpr std::array<Index, 3> bounds[] = {{9, 9, 9}, {40, 30, 2600}, {900, 30, 40}, {40, 900, 40}, {260, 200, 160}};
  for (int round = 0; round < 4 + 60 * test::effort(); ++round) {
    const auto [m, n, k] = bounds[round % std::size(bounds)];
    const test::Call call(random_product(random, m, n, k));
    const int levels = random_levels(random, call.spec);
    const test::Bytes expected =
        call.result_of([&] { reference::fast_gemm(levels, call.spec.alpha, call.a, call.b, call.spec.beta, call.c); });
    for (const int threads : {1, random.pick({2, 3, 7})}) {
      const Caches caches{Index{32} << 10, Index{16} << random.between(10, 18), Index{8} << 20};
      const Topology topology = random_topology(random, caches);
      ASSERT_TRUE(test::passes(
          call.check(expected, [&] { EXPECT_TRUE(multiply_by(levels, call, caches, threads, &topology)); })))
          << levels << " levels on " << threads << " threads";
    }
  }
}

TEST(FastMode, IsExactOnSmallIntegers) {
  test::Random random = test::seeded(7);
  for (int round = 0; round < 4 + 40 * test::effort(); ++round) {
    test::Spec spec = random_product(random, 30, 30, 30);
    spec.alpha = {2, -3};
    spec.beta = 0;
    const test::Call call(spec);
    for (const tilemul_matrix& input : {call.stored_a.view, call.stored_b.view})
      test::for_stored(input, [&](Index i, Index j) {
        test::set(input, i, j, {std::round(4 * random.real()), std::round(4 * random.real())});
      });
    std::vector<test::Complex> results[2];
    call.run_reference();
    test::for_stored(call.c, [&](Index i, Index j) { results[0].push_back(test::get(call.c, i, j)); });
    ASSERT_TRUE(multiply_by(random_levels(random, spec), call));
    test::for_stored(call.c, [&](Index i, Index j) { results[1].push_back(test::get(call.c, i, j)); });
    ASSERT_EQ(results[0], results[1]) << describe(call.spec);
  }
}

TEST(FastMode, RefusesWhateverCouldSpreadAnInfOrNaN) {
  test::Random random = test::seeded(8);
  for (int round = 0; round < 10 + 100 * test::effort(); ++round) {
    test::Spec spec = random_product(random, 40, 40, 40);
    const double huge = test::is_single(spec.type) ? 1e30 : 1e290;
    const double bad = random.pick({test::infinity, -test::infinity, std::nan(""), huge});
    const test::Complex value = test::is_complex(spec.type) && random.one_in(2) ? test::Complex(1, bad) : bad;
    if (round % 5 == 0) spec.alpha = value;
    const test::Call call(spec);
    const tilemul_matrix& input = random.one_in(2) ? call.a : call.b;
    if (round % 5 != 0)
      test::set(input, random.between(0, input.rows - 1), random.between(0, input.columns - 1), value);
    ASSERT_TRUE(test::passes(call.check(call.stored_c.contents(), [&] { EXPECT_FALSE(multiply_by(1, call, {}, 2)); })));
    EXPECT_EQ(call.flags_of([&] { multiply_by(1, call, {}, 2); }), 0) << describe(call.spec);
  }
}

}  // namespace
}  // namespace tilemul::internal::cpu
