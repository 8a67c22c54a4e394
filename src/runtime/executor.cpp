#include "runtime/executor.hpp"

#include <pthread.h>

#include "runtime/float_environment.hpp"
#include "runtime/scratch.hpp"

namespace tilemul::internal {
namespace {

struct LentTeam {
  TeamFunction function;
  const void* context;
  pthread_t caller = pthread_self();
  femode_t modes{};
  std::atomic<int> flags = 0;
  bool caller_led = false;
  // An executor that steals work may start another product on the caller's thread, while the team reads its panels.
  ScratchAside callers_scratch{};
};

void run_member(void* argument, int member) {
  auto& team = *static_cast<LentTeam*>(argument);
  const bool is_caller = pthread_equal(pthread_self(), team.caller) != 0;
  const BorrowedEnvironment borrowed;
  fesetmode(&team.modes);
  if (is_caller) team.callers_scratch.exchange();
  team.function(team.context, member);
  if (is_caller) team.callers_scratch.exchange();
  if (is_caller && member == 0) team.caller_led = true;
  team.flags.fetch_or(std::fetestexcept(FE_ALL_EXCEPT), std::memory_order_relaxed);
}

}  // namespace

void run_lent_team(const tilemul_executor& executor, int size, TeamFunction function, const void* context) {
  LentTeam team{function, context};
  fegetmode(&team.modes);
  executor.run(executor.context, size, run_member, &team);
  // Only the caller is sure to have scratch memory, so it takes what may be left.
  if (!team.caller_led) run_member(&team, 0);
  std::feraiseexcept(team.flags.load(std::memory_order_relaxed));
}

}  // namespace tilemul::internal
