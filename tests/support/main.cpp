#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "spec.hpp"
#include "tilemul/inference.h"

namespace {

/// A guard page stops the process; this says which call touched it.
void report_fault(int signal) {
  for (const char* text : {"\nFault in: ", tilemul::test::current_spec(), "\n"})
    if (write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
  std::signal(signal, SIG_DFL);
}

bool cpu_supports(const std::string& isa) {
  for (int index = 0; const char* supported = tilemul_get_narrow_isa(index); ++index)
    if (isa == supported) return true;
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  std::signal(SIGSEGV, report_fault);
  if (const char* isa = std::getenv("TILEMUL_ISA"); isa != nullptr && !cpu_supports(isa)) {
    std::printf("Skipped: this CPU cannot run %s.\n", isa);
    constexpr int skipped = 77;
    return skipped;
  }
  return RUN_ALL_TESTS();
}
