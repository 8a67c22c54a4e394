// Every rank runs every test, and makes all matrices whole from one seed. No check may end a test early on one rank.
#pragma once

#include <gtest/gtest.h>
#include <cmath>
#include <cstring>
#include <functional>
#include <string>

#include "mpi/plan.hpp"
#include "random.hpp"
#include "tilemul/mpi.hpp"

namespace tilemul::test {

namespace inside = internal::mpi;

// Shared with the hooks in main.cpp.
inline double bytes_sent = 0, bytes_received = 0;
inline Index polls = 0;
inline bool messages_fail = false;
inline std::string pblas_message;
inline int pblas_info = 0;

inline int rank_in(MPI_Comm comm = MPI_COMM_WORLD) {
  int rank = 0;
  return MPI_Comm_rank(comm, &rank), rank;
}

inline int size_of(MPI_Comm comm = MPI_COMM_WORLD) {
  int size = 0;
  return MPI_Comm_size(comm, &size), size;
}

inline double over_ranks(double value, MPI_Op operation, MPI_Comm comm) {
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

inline bool same_bytes(const void* one, const void* other, std::size_t bytes) {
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

inline inside::Layout plain(const mpi::Layout& layout, char flag) {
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

inline std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

inline void fill_local(mpi::Matrix<double>& matrix, double value) {
  std::fill_n(matrix.local().data(), matrix.local().rows() * matrix.local().columns(), value);
}

inline bool all_local(const mpi::Matrix<double>& matrix, double value) {
  const Index count = matrix.local().rows() * matrix.local().columns();
  return std::count(matrix.local().data(), matrix.local().data() + count, value) == count;
}

}  // namespace tilemul::test
