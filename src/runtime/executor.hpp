// Teams on threads that the program lends, in place of the pool's.
#pragma once

#include <atomic>

#include "runtime/pool.hpp"
#include "tilemul/tilemul.h"

namespace tilemul::internal {

inline constinit std::atomic<const tilemul_executor*> lent_executor = nullptr;
inline constinit thread_local const tilemul_executor* thread_executor = nullptr;  // it goes before the process's

/// Keeps the promises of run_team, wherever and in whatever order the executor runs the members, if at all.
void run_lent_team(const tilemul_executor& executor, int size, TeamFunction function, const void* context);

}  // namespace tilemul::internal
