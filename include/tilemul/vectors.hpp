// The C++ API's vector routines. A vector is a view of one column or one row. See docs/reference/api.md.
#pragma once

#include <complex>
#include <type_traits>

#include "tilemul/tilemul.hpp"

namespace tilemul {

/// The type of an element's real part.
template <class T>
using Magnitude = decltype(std::real(std::remove_const_t<T>()));

namespace detail {

template <class T>
concept Writable = !std::is_const_v<T>;

template <class Result, class... Views>
Result reduce(auto function, const Options& options, const Views&... views) {
  const tilemul_options raw = detail::raw(options);
  Result result{};
  check(function(&views.raw()..., &result, &raw));
  return result;
}

}  // namespace detail

/// The sum of x[i] y[i].
template <class T>
std::remove_const_t<T> dot(const View<T>& x, const Input<T>& y, const Options& options = {}) {
  return detail::reduce<std::remove_const_t<T>>(tilemul_dot, options, x, y);
}

/// The sum of conj(x[i]) y[i].
template <class T>
std::remove_const_t<T> dotc(const View<T>& x, const Input<T>& y, const Options& options = {}) {
  return dot(x.conjugated(), y, options);
}

/// The Euclidean norm. No step on the way to it overflows or loses small values.
template <class T>
Magnitude<T> nrm2(const View<T>& x, const Options& options = {}) {
  return detail::reduce<Magnitude<T>>(tilemul_nrm2, options, x);
}

/// The sum of |re| + |im|.
template <class T>
Magnitude<T> asum(const View<T>& x, const Options& options = {}) {
  return detail::reduce<Magnitude<T>>(tilemul_asum, options, x);
}

/// The index of the first NaN, or else of the first element with the greatest |re| + |im|; -1 if x is empty.
template <class T>
Index iamax(const View<T>& x, const Options& options = {}) {
  return detail::reduce<Index>(tilemul_iamax, options, x);
}

/// The same for the least.
template <class T>
Index iamin(const View<T>& x, const Options& options = {}) {
  return detail::reduce<Index>(tilemul_iamin, options, x);
}

/// y = alpha x + y.
template <detail::Writable T>
void axpy(Scalar<T> alpha, const Input<T>& x, const View<T>& y, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_axpy(&alpha, &x.raw(), &y.raw(), &raw));
}

/// y = alpha x + beta y. A factor of 0 does not read its vector.
template <detail::Writable T>
void axpby(Scalar<T> alpha, const Input<T>& x, Scalar<T> beta, const View<T>& y, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_axpby(&alpha, &x.raw(), &beta, &y.raw(), &raw));
}

/// x = alpha x. Even an alpha of 0 multiplies, so a NaN stays.
template <detail::Writable T>
void scal(Scalar<T> alpha, const View<T>& x, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_scal(&alpha, &x.raw(), &raw));
}

/// y = x.
template <detail::Writable T>
void copy(const Input<T>& x, const View<T>& y, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_copy(&x.raw(), &y.raw(), &raw));
}

/// The BLAS's swap. Under that name, a call could reach std::swap, which exchanges the views themselves.
template <detail::Writable T>
void swap_elements(const View<T>& x, const View<T>& y, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_swap(&x.raw(), &y.raw(), &raw));
}

/// (x, y) = (c x + s y, c y - s x).
template <detail::Writable T>
void rot(const View<T>& x, const View<T>& y, Magnitude<T> c, Magnitude<T> s, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_rot(&x.raw(), &y.raw(), &c, &s, &raw));
}

}  // namespace tilemul
