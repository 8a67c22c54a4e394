// Executors that a program lends, well-behaved and barely so.
#include "tilemul/executor.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <limits>
#include <thread>

#include "call.hpp"
#include "matchers.hpp"

namespace tilemul::test {
namespace {

using Task = LentExecutor::Task;

void on_new_threads(int count, const Task& task) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(task, i);
}

void backwards(int count, const Task& task) {
  while (count-- > 0) task(count);
}

void expect_the_references_bits(const LentExecutor::Run& run) {
  int teams = 0;
  const LentExecutor lent([&](int count, const Task& task) {
    ++teams;
    EXPECT_TRUE(count >= 2 && count <= 5) << count;
    run(count, task);
  });
  for (const Routine routine : {Routine::gemm, Routine::trsm, Routine::gemm_batch})
    for (const Shapes shapes : {Shapes::large, Shapes::deep})
      for_random_specs(routine, shapes, 3e6, [](const Spec& spec) {
        EXPECT_TRUE(passes(Call(spec).check({5})));
        return true;
      });
  EXPECT_GT(teams, 0);
}

TEST(Executor, MayRunTasksOnAnyThreads) { expect_the_references_bits(on_new_threads); }

TEST(Executor, MayRunTasksOneByOneInAnyOrder) { expect_the_references_bits(backwards); }

TEST(Executor, OfOneThreadGoesBeforeThatOfTheProcessForThatThreadAlone) {
  int own_teams = 0, shared_teams = 0;
  const LentExecutor shared([&](int, const Task&) { ++shared_teams; });
  const tilemul_executor own = {sizeof(own), [](void* count, int, tilemul_task, void*) { ++*static_cast<int*>(count); },
                                &own_teams};
  const std::vector<float> ones(Index{200} * 200, 1);
  const auto a = row_major(ones.data(), 200, 200);
  const auto multiply = [&] { EXPECT_EQ(matmul(a, a, {.threads = 2})(0, 0), 200); };
  ASSERT_EQ(tilemul_set_thread_executor(&own), TILEMUL_OK);
  multiply();
  std::jthread(multiply).join();
  ASSERT_EQ(tilemul_set_thread_executor(nullptr), TILEMUL_OK);
  multiply();
  EXPECT_EQ(own_teams, 1);
  EXPECT_EQ(shared_teams, 2);
}

TEST(Executor, MayGiveUp) {
  expect_the_references_bits([](int, const Task&) { throw std::runtime_error("no threads today"); });
}

TEST(Executor, MayMultiplyWhileItWaits) {
  const Call outer({.m = 130, .n = 110, .k = 120, .dense = true});
  const Call inner({.m = 110, .n = 130, .k = 120, .dense = true});
  int teams = 0;
  const LentExecutor lent([&](int count, const Task& task) {
    if (++teams == 1) {
      EXPECT_TRUE(passes(inner.check({3})));
    }
    on_new_threads(count, task);
  });
  EXPECT_TRUE(passes(outer.check({3})));
  EXPECT_EQ(teams, 2);
}

TEST(Executor, ThreadsTakeTheCallersModesAndKeepTheirOwn) {
  constexpr Index n = 200;
  const std::vector<double> a(n * n, 1e200);
  Matrix<double> c(n, n);
  const LentExecutor lent([](int count, const Task& task) {
    on_new_threads(count, [&](int index) {
      std::fesetround(FE_UPWARD);
      task(index);
      EXPECT_EQ(std::fegetround(), FE_UPWARD);
      EXPECT_EQ(std::fetestexcept(FE_OVERFLOW), 0);
    });
  });
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_TOWARDZERO);
  matmul(row_major(a.data(), n, n), row_major(a.data(), n, n), c.view(), {.threads = 4});
  std::fesetround(FE_TONEAREST);
  EXPECT_NE(std::fetestexcept(FE_OVERFLOW), 0);
  EXPECT_EQ(std::count(c.data(), c.data() + n * n, std::numeric_limits<double>::max()), n * n);
}

TEST(Executor, ABadOneIsRefusedAndLoansNest) {
  {
    const LentExecutor outer(backwards);
    const tilemul_executor* first = tilemul_get_executor();
    ASSERT_NE(first, nullptr);
    { const LentExecutor inner(backwards); }
    const tilemul_executor empty{sizeof(empty), nullptr, nullptr};
    EXPECT_EQ(tilemul_set_executor(&empty), TILEMUL_INVALID_ARGUMENT);
    EXPECT_TRUE(contains(tilemul_last_error(), "executor.run is null"));
    const tilemul_executor unsized{0, first->run, nullptr};
    EXPECT_EQ(tilemul_set_executor(&unsized), TILEMUL_INVALID_ARGUMENT);
    EXPECT_EQ(tilemul_get_executor(), first);
  }
  EXPECT_EQ(tilemul_get_executor(), nullptr);
}

}  // namespace
}  // namespace tilemul::test
