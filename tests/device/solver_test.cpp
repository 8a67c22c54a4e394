// LU, Cholesky, triangular solves and triangles of products, with TILEMUL_DEVICE=fake.
#include <pthread.h>

#include <cfenv>
#include <climits>
#include <thread>

#include "device/product.hpp"
#include "linalg/products.hpp"
#include "linalg/systems/cholesky.hpp"
#include "linalg/systems/lu.hpp"
#include "linalg/triangular.hpp"
#include "support.hpp"

namespace tilemul::test {
namespace {

namespace linalg = internal::linalg;
using internal::Structure;

/// A column-major matrix with random elements, also in the gaps between its columns.
struct Filled {
  Filled(tilemul_type type, Index rows, Index columns, Random& random)
      : type(type), rows(rows), columns(columns), bytes((rows + 3) * columns * element_size(type)) {
    const auto fill = [&]<class Real>(Real* first) {
      for (Real *at = first, *end = first + bytes.size() / sizeof(Real); at < end; ++at) *at = random.real();
    };
    if (is_single(type)) fill(reinterpret_cast<float*>(bytes.data()));
    if (!is_single(type)) fill(reinterpret_cast<double*>(bytes.data()));
  }

  internal::Matrix matrix() {
    return internal::dense(internal::type_from(type), rows, columns, bytes.data(), (rows + 3) * element_size(type));
  }
  void put(Index i, Index j, Complex value) { store(type, matrix().view.at(i, j), value); }
  bool operator==(const Filled& other) const {
    return std::memcmp(bytes.data(), other.bytes.data(), bytes.size()) == 0;
  }

  tilemul_type type;
  Index rows, columns;
  Bytes bytes;
};

/// One call on one input. It returns its `info`, and may add its pivots.
class Job {
 public:
  using Run = std::function<std::vector<Index>(const internal::Matrix& a, bool routed)>;

  Job(Filled input, Run run) : input_(std::move(input)), expected_(input_), run_(std::move(run)) {
    report = run_(expected_.matrix(), false);
  }

  /// In all of the matrix's memory.
  bool has_the_cpus_bits() const {
    Filled found = input_;
    return run_(found.matrix(), true) == report && found == expected_;
  }

  std::vector<Index> report;

 private:
  Filled input_, expected_;
  Run run_;
};

Job lu(Filled a) {
  return {std::move(a), [](const internal::Matrix& matrix, bool routed) {
            std::vector<Index> report(1 + std::min(matrix.rows, matrix.columns));
            report[0] = linalg::lu(matrix, {internal::as_bytes(&report[1]), true}, {}, 0, routed);
            return report;
          }};
}

/// Of order n. It is positive definite up to the column `stop`, and the diagonal's imaginary parts are not zero.
Job cholesky(tilemul_type type, Index n, bool lower, Random& random, Index stop = -1) {
  Filled a(type, n, n, random);
  for (Index i = 0; i < n; ++i) a.put(i, i, {i == stop ? -1.0 : 100.0, 3});
  return {a, [lower](const internal::Matrix& matrix, bool routed) {
            return std::vector{linalg::cholesky(matrix.with(Structure::hermitian, lower), 0, routed)};
          }};
}

/// The bits of `flags` choose the side, the triangle, a transposition, conjugation and a unit diagonal.
Job solve(tilemul_type type, Index n, Index sides, Index flags, Random& random) {
  const auto flag = [flags](int bit) { return (flags >> bit & 1) != 0; };
  const auto t = std::make_shared<Filled>(type, n, n, random);
  for (Index i = 0; i < n; ++i) t->put(i, i, {20, 1});
  if (flag(4)) internal::cpu::scale(0.0625, t->matrix());
  const internal::Scalar alpha = random.one_in(3) ? 1 : internal::Scalar{0.75, is_complex(type) ? -1.25 : 0};
  return {Filled(type, flag(0) ? sides : n, flag(0) ? n : sides, random), [=](const internal::Matrix& b, bool routed) {
            const internal::Matrix triangle =
                (flag(2) ? t->matrix().transposed() : t->matrix())
                    .conjugated(flag(3) && is_complex(type))
                    .with(flag(4) ? Structure::unit_triangular : Structure::triangular, flag(1));
            linalg::triangular(internal::Triangular::solve, alpha, triangle, flag(0) ? b.transposed() : b, 0, routed);
            return std::vector<Index>();
          }};
}

class Solvers : public OnFakes {
 protected:
  /// What the device did for a job that came out right.
  struct Traffic {
    Index tiles, up, down;
  };
  static Traffic traffic(const Job& job) {
    const tilemul_device_info before = counters(0);
    EXPECT_TRUE(job.has_the_cpus_bits());
    const tilemul_device_info after = counters(0);
    EXPECT_EQ(after.failures, before.failures);
    return {after.tiles - before.tiles, after.uploaded_bytes - before.uploaded_bytes,
            after.downloaded_bytes - before.downloaded_bytes};
  }

  /// Three runs each. LU exchanges only a few rows in each run, which keeps its calls of the device few.
  std::vector<Job> one_of_each(tilemul_type type = TILEMUL_FLOAT32) {
    Filled a(type, 520, 530, random);
    for (Index j = 0; j < 520; ++j) a.put(j % 100 == 0 ? (j + 200) % 600 : j, j, 100);
    return {lu(a), cholesky(type, 520, true, random), solve(type, 520, 128, 0, random)};
  }

  Random random = seeded(241);
};

TEST_F(Solvers, LuOfAnyShapeHasTheCpusBitsAndPivots) {
  for (const auto& [type, m, n, updates] : {std::tuple{TILEMUL_FLOAT32, 800, 800, 3},
                                            {TILEMUL_FLOAT32, 512, 600, 1},
                                            {TILEMUL_FLOAT64, 301, 700, 1},
                                            {TILEMUL_FLOAT64, 257, 257, 1},
                                            {TILEMUL_COMPLEX64, 700, 513, 2},
                                            {TILEMUL_COMPLEX128, 330, 300, 1}})
    EXPECT_EQ(traffic(lu({type, m, n, random})).tiles, updates) << m << " x " << n;
}

TEST_F(Solvers, ASingularMatrixIsFactoredToTheEnd) {
  Filled a(TILEMUL_FLOAT64, 530, 530, random);
  internal::cpu::set_zero(a.matrix().column_block({300, 302}));
  const Job job = lu(a);
  EXPECT_EQ(job.report[0], 300);
  EXPECT_EQ(traffic(job).tiles, 2);
}

TEST_F(Solvers, CholeskyHasTheCpusBitsAndLeavesTheOtherTriangle) {
  for (const tilemul_type type : all_types)
    for (const bool lower : {false, true}) {
      const Job job = cholesky(type, random.between(513, 560), lower, random);
      EXPECT_GT(job.report[0], 512);
      EXPECT_EQ(traffic(job).tiles, 2) << letter(type) << lower;
    }
}

TEST_F(Solvers, CholeskyStopsWhereTheCpuDoesAndLeavesTheSame) {
  for (const Index stop : {3, 256, 511, 779}) {
    const Job job = cholesky(stop == 256 ? TILEMUL_COMPLEX64 : TILEMUL_FLOAT32, 780, stop < 500, random, stop);
    EXPECT_EQ(job.report[0], stop);
    EXPECT_EQ(traffic(job).tiles, stop / 256);
  }
}

TEST_F(Solvers, EveryKindOfTriangularSolveHasTheCpusBits) {
  for (Index flags = 0; flags < 32; ++flags) {
    const tilemul_type type = all_types[(flags & 8) / 4 + random.between(0, 1)];
    const Index n = flags % 5 == 0 ? 520 : random.between(257, 300);
    EXPECT_EQ(traffic(solve(type, n, random.between(128, 140), flags, random)).tiles, n / 256) << flags;
  }
}

TEST_F(Solvers, CopiesGrowAsTheSquare) {
  for (const Index n : {640, 1280}) {
    const Index matrix = n * n * 4, first = n * 256 * 4;
    // What follows the first panel goes up and comes down once, and the factors go up.
    const Traffic general = traffic(lu({TILEMUL_FLOAT32, n, n, random}));
    EXPECT_EQ(general.down, matrix - first);
    EXPECT_LT(general.up, 2 * matrix - first);
    const Traffic triangle = traffic(cholesky(TILEMUL_FLOAT32, n, true, random));
    EXPECT_LT(triangle.down, matrix / 2);
    EXPECT_LT(triangle.up, matrix);
    const Traffic sides = traffic(solve(TILEMUL_FLOAT32, n, 256, 0, random));
    EXPECT_EQ(sides.down, first - 256 * 256 * 4);
    EXPECT_LT(sides.up, matrix / 2 + 2 * first);
  }
}

TEST_F(Solvers, APanelComesDownWhileTheRestIsUpdatedAndOnlyItsTriangle) {
  Index elements = 0;
  fake(0).after_product = [&](const tilemul_plugin_product& product) { elements += product.m * product.n; };
  traffic(cholesky(TILEMUL_FLOAT32, 1024, true, random));
  EXPECT_EQ(elements, (6 + 3 + 1) * 256 * 256);
  fake(0).after_product = nullptr;
  fake(0).early_downloads = 0;
  traffic(cholesky(TILEMUL_FLOAT32, 1600, true, random));
  EXPECT_GT(fake(0).early_downloads, 0);
}

TEST_F(Solvers, ADeviceThatBreaksAtAnyMomentLosesNothing) {
  std::vector<Job> jobs = one_of_each();
  jobs.push_back(cholesky(TILEMUL_FLOAT32, 520, false, random, 300));
  for (const Job& job : jobs) {
    Index lifetime = 0;
    for (fake(0).lifetime = -1; fake(0).lifetime < 0; lifetime += effort() < 1 ? 9 : 1) {
      set_budgets(0);  // each attempt starts without a workspace
      fake(0).lifetime = lifetime;
      ASSERT_TRUE(job.has_the_cpus_bits()) << "job " << &job - jobs.data() << ", moment " << lifetime;
    }
    EXPECT_GT(lifetime, 40);
  }
  EXPECT_GT(counters(0).failures, 0);
  EXPECT_EQ(counters(0).held_bytes, fake(0).allocated);
}

TEST_F(Solvers, AMatrixBeyondTheBudgetOrTheFreeMemoryStreamsItsUpdates) {
  constexpr Index little = 400 << 10;
  for (const Job& job : one_of_each())
    for (const bool is_budget : {true, false}) {
      set_budgets(is_budget ? little : 0);
      mend();
      if (!is_budget) fake(0).free_bytes = little;
      EXPECT_GT(traffic(job).tiles, 2);
      EXPECT_LE(fake(0).most_allocated, little);
    }
}

TEST_F(Solvers, SmallOnesAndOtherRoundingModesStayOnTheCpu) {
  EXPECT_EQ(traffic(lu({TILEMUL_FLOAT32, 256, 600, random})).up, 0);
  EXPECT_EQ(traffic(solve(TILEMUL_FLOAT32, 600, 100, 0, random)).up, 0);
  std::fesetround(FE_UPWARD);
  for (const Job& job : one_of_each()) EXPECT_EQ(traffic(job).up, 0);
  std::fesetround(FE_TONEAREST);
}

TEST_F(Solvers, ThreadsTakeTurns) {
  const std::vector<Job> jobs = one_of_each();
  std::vector<std::jthread> threads;
  threads.reserve(jobs.size());
  for (const Job& job : jobs) threads.emplace_back([&] { EXPECT_TRUE(job.has_the_cpus_bits()); });
}

TEST_F(Solvers, AStackOf64KiBIsEnough) {
  std::vector<Job> jobs = one_of_each(TILEMUL_COMPLEX64);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, std::max<long>(64 << 10, PTHREAD_STACK_MIN));
  pthread_attr_setguardsize(&small, 1 << 20);
  const auto run = [](void* all) -> void* {
    for (const Job& job : *static_cast<std::vector<Job>*>(all)) EXPECT_TRUE(job.has_the_cpus_bits());
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &small, run, &jobs), 0);
  pthread_join(thread, nullptr);
}

// A Call poisons the other triangle, and the imaginary parts of a Hermitian diagonal.
TEST_F(Solvers, EveryRoutineWithATriangleOfCReachesTheDevice) {
  for_every_routine({.m = 37, .n = 37, .k = 20, .alpha = {1.5, -0.5}, .beta = {-0.75, 0.25}}, [](const Spec& spec) {
    if (!has_triangle_c(spec.routine) || !is_blas(spec.interface)) return;
    const Index tiles = counters(0).tiles;
    EXPECT_TRUE(passes(Call(spec).check()));
    EXPECT_EQ(counters(0).tiles - tiles, is_rank_2k(spec.routine) ? 2 : 1) << describe(spec);
  });
}

TEST_F(Solvers, ATriangleIsSharedInTilesAndThoseOutsideItAreSkipped) {
  set_budgets(400 << 10);
  Filled a(TILEMUL_COMPLEX64, 256, 256, random);
  for (const bool lower : {false, true}) {
    const char* devices = "fake";
    const Job herk({TILEMUL_COMPLEX64, 256, 256, random}, [&](const internal::Matrix& c, bool routed) {
      const internal::Matrix left = a.matrix().column_block({0, 150});
      const internal::Problem problem = problem_of(1.5, left, left.adjoint(), -2, c.with(Structure::hermitian, lower));
      internal::device::Error error;
      if (routed) multiply(internal::device::product_of(problem, {}), {devices}, error);
      if (!routed) internal::cpu::gemm(problem);
      return std::vector<Index>{error.status};
    });
    EXPECT_EQ(traffic(herk).tiles, 4 + 3 + 2 + 1);
    devices = "fake:1,cpu,fake:0";
    for (const Index lifetime : {5, 20, 35, 50, 1000}) {
      fake(0).lifetime = lifetime;
      EXPECT_TRUE(herk.has_the_cpus_bits()) << lifetime;
    }
    mend();
  }
}

}  // namespace
}  // namespace tilemul::test
