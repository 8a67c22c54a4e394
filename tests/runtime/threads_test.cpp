// Many callers at once. These are the tests that matter most under ThreadSanitizer.
#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>

#include "call.hpp"
#include "matchers.hpp"
#include "tilemul/tilemul.hpp"

namespace tilemul::test {
namespace {

void on_threads(int count, const std::function<void(int)>& work) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int t = 0; t < count; ++t)
    threads.emplace_back([&, t] {
      start.arrive_and_wait();
      work(t);
    });
}

TEST(Callers, ShareThePoolWithEveryRoutine) {
  std::vector<Spec> specs;
  for (const Routine routine : all_routines)
    for (const Shapes shapes : {Shapes::large, Shapes::deep})
      for_random_specs(routine, shapes, 1e7, [&](const Spec& spec) {
        specs.push_back(spec);
        return true;
      });
  std::atomic<std::size_t> next = 0;
  on_threads(6, [&](int) {
    // The BLAS calls change the process's thread count under the other callers' feet.
    for (std::size_t i = next++; i < specs.size(); i = next++) EXPECT_TRUE(passes(Call(specs[i]).check({2, 5, 3})));
  });
}

TEST(Callers, RunOnePlanAtOnce) {
  const Call call({.m = 130, .n = 110, .k = 90, .dense = true});
  const Bytes expected = call.result_of([&] { call.run_reference(); });
  const auto* a = static_cast<const double*>(call.a.data);
  const auto* b = static_cast<const double*>(call.b.data);
  const Plan<double> plan(1, column_major(a, 130, 90), column_major(b, 90, 110), 0,
                          column_major<double>(nullptr, 130, 110), {.threads = 3});
  on_threads(4, [&](int) {
    const Operand c(call.c, 1, true);
    for (int round = 0; round < 1 + 20 * effort(); ++round) {
      plan(a, b, static_cast<double*>(c.view.data));
      EXPECT_TRUE(passes(c.difference(expected)));
    }
  });
}

TEST(Pool, WakesAfterEveryLengthOfPause) {
  const Call call({.type = TILEMUL_FLOAT32, .m = 150, .n = 150, .k = 100, .dense = true});
  const Bytes expected = call.result_of([&] { call.run_reference(); });
  Random random(1);
  for (int round = 0; round < 5 + 100 * effort(); ++round) {
    std::this_thread::sleep_for(std::chrono::microseconds(random.between(0, 1 << random.between(0, 11))));
    ASSERT_TRUE(passes(call.check(expected, [&] { call.run(static_cast<int>(random.between(2, 9))); })));
  }
}

}  // namespace
}  // namespace tilemul::test
