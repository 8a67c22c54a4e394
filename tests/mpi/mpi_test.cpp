// Every rank runs every test, and makes all matrices whole from one seed. No check may end a test early on one rank.
#include "tilemul/mpi.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cfenv>
#include <cmath>
#include <cstdarg>
#include <cstring>
#include <fstream>
#include <functional>
#include <string>

#include "blacs.hpp"
#include "mpi/plan.hpp"
#include "mpi/team.hpp"
#include "random.hpp"
#include "tilemul/device.h"

namespace {

using namespace tilemul;
using test::Random;
namespace inside = internal::mpi;

double bytes_sent = 0, bytes_received = 0;
bool messages_fail = false;
std::string pblas_message;
int pblas_info = 0;

int rank_in(MPI_Comm comm = MPI_COMM_WORLD) {
  int rank = 0;
  return MPI_Comm_rank(comm, &rank), rank;
}

int size_of(MPI_Comm comm = MPI_COMM_WORLD) {
  int size = 0;
  return MPI_Comm_size(comm, &size), size;
}

double over_ranks(double value, MPI_Op operation, MPI_Comm comm) {
  return MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, comm), value;
}

/// Runs the body on groups of every size up to all ranks, two groups at a time, with each of the four types.
template <class Body>
void on_every_count(int repeats, const Body& body) {
  for (int first = 0; 2 * first <= size_of(); ++first) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank_in() < first ? 1 : 0, 0, &comm);
    Random random(size_of(comm));
    for (int repeat = 0; repeat < repeats; ++repeat) {
      SCOPED_TRACE(std::to_string(size_of(comm)) + " ranks, repeat " + std::to_string(repeat));
      body(float(), comm, random), body(double(), comm, random);
      body(std::complex<float>(), comm, random), body(std::complex<double>(), comm, random);
    }
    MPI_Comm_free(&comm);
  }
}

template <class T>
Matrix<T> random_matrix(Random& random, Index rows, Index columns) {
  using Real = decltype(std::real(T()));
  Matrix<T> matrix(rows, columns);
  Real* parts = reinterpret_cast<Real*>(matrix.data());
  for (Index i = 0; i < rows * columns * (std::is_same_v<T, Real> ? 1 : 2); ++i) parts[i] = Real(random.real());
  return matrix;
}

bool same_bytes(const void* one, const void* other, std::size_t bytes) {
  return bytes == 0 || std::memcmp(one, other, bytes) == 0;
}

template <class Operand>
Operand flagged(const Operand& operand, char flag) {
  return flag == 'N' ? operand : flag == 'T' ? operand.transposed() : operand.adjoint();
}

/// A product, whole. With a margin, its operands are blocks of larger matrices. What must not be read is NaN.
template <class T>
struct Case {
  Case(Index rows, Index columns, Index depth) : m(rows), n(columns), k(depth) {
    Random random(m);
    make(random, 0);
  }

  explicit Case(Random& random, Index margin = 0) {
    const bool deep = random.one_in(2);
    m = random.between(1, deep ? 24 : 90), n = random.between(1, deep ? 24 : 90);
    k = deep ? random.between(1500, 5000) : random.between(1, 600);
    if (random.one_in(12)) *random.pick({&m, &n, &k}) = 0;
    const auto scalar = [&] {
      return random.one_in(8) ? T(0) : random.one_in(4) ? T(1) : random_matrix<T>(random, 1, 1)(0, 0);
    };
    alpha = scalar(), beta = random.one_in(4) ? T(0) : scalar();
    flags = {random.pick({'N', 'T', 'C'}), random.pick({'N', 'T', 'C'}), 'N'};
    make(random, margin);
  }

  void make(Random& random, Index margin) {
    const auto operand = [&](int which, Index rows, Index columns, bool read) {
      if (flags[which] != 'N') std::swap(rows, columns);
      const Index i = random.between(0, margin), j = random.between(0, margin);
      matrices.push_back(random_matrix<T>(random, i + rows + margin / 4, j + columns + margin / 4));
      corners[which] = {int(i + 1), int(j + 1)};
      const View<T> view = matrices.back().view().block(i, j, rows, columns);
      for (Index e = 0; !read && e < rows * columns; ++e) view(e / columns, e % columns) = NAN;
      return flagged(view, flags[which]);
    };
    views = {operand(0, m, k, alpha != T(0)), operand(1, k, n, alpha != T(0)), operand(2, m, n, beta != T(0))};
  }

  void multiply_serially() const { gemm(alpha, views[0], views[1], beta, views[2], {.threads = 1, .device = "cpu"}); }

  Index m = 0, n = 0, k = 0;
  T alpha = -0.75, beta = 0.5;
  std::array<char, 3> flags{'N', 'N', 'N'};
  std::array<std::array<int, 2>, 3> corners{};
  std::vector<Matrix<T>> matrices;
  std::vector<View<T>> views;
};

/// A random ScaLAPACK descriptor, and this rank's rows and columns, dealt out one at a time.
struct Described {
  Described(Random& random, const BlacsGrid& grid, Index all_rows, Index all_columns, Index usual_block) {
    const bool long_form = random.one_in(3), usual = random.one_in(2);
    const auto deal = [&](Index size, int parts, int mine, std::vector<Index>& own) {
      const int block = int(usual ? usual_block : random.pick({1, 3, 16, 100, 256, 9000}));
      const int first = long_form ? int(random.between(1, 2 * block)) : block;
      const int source = usual ? 0 : int(random.between(-1, parts - 1));
      for (Index i = 0, left = first, owner = source; i < size; ++i) {
        if (source < 0 || owner == mine) own.push_back(i);
        if (--left == 0) left = block, owner = (owner + 1) % parts;
      }
      return std::array{first, block, source};
    };
    const auto r = deal(all_rows, grid.rows, grid.row, rows), c = deal(all_columns, grid.columns, grid.column, columns);
    const int ld = std::max(1, int(rows.size() + random.between(0, 1)));
    descriptor = {2, grid.context, int(all_rows), int(all_columns), r[0], c[0], r[1], c[1], r[2], c[2], ld};
    if (!long_form) descriptor.erase(descriptor.begin() + 4, descriptor.begin() + 6), descriptor[0] = 1;
  }

  template <class T>
  std::vector<T> part_of(const Matrix<T>& whole) const {
    const std::size_t ld = descriptor.back();
    std::vector<T> part(ld * columns.size(), T(NAN));
    for (std::size_t j = 0; j < columns.size(); ++j)
      for (std::size_t i = 0; i < rows.size(); ++i) part[i + j * ld] = whole(rows[i], columns[j]);
    return part;
  }

  std::vector<Index> rows, columns;
  std::vector<int> descriptor;
};

TEST(Pblas, GivesTheBitsOfTheSerialProductOnAnyGridAndDescriptors) {
  on_every_count(5, []<class T>(T, MPI_Comm comm, Random& random) {
    int rows = int(random.between(1, size_of(comm)));
    while (size_of(comm) % rows != 0) --rows;
    const BlacsGrid grid(comm, rows, size_of(comm) / rows, random.pick({"Row", "Column"}));
    const Case<T> product(random, random.pick({0, 20}));
    const Index block = random.pick({2, 7, 64, 256});
    std::vector<Described> layouts;
    std::vector<std::vector<T>> parts;
    parts.reserve(3);
    for (const Matrix<T>& whole : product.matrices)
      parts.push_back(layouts.emplace_back(random, grid, whole.rows(), whole.columns(), block).part_of(whole));
    const int m = int(product.m), n = int(product.n), k = int(product.k);
    const char lower_case = char(product.flags[1] | 0x20);
    const auto& at = product.corners;
    std::array{psgemm_, pdgemm_, pcgemm_, pzgemm_}[type_of<T> - 1](
        &product.flags[0], &lower_case, &m, &n, &k, &product.alpha, parts[0].data(), &at[0][0], &at[0][1],
        layouts[0].descriptor.data(), parts[1].data(), &at[1][0], &at[1][1], layouts[1].descriptor.data(),
        &product.beta, parts[2].data(), &at[2][0], &at[2][1], layouts[2].descriptor.data());
    product.multiply_serially();
    EXPECT_EQ(pblas_message, "");
    EXPECT_TRUE(
        same_bytes(parts[2].data(), layouts[2].part_of(product.matrices[2]).data(), parts[2].size() * sizeof(T)));
  });
}

inside::Layout plain(const mpi::Layout& layout, char flag) {
  const inside::Layout stored =
      inside::on_grid(layout.grid_rows, layout.grid_columns, layout.row_block, layout.column_block);
  return flag == 'N' ? stored : stored.transposed();
}

using Planned = std::optional<std::pair<inside::Job, inside::Plan>>;

/// Checks the bits and the bytes, and returns the plan.
template <class T>
Planned check_native(MPI_Comm comm, const Case<T>& product, const std::array<mpi::Layout, 3>& layouts,
                     const mpi::Options& options, int root) {
  std::vector<mpi::Matrix<T>> spread;
  for (int which = 0; which < 3; ++which) {
    const Matrix<T>& whole = product.matrices[which];
    spread.emplace_back(comm, whole.rows(), whole.columns(), layouts[which]).scatter(root, whole.view());
  }
  mpi::Matrix<T>& c = spread[2];
  bytes_sent = bytes_received = 0;
  mpi::gemm(product.alpha, flagged<mpi::Operand<T>>(spread[0], product.flags[0]),
            flagged<mpi::Operand<T>>(spread[1], product.flags[1]), product.beta, c, options);
  const double total = over_ranks(bytes_sent, MPI_SUM, comm), most = over_ranks(bytes_received, MPI_MAX, comm);

  product.multiply_serially();
  const View<T> local = c.local(), expected = product.views[2];
  int wrong = 0;
  for (Index i = 0; i < local.rows(); ++i)
    for (Index j = 0; j < local.columns(); ++j)
      wrong += same_bytes(&local(i, j), &expected(c.global_row(i), c.global_column(j)), sizeof(T)) ? 0 : 1;
  EXPECT_EQ(wrong, 0);
  Matrix<T> gathered(product.m, product.n);
  c.gather(root, gathered.view());
  EXPECT_TRUE(rank_in(comm) != root || same_bytes(gathered.data(), expected.data(), product.m * product.n * sizeof(T)));

  if (product.m * product.n * product.k == 0 || product.alpha == T(0)) {
    EXPECT_EQ(total, 0);
    return std::nullopt;
  }
  inside::Job job{internal::Type(type_of<T> - 1), product.m,           product.n, product.k, size_of(comm),
                  product.beta != T(0),           options.memory_bytes};
  job.a = plain(layouts[0], product.flags[0]), job.b = plain(layouts[1], product.flags[1]),
  job.c = plain(layouts[2], 'N');
  const inside::Plan plan = inside::make_plan(job).value();
  EXPECT_EQ(total, volume_of(job, plan).total);
  EXPECT_EQ(most, volume_of(job, plan).most);
  EXPECT_LE(plan.buffer_elements() * Index{sizeof(T)}, job.memory_limit());
  return std::pair(job, plan);
}

TEST(Native, GivesTheBitsOfTheSerialProductAndSendsThePlansBytes) {
  std::array<int, 6> seen{};
  on_every_count(8, [&]<class T>(T, MPI_Comm comm, Random& random) {
    const Case<T> product(random);
    const int ranks = size_of(comm);
    std::array layouts = mpi::best_layouts<T>(comm, product.m, product.n, product.k);
    const Index kind = random.between(0, 3), slab = 256 * random.between(1, 3);
    for (mpi::Layout& layout : layouts) {
      const int rows = int(random.between(1, ranks));  // some ranks may be left out
      if (kind > 0) layout = {rows, ranks / rows, random.pick({1, 5, 64, 256}), random.pick({1, 5, 64, 256})};
    }
    const auto slabs = [&](bool of_rows) {
      return of_rows ? mpi::Layout{ranks, 1, slab, 1} : mpi::Layout{1, ranks, 1, slab};
    };
    if (kind == 1) layouts[0] = slabs(product.flags[0] != 'N'), layouts[1] = slabs(product.flags[1] == 'N');
    const Index memory = random.one_in(2) ? 0 : random.between(12'000, 40'000) * Index{sizeof(T)};
    const Planned planned = check_native(comm, product, layouts, {memory}, int(random.between(0, ranks - 1)));
    if (!planned) return;
    const auto& [job, plan] = *planned;
    const bool ring = plan.depth.parts > 1, passes = plan.row_passes(job) * plan.column_passes(job) > 1;
    const std::array kinds{ring && plan.rounds(job) > 1 && plan.tiles() > 1,
                           ring && plan.a.panel + plan.b.panel == 0,
                           ring && plan.a.panel > 0,
                           passes && plan.c.panel > 0,
                           passes && plan.c.panel == 0,
                           plan.rows.parts > 3 && plan.b.panel > 0 /* relayed */};
    for (int i = 0; i < 6; ++i) seen[i] += kinds[i] ? 1 : 0;
  });
  for (int i = 0; i < 6; ++i) EXPECT_GT(over_ranks(seen[i], MPI_SUM, MPI_COMM_WORLD), 0) << "no plan of kind " << i;
}

TEST(Native, CutsRowsAndDepthAtOnceInSeveralPasses) {
  const std::array<mpi::Layout, 3> layouts{{{2, 3, 16, 256}, {3, 1, 256, 64}, {1, 7, 3, 3}}};
  const auto [job, plan] = check_native(MPI_COMM_WORLD, Case<float>(400, 30, 3000), layouts, {120'000}, 6).value();
  EXPECT_GT(plan.rows.parts, 1);
  EXPECT_GT(plan.depth.parts, 1);
  EXPECT_GT(plan.row_passes(job) * plan.column_passes(job), 1);
}

TEST(Native, KeepsTheSignOfZeroAndTheRoundingModeAcrossSlabs) {
  const std::array<mpi::Layout, 3> layouts{{{1, size_of(), 8, 512}, {size_of(), 1, 512, 8}, {1, 1, 8, 8}}};
  for (const int mode : {FE_TONEAREST, FE_DOWNWARD}) {
    Case<float> product(8, 8, 8000);
    for (Index p = 0; p < product.k; ++p) product.matrices[0](0, p) = 1e-30F, product.matrices[1](p, 0) = -1e-30F;
    product.alpha = 1, product.matrices[2](0, 0) = -0.0F;
    std::fesetround(mode);
    const Planned planned = check_native(MPI_COMM_WORLD, product, layouts, {}, 0);
    std::fesetround(FE_TONEAREST);
    EXPECT_GT(planned.value().second.depth.parts, 1);
    EXPECT_TRUE(std::signbit(product.matrices[2](0, 0)));
  }
}

TEST(OpenCl, OnEachOfTwoRanksGivesTheBitsOfTheSerialProduct) {
  const std::string device = "opencl:" + std::to_string(rank_in());
  const mpi::Options options{0, {.device = device.c_str()}};
  const auto on_device = [&](const Case<double>& product, const std::array<mpi::Layout, 3>& layouts) {
    const auto tiles = [&] {
      tilemul_device_info info{sizeof(info)};
      return tilemul_get_device_info(device.c_str(), &info), info.tiles;
    };
    const Index before = tiles();
    const int layers = check_native(MPI_COMM_WORLD, product, layouts, options, 0).value().second.depth.parts;
    EXPECT_GT(tiles(), before);
    return layers;
  };
  EXPECT_EQ(on_device({200, 190, 300}, {{{1, 2, 7, 7}, {1, 2, 7, 7}, {1, 2, 7, 7}}}), 1);
  EXPECT_EQ(on_device({40, 30, 5000}, {{{1, 2, 40, 512}, {2, 1, 512, 30}, {1, 2, 7, 7}}}), 2);
}

TEST(OpenCl, ARankWhoseDeviceFailsFinishesOnItsCpu) {
  tilemul_set_device_budget("opencl:0", rank_in() == 1 ? 1 : 0);
  const mpi::Layout layout{1, 2, 7, 7};
  check_native(MPI_COMM_WORLD, Case<double>(200, 190, 300), {layout, layout, layout}, {0, {.device = "opencl:0"}}, 0);
  tilemul_set_device_budget("opencl:0", 0);
}

TEST(Native, LeavesTheProgramsMessagesAlone) {
  int got = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  mpi::Matrix<double> a(MPI_COMM_WORLD, 300, 300), c(MPI_COMM_WORLD, 300, 300);
  mpi::matmul(a, a.transposed(), c);
  const int mine = 42;
  MPI_Send(&mine, 1, MPI_INT, rank_in(), 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(got, mine);
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void fill_local(mpi::Matrix<double>& matrix, double value) {
  std::fill_n(matrix.local().data(), matrix.local().rows() * matrix.local().columns(), value);
}

bool all_local(const mpi::Matrix<double>& matrix, double value) {
  const Index count = matrix.local().rows() * matrix.local().columns();
  return std::count(matrix.local().data(), matrix.local().data() + count, value) == count;
}

TEST(Errors, OfTheNativeApiAreTheSameOnEveryRank) {
  MPI_Comm all = MPI_COMM_WORLD;
  const bool odd_one = rank_in() == 1;
  mpi::Matrix<double> a(all, 200, 300), b(all, 300, 200), c(all, 200, 200);
  const Matrix<double> zeros(200, 200);
  fill_local(c, 1);
  const auto expect = [](const std::function<void()>& call, const std::string& message) {
    EXPECT_EQ(error_of(call), message);
  };
  expect([&] { mpi::matmul(a, a, c); }, "mpi_gemm: A is 200 x 300 and B is 200 x 300, but C is 200 x 200");
  expect([&] { mpi::gemm(odd_one ? 2 : 1, a, b, 0, c); }, "mpi_gemm: alpha is not the same on every rank");
  expect([&] { mpi::matmul(c, c, c); }, "mpi_gemm: C overlaps A (on rank 0)");
  expect([&] { mpi::matmul(a, b, c, {odd_one ? -1 : 0}); },
         "mpi_gemm: memory_bytes is -1, but must not be negative (on rank 1)");
  expect([&] { mpi::matmul(a, b, c, {8}); }, "mpi_gemm: memory_bytes is 8, which is too little for any plan");
  expect([&] { odd_one ? c.gather(0) : mpi::matmul(a, b, c); }, "mpi_gemm: the routine is not the same on every rank");
  expect([&] { c.scatter(1); },
         "mpi_scatter: the whole matrix is 0 x 0, but the distributed one is 200 x 200 (on rank 1)");
  expect([&] { c.scatter(odd_one ? 2 : 0, zeros.view()); }, "mpi_scatter: root is 0 on one rank, but 2 on another");
  expect([&] { mpi::Matrix<float>(all, odd_one ? 5 : 4, 4); },
         "mpi_check: matrix.rows is 4 on one rank, but 5 on another");
  expect(
      [&] {
        mpi::Matrix<float>(all, 4, 4, {odd_one ? 0 : 1, 1, 1, 1});
      },
      "mpi_check: matrix.grid_rows is 0, but must be from 1 to 7 (on rank 1)");
  expect(
      [&] {
        mpi::Matrix<float>(all, 1L << 30, 1L << 30, {1, 1, 1, 1});
      },
      "mpi_check: matrix has no memory for its 1073741824 x 1073741824 elements (on rank 0)");
  expect([&] { mpi::Matrix<float>(MPI_COMM_NULL, 4, 4); }, "mpi_check: the communicator is MPI_COMM_NULL");
  EXPECT_NE(error_of([&] {
              mpi::matmul(a, b, c, {0, {.threads = odd_one ? -1 : 0}});
            }).find("threads"),
            std::string::npos);
  const double one = 1;
  EXPECT_EQ(tilemul_mpi_gemm(all, &one, odd_one ? nullptr : &a.raw(), &b.raw(), &one, &c.raw(), nullptr),
            TILEMUL_INVALID_ARGUMENT);
  EXPECT_STREQ(tilemul_mpi_last_error(), "mpi_gemm: A is null (on rank 1)");
  EXPECT_TRUE(all_local(c, 1));
}

TEST(Errors, OfPdgemmReachTheProgramsHandlerOnEveryRank) {
  const BlacsGrid grid(MPI_COMM_WORLD, 1, size_of());
  struct Call {
    char trans = 'N';
    int k = 20, ia = 1;
    double beta = 0;
    std::array<int, 9> a;
  };
  const std::array<int, 9> good{1, grid.context, 20, 20, 2, 2, 0, 0, 20};
  const auto expect = [&](const std::function<void(Call&)>& spoil, int info, const std::string& message) {
    Call call{.a = good};
    if (rank_in() == 1) spoil(call);
    const std::vector<double> before(400, 1);
    std::vector<double> c = before;
    const int size = 20, one = 1;
    pdgemm_(&call.trans, "N", &size, &size, &call.k, before.data(), before.data(), &call.ia, &one, call.a.data(),
            before.data(), &one, &one, good.data(), &call.beta, c.data(), &one, &one, good.data());
    EXPECT_EQ(std::exchange(pblas_info, 0), info);
    EXPECT_EQ(std::exchange(pblas_message, "").substr(0, 8 + message.size()), "pdgemm: " + message);
    EXPECT_EQ(c, before);
  };
  expect([](Call& call) { call.trans = 'x'; }, -1, "TRANSA is 'x', but must be N, T or C (on rank 1)");
  expect([](Call& call) { call.trans = 'T'; }, -1, "TRANSA is not the same on every rank");
  expect([](Call& call) { call.k = 0; }, -5, "K is 0 on one rank, but 20 on another");
  expect([](Call& call) { call.ia = 2; }, -8, "IA is 2, but 20 rows from there do not fit in 20 (on rank 1)");
  expect([](Call& call) { call.beta = 1; }, -15, "BETA is not the same on every rank");
  expect([](Call& call) { call.a[1] = -1; }, -1002,
         "DESCA(CTXT_) is -1, but must be the context of the other operands");
  expect([](Call& call) { call.a[5] = 3; }, -1006, "DESCA(NB_) is 2 on one rank, but 3 on another");
  expect([](Call& call) { call.a[8] = 19; }, -1011, "DESCA(LLD_) is 19, but must be at least 20 (on rank 1)");
}

// TILEMUL_DEVICE names none on rank 1.
TEST(UnknownDevice, IsAnErrorOnEveryRankBeforeCChanges) {
  mpi::Matrix<double> a(MPI_COMM_WORLD, 200, 200), c(MPI_COMM_WORLD, 200, 200);
  fill_local(c, 1);
  const double two = 2;
  EXPECT_EQ(tilemul_mpi_gemm(MPI_COMM_WORLD, &two, &a.raw(), &a.raw(), &two, &c.raw(), nullptr),
            TILEMUL_INVALID_ARGUMENT);
  EXPECT_TRUE(all_local(c, 1));
}

TEST(Errors, OfMpiComeBackAsAStatus) {
  mpi::Matrix<double> a(MPI_COMM_WORLD, 448, 448), c(MPI_COMM_WORLD, 448, 448);
  messages_fail = true;
  EXPECT_EQ(error_of([&] { mpi::matmul(a, a, c); }).substr(0, 5), "MPI: ");
  messages_fail = false;
}

Index status_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  Index kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == field) status >> kibibytes;
  return kibibytes << 10;
}

// Each rank needs half of A from the other, which is more than it may hold.
TEST(TwoRanks, StayWithinAQuarterOfTheirSharePlus64MiB) {
  const Index m = 700'000, n = 8, k = 64;
  const mpi::Layout layout{1, 2, 4, 4};
  mpi::Matrix<double> a(MPI_COMM_WORLD, m, k, layout), b(MPI_COMM_WORLD, k, n, layout), c(MPI_COMM_WORLD, m, n, layout);
  fill_local(a, 1), fill_local(b, 2), fill_local(c, 3);
  const Index before = status_bytes("VmRSS:"), share = 8 * (m * k + k * n + m * n) / 2;
  mpi::gemm(1, a, b, 1, c);
  EXPECT_LT(status_bytes("VmHWM:") - before, share / 4 + (64 << 20));
  EXPECT_TRUE(all_local(c, 2.0 * k + 3));
}

TEST(TwoRanks, MultiplyInStripsWhileTheNextPanelsTravel) {
  const mpi::Layout layout{2, 1, 64, 64};
  const auto [job, plan] =
      check_native(MPI_COMM_WORLD, Case<float>(1100, 300, 3000), {{layout, layout, layout}}, {}, 0).value();
  EXPECT_GT(plan.rounds(job), 1);
  EXPECT_GT(plan.pass_rows, 512);
}

TEST(TwoRanks, AgreeThatOneHasNoMemory) {
  mpi::Matrix<double> a(MPI_COMM_WORLD, 20'000, 2000), c(MPI_COMM_WORLD, 20'000, 20'000);
  rlimit usual{};
  getrlimit(RLIMIT_AS, &usual);
  const rlimit tight{static_cast<rlim_t>(status_bytes("VmSize:") + (1 << 20)), usual.rlim_max};
  if (rank_in() == 1) setrlimit(RLIMIT_AS, &tight);
  EXPECT_EQ(error_of([&] { mpi::matmul(a, a.transposed(), c); }), "mpi_gemm: no memory for the buffers (on rank 1)");
  setrlimit(RLIMIT_AS, &usual);
}

TEST(TwoRanks, ScatterAndGatherInManyWindows) {
  const Index rows = 3, columns = 1'200'000;
  Matrix<float> whole(rows, columns), back(columns, rows);
  for (Index i = 0; i < rows * columns; ++i) whole.data()[i] = float(i);
  mpi::Matrix<float> spread(MPI_COMM_WORLD, rows, columns, {1, 2, 1, 1000});
  spread.scatter(1, whole.view());
  spread.gather(0, back.view().transposed());
  Index wrong = 0;
  for (Index i = 0; rank_in() == 0 && i < rows * columns; ++i)
    wrong += back(i % columns, i / columns) == float(i) ? 0 : 1;
  EXPECT_EQ(wrong, 0);
}

/// One message of this many floats, with a mark in every MiB and at its end. The sender needs memory only for those.
void check_message(Index elements) {
  const Index bytes = 4 * elements, step = Index{1} << 20;
  auto* data = static_cast<std::byte*>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  const auto mark = [&](Index at) -> Index& { return *reinterpret_cast<Index*>(data + std::min(at, bytes - 8)); };
  for (Index at = 0; rank_in() == 0 && at < bytes + step; at += step) mark(at) = at + 1;
  inside::Messages messages(inside::team_of(MPI_COMM_WORLD));
  rank_in() == 0 ? messages.send(data, bytes, 1, inside::Tag::a) : messages.receive(data, bytes, 0, inside::Tag::a);
  messages.wait();
  Index wrong = 0;
  for (Index at = 0; at < bytes + step; at += step) wrong += mark(at) == at + 1 ? 0 : 1;
  EXPECT_EQ(wrong, 0);
  munmap(data, bytes);
}

TEST(TwoRanks, SendALongMessageInPieces) { check_message(5'000'000); }
TEST(Huge, MessageHasMoreElementsThanAnIntCounts) { check_message((Index{1} << 31) + 1000); }

TEST(TwoRanks, ThatShareTheirCpusDivideThem) {
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof(cpus), &cpus);
  EXPECT_EQ(inside::team_of(MPI_COMM_WORLD).threads, std::max(CPU_COUNT(&cpus) / 2, 1));
}

}  // namespace

// The library's messages are counted through MPI's profiling interface, and its errors caught as ScaLAPACK's testers
// do.
extern "C" {
int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  bytes_sent += count;
  return messages_fail ? MPI_ERR_OTHER : PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request) {
  bytes_received += count;
  return messages_fail ? MPI_ERR_OTHER : PMPI_Irecv(data, count, type, from, tag, comm, request);
}

void PB_Cwarn(int, int, const char*, const char* format, ...) {
  std::array<char, 300> text{};
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  pblas_message = text.data();
}

void PB_Cabort(int, const char*, int info) { pblas_info = info; }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
