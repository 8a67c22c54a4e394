// Matrices that are spread over the ranks of a communicator. Inline over the C API. See docs/reference/mpi.md.
//
// Every rank makes each call that takes a communicator or moves elements, and all throw the same Error, or none does.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "tilemul/mpi.h"
#include "tilemul/tilemul.hpp"

namespace tilemul::mpi {

using Layout = tilemul_mpi_layout;

struct Options {
  Index memory_bytes = 0;    ///< for a rank's buffers; 0 is a quarter of its share of the matrices, plus 32 MiB
  tilemul::Options local{};  ///< for this rank's own products
};

namespace detail {

inline void check(tilemul_status status) {
  if (status != TILEMUL_OK) throw Error(status, tilemul_mpi_last_error());
}

}  // namespace detail

/// A distributed matrix as an input. It copies nothing.
template <Element T>
class Operand {
 public:
  explicit Operand(const tilemul_mpi_matrix& raw) : raw_(raw) {}

  const tilemul_mpi_matrix& raw() const { return raw_; }
  Operand transposed() const { return flipped(&tilemul_mpi_matrix::transposed); }
  Operand conjugated() const { return flipped(&tilemul_mpi_matrix::conjugate); }
  Operand adjoint() const { return transposed().conjugated(); }

 protected:
  tilemul_mpi_matrix raw_;

 private:
  Operand flipped(std::int16_t tilemul_mpi_matrix::*flag) const {
    Operand other = *this;
    other.raw_.*flag = raw_.*flag == 0 ? 1 : 0;
    return other;
  }
};

/// A matrix of zeros. Each rank stores its blocks as one row-major matrix. The communicator must outlive it.
template <Element T>
class Matrix : public Operand<T> {
 public:
  /// Uses blocks of 64 x 64, on the process grid that is closest to a square.
  Matrix(MPI_Comm comm, Index rows, Index columns) : Matrix(comm, rows, columns, square_layout(comm)) {}

  Matrix(MPI_Comm comm, Index rows, Index columns, const Layout& layout)
      : Operand<T>({sizeof(tilemul_mpi_matrix), type_of<T>, rows, columns, layout, nullptr, 1, 1, 0, 0}), comm_(comm) {
    int rank = 0;
    if (comm != MPI_COMM_NULL) MPI_Comm_rank(comm, &rank);
    // Whatever is wrong here, the check below tells every rank.
    const auto [grid_rows, grid_columns, row_block, column_block] = layout;
    if (std::min<Index>({grid_rows, grid_columns, row_block, column_block}) > 0 && rank / grid_columns < grid_rows) {
      grid_row_ = rank / grid_columns, grid_column_ = rank % grid_columns;
      local_rows_ = tilemul_mpi_local_size(rows, row_block, grid_rows, grid_row_);
      local_columns_ = tilemul_mpi_local_size(columns, column_block, grid_columns, grid_column_);
    }
    if (local_rows_ > 0 && local_columns_ > 0 && local_columns_ <= INT64_MAX / Index{sizeof(T)})
      elements_.reset(static_cast<T*>(std::calloc(local_rows_, local_columns_ * sizeof(T))));
    this->raw_.data = elements_.get();
    this->raw_.leading_dimension = std::max<Index>(local_columns_, 1);
    detail::check(tilemul_mpi_check(comm, &this->raw_));
  }

  MPI_Comm comm() const { return comm_; }
  Index rows() const { return this->raw_.rows; }
  Index columns() const { return this->raw_.columns; }
  const Layout& layout() const { return this->raw_.layout; }

  /// This rank's elements. Its (i, j) is element (global_row(i), global_column(j)) of the whole.
  View<T> local() { return row_major(elements_.get(), local_rows_, local_columns_); }
  View<const T> local() const { return row_major(elements_.get(), local_rows_, local_columns_); }
  Index global_row(Index i) const { return global(i, layout().row_block, layout().grid_rows, grid_row_); }
  Index global_column(Index j) const { return global(j, layout().column_block, layout().grid_columns, grid_column_); }

  /// Only the root's view counts; the others may leave it out.
  void scatter(int root, const Input<T>& whole = {nullptr, 0, 0, 0, 0}) {
    detail::check(tilemul_mpi_scatter(comm_, &whole.raw(), root, &this->raw_));
  }
  void gather(int root, const View<T>& whole = {nullptr, 0, 0, 0, 0}) const {
    detail::check(tilemul_mpi_gather(comm_, &this->raw_, root, &whole.raw()));
  }

 private:
  static Layout square_layout(MPI_Comm comm) {
    int ranks = 1;
    std::array<int, 2> grid{};
    if (comm != MPI_COMM_NULL) MPI_Comm_size(comm, &ranks);
    MPI_Dims_create(ranks, 2, grid.data());
    return {grid[0], grid[1], 64, 64};
  }

  static Index global(Index local, Index block, int parts, int part) {
    return (local / block * parts + part) * block + local % block;
  }

  MPI_Comm comm_;
  int grid_row_ = 0, grid_column_ = 0;
  Index local_rows_ = 0, local_columns_ = 0;
  std::unique_ptr<T, void (*)(void*)> elements_{nullptr, std::free};
};

/// C = alpha A B + beta C, on C's communicator, with the bits of tilemul::gemm. The three may have any layouts.
template <class T>
void gemm(Scalar<T> alpha, const Operand<Scalar<T>>& a, const Operand<Scalar<T>>& b, Scalar<T> beta, Matrix<T>& c,
          const Options& options = {}) {
  const tilemul_options local = tilemul::detail::raw(options.local);
  const tilemul_mpi_options raw{sizeof(raw), options.memory_bytes, &local};
  detail::check(tilemul_mpi_gemm(c.comm(), &alpha, &a.raw(), &b.raw(), &beta, &c.raw(), &raw));
}

/// C = A B.
template <class T>
void matmul(const Operand<Scalar<T>>& a, const Operand<Scalar<T>>& b, Matrix<T>& c, const Options& options = {}) {
  mpi::gemm(1, a, b, 0, c, options);
}

/// The layouts of A (m x k), B (k x n) and C for which the product is cheapest.
template <Element T>
std::array<Layout, 3> best_layouts(MPI_Comm comm, Index m, Index n, Index k, const Options& options = {}) {
  const tilemul_options local = tilemul::detail::raw(options.local);
  const tilemul_mpi_options raw{sizeof(raw), options.memory_bytes, &local};
  std::array<Layout, 3> layouts{};
  detail::check(tilemul_mpi_best_layouts(comm, type_of<T>, m, n, k, &raw, layouts.data()));
  return layouts;
}

}  // namespace tilemul::mpi
