// What verification adds to a product of 2048 x 2048 x 2048. Plain and verified calls alternate; the best ones count.
#include <algorithm>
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
  double best[2] = {1e9, 1e9};
  for (int round = 0; round < 16; ++round) {
    const auto start = std::chrono::steady_clock::now();
    tilemul::gemm(1, a.view(), b.view(), beta, c.view(), {.verify = round % 2 != 0});
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best[round % 2] = std::min(best[round % 2], taken.count());
  }
  std::printf("%s, beta %.1f: %.1f ms, verified %.1f ms, %+.1f%%\n", type, beta, 1e3 * best[0], 1e3 * best[1],
              100 * (best[1] / best[0] - 1));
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
