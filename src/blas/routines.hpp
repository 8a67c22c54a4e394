// Each BLAS routine once, for every type and convention: check the arguments in the reference's order, make a Problem.
#pragma once

#include "blas/call.hpp"
#include "cpu/multiply.hpp"
#include "cpu/prepared.hpp"
#include "runtime/settings.hpp"

namespace tilemul::internal::blas {

/// A matrix argument with its leading dimension.
struct Matrix {
  const void* data;
  Index ld;
};

struct Gemm {
  Flag transa, transb;
  Index m, n, k;
  Scalar alpha;
  Matrix a, b;
  Scalar beta;
  Matrix c;

  /// `strided` calls have a stride after each leading dimension.
  template <Type type>
  [[gnu::always_inline]] bool check(const Call<type>& call, int strided = 0) const {
    return call.valid_layout() && call.operation(1, "transa", transa) && call.operation(2, "transb", transb) &&
           call.at_least(3, "m", m) && call.at_least(4, "n", n) && call.at_least(5, "k", k) &&
           call.leading(8, "lda", a.ld, m, k, transa) && call.leading(10 + strided, "ldb", b.ld, k, n, transb) &&
           call.leading(13 + 2 * strided, "ldc", c.ld, m, n);
  }

  template <Type type>
  [[gnu::always_inline]] Problem problem(const Call<type>& call) const {
    return {type,
            m,
            n,
            k,
            alpha,
            beta,
            call.matrix(a.data, a.ld, transa),
            call.matrix(b.data, b.ld, transb),
            call.matrix(c.data, c.ld)};
  }
};

template <Type type>
[[gnu::always_inline]] inline void gemm(const Call<type>& call, const Gemm& gemm) {
  if (!gemm.check(call)) return;
  const Problem problem = gemm.problem(call);
  call.row_major() ? multiply(problem.transposed()) : multiply(problem);
}

template <Type type>
void gemm_batch_strided(const Call<type>& call, const Gemm& gemm, Index stridea, Index strideb, Index stridec,
                        Index count) {
  // Inputs may repeat, but outputs may not overlap.
  const Index c_size = count > 1 && gemm.m > 0 && gemm.n > 0 ? gemm.c.ld * (call.row_major() ? gemm.m : gemm.n) : 0;
  if (!(gemm.check(call, 1) && call.at_least(9, "stridea", stridea) && call.at_least(12, "strideb", strideb) &&
        call.at_least(16, "stridec", stridec, c_size) && call.at_least(17, "batch_size", count)))
    return;
  const Batch batch{count, {stridea * size_of(type)}, {strideb * size_of(type)}, {stridec * size_of(type)}};
  Prepared(gemm.problem(call), count).run(batch, gemm.a.data, gemm.b.data, gemm.c.data);
}

/// `group(g)` gives the arguments that a group's products share. No group runs unless all are good.
template <Type type, class Group, class Int>
void gemm_batch(const Call<type>& call, const Group& group, const void* const* a, const void* const* b,
                const void* const* c, Index group_count, const Int* group_size) {
  if (!call.valid_layout() || !call.at_least(14, "group_count", group_count)) return;
  for (Index g = 0; g < group_count; ++g)
    if (!group(g).check(call) || !call.at_least(15, "group_size", group_size[g])) return;
  for (Index g = 0, first = 0; g < group_count; first += group_size[g++]) {
    const Batch batch{group_size[g], {0, a + first}, {0, b + first}, {0, c + first}};
    Prepared(group(g).problem(call), batch.count).run(batch, nullptr, nullptr, nullptr);
  }
}

template <Type type>
void gemmt(const Call<type>& call, Flag uplo, const Gemm& gemm) {
  if (!(call.valid_layout() && call.flag(1, "uplo", uplo, "UL") && call.operation(2, "transa", gemm.transa) &&
        call.operation(3, "transb", gemm.transb) && call.at_least(4, "n", gemm.n) && gemm.check(call)))
    return;
  Problem problem = gemm.problem(call);
  problem.c = problem.c.with(Structure::triangular, uplo.letter == 'L');
  plan_and_multiply(problem);
}

template <Type type>
[[gnu::always_inline]] inline void gemv(const Call<type>& call, Flag trans, Index m, Index n, Scalar alpha, Matrix a,
                                        const void* x, Index incx, Scalar beta, void* y, Index incy) {
  if (!(call.valid_layout() && call.operation(1, "trans", trans) && call.at_least(2, "m", m) &&
        call.at_least(3, "n", n) && call.leading(6, "lda", a.ld, m, n) && call.increment(8, "incx", incx) &&
        call.increment(11, "incy", incy)))
    return;
  if (m == 0 || n == 0) return;
  if (trans.transposes()) std::swap(m, n);
  const Problem problem{
      type, m, 1, n, alpha, beta, call.matrix(a.data, a.ld, trans), call.vector(x, n, incx), call.vector(y, m, incy)};
  trans.transposes() != call.row_major() && !settings().batch_invariant ? multiply_dots(Problem(problem))
                                                                        : multiply(problem);
}

/// symm and hemm.
template <Type type>
void symm(const Call<type>& call, Structure structure, Flag side, Flag uplo, Index m, Index n, Scalar alpha, Matrix a,
          Matrix b, Scalar beta, Matrix c) {
  const bool left = side.letter == 'L';
  const Index k = left ? m : n;
  if (!(call.valid_layout() && call.flag(1, "side", side, "LR") && call.flag(2, "uplo", uplo, "UL") &&
        call.at_least(3, "m", m) && call.at_least(4, "n", n) && call.leading(7, "lda", a.ld, k, k) &&
        call.leading(9, "ldb", b.ld, m, n) && call.leading(12, "ldc", c.ld, m, n)))
    return;
  const View square = call.matrix(a.data, a.ld).with(structure, uplo.letter == 'L');
  const View other = call.matrix(b.data, b.ld);
  plan_and_multiply(
      {type, m, n, k, alpha, beta, left ? square : other, left ? other : square, call.matrix(c.data, c.ld)});
}

/// syrk and herk, or with a `b`, syr2k and her2k.
template <Type type>
void syrk(const Call<type>& call, Structure structure, Flag uplo, Flag trans, Index n, Index k, Scalar alpha, Matrix a,
          const Matrix* b, Scalar beta, Matrix c) {
  const bool hermitian = structure == Structure::hermitian;
  const auto operation = [&] {
    if (!is_complex(type)) return call.flag(2, "trans", trans, "NTC");
    return hermitian ? call.flag(2, "trans", trans, "NC") : call.flag(2, "trans", trans, "NT");
  };
  if (!(call.valid_layout() && call.flag(1, "uplo", uplo, "UL") && operation() && call.at_least(3, "n", n) &&
        call.at_least(4, "k", k) && call.leading(7, "lda", a.ld, n, k, trans) &&
        (b == nullptr || call.leading(9, "ldb", b->ld, n, k, trans)) &&
        call.leading(b == nullptr ? 10 : 12, "ldc", c.ld, n, n)))
    return;
  const Matrix& right = b != nullptr ? *b : a;
  const Problem problem{type,
                        n,
                        n,
                        k,
                        alpha,
                        beta,
                        call.matrix(a.data, a.ld, trans),
                        call.matrix(right.data, right.ld, trans).transposed().conjugated(hermitian),
                        call.matrix(c.data, c.ld).with(structure, uplo.letter == 'L')};
  b != nullptr ? multiply_rank_2k(problem) : plan_and_multiply(problem);
}

/// trsm, or with `solve` false, trmm.
template <Type type>
void trsm(const Call<type>& call, bool solve, Flag side, Flag uplo, Flag transa, Flag diag, Index m, Index n,
          Scalar alpha, Matrix a, Matrix b) {
  const bool left = side.letter == 'L';
  const Index size = left ? m : n;
  if (!(call.valid_layout() && call.flag(1, "side", side, "LR") && call.flag(2, "uplo", uplo, "UL") &&
        call.operation(3, "transa", transa) && call.flag(4, "diag", diag, "NU") && call.at_least(5, "m", m) &&
        call.at_least(6, "n", n) && call.leading(9, "lda", a.ld, size, size) && call.leading(11, "ldb", b.ld, m, n)))
    return;
  const Structure structure = diag.letter == 'U' ? Structure::unit_triangular : Structure::triangular;
  const View t = call.matrix(a.data, a.ld, transa).with(structure, (uplo.letter == 'L') != transa.transposes());
  const View x = call.matrix(b.data, b.ld);
  multiply_triangular({type, solve, size, left ? n : m, alpha, left ? t : t.transposed(), left ? x : x.transposed()});
}

}  // namespace tilemul::internal::blas
