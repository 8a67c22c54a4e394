// LU with partial pivoting. The columns of A and B are contiguous, and `threads` is the most to use, or 0 for the
// default. With `routed`, updates may go to the process's devices.
#pragma once

#include "kernels/select.hpp"

namespace tilemul::internal::linalg {

Index lu_in_panels(const Matrix& a, const Pivots& pivots, int threads, bool routed);

/// B = inv(A) B from A's factors. With `transposed`, `factors` is their transpose or adjoint, and stands for A's.
void lu_solve(const Matrix& factors, bool transposed, const Pivots& pivots, const Matrix& b, int threads = 0,
              bool routed = false);

/// Exchanges row i with row pivots[i], for each i of `rows` in order, or with `undo` from the last.
void swap_rows(const Matrix& a, const Pivots& pivots, Range rows, bool undo = false, int threads = 0);

/// P A = L U, in place. Returns how many of U's diagonal elements come before its first zero. If there is none, then
/// B = inv(A) B, for a square A.
[[gnu::always_inline]] inline Index lu(const Matrix& a, const Pivots& pivots, const Matrix& b = {}, int threads = 0,
                                       bool routed = false) {
  if (a.rows == a.columns && a.rows >= 1 && a.rows <= tiny_lu_rows && !is_complex(a.type))
    return panel_kernels(a.type).tiny_lu[a.rows - 1](a, pivots, b);
  const Index good = lu_in_panels(a, pivots, threads, routed);
  if (good == a.columns && !b.empty()) lu_solve(a, false, pivots, b, threads, routed);
  return good;
}

}  // namespace tilemul::internal::linalg
