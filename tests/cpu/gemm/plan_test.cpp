// Plans for machines that are not at hand. These are the properties that any tuning must keep; none runs a product.
#include "cpu/gemm/plan.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "cpu/gemm/cost.hpp"
#include "cpu/gemm/problems.hpp"
#include "kernels/select.hpp"
#include "spec.hpp"

namespace tilemul::internal::cpu {
namespace {

using test::Random;

constexpr Index kib = 1 << 10, mib = 1 << 20;

// From a small board to the largest caches of servers and laptops.
constexpr Caches all_caches[] = {{16 * kib, 128 * kib, 512 * kib}, {32 * kib, 512 * kib, 32 * mib},
                                 {48 * kib, 2 * mib, 300 * mib},   {64 * kib, mib, mib},
                                 {128 * kib, 16 * mib, 8 * mib},   {128 * kib, 32 * mib, 1024 * mib}};

Problem dense(Type type, Index m, Index n, Index k, bool a_by_rows = false, bool b_by_rows = false) {
  const Index element = size_of(type);
  const auto view = [&](Index rows, Index columns, bool by_rows) {
    return by_rows ? View{nullptr, columns * element, element} : View{nullptr, element, rows * element};
  };
  return normalised({type, m, n, k, {1, 0}, {}, view(m, k, a_by_rows), view(k, n, b_by_rows), view(m, n, false)});
}

/// Visits each kernel in this binary, whether or not this CPU can run it, with each set of caches.
template <class Visit>
void for_machines(int threads, const Visit& visit) {
  for (const InstructionSet& set : instruction_sets())
    for (const TileKernels& kernel : set.blas != nullptr ? set.blas->tiles->of : std::span<const TileKernels>())
      for (const Caches& caches : all_caches) {
        SCOPED_TRACE(testing::Message() << kernel.isa << " type " << static_cast<int>(kernel.type) << ", L2 "
                                        << caches.l2 << ", " << threads << " threads");
        visit(Machine{&kernel, caches, threads}, kernel.type);
      }
}

Problem random_problem(Random& random, Type type) {
  const auto size = [&] { return random.between(1, Index{1} << random.between(0, random.one_in(4) ? 26 : 14)); };
  const bool square_a = random.one_in(6);
  const bool square_c = random.one_in(5);
  const Index m = size();
  const Index n = square_c ? m : size();
  const Index k = square_a ? m : size();
  const bool a_by_rows = random.one_in(2);
  Problem problem = dense(type, m, n, k, a_by_rows, random.one_in(2));
  if (square_a) problem.a = problem.a.with(Structure::symmetric, random.one_in(2));
  if (square_c) problem.c = problem.c.with(Structure::symmetric, random.one_in(2));
  return random.one_in(2) ? problem.transposed() : problem;
}

/// Visits random problems of any size, in the orientation of their plans.
template <class Visit>
void for_random_plans(const Visit& visit) {
  Random random(1);
  for (const int threads : {1, 2, 7, 64, 192, 1024})
    for_machines(threads, [&](const Machine& machine, Type type) {
      const Topology topology = random_topology(random, machine.caches);
      for (int round = 0; round < 60 * test::effort() && !testing::Test::HasFailure(); ++round) {
        const Problem problem = random_problem(random, type);
        const Plan plan =
            make_plan(problem, {machine.kernel, machine.caches, threads, round % 2 == 0 ? &topology : nullptr});
        SCOPED_TRACE(testing::Message() << problem.m << 'x' << problem.n << 'x' << problem.k << ", path "
                                        << static_cast<int>(plan.path) << ", schedule "
                                        << static_cast<int>(plan.schedule));
        visit(plan.transposed ? problem.transposed() : problem, plan, machine);
      }
    });
}

TEST(AnyPlan, IsWellFormed) {
  for_random_plans([](const Problem& problem, const Plan& plan, const Machine& machine) {
    EXPECT_GE(std::min({plan.tile_rows, plan.tile_columns, plan.block_rows, plan.block_columns, plan.block_depth}), 1);
    EXPECT_TRUE(plan.threads >= 1 && plan.threads <= machine.threads);
    EXPECT_EQ(plan.threads == 1, plan.schedule == Schedule::serial);
    EXPECT_TRUE(std::isfinite(plan.cycles) && plan.cycles > 0);
    EXPECT_TRUE(problem.a.general() || plan.path == Path::packed);
    EXPECT_TRUE(problem.b.general() || plan.packs_b);
  });
}

TEST(AnyPlan, CutsKOnlyBetweenRuns) {
  for_random_plans([](const Problem& problem, const Plan& plan, const Machine& /*machine*/) {
    EXPECT_TRUE(plan.block_depth >= problem.k || plan.block_depth % run_length == 0) << plan.block_depth;
    EXPECT_EQ(plan.task_depth % run_length, 0);
  });
}

TEST(AnyPlan, KeepsScratchWithinItsLimits) {
  for_random_plans([](const Problem& problem, const Plan& plan, const Machine& /*machine*/) {
    const Index panel = panel_bytes(plan, problem.type);
    // Each kind is kept between calls, in whole huge pages, so each has its own limit.
    EXPECT_LE(block_bytes(plan, problem.type), 2 * mib);
    if (plan.schedule == Schedule::serial || plan.schedule == Schedule::shared) {
      const Index regions = plan.region_rows * plan.region_columns;
      EXPECT_LE(2 * panel * regions, regions == 1 ? 16 * mib : 2 * mib * plan.threads);
    } else {
      EXPECT_LE(panel + sums_bytes(plan, problem), 2 * mib);
    }
  });
}

TEST(AnyPlan, HasAFallbackThatFitsTheStack) {
  for_random_plans([](const Problem& problem, const Plan& /*plan*/, const Machine& machine) {
    const Plan fallback = stack_plan(problem, *machine.kernel);
    EXPECT_LE(block_bytes(fallback, problem.type) + panel_bytes(fallback, problem.type), stack_bytes);
  });
}

TEST(ManyCores, AllWorkOnALargeSquareInTwoDimensions) {
  for (const int threads : {64, 96, 256})
    for_machines(threads, [&](const Machine& machine, Type type) {
      const Problem problem = dense(type, 8000, 8000, 8000);
      const Plan plan = make_plan(problem, machine);
      EXPECT_EQ(plan.threads, threads);
      EXPECT_GE(plan.grid_rows * plan.grid_columns, threads);
      EXPECT_TRUE(plan.schedule == Schedule::shared || std::min(plan.grid_rows, plan.grid_columns) > 1);
      const Plan alone = make_plan(problem, {machine.kernel, machine.caches, 1});
      EXPECT_GT(alone.cycles / plan.cycles, 0.6 * threads);
    });
}

TEST(ManyCores, ShareATriangle) {
  for_machines(64, [](const Machine& machine, Type type) {
    Problem problem = dense(type, 8000, 8000, 2000, false, true);
    problem.c = problem.c.with(Structure::symmetric);
    EXPECT_EQ(make_plan(problem, machine).threads, 64);
  });
}

TEST(ManyCores, ShareWhicheverDimensionIsLong) {
  for_machines(64, [](const Machine& machine, Type type) {
    EXPECT_GE(make_plan(dense(type, 1'000'000, 32, 32), machine).threads, 32);
    EXPECT_GE(make_plan(dense(type, 32, 1'000'000, 32), machine).threads, 32);
    EXPECT_GE(make_plan(dense(type, 32, 32, 1'000'000, true), machine).threads, 16);
    EXPECT_EQ(make_plan(dense(type, 4, 4, 10'000'000, true), machine).schedule, Schedule::split_k);
  });
}

TEST(ManyCores, StayAsleepForASmallProduct) {
  for_machines(256, [](const Machine& machine, Type type) {
    EXPECT_EQ(make_plan(dense(type, 12, 12, 12), machine).threads, 1);
    EXPECT_LT(make_plan(dense(type, 64, 64, 64), machine).threads, 64);
  });
}

TEST(Packing, IsLeftOutWhereNothingIsReused) {
  for_machines(1, [](const Machine& machine, Type type) {
    for (const bool by_rows : {false, true}) {
      const Plan plan = make_plan(dense(type, 4000, 1, 4000, by_rows), machine);
      EXPECT_FALSE(plan.transposed ? plan.packs_b : plan.path == Path::packed);
    }
  });
}

TEST(Packing, SparesALargeTransposedAWhenBFillsATile) {
  for_machines(1, [](const Machine& machine, Type type) {
    if (machine.kernel->engine.tile != nullptr || machine.kernel->lanes == 1) return;
    const Plan plan = make_plan(dense(type, 40000, machine.kernel->tile_rows, 4000, true), machine);
    EXPECT_TRUE(plan.transposed ? !plan.packs_b : plan.path == Path::transposing);
  });
}

TEST(ManyCores, SplitKOnlyForACWithContiguousColumns) {
  for_machines(64, [](const Machine& machine, Type type) {
    const Plan plan = make_plan(dense(type, 100, 16, 100000, true), machine);
    EXPECT_FALSE(plan.transposed && plan.schedule == Schedule::split_k);
  });
}

TEST(RecentPlans, AreNeverTakenForAnotherProblem) {
  // Each is asked for just after one that differs from it in a single respect.
  const Problem base = dense(Type::float64, 300, 300, 300);
  std::vector<Problem> others(6, base);
  others[0].type = Type::float32;
  others[1].n = 3;
  others[2].a = base.a.transposed();
  others[3].a = base.a.with(Structure::symmetric);
  others[4].b = base.b.with(Structure::symmetric);
  others[5].c = base.c.with(Structure::symmetric);
  const auto expect_fresh = [](const Problem& problem, int threads) {
    const Machine machine{&tile_kernels(problem.type), {}, threads};
    EXPECT_EQ(recall_plan(problem, machine).cycles, make_plan(problem, machine).cycles);
  };
  for (const Problem& other : others) {
    expect_fresh(base, 1);
    expect_fresh(base, 4);
    expect_fresh(other, 1);
  }
}

TEST(AnyPlan, CostsNoLessThanTheBoundThatPrunesIt) {
  for_random_plans([](const Problem& problem, const Plan& plan, const Machine& machine) {
    if (plan.schedule != Schedule::serial) return;
    EXPECT_GE(plan.cycles * 1.001, least_cycles(problem, plan, machine));
  });
}

TEST(AMatrixEngine, TakesLargeProductsOfEveryLayoutAndStructure) {
  for_machines(8, [](const Machine& machine, Type type) {
    for (const int variant : {0, 1, 2, 3, 4, 5}) {
      Problem problem = dense(type, 2000, 2000, 2000, (variant & 1) != 0, (variant & 2) != 0);
      if (variant == 4) problem.a = problem.a.with(Structure::hermitian);
      if (variant == 5) problem.c = problem.c.with(Structure::hermitian);
      EXPECT_EQ(make_plan(problem, machine).uses_engine, machine.kernel->engine.tile != nullptr);
    }
  });
}

}  // namespace
}  // namespace tilemul::internal::cpu
