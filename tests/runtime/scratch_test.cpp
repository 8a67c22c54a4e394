#include "runtime/scratch.hpp"

#include <gtest/gtest.h>

#include <atomic>

#include "call.hpp"
#include "runtime/pool.hpp"
#include "tilemul/executor.hpp"

namespace tilemul::internal {
namespace {

// After it has had a part in every kind of call. The 16 MiB beyond that are the caller's.
TEST(Scratch, OfAWorkerStaysWithin4MiB) {
  using test::Op;
  using test::Routine;
  const test::Call wide({.routine = Routine::symm, .m = 100, .n = 2500, .right = true, .dense = true});
  const test::Call deep({.m = 24, .n = 24, .k = 200'000, .op_a = Op::transpose, .op_b = Op::transpose, .dense = true});
  std::atomic<Index> held = -1;
  run_team(2, [&](int member) {
    if (member == 1) {
      wide.run(1);  // as one of a batch would
      deep.run(3);
      held = scratch_held();
    }
    for (Backoff backoff; held < 0;) backoff.wait();
  });
  EXPECT_GT(held, 0);
  EXPECT_LE(held, 4 << 20);
}

TEST(Scratch, OfACallerIsSafeFromWhatItsExecutorRunsOnItsThread) {
  Byte* const panel = scratch(Scratch::panel, 64);
  ASSERT_NE(panel, nullptr);
  const LentExecutor lent([&](int /*count*/, const LentExecutor::Task& task) {
    EXPECT_NE(scratch(Scratch::panel, 64), panel);
    task(0);
    EXPECT_NE(scratch(Scratch::panel, 64), panel);
  });
  std::vector<Byte*> seen;
  run_team(2, [&](int /*member*/) { seen.push_back(scratch(Scratch::panel, 64)); });
  EXPECT_EQ(seen, std::vector{panel});
  EXPECT_EQ(scratch(Scratch::panel, 64), panel);
}

}  // namespace
}  // namespace tilemul::internal
