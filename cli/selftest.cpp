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
#include "common/units.hpp"
#include "info.hpp"
#include "selftest/products.hpp"
#include "tilemul/inference.hpp"

namespace tilemul::cli {
namespace {

bool contains(const std::vector<std::string>& isas, const std::string& isa) {
  return std::ranges::find(isas, isa) != isas.end();
}

/// Best first. Some, such as amx, only add narrow kernels to the best of the others.
std::vector<std::string> all_isas() {
  const std::vector<std::string> whole = installation().supported_isas;
  std::vector<std::string> isas;
  for (int index = 0; const char* isa = tilemul_get_narrow_isa(index); ++index)
    if (!contains(whole, isa)) isas.emplace_back(isa);
  isas.insert(isas.end(), whole.begin(), whole.end());
  return isas;
}

struct Outcome {
  std::size_t count;
  std::uint64_t digest;
  bool right;
};

/// Prints each result that differs from the reference's.
Outcome check(const selftest::Family& family, const std::string& isa, int many) {
  const std::vector<selftest::Product> products = family.members();
  selftest::Digest digest;
  bool right = true;
  for (const selftest::Product& product : products) {
    const selftest::Bytes expected = product.reference();
    for (const int threads : {1, many}) {
      const selftest::Bytes output = product.compute(threads);
      if (threads == 1) digest.add(output);
      if (output == expected) continue;
      fmt::print("{:11} {} differs from the reference, with threads = {}\n", isa, product.name, threads);
      right = false;
    }
  }
  return {products.size(), digest.value(), right && digest.value() == family.known_digest};
}

/// It must be this process's first use of the library, which reads its variables once.
bool passes_here(const std::string& isa) {
  setenv("TILEMUL_ISA", isa.c_str(), 1);
  unsetenv("TILEMUL_BATCH_INVARIANT");
  if (!contains(all_isas(), isa)) throw std::runtime_error("cannot test the instruction set " + isa);
  const bool serves = std::ranges::any_of(narrow_isas(), [&](const auto& chosen) { return isa == chosen.second; });
  if (isa != info().isa && !serves && tilemul_count_faulty_kernels() == 0) {
    fmt::print("{:11} skipped: the operating system does not permit it\n", isa);
    return true;
  }

  const int many = std::max(num_threads(), 3);
  std::vector<Outcome> outcomes;
  std::string table;
  for (const selftest::Family& family : selftest::families) {
    const Outcome& outcome = outcomes.emplace_back(check(family, isa, many));
    table += fmt::format("  {:9} {:016x} {}", family.name, outcome.digest, outcome.right ? "ok" : "FAILED");
    if (outcome.digest != family.known_digest)
      table += fmt::format(", other machines get {:016x}", family.known_digest);
    table += '\n';
  }
  bool right = std::ranges::all_of(outcomes, &Outcome::right);
  if (const int faulty = tilemul_count_faulty_kernels(); faulty > 0) {
    fmt::print("{:11} {} failed the self-check\n", isa, count_text(faulty, "narrow kernel"));
    right = false;
  }

  const Outcome& products = outcomes.front();
  fmt::print("{:11} {} products on 1 and {} threads, digest {:016x}: {}\n{}", isa, products.count, many,
             products.digest, right ? "ok" : "FAILED", table);
  return right;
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
  if (WIFSIGNALED(status)) fmt::print("{:11} FAILED: {}\n", isa, strsignal(WTERMSIG(status)));
  return status == 0;
}

}  // namespace

int run_selftest(const SelftestOptions& options) {
  if (!options.isa.empty()) return passes_here(options.isa) ? 0 : 1;
  bool passed = true;
  for (const std::string& isa : all_isas()) passed = passes_in_child(isa) && passed;
  return passed ? 0 : 1;
}

}  // namespace tilemul::cli
