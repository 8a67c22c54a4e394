// The exported routines. A row has the name in both cases, the type, the structure of the symmetric operand, and then:
//
//   kind      MATRIX has a layout in CBLAS, and VECTOR has none. COMPLEX returns a complex number.
//             LAPACK has only the two private names, and takes the place of the reference's routine in src/lapack
//   function  in level1.cpp, level2.cpp, level3.cpp, lapack_*.cpp or extensions.cpp
//   count     of the Fortran arguments; the compiler checks it
//   route     `quick` inlines the function into the plain and the private names, and `general` does not
#pragma once

// clang-format off
#define TILEMUL_REAL(ROW, name, NAME, structure, ...)    \
  ROW(s##name, S##NAME, float32, structure, __VA_ARGS__) \
  ROW(d##name, D##NAME, float64, structure, __VA_ARGS__)
#define TILEMUL_COMPLEX(ROW, name, NAME, structure, ...)   \
  ROW(c##name, C##NAME, complex64, structure, __VA_ARGS__) \
  ROW(z##name, Z##NAME, complex128, structure, __VA_ARGS__)
#define TILEMUL_ALL(...) TILEMUL_REAL(__VA_ARGS__) TILEMUL_COMPLEX(__VA_ARGS__)

#define TILEMUL_LEVEL1(ROW) \
  TILEMUL_ALL(    ROW, copy,  COPY,  general,   VECTOR,  copy,               5, quick)   \
  TILEMUL_ALL(    ROW, swap,  SWAP,  general,   VECTOR,  swap,               5, quick)   \
  TILEMUL_ALL(    ROW, scal,  SCAL,  general,   VECTOR,  scal<Value>,        4, quick)   \
  TILEMUL_ALL(    ROW, axpy,  AXPY,  general,   VECTOR,  axpy,               6, quick)   \
  TILEMUL_ALL(    ROW, axpby, AXPBY, general,   VECTOR,  axpby,              7, general) \
  TILEMUL_REAL(   ROW, rot,   ROT,   general,   VECTOR,  rot,                7, quick)   \
  TILEMUL_REAL(   ROW, rotm,  ROTM,  general,   VECTOR,  rotm,               6, general) \
  TILEMUL_REAL(   ROW, dot,   DOT,   general,   VECTOR,  dot<false>,         5, quick)   \
  TILEMUL_COMPLEX(ROW, dotu,  DOTU,  general,   COMPLEX, dot<false>,         5, quick)   \
  TILEMUL_COMPLEX(ROW, dotc,  DOTC,  general,   COMPLEX, dot<true>,          5, quick)   \
  TILEMUL_REAL(   ROW, asum,  ASUM,  general,   VECTOR,  asum,               3, quick)   \
  TILEMUL_REAL(   ROW, nrm2,  NRM2,  general,   VECTOR,  nrm2,               3, quick)   \
  ROW(csscal,  CSSCAL,  complex64,  general, VECTOR, scal<Real>,    4, quick)            \
  ROW(zdscal,  ZDSCAL,  complex128, general, VECTOR, scal<Real>,    4, quick)            \
  ROW(csrot,   CSROT,   complex64,  general, VECTOR, rot,           7, quick)            \
  ROW(zdrot,   ZDROT,   complex128, general, VECTOR, rot,           7, quick)            \
  ROW(dsdot,   DSDOT,   float32,    general, VECTOR, dsdot,         5, general)          \
  ROW(sdsdot,  SDSDOT,  float32,    general, VECTOR, sdsdot,        6, general)          \
  ROW(scasum,  SCASUM,  complex64,  general, VECTOR, asum,          3, quick)            \
  ROW(dzasum,  DZASUM,  complex128, general, VECTOR, asum,          3, quick)            \
  ROW(scnrm2,  SCNRM2,  complex64,  general, VECTOR, nrm2,          3, quick)            \
  ROW(dznrm2,  DZNRM2,  complex128, general, VECTOR, nrm2,          3, quick)            \
  ROW(isamax,  ISAMAX,  float32,    general, VECTOR, iamax<false>,  3, quick)            \
  ROW(idamax,  IDAMAX,  float64,    general, VECTOR, iamax<false>,  3, quick)            \
  ROW(icamax,  ICAMAX,  complex64,  general, VECTOR, iamax<false>,  3, quick)            \
  ROW(izamax,  IZAMAX,  complex128, general, VECTOR, iamax<false>,  3, quick)            \
  ROW(isamin,  ISAMIN,  float32,    general, VECTOR, iamax<true>,   3, general)          \
  ROW(idamin,  IDAMIN,  float64,    general, VECTOR, iamax<true>,   3, general)          \
  ROW(icamin,  ICAMIN,  complex64,  general, VECTOR, iamax<true>,   3, general)          \
  ROW(izamin,  IZAMIN,  complex128, general, VECTOR, iamax<true>,   3, general)

#define TILEMUL_LEVEL2(ROW) \
  TILEMUL_ALL(    ROW, gemv,  GEMV,  general,   MATRIX,  gemv,              11, quick)   \
  TILEMUL_ALL(    ROW, gbmv,  GBMV,  general,   MATRIX,  gbmv,              13, general) \
  TILEMUL_REAL(   ROW, symv,  SYMV,  symmetric, MATRIX,  symv,              10, quick)   \
  TILEMUL_COMPLEX(ROW, hemv,  HEMV,  hermitian, MATRIX,  symv,              10, general) \
  TILEMUL_REAL(   ROW, sbmv,  SBMV,  symmetric, MATRIX,  sbmv,              11, general) \
  TILEMUL_COMPLEX(ROW, hbmv,  HBMV,  hermitian, MATRIX,  sbmv,              11, general) \
  TILEMUL_REAL(   ROW, spmv,  SPMV,  symmetric, MATRIX,  spmv,               9, general) \
  TILEMUL_COMPLEX(ROW, hpmv,  HPMV,  hermitian, MATRIX,  spmv,               9, general) \
  TILEMUL_REAL(   ROW, syr,   SYR,   symmetric, MATRIX,  syr,                7, quick)   \
  TILEMUL_COMPLEX(ROW, her,   HER,   hermitian, MATRIX,  syr,                7, general) \
  TILEMUL_REAL(   ROW, spr,   SPR,   symmetric, MATRIX,  spr,                6, general) \
  TILEMUL_COMPLEX(ROW, hpr,   HPR,   hermitian, MATRIX,  spr,                6, general) \
  TILEMUL_REAL(   ROW, syr2,  SYR2,  symmetric, MATRIX,  syr2,               9, quick)   \
  TILEMUL_COMPLEX(ROW, her2,  HER2,  hermitian, MATRIX,  syr2,               9, general) \
  TILEMUL_REAL(   ROW, spr2,  SPR2,  symmetric, MATRIX,  spr2,               8, general) \
  TILEMUL_COMPLEX(ROW, hpr2,  HPR2,  hermitian, MATRIX,  spr2,               8, general) \
  TILEMUL_ALL(    ROW, trmv,  TRMV,  general,   MATRIX,  tr<linalg::trmv>,   8, quick)   \
  TILEMUL_ALL(    ROW, trsv,  TRSV,  general,   MATRIX,  tr<linalg::trsv>,   8, quick)   \
  TILEMUL_ALL(    ROW, tbmv,  TBMV,  general,   MATRIX,  tb<linalg::trmv>,   9, general) \
  TILEMUL_ALL(    ROW, tbsv,  TBSV,  general,   MATRIX,  tb<linalg::trsv>,   9, general) \
  TILEMUL_ALL(    ROW, tpmv,  TPMV,  general,   MATRIX,  tp<linalg::trmv>,   7, general) \
  TILEMUL_ALL(    ROW, tpsv,  TPSV,  general,   MATRIX,  tp<linalg::trsv>,   7, general) \
  TILEMUL_REAL(   ROW, ger,   GER,   general,   MATRIX,  ger<false>,         9, quick)   \
  TILEMUL_COMPLEX(ROW, geru,  GERU,  general,   MATRIX,  ger<false>,         9, general) \
  TILEMUL_COMPLEX(ROW, gerc,  GERC,  general,   MATRIX,  ger<true>,          9, general)

#define TILEMUL_LEVEL3(ROW) \
  TILEMUL_ALL(    ROW, gemm,               GEMM,               general,   MATRIX,  gemm<false>,        13, quick)   \
  TILEMUL_COMPLEX(ROW, gemm3m,             GEMM3M,             general,   MATRIX,  gemm<true>,         13, general) \
  TILEMUL_ALL(    ROW, gemmt,              GEMMT,              general,   MATRIX,  gemmt,              13, general) \
  TILEMUL_ALL(    ROW, gemmtr,             GEMMTR,             general,   MATRIX,  gemmt,              13, general) \
  TILEMUL_ALL(    ROW, gemm_batch,         GEMM_BATCH,         general,   MATRIX,  gemm_batch,         15, general) \
  TILEMUL_ALL(    ROW, gemm_batch_strided, GEMM_BATCH_STRIDED, general,   MATRIX,  gemm_batch_strided, 17, general) \
  TILEMUL_ALL(    ROW, symm,               SYMM,               symmetric, MATRIX,  symm,               12, general) \
  TILEMUL_COMPLEX(ROW, hemm,               HEMM,               hermitian, MATRIX,  symm,               12, general) \
  TILEMUL_ALL(    ROW, syrk,               SYRK,               symmetric, MATRIX,  syrk<Value>,        10, general) \
  TILEMUL_COMPLEX(ROW, herk,               HERK,               hermitian, MATRIX,  syrk<Real>,         10, general) \
  TILEMUL_ALL(    ROW, syr2k,              SYR2K,              symmetric, MATRIX,  syr2k<Value>,       12, general) \
  TILEMUL_COMPLEX(ROW, her2k,              HER2K,              hermitian, MATRIX,  syr2k<Real>,        12, general) \
  TILEMUL_ALL(    ROW, trmm,               TRMM,               general,   MATRIX,  triangular<Triangular::multiply>, 11, general) \
  TILEMUL_ALL(    ROW, trsm,               TRSM,               general,   MATRIX,  triangular<Triangular::solve>, 11, general) \
  ROW(sbgemm, SBGEMM, float32, general, MATRIX, sbgemm, 13, general)

#define TILEMUL_SYSTEMS(ROW) \
  TILEMUL_ALL(    ROW, getrf, GETRF, general,   LAPACK, getrf, 6, quick)   \
  TILEMUL_ALL(    ROW, getrs, GETRS, general,   LAPACK, getrs, 9, general) \
  TILEMUL_ALL(    ROW, gesv,  GESV,  general,   LAPACK, gesv,  8, quick)   \
  TILEMUL_ALL(    ROW, getri, GETRI, general,   LAPACK, getri, 7, general) \
  TILEMUL_ALL(    ROW, laswp, LASWP, general,   LAPACK, laswp, 7, general) \
  TILEMUL_ALL(    ROW, potrf, POTRF, hermitian, LAPACK, potrf, 5, quick)   \
  TILEMUL_ALL(    ROW, potrs, POTRS, hermitian, LAPACK, potrs, 8, general) \
  TILEMUL_ALL(    ROW, trtri, TRTRI, general,   LAPACK, trtri, 6, general) \
  TILEMUL_ALL(    ROW, lauum, LAUUM, general,   LAPACK, lauum, 5, general)

#define TILEMUL_HOUSEHOLDER(ROW) \
  TILEMUL_ALL(    ROW, larfg,              LARFG,              general,   LAPACK,  larfg,              5, general) \
  TILEMUL_ALL(    ROW, geqrf,              GEQRF,              general,   LAPACK,  geqrf<qr>,          8, general) \
  TILEMUL_REAL(   ROW, orgqr,              ORGQR,              general,   LAPACK,  orgqr<qr>,          9, general) \
  TILEMUL_COMPLEX(ROW, ungqr,              UNGQR,              general,   LAPACK,  orgqr<qr>,          9, general) \
  TILEMUL_REAL(   ROW, ormqr,              ORMQR,              general,   LAPACK,  ormqr<qr>,         13, general) \
  TILEMUL_COMPLEX(ROW, unmqr,              UNMQR,              general,   LAPACK,  ormqr<qr>,         13, general) \
  TILEMUL_ALL(    ROW, gelqf,              GELQF,              general,   LAPACK,  geqrf<lq>,          8, general) \
  TILEMUL_REAL(   ROW, orglq,              ORGLQ,              general,   LAPACK,  orgqr<lq>,          9, general) \
  TILEMUL_COMPLEX(ROW, unglq,              UNGLQ,              general,   LAPACK,  orgqr<lq>,          9, general) \
  TILEMUL_REAL(   ROW, ormlq,              ORMLQ,              general,   LAPACK,  ormqr<lq>,         13, general) \
  TILEMUL_COMPLEX(ROW, unmlq,              UNMLQ,              general,   LAPACK,  ormqr<lq>,         13, general) \
  TILEMUL_ALL(    ROW, geqlf,              GEQLF,              general,   LAPACK,  geqrf<ql>,          8, general) \
  TILEMUL_REAL(   ROW, orgql,              ORGQL,              general,   LAPACK,  orgqr<ql>,          9, general) \
  TILEMUL_COMPLEX(ROW, ungql,              UNGQL,              general,   LAPACK,  orgqr<ql>,          9, general) \
  TILEMUL_REAL(   ROW, ormql,              ORMQL,              general,   LAPACK,  ormqr<ql>,         13, general) \
  TILEMUL_COMPLEX(ROW, unmql,              UNMQL,              general,   LAPACK,  ormqr<ql>,         13, general) \
  TILEMUL_ALL(    ROW, gerqf,              GERQF,              general,   LAPACK,  geqrf<rq>,          8, general) \
  TILEMUL_REAL(   ROW, orgrq,              ORGRQ,              general,   LAPACK,  orgqr<rq>,          9, general) \
  TILEMUL_COMPLEX(ROW, ungrq,              UNGRQ,              general,   LAPACK,  orgqr<rq>,          9, general) \
  TILEMUL_REAL(   ROW, ormrq,              ORMRQ,              general,   LAPACK,  ormqr<rq>,         13, general) \
  TILEMUL_COMPLEX(ROW, unmrq,              UNMRQ,              general,   LAPACK,  ormqr<rq>,         13, general) \
  TILEMUL_REAL(   ROW, sytrd,              SYTRD,              symmetric, LAPACK,  sytrd,             10, general) \
  TILEMUL_COMPLEX(ROW, hetrd,              HETRD,              hermitian, LAPACK,  sytrd,             10, general) \
  TILEMUL_ALL(    ROW, gebrd,              GEBRD,              general,   LAPACK,  gebrd,             11, general)

#define TILEMUL_SPECTRA(ROW) \
  TILEMUL_REAL(   ROW, sterf, STERF, general,   LAPACK, sterf,          4, general) \
  TILEMUL_REAL(   ROW, laed0, LAED0, general,   LAPACK, laed0,         12, general) \
  TILEMUL_REAL(   ROW, lasd0, LASD0, general,   LAPACK, lasd0,         12, general) \
  TILEMUL_REAL(   ROW, lahqr, LAHQR, general,   LAPACK, lahqr,         14, general) \
  TILEMUL_COMPLEX(ROW, lahqr, LAHQR, general,   LAPACK, complex_lahqr, 13, general) \
  TILEMUL_REAL(   ROW, laqr5, LAQR5, general,   LAPACK, laqr5,         15, general) \
  TILEMUL_COMPLEX(ROW, laqr5, LAQR5, general,   LAPACK, complex_laqr5, 14, general)

#define TILEMUL_INDEFINITE(ROW) \
  TILEMUL_ALL(    ROW, lasyf, LASYF, symmetric, LAPACK, lasyf, 10, general) \
  TILEMUL_COMPLEX(ROW, lahef, LAHEF, hermitian, LAPACK, lasyf, 10, general) \
  TILEMUL_ALL(    ROW, sytrs, SYTRS, symmetric, LAPACK, sytrs,  9, general) \
  TILEMUL_COMPLEX(ROW, hetrs, HETRS, hermitian, LAPACK, sytrs,  9, general)

#define TILEMUL_AUXILIARY(ROW) \
  TILEMUL_REAL(   ROW, lamch, LAMCH, general,   LAPACK, lamch,  1, quick)   \
  TILEMUL_REAL(   ROW, lapy2, LAPY2, general,   LAPACK, lapy2,  2, quick)   \
  TILEMUL_REAL(   ROW, lanv2, LANV2, general,   LAPACK, lanv2, 10, general) \
  TILEMUL_ALL(    ROW, laset, LASET, general,   LAPACK, laset,  7, quick)   \
  TILEMUL_ALL(    ROW, lange, LANGE, general,   LAPACK, lange,  6, general) \
  TILEMUL_ALL(    ROW, lansy, LANSY, symmetric, LAPACK, lansy,  6, general) \
  TILEMUL_COMPLEX(ROW, lanhe, LANHE, hermitian, LAPACK, lansy,  6, general) \
  TILEMUL_ALL(    ROW, lasr,  LASR,  general,   LAPACK, lasr,   9, quick)

#define TILEMUL_LAPACK(ROW) TILEMUL_SYSTEMS(ROW) TILEMUL_HOUSEHOLDER(ROW) TILEMUL_SPECTRA(ROW) TILEMUL_INDEFINITE(ROW) TILEMUL_AUXILIARY(ROW)

#define TILEMUL_EXTENSIONS(ROW) \
  TILEMUL_ALL(    ROW, rotg,               ROTG,               general,   VECTOR,  rotg,                4, general) \
  TILEMUL_REAL(   ROW, rotmg,              ROTMG,              general,   VECTOR,  rotmg,               5, general) \
  TILEMUL_ALL(    ROW, omatcopy,           OMATCOPY,           general,   VECTOR,  omatcopy,            9, general) \
  TILEMUL_ALL(    ROW, imatcopy,           IMATCOPY,           general,   VECTOR,  imatcopy,            8, general)
// clang-format on
