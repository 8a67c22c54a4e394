// Freivalds' check of a product: it compares C x with A (B x) for a random x, and so covers every element of C in
// quadratic time.
#pragma once

#include <cmath>
#include <complex>
#include <limits>
#include <optional>
#include <type_traits>
#include <vector>

#include "bench/operand.hpp"
#include "tilemul/view.hpp"

namespace tilemul::cli {

/// Tests whether a sum of weighted matrices and products is zero, up to rounding.
template <class T>
class Residual {
 public:
  /// With a triangle, only that part of the sum counts.
  Residual(Index rows, Index columns, std::optional<Triangle> triangle)
      : upper_(triangle == Triangle::upper), lower_(triangle == Triangle::lower), rows_(rows), x_(columns) {
    for (double& sign : x_) sign = random_real() < 0 ? -1 : 1;
  }

  void add(double weight, const View<T>& c) {
    sweep([](Index) {},
          [&](Index i, Index first, Index last) {
            for (Index j = first; j < last; ++j) rows_[i].add(weight * x_[j], Sum::of(at(c, i, j)));
          });
  }

  void add(double weight, const View<T>& a, const View<T>& b) {
    depth_ += a.columns();
    std::vector<Sum> bx(b.rows());
    sweep(
        [&](Index j) {
          for (Index p = 0; p < b.rows(); ++p) bx[p].add(x_[j], Sum::of(at(b, p, j)));
        },
        [&](Index i, Index, Index) {
          for (Index p = 0; p < b.rows(); ++p) rows_[i].add(weight * at(a, i, p), bx[p]);
        });
  }

  /// The rounding errors of random data grow as the root of their number. The check's own are in double.
  bool vanishes() const {
    const double error = std::numeric_limits<Real<T>>::epsilon() * std::sqrt(depth_ + 1) +
                         std::numeric_limits<double>::epsilon() * std::sqrt(depth_ + x_.size());
    return std::ranges::all_of(
        rows_, [&](const Sum& row) { return std::abs(row.value) <= 16 * error * std::sqrt(row.squares); });
  }

  /// A factorisation promises no more than this: its errors are small beside the whole matrix, not beside each row.
  bool vanishes_in_norm() const {
    double errors = 0, squares = 0;
    for (const Sum& row : rows_) {
      errors += std::norm(row.value);
      squares += row.squares;
    }
    const double error = std::numeric_limits<Real<T>>::epsilon() * std::sqrt(depth_ + rows_.size() + x_.size());
    return std::isfinite(errors) && std::sqrt(errors) <= 16 * error * std::sqrt(squares);
  }

 private:
  using Wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;

  struct Sum {
    Wide value = 0;
    double squares = 0;  // of the terms

    static Sum of(Wide term) { return {term, std::norm(term)}; }
    void add(Wide factor, const Sum& other) {
      value += factor * other.value;
      squares += std::norm(factor) * other.squares;
    }
  };

  static Wide at(const View<T>& view, Index i, Index j) {
    if constexpr (is_complex<T>) {
      if (view.raw().conjugate != 0) return std::conj(view(i, j));
    }
    return view(i, j);
  }

  // Visits the rows from the shortest to the longest, and each column just before the first row that reaches it.
  void sweep(const auto& on_column, const auto& on_row) const {
    const Index m = std::ssize(rows_);
    const Index n = std::ssize(x_);
    for (Index j = 0; j < n && !upper_ && !lower_; ++j) on_column(j);
    for (Index step = 0; step < m; ++step) {
      const Index i = upper_ ? m - 1 - step : step;
      if (upper_ || lower_) on_column(i);
      on_row(i, upper_ ? i : 0, lower_ ? i + 1 : n);
    }
  }

  bool upper_, lower_;
  std::vector<Sum> rows_;
  std::vector<double> x_;
  Index depth_ = 0;
};

}  // namespace tilemul::cli
