// The verbs of triangular matrices. T stands on the left; for the right side, pass both matrices transposed.
#pragma once

#include "core/matrix.hpp"
#include "kernels/select.hpp"

namespace tilemul::internal::linalg {

/// With `routed`, a solve's updates may go to the process's devices.
void triangular(Triangular operation, Scalar alpha, const Matrix& t, const Matrix& b, int threads, bool routed = false);

/// B = alpha T B
inline void multiply(Scalar alpha, const Matrix& t, const Matrix& b, int threads = 0) {
  triangular(Triangular::multiply, alpha, t, b, threads);
}

/// B = alpha inv(T) B
inline void solve(Scalar alpha, const Matrix& t, const Matrix& b, int threads = 0) {
  triangular(Triangular::solve, alpha, t, b, threads);
}

/// B = inv(T) B, in the order of factorisations.
inline void eliminate(const Matrix& t, const Matrix& b, int threads = 0, bool routed = false) {
  triangular(Triangular::eliminate, 1, t, b, threads, routed);
}

/// B = inv(U) inv(L) B, in that order too.
[[gnu::always_inline]] inline void eliminate_twice(const Matrix& l, const Matrix& u, const Matrix& b, int threads,
                                                   bool routed) {
  constexpr Index few_elements = 128;
  if (b.rows <= substitution_rows && b.rows * b.columns <= few_elements)
    return panel_kernels(b.type).substitute(l, u, b);
  eliminate(l, b, threads, routed);
  eliminate(u, b, threads, routed);
}

/// How many diagonal elements come before the first that is zero.
[[gnu::always_inline]] inline Index before_zero_on_diagonal(const Matrix& a) {
  Index i = 0;
  while (i < std::min(a.rows, a.columns) && !read_scalar(a.type, a.view.at(i, i)).is(0)) ++i;
  return i;
}

}  // namespace tilemul::internal::linalg
