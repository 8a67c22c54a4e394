#include "selftest.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "common/process.hpp"
#include "info.hpp"
#include "selftest/products.hpp"
#include "tilemul/tilemul.hpp"

namespace tilemul::cli {
namespace {

/// It must be this process's first use of the library, which reads its variables once.
bool passes_here(const std::string& isa) {
  setenv("TILEMUL_ISA", isa.c_str(), 1);
  if (isa != info().isa) throw std::runtime_error("cannot test the instruction set " + isa);
  const int many = std::max(num_threads(), 3);
  const std::vector<selftest::Product> products = selftest::products();
  selftest::Digest digest;
  bool right = true;
  for (const selftest::Product& product : products) {
    const selftest::Bytes expected = product.reference();
    for (const int threads : {1, many}) {
      const selftest::Bytes output = product.compute(threads);
      if (threads == 1) digest.add(output);
      if (output == expected) continue;
      fmt::print("{:9} {} differs from the reference, with threads = {}\n", isa, product.name, threads);
      right = false;
    }
  }
  const bool known = digest.value() == selftest::known_digest;
  fmt::print("{:9} {} products on 1 and {} threads, digest {:016x}: {}\n", isa, products.size(), many, digest.value(),
             !right  ? "FAILED"
             : known ? "ok"
                     : fmt::format("FAILED, other machines get {:016x}", selftest::known_digest));
  return right && known;
}

bool passes_in_child(const std::string& isa) {
  const std::vector<std::string> words = {"tilemul", "selftest", "--isa", isa};
  std::fflush(stdout);
  const pid_t child = require(fork(), "cannot start a process");
  if (child == 0) {
    execv("/proc/self/exe", argument_pointers(words).data());
    std::perror("tilemul: cannot start itself");
    _exit(1);
  }
  int status = 0;
  require(waitpid(child, &status, 0), "cannot wait for the test");
  if (WIFSIGNALED(status)) fmt::print("{:9} FAILED: {}\n", isa, strsignal(WTERMSIG(status)));
  return status == 0;
}

}  // namespace

int run_selftest(const SelftestOptions& options) {
  if (!options.isa.empty()) return passes_here(options.isa) ? 0 : 1;
  bool passed = true;
  for (const std::string& isa : installation().supported_isas) passed = passes_in_child(isa) && passed;
  return passed ? 0 : 1;
}

}  // namespace tilemul::cli
