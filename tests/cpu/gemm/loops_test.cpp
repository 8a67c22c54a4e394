// Every kind of plan, run here. Plans for other caches and core counts reach, at small sizes, the paths and schedules
// that this machine would take only at large ones, or never.
#include <gtest/gtest.h>

#include <array>
#include <map>
#include <set>
#include <thread>

#include "cpu/gemm/gemm.hpp"
#include "cpu/gemm/problems.hpp"
#include "matchers.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal::cpu {
namespace {

using test::Call;
using test::Random;
using test::Routine;
using test::Shapes;

Problem problem_of(const Call& call) { return normalised(problem_from(call)); }

Call random_call(Random& random) {
  const Routine routine = random.pick(
      {Routine::gemm, Routine::gemm, Routine::gemm, Routine::hemm, Routine::symm, Routine::gemmt, Routine::herk});
  test::Spec spec = test::random_spec(random, routine, random.pick({Shapes::runs, Shapes::skinny, Shapes::large}));
  spec.interface = test::Interface::api;
  spec.alpha = {0.7, -0.3};
  if (random.one_in(2)) spec.values = test::Values::extreme;
  // Each side in turn may be the long one, which spans several blocks.
  const double most_work = 4e6 * std::clamp(test::effort(), 0.1, 1.0);
  while (spec.multiply_adds() > most_work) {
    Index& side = *random.pick({&spec.m, &spec.m, &spec.n, &spec.n, &spec.k});
    side -= side / 4;
    spec = spec.legal();
  }
  return Call(spec);
}

Plan random_plan(Random& random, Problem problem) {
  const Caches caches = {Index{16} << random.between(10, 13), Index{64} << random.between(10, 15),
                         Index{256} << random.between(10, 17)};
  // A plan also serves a shorter k, so a small product can take the schedule of a large one.
  if (problem.k > run_length && random.one_in(2)) problem.k <<= random.between(1, 12);
  const Topology topology = random_topology(random, caches);
  return make_plan(problem, {&tile_kernels(problem.type), caches, random.pick({1, 2, 3, 6, 16, 64}), &topology});
}

TEST(EveryKindOfPlan, HasTheBitsOfTheReferenceAndNoOtherFlags) {
  Random random = test::seeded(1);
  std::map<std::array<int, 10>, int> runs;
  std::set<Path> paths;
  std::set<Schedule> schedules;
  bool used_engine = false, used_regions = false, turned = false;
  const auto complete = [&] {
    return paths.contains(Path::direct) && paths.contains(Path::transposing) && paths.contains(Path::streaming) &&
           paths.contains(Path::packed) && paths.contains(Path::shallow) && used_regions && turned &&
           schedules.contains(Schedule::serial) && schedules.contains(Schedule::grid) &&
           schedules.contains(Schedule::shared) && schedules.contains(Schedule::split_k) &&
           used_engine == (tile_kernels(Type::float32).engine.tile != nullptr);
  };

  for (int round = 0; round < 400 * test::effort() || !complete(); ++round) {
    ASSERT_LT(round, 2000 + 400 * test::effort()) << "a path or a schedule is never chosen";
    const Call call = random_call(random);
    const Problem problem = problem_of(call);
    test::Bytes expected;
    int flags = 0;
    for (int attempt = 0; attempt < 30; ++attempt) {
      const Plan plan = random_plan(random, problem);
      const bool turns = (plan.transposed ? problem.transposed() : problem).c.row_stride != size_of(problem.type);
      const std::array<int, 10> kind = {static_cast<int>(plan.path),
                                        static_cast<int>(plan.schedule),
                                        plan.packs_b,
                                        plan.uses_engine,
                                        plan.small,
                                        problem.c.general(),
                                        plan.prefetches_a,
                                        plan.prefetches_b,
                                        turns,
                                        plan.region_rows * plan.region_columns > 1};
      // Rare kinds run whenever they turn up, and common ones leave them the time.
      if (runs[kind] > round / 10) continue;
      ++runs[kind];
      paths.insert(plan.path);
      schedules.insert(plan.schedule);
      used_regions = used_regions || plan.region_rows * plan.region_columns > 1;
      turned = turned || turns;
      used_engine = used_engine || plan.uses_engine;
      if (expected.empty()) flags = call.flags_of([&] { expected = call.result_of([&] { call.run_reference(); }); });
      const auto run = [&] { multiply_planned(plan.transposed ? problem.transposed() : problem, plan); };
      SCOPED_TRACE("kind " + testing::PrintToString(kind));
      const int raised = call.flags_of([&] { EXPECT_TRUE(test::passes(call.check(expected, run))); });
      ASSERT_EQ(raised & ~flags, 0) << describe(call.spec);
      if (HasFailure()) return;
    }
  }
}

TEST(EveryKindOfPlan, StaggeredVectorsFoldTheirRunsInOrder) {
  Random random = test::seeded(3);
  for (const tilemul_type type : test::all_types)
    for (const Index k : {257, 512, 513, 768, 1100}) {
      const TileKernels& kernel = tile_kernels(static_cast<Type>(type - TILEMUL_FLOAT32));
      const Call call({.type = type,
                       .m = 6 * kernel.lanes + 1,
                       .n = 1,
                       .k = k,
                       .alpha = {0.7, -0.3},
                       .beta = random.pick({0.0, 1.0, 1.3}),
                       .op_a = test::Op::adjoint,
                       .values = random.pick({test::Values::ordinary, test::Values::zeros}),
                       .dense = true,
                       .seed = random.next()});
      const Problem problem = problem_of(call);
      ASSERT_EQ(problem.a.column_stride, size_of(problem.type));
      Plan plan = single_block_plan(problem, kernel);
      plan.path = Path::transposing;
      plan.tile_rows = kernel.transposing.rows;
      plan.staggers = true;
      const test::Bytes expected = call.result_of([&] { call.run_reference(); });
      ASSERT_TRUE(test::passes(call.check(expected, [&] { multiply_planned(problem, plan); })));
    }
}

TEST(EveryKindOfPlan, TilesThatPrefetchBFoldTheirRunsInOrder) {
  Random random = test::seeded(4);
  for (const tilemul_type type : test::all_types) {
    const TileKernels& kernel = tile_kernels(static_cast<Type>(type - TILEMUL_FLOAT32));
    const Call call({.type = type,
                     .m = 2 * kernel.tile_rows + 1,
                     .n = 2 * kernel.tile_columns + 1,
                     .k = random.pick({200, 520}),
                     .alpha = {0.7, -0.3},
                     .beta = random.pick({0.0, 1.3}),
                     .dense = true,
                     .seed = random.next()});
    const Problem problem = problem_of(call);
    ASSERT_EQ(problem.b.row_stride, size_of(problem.type));
    Plan plan = single_block_plan(problem, kernel);
    plan.path = Path::packed;
    plan.a_ahead = cache_line;
    plan.prefetches_b = true;
    const test::Bytes expected = call.result_of([&] { call.run_reference(); });
    ASSERT_TRUE(test::passes(call.check(expected, [&] { multiply_planned(problem, plan); })));
  }
}

TEST(EveryKindOfPlan, ShallowColumnsCoverEveryDepthHeightAndTriangle) {
  Random random = test::seeded(5);
  for (const tilemul_type type : test::all_types)
    for (Index k = 1; k * (test::is_complex(type) ? 2 : 1) <= max_shallow_depth; ++k)
      for (int round = 0; round < 2 + 30 * test::effort(); ++round) {
        const bool triangle = round % 2 == 0;
        const Index m = random.between(1, triangle || !random.one_in(8) ? 70 : 5000);
        const Call call({.routine = triangle ? Routine::gemmt : Routine::gemm,
                         .type = type,
                         .m = m,
                         .n = triangle ? m : 3,
                         .k = k,
                         .alpha = random.pick({test::Complex(-1), test::Complex(0.7, -0.3)}),
                         .beta = random.pick({0.0, 1.0, 1.3}),
                         .op_a = random.pick({test::Op::none, test::Op::adjoint}),
                         .op_b = random.pick({test::Op::none, test::Op::adjoint}),
                         .upper = random.one_in(2),
                         .values = random.pick({test::Values::ordinary, test::Values::zeros, test::Values::extreme}),
                         .dense = true,
                         .seed = random.next()});
        const auto run = [&] { multiply_planned(problem_of(call), {.path = Path::shallow}); };
        const auto run_reference = [&] { call.run_reference(); };
        ASSERT_TRUE(test::passes(call.check(call.result_of(run_reference), run)));
        ASSERT_EQ(call.flags_of(run) & ~call.flags_of(run_reference), 0) << describe(call.spec);
      }
}

TEST(DotProducts, HaveTheSameBitsInMoreStreams) {
  Random random = test::seeded(4);
  for (const tilemul_type type : test::all_types)
    for (const Index k : {3, 17, 100}) {
      const Call call({.type = type,
                       .m = 21,
                       .n = 1,
                       .k = k,
                       .alpha = {0.7, -0.3},
                       .beta = 1.3,
                       .op_a = test::Op::adjoint,
                       .dense = true,
                       .seed = random.next()});
      const Problem problem = problem_of(call);
      const auto run = [&](bool in_memory) {
        vector_kernels(problem.type)
            .dots(update_of(problem), problem.m, k, problem.a.data, problem.a.row_stride, problem.b.data,
                  problem.c.data, in_memory);
      };
      ASSERT_TRUE(test::passes(call.check(call.result_of([&] { run(false); }), [&] { run(true); })));
    }
}

TEST(SleepingWorkers, AreWokenForLongWorkOrForShortWorkInQuickSuccession) {
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(worth_waking(4, 1e7), 4);
  // Even a loaded machine will some time let two of these follow each other at once.
  int threads = 1;
  for (int round = 0; round < 1000 && threads == 1; ++round) threads = worth_waking(4, 1e4);
  EXPECT_EQ(threads, 4);
}

/// Runs a small product by the plan of a large one, as happens to the last block of that.
std::string check_as_corner(const Call& call) {
  const Problem problem = problem_of(call);
  Problem large = problem;
  large.m = large.n = large.k = 4000;
  const Index size = large.m * size_of(problem.type);
  large.a.column_stride = large.b.row_stride = large.c.column_stride = size;
  const Plan plan = make_plan(large, {&tile_kernels(problem.type), {}, 1});
  EXPECT_EQ(plan.uses_engine, tile_kernels(problem.type).engine.tile != nullptr);
  const auto run = [&] { multiply_planned(plan.transposed ? problem.transposed() : problem, plan); };
  const auto run_reference = [&] { call.run_reference(); };
  EXPECT_EQ(call.flags_of(run) & ~call.flags_of(run_reference), 0) << describe(call.spec);
  return call.check(call.result_of(run_reference), run);
}

TEST(EveryKindOfPlan, HandlesEveryEdgeOfItsPackedTileAndEveryDepth) {
  Random random = test::seeded(2);
  for (const tilemul_type type : test::all_types) {
    const TileKernels& kernel = tile_kernels(static_cast<Type>(type - TILEMUL_FLOAT32));
    const auto call = [&](Index m, Index n, Index k, test::Values values) {
      return Call({.type = type,
                   .m = m,
                   .n = n,
                   .k = k,
                   .alpha = {0.7, -0.3},
                   .beta = random.pick({0.0, 1.0, 1.3}),
                   .op_b = test::Op::adjoint,
                   .values = values,
                   .dense = true,
                   .seed = random.next()});
    };
    for (Index m = 1; m <= kernel.tile_rows; ++m)
      for (Index n = 1; n <= kernel.tile_columns; ++n) {
        // What lies beyond an edge in scratch memory would raise a flag, were it multiplied.
        Call stale = call(kernel.tile_rows, kernel.tile_columns, 3, test::Values::special);
        stale.stored_a.poison();
        stale.stored_b.poison();
        stale.stored_c.restore(test::Bytes(stale.stored_c.contents().size()));
        ASSERT_TRUE(test::passes(check_as_corner(stale)));
        ASSERT_TRUE(test::passes(check_as_corner(call(m, n, 3, test::Values::extreme))));
      }
    for (Index k = 1; k <= 40; ++k) {
      const auto values = random.pick({test::Values::ordinary, test::Values::zeros, test::Values::underflow});
      ASSERT_TRUE(test::passes(check_as_corner(call(kernel.tile_rows, kernel.tile_columns, k, values))));
    }
  }
}

}  // namespace
}  // namespace tilemul::internal::cpu
