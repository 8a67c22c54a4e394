// The CBLAS names. Real scalars come by value, complex ones by address.
#include "blas/names.hpp"

namespace tilemul::internal::blas {
namespace {

using In = const void*;

template <Type type>
using Value = std::conditional_t<is_complex(type), In, std::conditional_t<is_single(type), float, double>>;

template <Type type>
Scalar scalar(Value<type> value) {
  if constexpr (is_complex(type)) {
    return read_scalar(type, value);
  } else {
    return {value, 0};
  }
}

Flag op(int value) { return Flag::cblas(value, 111, "NTCR"); }
Flag triangle(int value) { return Flag::cblas(value, 121, "UL"); }
Flag diagonal(int value) { return Flag::cblas(value, 131, "NU"); }
Flag hand(int value) { return Flag::cblas(value, 141, "LR"); }

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEMUL_CBLAS(name, type, parameters, ...)                                                                     \
  TILEMUL_EXPORT void cblas_##name parameters {                                                                        \
    static constexpr Routine routine{#name, true};                                                                     \
    const Call<type> call{routine, Flag::cblas(layout, 101, "RC")};                                                    \
    __VA_ARGS__;                                                                                                       \
  }

#define TILEMUL_GEMMT(name, type)                                                                                      \
  TILEMUL_CBLAS(name, type, (int layout, int uplo, int ta, int tb, Int n, Int k, Value<type> alpha, In a, Int lda,     \
                             In b, Int ldb, Value<type> beta, void* c, Int ldc),                                       \
    gemmt(call, triangle(uplo), {op(ta), op(tb), n, n, k, scalar<type>(alpha), {a, lda}, {b, ldb}, scalar<type>(beta), \
                                 {c, ldc}}))

#define TILEMUL_TRIANGULAR(name, type, solve)                                                                          \
  TILEMUL_CBLAS(name, type, (int layout, int side, int uplo, int ta, int diag, Int m, Int n, Value<type> alpha, In a,  \
                             Int lda, void* b, Int ldb),                                                               \
    trsm(call, solve, hand(side), triangle(uplo), op(ta), diagonal(diag), m, n, scalar<type>(alpha), {a, lda},         \
         {b, ldb}))

#define TILEMUL_GENERAL(p, type)                                                                                       \
  TILEMUL_CBLAS(p##gemm, type, (int layout, int ta, int tb, Int m, Int n, Int k, Value<type> alpha, In a, Int lda,     \
                                In b, Int ldb, Value<type> beta, void* c, Int ldc),                                    \
    gemm(call, {op(ta), op(tb), m, n, k, scalar<type>(alpha), {a, lda}, {b, ldb}, scalar<type>(beta), {c, ldc}}))      \
  TILEMUL_CBLAS(p##gemm_batch_strided, type, (int layout, int ta, int tb, Int m, Int n, Int k, Value<type> alpha,      \
                                              In a, Int lda, Int stridea, In b, Int ldb, Int strideb,                  \
                                              Value<type> beta, void* c, Int ldc, Int stridec, Int count),             \
    gemm_batch_strided(call, {op(ta), op(tb), m, n, k, scalar<type>(alpha), {a, lda}, {b, ldb}, scalar<type>(beta),    \
                              {c, ldc}}, stridea, strideb, stridec, count))                                            \
  TILEMUL_CBLAS(p##gemm_batch, type, (int layout, const int* ta, const int* tb, const Int* m, const Int* n,            \
                                      const Int* k, In alpha, const In* a, const Int* lda, const In* b,                \
                                      const Int* ldb, In beta, void* const* c, const Int* ldc, Int groups,             \
                                      const Int* sizes),                                                               \
    gemm_batch(call, [&](Index g) -> Gemm {                                                                            \
      return {op(ta[g]), op(tb[g]), m[g], n[g], k[g], scalar_at(type, alpha, g), {nullptr, lda[g]},                    \
              {nullptr, ldb[g]}, scalar_at(type, beta, g), {nullptr, ldc[g]}};                                         \
    }, a, b, c, groups, sizes))                                                                                        \
  TILEMUL_CBLAS(p##gemv, type, (int layout, int trans, Int m, Int n, Value<type> alpha, In a, Int lda, In x, Int incx, \
                                Value<type> beta, void* y, Int incy),                                                  \
    gemv(call, op(trans), m, n, scalar<type>(alpha), {a, lda}, x, incx, scalar<type>(beta), y, incy))                  \
  TILEMUL_GEMMT(p##gemmt, type)                                                                                        \
  TILEMUL_GEMMT(p##gemmtr, type)                                                                                       \
  TILEMUL_TRIANGULAR(p##trmm, type, false)                                                                             \
  TILEMUL_TRIANGULAR(p##trsm, type, true)

// `real` is the type of the scalars that must be real if the structure is Hermitian.
#define TILEMUL_STRUCTURED(p, type, structure, real)                                                                   \
  TILEMUL_CBLAS(p##mm, type, (int layout, int side, int uplo, Int m, Int n, Value<type> alpha, In a, Int lda, In b,    \
                              Int ldb, Value<type> beta, void* c, Int ldc),                                            \
    symm(call, structure, hand(side), triangle(uplo), m, n, scalar<type>(alpha), {a, lda}, {b, ldb},                   \
         scalar<type>(beta), {c, ldc}))                                                                                \
  TILEMUL_CBLAS(p##rk, type, (int layout, int uplo, int trans, Int n, Int k, Value<real> alpha, In a, Int lda,         \
                              Value<real> beta, void* c, Int ldc),                                                     \
    syrk(call, structure, triangle(uplo), op(trans), n, k, scalar<real>(alpha), {a, lda}, nullptr, scalar<real>(beta), \
         {c, ldc}))                                                                                                    \
  TILEMUL_CBLAS(p##r2k, type, (int layout, int uplo, int trans, Int n, Int k, Value<type> alpha, In a, Int lda, In b,  \
                               Int ldb, Value<real> beta, void* c, Int ldc),                                           \
    const Matrix second{b, ldb};                                                                                       \
    syrk(call, structure, triangle(uplo), op(trans), n, k, scalar<type>(alpha), {a, lda}, &second, scalar<real>(beta), \
         {c, ldc}))
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

TILEMUL_ALL_NAMES

}  // namespace tilemul::internal::blas
