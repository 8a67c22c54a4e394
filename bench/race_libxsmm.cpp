// Small and batched products on one thread: a reused tilemul::Plan against a kernel that LIBXSMM generates for the
// very shape. Both work on the same operands, in turns, and both results are checked.
#include <libxsmm.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <vector>

#include "bench/check.hpp"
#include "bench/operand.hpp"
#include "bench/timer.hpp"
#include "tilemul/tilemul.hpp"

namespace tilemul::cli {
namespace {

constexpr int rounds = 12;
constexpr double turn_seconds = 0.004;

struct Case {
  const char* flags;
  int m, n, k;
  Index batch = 1;
};

constexpr std::array<Case, 10> singles{{{"NN", 4, 4, 4},
                                        {"NN", 8, 8, 8},
                                        {"NT", 13, 13, 13},
                                        {"NN", 16, 16, 16},
                                        {"TN", 23, 23, 23},
                                        {"NN", 23, 23, 23},
                                        {"NN", 35, 9, 35},
                                        {"NN", 32, 32, 32},
                                        {"NT", 50, 50, 50},
                                        {"NN", 64, 64, 64}}};
constexpr std::array<Case, 5> batches{{{"NN", 4, 4, 4, 1000},
                                       {"NN", 4, 4, 4, 100000},
                                       {"NN", 8, 8, 8, 10000},
                                       {"NT", 13, 13, 13, 2000},
                                       {"NN", 32, 32, 32, 500}}};

template <class T>
libxsmm_gemmfunction generate(const Case& shape, Index lda, Index ldb) {
  const libxsmm_datatype type = libxsmm_datatype_enum<T>::value;
  const libxsmm_gemm_shape sizes = libxsmm_create_gemm_shape(shape.m, shape.n, shape.k, static_cast<int>(lda),
                                                             static_cast<int>(ldb), shape.m, type, type, type, type);
  const libxsmm_bitfield flags = LIBXSMM_GEMM_FLAGS(shape.flags[0], shape.flags[1]) | LIBXSMM_GEMM_FLAG_BETA_0;
  const libxsmm_gemmfunction kernel = libxsmm_dispatch_gemm(sizes, flags, LIBXSMM_GEMM_PREFETCH_NONE);
  if (kernel == nullptr) throw std::runtime_error("LIBXSMM generated no kernel");
  return kernel;
}

// Prints a row, and returns our speed over theirs.
template <class T>
double race(const Case& shape) {
  const Operand<T> a(shape.m, shape.k, shape.flags[0], {.batch = shape.batch});
  const Operand<T> b(shape.k, shape.n, shape.flags[1], {.batch = shape.batch, .page_offset = page_third});
  const Operand<T> c(shape.m, shape.n, 'N', {.batch = shape.batch, .page_offset = 2 * page_third});

  const Plan<T> plan(shape.batch, 1, a.view().batched(a.stride), b.view().batched(b.stride), 0,
                     c.view().batched(c.stride), {.threads = 1});
  const auto ours = [&](Index calls) {
    for (Index call = 0; call < calls; ++call) plan(a.data(), b.data(), c.data());
  };
  const auto theirs = [&, kernel = generate<T>(shape, a.ld, b.ld)](Index calls) {
    libxsmm_gemm_param operands{};
    for (Index call = 0; call < calls; ++call)
      for (Index member = 0; member < shape.batch; ++member) {
        operands.a.primary = a.data(member);
        operands.b.primary = b.data(member);
        operands.c.primary = c.data(member);
        kernel(&operands);
      }
  };
  const auto check = [&](const auto& loop) {
    std::fill_n(c.data(), c.stride * shape.batch, T(NAN));
    loop(1);
    for (Index member = 0; member < shape.batch; ++member) {
      Residual<T> residual(shape.m, shape.n, {});
      residual.add(1, a.view(member), b.view(member));
      residual.add(-1, c.view(member));
      if (!residual.vanishes()) throw std::runtime_error("a result is wrong");
    }
  };
  check(ours);
  check(theirs);

  std::array<Timer, 2> timers;
  std::array<double, 2> seconds{INFINITY, INFINITY};
  for (int round = 0; round < rounds; ++round) {
    seconds[0] = std::min(seconds[0], timers[0].seconds_per_call(ours, turn_seconds));
    seconds[1] = std::min(seconds[1], timers[1].seconds_per_call(theirs, turn_seconds));
  }
  const double gflop = 2e-9 * shape.m * shape.n * shape.k * static_cast<double>(shape.batch);
  std::printf("fp%zu %s %3d %3d %3d %7ld %9.1f %9.1f %6.2f\n", 8 * sizeof(T), shape.flags, shape.m, shape.n, shape.k,
              shape.batch, gflop / seconds[0], gflop / seconds[1], seconds[1] / seconds[0]);
  return seconds[1] / seconds[0];
}

void race_all(const char* title, const auto& cases) {
  std::vector<double> ratios;
  for (const Case& shape : cases) ratios.insert(ratios.end(), {race<float>(shape), race<double>(shape)});
  double mean = 1;
  for (const double ratio : ratios) mean *= std::pow(ratio, 1 / static_cast<double>(ratios.size()));
  std::printf("%s: geometric mean %.2f, worst %.2f\n\n", title, mean, std::ranges::min(ratios));
}

}  // namespace
}  // namespace tilemul::cli

int main() try {
  using namespace tilemul::cli;
  std::printf("tilemul on %s, LIBXSMM on %s; GFLOP/s\n", tilemul::info().isa, libxsmm_get_target_arch());
  std::printf("          m   n   k   batch   tilemul   LIBXSMM  ratio\n");
  race_all("single products", singles);
  race_all("batches", batches);
} catch (const std::exception& error) {
  std::fprintf(stderr, "race_libxsmm: %s\n", error.what());
  return 1;
}
