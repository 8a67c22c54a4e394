// The Fortran names. Hidden string lengths are never read, so callers may leave them out.
#include "blas/names.hpp"

namespace tilemul::internal::blas {
namespace {

using In = const void*;
using Letter = const char*;

Flag flag(Letter letter) { return Flag::fortran(letter); }

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEMUL_FORTRAN(name, type, parameters, ...)                                                                   \
  TILEMUL_EXPORT void name##_ parameters {                                                                             \
    static constexpr Routine routine{#name, false};                                                                    \
    const Call<type> call{routine, {'C', 0}};                                                                          \
    __VA_ARGS__;                                                                                                       \
  }

#define TILEMUL_GEMMT(name, type)                                                                                      \
  TILEMUL_FORTRAN(name, type, (Letter uplo, Letter ta, Letter tb, const Int* n, const Int* k, In alpha, In a,          \
                               const Int* lda, In b, const Int* ldb, In beta, void* c, const Int* ldc),                \
    gemmt(call, flag(uplo), {flag(ta), flag(tb), *n, *n, *k, read_scalar(type, alpha), {a, *lda}, {b, *ldb},           \
                             read_scalar(type, beta), {c, *ldc}}))

#define TILEMUL_TRIANGULAR(name, type, solve)                                                                          \
  TILEMUL_FORTRAN(name, type, (Letter side, Letter uplo, Letter ta, Letter diag, const Int* m, const Int* n, In alpha, \
                               In a, const Int* lda, void* b, const Int* ldb),                                         \
    trsm(call, solve, flag(side), flag(uplo), flag(ta), flag(diag), *m, *n, read_scalar(type, alpha), {a, *lda},       \
         {b, *ldb}))

#define TILEMUL_GENERAL(p, type)                                                                                       \
  TILEMUL_FORTRAN(p##gemm, type, (Letter ta, Letter tb, const Int* m, const Int* n, const Int* k, In alpha, In a,      \
                                  const Int* lda, In b, const Int* ldb, In beta, void* c, const Int* ldc),             \
    gemm(call, {flag(ta), flag(tb), *m, *n, *k, read_scalar(type, alpha), {a, *lda}, {b, *ldb},                        \
                read_scalar(type, beta), {c, *ldc}}))                                                                  \
  TILEMUL_FORTRAN(p##gemm_batch_strided, type, (Letter ta, Letter tb, const Int* m, const Int* n, const Int* k,        \
                                                In alpha, In a, const Int* lda, const Int* stridea, In b,              \
                                                const Int* ldb, const Int* strideb, In beta, void* c, const Int* ldc,  \
                                                const Int* stridec, const Int* count),                                 \
    gemm_batch_strided(call, {flag(ta), flag(tb), *m, *n, *k, read_scalar(type, alpha), {a, *lda}, {b, *ldb},          \
                              read_scalar(type, beta), {c, *ldc}}, *stridea, *strideb, *stridec, *count))              \
  TILEMUL_FORTRAN(p##gemm_batch, type, (Letter ta, Letter tb, const Int* m, const Int* n, const Int* k, In alpha,      \
                                        const In* a, const Int* lda, const In* b, const Int* ldb, In beta,             \
                                        void* const* c, const Int* ldc, const Int* groups, const Int* sizes),          \
    gemm_batch(call, [&](Index g) -> Gemm {                                                                            \
      return {flag(ta + g), flag(tb + g), m[g], n[g], k[g], scalar_at(type, alpha, g), {nullptr, lda[g]},              \
              {nullptr, ldb[g]}, scalar_at(type, beta, g), {nullptr, ldc[g]}};                                         \
    }, a, b, c, *groups, sizes))                                                                                       \
  TILEMUL_FORTRAN(p##gemv, type, (Letter trans, const Int* m, const Int* n, In alpha, In a, const Int* lda, In x,      \
                                  const Int* incx, In beta, void* y, const Int* incy),                                 \
    gemv(call, flag(trans), *m, *n, read_scalar(type, alpha), {a, *lda}, x, *incx, read_scalar(type, beta), y, *incy)) \
  TILEMUL_GEMMT(p##gemmt, type)                                                                                        \
  TILEMUL_GEMMT(p##gemmtr, type)                                                                                       \
  TILEMUL_TRIANGULAR(p##trmm, type, false)                                                                             \
  TILEMUL_TRIANGULAR(p##trsm, type, true)

// `real` is the type of the scalars that must be real if the structure is Hermitian.
#define TILEMUL_STRUCTURED(p, type, structure, real)                                                                   \
  TILEMUL_FORTRAN(p##mm, type, (Letter side, Letter uplo, const Int* m, const Int* n, In alpha, In a, const Int* lda,  \
                                In b, const Int* ldb, In beta, void* c, const Int* ldc),                               \
    symm(call, structure, flag(side), flag(uplo), *m, *n, read_scalar(type, alpha), {a, *lda}, {b, *ldb},              \
         read_scalar(type, beta), {c, *ldc}))                                                                          \
  TILEMUL_FORTRAN(p##rk, type, (Letter uplo, Letter trans, const Int* n, const Int* k, In alpha, In a, const Int* lda, \
                                In beta, void* c, const Int* ldc),                                                     \
    syrk(call, structure, flag(uplo), flag(trans), *n, *k, read_scalar(real, alpha), {a, *lda}, nullptr,               \
         read_scalar(real, beta), {c, *ldc}))                                                                          \
  TILEMUL_FORTRAN(p##r2k, type, (Letter uplo, Letter trans, const Int* n, const Int* k, In alpha, In a,                \
                                 const Int* lda, In b, const Int* ldb, In beta, void* c, const Int* ldc),              \
    const Matrix second{b, *ldb};                                                                                      \
    syrk(call, structure, flag(uplo), flag(trans), *n, *k, read_scalar(type, alpha), {a, *lda}, &second,               \
         read_scalar(real, beta), {c, *ldc}))
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

TILEMUL_ALL_NAMES

}  // namespace tilemul::internal::blas
