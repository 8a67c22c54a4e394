// What verification adds to a product of 2048 x 2048 x 2048. It is the median over pairs of a plain and a verified
// call.
#include <algorithm>
#include <array>
#include <cstdio>

#include "bench/operand.hpp"
#include "common/stopwatch.hpp"
#include "tilemul/tilemul.hpp"

namespace {

template <class T>
void measure(const char* type, T beta) {
  constexpr tilemul::Index n = 2048;
  const tilemul::cli::Operand<T> a(n, n, 'T', {}), b(n, n, 'T', {}), c(n, n, 'T', {});
  const auto seconds = [&](bool verify) {
    const tilemul::cli::Stopwatch watch;
    tilemul::gemm(1, a.view(), b.view(), beta, c.view(), {.verify = verify});
    return watch.seconds();
  };
  std::array<double, 31> ratios{};
  for (double& ratio : ratios) {
    const double plain = seconds(false);
    ratio = seconds(true) / plain;
  }
  std::ranges::sort(ratios);
  const auto percent = [&](int quarter) { return 100 * (ratios[quarter * (ratios.size() - 1) / 4] - 1); };
  std::printf("%s, beta %.1f: %+.1f%% (quartiles %+.1f%% and %+.1f%%)\n", type, beta, percent(2), percent(1),
              percent(3));
}

}  // namespace

int main() try {
  for (const float beta : {0.0F, 0.5F}) {
    measure<float>("float32", beta);
    measure<double>("float64", beta);
  }
  std::printf("%lld tiles recomputed\n", static_cast<long long>(tilemul::verify_counts().recomputed_tiles));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
