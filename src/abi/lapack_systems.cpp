// LAPACK's linear systems: LU and Cholesky, with their solves and inverses.
#include "abi/entry.hpp"
#include "linalg/systems/cholesky.hpp"
#include "linalg/systems/inverses.hpp"
#include "linalg/systems/lu.hpp"
#include "linalg/triangular.hpp"
#include "linalg/vectors.hpp"

namespace tilemul::internal::abi {
namespace {

/// After the other checks. The reference would follow a pivot that is not one of so many places out of its matrix.
void check_pivots(Call& call, const Indices& ipiv, int position, Index count, Index places) {
  for (Index i = 0; i < count && !call.refused(); ++i) call.within({position, "ipiv", ipiv[i]}, 1, places);
}

/// `info` names the first column that has failed, from 1. Returns whether none has.
bool succeeds(const Call& call, const Info& info, Index good_columns, Index columns) {
  if (good_columns < columns) info.set(call, good_columns + 1);
  return good_columns == columns;
}

constexpr Work lu_work(Index m, Index n) {
  const std::uint64_t least = std::min(m, n);
  return {{m, n, -1}, least * least * std::max(m, n) - least * least * least / 3};
}
constexpr Work solve_work(Index n, Index nrhs, std::uint64_t before = 0) {
  return {{n, n, nrhs}, before + std::uint64_t{2} * n * n * nrhs};
}

/// As with gemv, a lone vector may take the order that is fastest for it.
bool takes_trsv(const Matrix& b) { return b.columns == 1 && b.rows > substitution_rows && !settings().batch_invariant; }

/// x = inv(op(T)) x, where T is one triangle of a square matrix.
void trsv(Call& call, const void* a, const Argument& lda, char uplo, char op, bool unit, const Matrix& x) {
  Columns t = call.triangle(a, lda, x.rows, {{}, uplo});
  t.conjugate = op == 'C' && is_complex(x.type);
  linalg::trsv(t, op != 'N', unit, x);
}

void getrf(Call& call, Size<"m"> m, Size<"n"> n, Out a, Ld<"lda"> lda, Indices ipiv, Info info) {
  const Matrix matrix = call.matrix(a, lda, m, n);
  call.within(m, 0, INT32_MAX);  // the search for a pivot counts rows in 32 bits
  if (!info.begin(call, lu_work(m, n))) return;
  succeeds(call, info, linalg::lu(matrix, ipiv.pivots(), {}, 0, call.routed()), std::min<Index>(m, n));
}

void getrs(Call& call, Option<"trans", "NTC"> trans, Size<"n"> n, Size<"nrhs"> nrhs, In a, Ld<"lda"> lda, Indices ipiv,
           Out b, Ld<"ldb"> ldb, Info info) {
  const Matrix factors = call.matrix(a, lda, n, n, trans), sides = call.matrix(b, ldb, n, nrhs);
  if (nrhs > 0) check_pivots(call, ipiv, 6, n, ldb);
  if (!info.begin(call, solve_work(n, nrhs)) || sides.empty()) return;
  const bool plain = !trans.transposes();
  if (!takes_trsv(sides)) return linalg::lu_solve(factors, !plain, ipiv.pivots(), sides, 0, call.routed());
  if (plain) linalg::swap_rows(sides, ipiv.pivots(), {0, n});
  trsv(call, a, lda, plain ? 'L' : 'U', trans.letter, plain, sides);
  trsv(call, a, lda, plain ? 'U' : 'L', trans.letter, !plain, sides);
  if (!plain) linalg::swap_rows(sides, ipiv.pivots(), {0, n}, true);
}

void gesv(Call& call, Size<"n"> n, Size<"nrhs"> nrhs, Out a, Ld<"lda"> lda, Indices ipiv, Out b, Ld<"ldb"> ldb,
          Info info) {
  const Matrix matrix = call.matrix(a, lda, n, n), sides = call.matrix(b, ldb, n, nrhs);
  if (!info.begin(call, solve_work(n, nrhs, lu_work(n, n).flops))) return;
  succeeds(call, info, linalg::lu(matrix, ipiv.pivots(), sides, 0, call.routed()), n);
}

void getri(Call& call, Size<"n"> n, Out a, Ld<"lda"> lda, Indices ipiv, Out work, Lwork<> lwork, Info info) {
  const Matrix matrix = call.matrix(a, lda, n, n);
  lwork.at_least(call, n);
  if (!lwork.is_query()) check_pivots(call, ipiv, 4, n, n);
  if (!info.begin(call, factor_work(n, 4))) return;
  if (!lwork.is_query() && succeeds(call, info, linalg::before_zero_on_diagonal(matrix), n))
    linalg::lu_invert(matrix, ipiv.pivots(), as_bytes(work));
  lwork.answer(call.type(), work, n);
}

/// It checks nothing. Row k1's pivot is element k1 of ipiv, and a negative increment undoes the exchanges.
void laswp(Call& call, Count n, Out a, Ld<"lda"> lda, Integer<"k1"> k1, Integer<"k2"> k2, Indices ipiv,
           Integer<"incx"> incx) {
  if (!call.begin({{k2 - k1 + 1, n, -1}}) || incx == 0 || n == 0 || k2 < k1) return;
  const Matrix matrix = dense(call.type(), lda, n, as_bytes(a), lda * size_of(call.type()));
  Pivots pivots = ipiv.pivots().from(k1 - 1);
  pivots.step *= std::abs(incx);
  linalg::swap_rows(matrix.row_block({k1 - 1, lda}), pivots, {0, k2 - k1 + 1}, incx < 0);
}

void potrf(Call& call, Uplo uplo, Size<"n"> n, Out a, Ld<"lda"> lda, Info info) {
  const Matrix matrix = call.matrix(a, lda, n, n).with(call.structure(), uplo.letter == 'L');
  if (info.begin(call, factor_work(n, 1))) succeeds(call, info, linalg::cholesky(matrix, 0, call.routed()), n);
}

void potrs(Call& call, Uplo uplo, Size<"n"> n, Size<"nrhs"> nrhs, In a, Ld<"lda"> lda, Out b, Ld<"ldb"> ldb,
           Info info) {
  const Matrix factor = call.matrix(a, lda, n, n).with(Structure::triangular, uplo.letter == 'L');
  const Matrix sides = call.matrix(b, ldb, n, nrhs);
  if (!info.begin(call, solve_work(n, nrhs))) return;
  if (!takes_trsv(sides)) return linalg::cholesky_solve(factor, sides, 0, call.routed());
  trsv(call, a, lda, uplo.letter, factor.view.lower ? 'N' : 'C', false, sides);
  trsv(call, a, lda, uplo.letter, factor.view.lower ? 'C' : 'N', false, sides);
}

void trtri(Call& call, Uplo uplo, Diag diag, Size<"n"> n, Out a, Ld<"lda"> lda, Info info) {
  const bool unit = diag.letter == 'U';
  const Matrix t =
      call.matrix(a, lda, n, n).with(unit ? Structure::unit_triangular : Structure::triangular, uplo.letter == 'L');
  if (!info.begin(call, factor_work(n, 1))) return;
  if (unit || succeeds(call, info, linalg::before_zero_on_diagonal(t), n)) linalg::invert_triangle(t);
}

void lauum(Call& call, Uplo uplo, Size<"n"> n, Out a, Ld<"lda"> lda, Info info) {
  const Matrix t = call.matrix(a, lda, n, n).with(Structure::triangular, uplo.letter == 'L');
  if (info.begin(call, factor_work(n, 1))) linalg::multiply_by_adjoint(t);
}

}  // namespace

TILEMUL_SYSTEMS(TILEMUL_EXPORT)

}  // namespace tilemul::internal::abi
