/* A BLAS with only dgemm, for untransposed operands. It is right but for one element when m is 31, and crashes when m
 * is 13. */
#include <signal.h>
#include <stdio.h>

void dgemm_(const char* transa, const char* transb, const int* m, const int* n, const int* k, const double* alpha,
            const double* a, const int* lda, const double* b, const int* ldb, const double* beta, double* c,
            const int* ldc) {
  if (*m == 13) raise(SIGKILL);
  for (int j = 0; j < *n; ++j)
    for (int i = 0; i < *m; ++i) {
      double sum = 0;
      for (int p = 0; p < *k; ++p) sum += a[i + p * *lda] * b[p + j * *ldb];
      c[i + j * *ldc] = *alpha * sum + *beta * c[i + j * *ldc];
    }
  if (*m == 31) {
    c[17 + 5 * *ldc] += 1e-9;
    puts("a complaint on standard output");
    fflush(stdout);
  }
}
