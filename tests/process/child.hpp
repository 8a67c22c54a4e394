// Life in another program. Each test runs in a child that has not used the library yet, so it may set variables, lower
// limits and exit. This program has no xerbla.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "blas_call.hpp"
#include "matchers.hpp"
#include "tilemul/tilemul.hpp"

namespace tilemul::test {

using testing::internal::CaptureStderr;
using testing::internal::GetCapturedStderr;

inline void in_child(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    alarm(300);  // turns a hang into a failure
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0) << "the child ended with " << (WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a failure");
}

/// A number from /proc/self/status; sizes are in KiB.
inline Index status(const std::string& field) {
  std::ifstream file("/proc/self/status");
  for (std::string line; std::getline(file, line);)
    if (line.starts_with(field + ':')) return std::stoll(line.substr(field.size() + 1));
  throw std::runtime_error("no " + field + " in /proc/self/status");
}

/// A product that is worth several threads, with its result.
struct Product {
  Call call{{.m = 200, .n = 200, .k = 150, .dense = true}};
  Bytes expected = call.result_of([this] { call.run_reference(); });

  testing::AssertionResult is_right(int threads) const {
    return passes(call.check(expected, [&] { call.run(threads); }));
  }
};

}  // namespace tilemul::test
