// Level 3, with the extensions of MKL and OpenBLAS.
#include "abi/entry.hpp"
#include "cpu/gemm/scheme.hpp"
#include "cpu/layers/layer.hpp"
#include "linalg/products.hpp"
#include "linalg/triangular.hpp"

namespace tilemul::internal::abi {
namespace {

/// With `three`, gemm3m.
template <bool three>
[[gnu::always_inline]] inline void gemm(Call& call, Op<"transa"> transa, Op<"transb"> transb, Size<"m"> m, Size<"n"> n,
                                        Size<"k"> k, Value alpha, In a, Ld<"lda"> lda, In b, Ld<"ldb"> ldb, Value beta,
                                        Out c, Ld<"ldc"> ldc) {
  const Matrix left = call.matrix(a, lda, m, k, transa), right = call.matrix(b, ldb, k, n, transb);
  const Matrix out = call.matrix(c, ldc, m, n);
  if (!call.begin(product_work(m, n, k))) return;
  // A scheme does not commute with transposition, so this problem is the caller's own.
  if (k >= cpu::Scheme::least_side &&
      linalg::gemm_fast(stored(problem_of(alpha, left, right, beta, out)), {}, call.routed(), three)) [[unlikely]]
    return;
  if (!call.row_major()) return linalg::gemm(alpha, left, right, beta, out, call.routed());
  linalg::gemm(alpha, right.transposed(), left.transposed(), beta, out.transposed(), call.routed());
}

/// OpenBLAS's sgemm on a bfloat16 A and B.
void sbgemm(Call& call, Op<"transa"> transa, Op<"transb"> transb, Size<"m"> m, Size<"n"> n, Size<"k"> k, Value alpha,
            In a, Ld<"lda"> lda, In b, Ld<"ldb"> ldb, Value beta, Out c, Ld<"ldc"> ldc) {
  const auto as = [](Type type, const Matrix& matrix) {
    const Index element = size_of(matrix.type);
    return Images{{type, matrix.view.data, matrix.view.row_stride / element, matrix.view.column_stride / element}};
  };
  const Images left = as(Type::bfloat16, call.matrix(a, lda, m, k, transa));
  const Images right = as(Type::bfloat16, call.matrix(b, ldb, k, n, transb));
  const Images out = as(Type::float32, call.matrix(c, ldc, m, n));
  if (call.begin(product_work(m, n, k))) multiply(layer_of(1, m, n, k, alpha.re, left, right, beta.re, out));
}

/// Inputs may repeat, but outputs may not overlap. They lie one after another, or side by side in the leading
/// dimension.
Index least_stride(const Call& call, const Matrix& c, Index ld, Index stride, Index count) {
  if (c.empty()) return 0;
  const Index length = call.row_major() ? c.columns : c.rows, lines = call.row_major() ? c.rows : c.columns;
  if (stride >= ld * lines || !call.is_lenient()) return ld * lines;
  if (count <= 1) return 0;
  return stride <= (ld - length) / (count - 1) ? length : ld * (lines - 1) + length;
}

void gemm_batch_strided(Call& call, Op<"transa"> transa, Op<"transb"> transb, Size<"m"> m, Size<"n"> n, Size<"k"> k,
                        Value alpha, In a, Ld<"lda"> lda, Size<"stridea"> stridea, In b, Ld<"ldb"> ldb,
                        Size<"strideb"> strideb, Value beta, Out c, Ld<"ldc"> ldc, Size<"stridec"> stridec,
                        Size<"batch_size"> count) {
  const Problem problem = problem_of(alpha, call.matrix(a, lda, m, k, transa), call.matrix(b, ldb, k, n, transb), beta,
                                     call.matrix(c, ldc, m, n));
  call.at_least(stridec, least_stride(call, problem.output(), ldc, stridec, count));
  if (!call.begin(product_work(m, n, k, 2, count))) return;
  const Index element = size_of(call.type());
  linalg::gemm_batch(problem, {count, {stridea * element}, {strideb * element}, {stridec * element}}, call.routed());
}

/// `a`, `b` and `c` list the matrices of all groups. No group runs unless all are good.
void gemm_batch(Call& call, Each<Op<"transa">> transa, Each<Op<"transb">> transb, Each<Size<"m">> m, Each<Size<"n">> n,
                Each<Size<"k">> k, Each<Value> alpha, In a, Each<Ld<"lda">> lda, In b, Each<Ld<"ldb">> ldb,
                Each<Value> beta, Out c, Each<Ld<"ldc">> ldc, Size<"group_count"> groups,
                Each<Size<"group_size">> sizes) {
  const auto group = [&](Index g) {
    const Index rows = m.read(call, g), columns = n.read(call, g), depth = k.read(call, g);
    const Matrix left = call.matrix(nullptr, lda.read(call, g), rows, depth, transa.read(call, g));
    const Matrix right = call.matrix(nullptr, ldb.read(call, g), depth, columns, transb.read(call, g));
    const Matrix out = call.matrix(nullptr, ldc.read(call, g), rows, columns);
    return std::pair(problem_of(alpha.read(call, g), left, right, beta.read(call, g), out), sizes.read(call, g).value);
  };
  for (Index g = 0; g < groups && !call.refused(); ++g) group(g);
  for (Index g = 0, first = 0; g < groups && !call.refused(); ++g) {
    const auto [problem, count] = group(g);
    const auto list = [&](In all) { return Batch::Operand{0, static_cast<const void* const*>(all.data) + first}; };
    call.begin(product_work(problem.m, problem.n, problem.k, 2, count));
    linalg::gemm_batch(problem, {count, list(a), list(b), list(c)}, call.routed());
    call.end();
    first += count;
  }
}

[[gnu::always_inline]] inline void gemmt(Call& call, Uplo uplo, Op<"transa"> transa, Op<"transb"> transb, Size<"n"> n,
                                         Size<"k"> k, Value alpha, In a, Ld<"lda"> lda, In b, Ld<"ldb"> ldb, Value beta,
                                         Out c, Ld<"ldc"> ldc) {
  const Matrix left = call.matrix(a, lda, n, k, transa), right = call.matrix(b, ldb, k, n, transb);
  const Matrix out = call.matrix(c, ldc, n, n).with(Structure::triangular, uplo.letter == 'L');
  if (call.begin(product_work(n, n, k, 1))) linalg::gemm_triangle(alpha, left, right, beta, out, 0, call.routed());
}

/// And hemm.
[[gnu::always_inline]] inline void symm(Call& call, Side side, Uplo uplo, Size<"m"> m, Size<"n"> n, Value alpha, In a,
                                        Ld<"lda"> lda, In b, Ld<"ldb"> ldb, Value beta, Out c, Ld<"ldc"> ldc) {
  const Index k = side.letter == 'L' ? m.value : n.value;
  const Matrix square = call.matrix(a, lda, k, k).with(call.structure(), uplo.letter == 'L');
  const Matrix other = call.matrix(b, ldb, m, n), out = call.matrix(c, ldc, m, n);
  if (!call.begin(product_work(m, n, k))) return;
  if (side.letter == 'L') return cpu::gemm(alpha, square, other, beta, out);
  cpu::gemm(alpha, other, square, beta, out);
}

/// A complex update takes only its own kind of transposition, and only CBLAS's real ones take R.
[[gnu::always_inline]] inline void check_update(Call& call, const Flag& trans) {
  if (call.hermitian()) return call.one_of(trans, "NC");
  if (is_complex(call.type())) return call.one_of(trans, "NT");
  if (!call.cblas()) call.one_of(trans, "NTC");
}

/// And herk, whose scalars are real.
template <class Factor>
[[gnu::always_inline]] inline void syrk(Call& call, Uplo uplo, Op<"trans"> trans, Size<"n"> n, Size<"k"> k,
                                        Factor alpha, In a, Ld<"lda"> lda, Factor beta, Out c, Ld<"ldc"> ldc) {
  check_update(call, trans);
  const Matrix left = call.matrix(a, lda, n, k, trans);
  const Matrix out = call.matrix(c, ldc, n, n).with(call.structure(), uplo.letter == 'L');
  if (call.begin(product_work(n, n, k, 1)))
    linalg::gemm_triangle(alpha, left, left.transposed().conjugated(call.hermitian()), beta, out, 0, call.routed());
}

/// And her2k, whose beta is real.
template <class Beta>
[[gnu::always_inline]] inline void syr2k(Call& call, Uplo uplo, Op<"trans"> trans, Size<"n"> n, Size<"k"> k,
                                         Value alpha, In a, Ld<"lda"> lda, In b, Ld<"ldb"> ldb, Beta beta, Out c,
                                         Ld<"ldc"> ldc) {
  check_update(call, trans);
  const Matrix left = call.matrix(a, lda, n, k, trans), right = call.matrix(b, ldb, n, k, trans);
  const Matrix out = call.matrix(c, ldc, n, n).with(call.structure(), uplo.letter == 'L');
  if (call.begin(product_work(n, n, k))) linalg::rank_2k(alpha, left, right, beta, out, 0, call.routed());
}

template <Triangular operation>
[[gnu::always_inline]] inline void triangular(Call& call, Side side, Uplo uplo, Op<"transa"> transa, Diag diag,
                                              Size<"m"> m, Size<"n"> n, Value alpha, In a, Ld<"lda"> lda, Out b,
                                              Ld<"ldb"> ldb) {
  const Index size = side.letter == 'L' ? m.value : n.value;
  const Structure structure = diag.letter == 'U' ? Structure::unit_triangular : Structure::triangular;
  const Matrix t = call.matrix(a, lda, size, size, transa).with(structure, (uplo.letter == 'L') != transa.transposes());
  const Matrix x = call.matrix(b, ldb, m, n);
  if (!call.begin(product_work(m, n, size, 1))) return;
  if (side.letter == 'L') return linalg::triangular(operation, alpha, t, x, 0, call.routed());
  linalg::triangular(operation, alpha, t.transposed(), x.transposed(), 0, call.routed());
}

}  // namespace

TILEMUL_LEVEL3(TILEMUL_EXPORT)

}  // namespace tilemul::internal::abi
