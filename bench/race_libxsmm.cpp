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

#include "bench/mean.hpp"
#include "bench/operand.hpp"
#include "duel.hpp"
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

// LIBXSMM's kernel for C = A B. It is false if there is none: version 1 cannot transpose A.
template <class T>
class Generated {
 public:
#if LIBXSMM_CONFIG_VERSION_MAJOR >= 2
  Generated(const Case& shape, int lda, int ldb) {
    const libxsmm_datatype type = libxsmm_datatype_enum<T>::value;
    kernel_ = libxsmm_dispatch_gemm(
        libxsmm_create_gemm_shape(shape.m, shape.n, shape.k, lda, ldb, shape.m, type, type, type, type),
        flags(shape) | LIBXSMM_GEMM_FLAG_BETA_0, LIBXSMM_GEMM_PREFETCH_NONE);
  }
  void operator()(T* a, T* b, T* c) {
    operands_.a.primary = a;
    operands_.b.primary = b;
    operands_.c.primary = c;
    kernel_(&operands_);
  }
#else
  Generated(const Case& shape, int lda, int ldb)
      : kernel_(flags(shape), shape.m, shape.n, shape.k, lda, ldb, shape.m, T(1), T(0), LIBXSMM_GEMM_PREFETCH_NONE) {}
  void operator()(T* a, T* b, T* c) { kernel_(a, b, c); }
#endif
  explicit operator bool() const { return kernel_; }

 private:
  static int flags(const Case& shape) { return LIBXSMM_GEMM_FLAGS(shape.flags[0], shape.flags[1]); }

#if LIBXSMM_CONFIG_VERSION_MAJOR >= 2
  libxsmm_gemmfunction kernel_;
  libxsmm_gemm_param operands_{};
#else
  libxsmm_mmfunction<T> kernel_;
#endif
};

// Prints a row, and adds our speed over theirs to `ratios`.
template <class T>
void race(const Case& shape, std::vector<double>& ratios) {
  const Operand<T> a(shape.m, shape.k, shape.flags[0], {.batch = shape.batch});
  const Operand<T> b(shape.k, shape.n, shape.flags[1], {.batch = shape.batch, .page_offset = page_third});
  const Operand<T> c(shape.m, shape.n, 'N', {.batch = shape.batch, .page_offset = 2 * page_third});

  const Plan<T> plan(shape.batch, 1, a.view().batched(a.stride), b.view().batched(b.stride), 0,
                     c.view().batched(c.stride), {.threads = 1});
  const auto ours = [&](Index calls) {
    for (Index call = 0; call < calls; ++call) plan(a.data(), b.data(), c.data());
  };
  Generated<T> kernel(shape, static_cast<int>(a.ld), static_cast<int>(b.ld));
  if (!kernel) return;
  const auto theirs = [&](Index calls) {
    for (Index call = 0; call < calls; ++call)
      for (Index member = 0; member < shape.batch; ++member) kernel(a.data(member), b.data(member), c.data(member));
  };
  const auto check = [&](const auto& loop) {
    std::fill_n(c.data(), c.stride * shape.batch, T(NAN));
    loop(1);
    for (Index member = 0; member < shape.batch; ++member)
      require_product(a.view(member), b.view(member), c.view(member));
  };
  check(ours);
  check(theirs);

  const Duel seconds = duel(ours, theirs, rounds, turn_seconds);
  const double gflop = 2e-9 * shape.m * shape.n * shape.k * static_cast<double>(shape.batch);
  std::printf("fp%zu %s %3d %3d %3d %7ld %9.1f %9.1f %6.2f\n", 8 * sizeof(T), shape.flags, shape.m, shape.n, shape.k,
              shape.batch, gflop / seconds.ours, gflop / seconds.theirs, seconds.ratio());
  ratios.push_back(seconds.ratio());
}

void race_all(const char* title, const auto& cases) {
  std::vector<double> ratios;
  for (const Case& shape : cases) {
    race<float>(shape, ratios);
    race<double>(shape, ratios);
  }
  if (ratios.empty()) throw std::runtime_error("LIBXSMM generates no kernel for this CPU");
  std::printf("%s: geometric mean %.2f, worst %.2f\n\n", title, geometric_mean(ratios), std::ranges::min(ratios));
}

}  // namespace
}  // namespace tilemul::cli

int main() try {
  using namespace tilemul::cli;
  std::printf("tilemul on %s, LIBXSMM %s on %s; GFLOP/s\n", tilemul::info().isa, LIBXSMM_CONFIG_VERSION,
              libxsmm_get_target_arch());
  std::printf("          m   n   k   batch   tilemul   LIBXSMM  ratio\n");
  race_all("single products", singles);
  race_all("batches", batches);
} catch (const std::exception& error) {
  std::fprintf(stderr, "race_libxsmm: %s\n", error.what());
  return 1;
}
