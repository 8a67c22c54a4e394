// The C++ API's linear systems, determinants and factorisations. Those that start with a count take batches, which are
// made with View::batched. See docs/reference/api.md.
#pragma once

#include <stdexcept>
#include <string>
#include <type_traits>

#include "tilemul/linalg.h"
#include "tilemul/vectors.hpp"

namespace tilemul {

/// Thrown if a matrix is singular, or for Cholesky not positive definite. The result of each such matrix is NaN, and
/// the rest of the batch has its results.
class Breakdown : public std::runtime_error {
 public:
  Breakdown(const char* routine, Index index, const char* cause)
      : std::runtime_error(std::string(routine) + ": matrix " + std::to_string(index) + " is " + cause),
        index_(index) {}
  /// The position in the batch of the first such matrix.
  Index index() const { return index_; }

 private:
  Index index_;
};

/// A determinant is sign * exp(logarithm).
template <class T>
struct LogDeterminant {
  T sign;
  Magnitude<T> logarithm;
};

namespace detail {

template <class... Views>
void factor(auto function, const char* routine, const char* cause, Index count, const Options& options,
            const Views&... views) {
  const tilemul_options raw = detail::raw(options);
  Index first_failure = -1;
  check(function(count, &views.raw()..., &first_failure, &raw));
  if (first_failure >= 0) throw Breakdown(routine, first_failure, cause);
}

/// An array, as a batch of 1 x 1 matrices.
template <class T>
View<T> singletons(T* elements) {
  return row_major(elements, 1, 1).batched(1);
}

}  // namespace detail

/// X = inverse(A) B.
template <detail::Writable T>
void solve_batch(Index count, const Input<T>& a, const Input<T>& b, const View<T>& x, const Options& options = {}) {
  detail::factor(tilemul_solve, "solve", "singular", count, options, a, b, x);
}
template <detail::Writable T>
void solve(const Input<T>& a, const Input<T>& b, const View<T>& x, const Options& options = {}) {
  solve_batch(1, a, b, x, options);
}

/// X = inverse(A).
template <detail::Writable T>
void inv_batch(Index count, const Input<T>& a, const View<T>& x, const Options& options = {}) {
  detail::factor(tilemul_inv, "inv", "singular", count, options, a, x);
}
template <detail::Writable T>
void inv(const Input<T>& a, const View<T>& x, const Options& options = {}) {
  inv_batch(1, a, x, options);
}

/// A = L L*, or U* U if the Hermitian view A stores its upper triangle. The general view `factor` gets zeros too.
template <detail::Writable T>
void cholesky_batch(Index count, const Input<T>& a, const View<T>& factor, const Options& options = {}) {
  detail::factor(tilemul_cholesky, "cholesky", "not positive definite", count, options, a, factor);
}
template <detail::Writable T>
void cholesky(const Input<T>& a, const View<T>& factor, const Options& options = {}) {
  cholesky_batch(1, a, factor, options);
}

/// Writes the determinants to an array of `count` elements.
template <detail::Writable T>
void det_batch(Index count, const Input<T>& a, T* determinants, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_det(count, &a.raw(), &detail::singletons(determinants).raw(), &raw));
}
template <class T>
std::remove_const_t<T> det(const View<T>& a, const Options& options = {}) {
  std::remove_const_t<T> result{};
  det_batch(1, a, &result, options);
  return result;
}

/// Writes two arrays of `count` elements. A singular matrix has the sign 0 and the logarithm -Inf.
template <detail::Writable T>
void slogdet_batch(Index count, const Input<T>& a, T* signs, Magnitude<T>* logarithms, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(
      tilemul_slogdet(count, &a.raw(), &detail::singletons(signs).raw(), &detail::singletons(logarithms).raw(), &raw));
}
template <class T>
LogDeterminant<std::remove_const_t<T>> slogdet(const View<T>& a, const Options& options = {}) {
  LogDeterminant<std::remove_const_t<T>> result{};
  slogdet_batch(1, a, &result.sign, &result.logarithm, options);
  return result;
}

/// A = Q R. If A is m x n, then Q is m x p and R is p x n, for any p from min(m, n) to m.
template <detail::Writable T>
void qr_batch(Index count, const Input<T>& a, const View<T>& q, const View<T>& r, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_qr(count, &a.raw(), &q.raw(), &r.raw(), &raw));
}
template <detail::Writable T>
void qr(const Input<T>& a, const View<T>& q, const View<T>& r, const Options& options = {}) {
  qr_batch(1, a, q, r, options);
}

/// R alone.
template <detail::Writable T>
void qr_batch(Index count, const Input<T>& a, const View<T>& r, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_qr(count, &a.raw(), nullptr, &r.raw(), &raw));
}
template <detail::Writable T>
void qr(const Input<T>& a, const View<T>& r, const Options& options = {}) {
  qr_batch(1, a, r, options);
}

}  // namespace tilemul
