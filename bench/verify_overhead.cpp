// What verification adds to a product of 2048 x 2048 x 2048. It is the median over pairs of a plain and a verified
// call.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <random>

#include "tilemul/tilemul.hpp"

namespace {

template <class T>
void measure(const char* type, T beta) {
  constexpr tilemul::Index n = 2048;
  tilemul::Matrix<T> a(n, n), b(n, n), c(n, n);
  std::minstd_rand random;
  std::uniform_real_distribution<T> uniform(-1, 1);
  for (auto* input : {&a, &b}) std::generate_n(input->data(), n * n, [&] { return uniform(random); });
  const auto seconds = [&](bool verify) {
    const auto start = std::chrono::steady_clock::now();
    tilemul::gemm(1, a.view(), b.view(), beta, c.view(), {.verify = verify});
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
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
