/* A plain BLAS program: prints a hash of the bits of a product, a matrix-vector product and a triangular solve. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { size = 40, depth = 300 };

void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*, const int*,
            const double*, const int*, const double*, double*, const int*);
void dgemv_(const char*, const int*, const int*, const double*, const double*, const int*, const double*, const int*,
            const double*, double*, const int*);
void dtrsm_(const char*, const char*, const char*, const char*, const int*, const int*, const double*, const double*,
            const int*, double*, const int*);

static double a[size * depth], b[depth * size], c[size * size];

int main(void) {
  for (int i = 0; i < size * depth; ++i) {
    a[i] = (i % 17 - 8) / 19.0;
    b[i] = (i % 23 - 11) / 29.0;
  }
  /* Read as 64 bits wide, each of these would take in its neighbour. */
  const int integers[] = {size, depth, 1, -1}, *n = integers, *k = integers + 1, *step = integers + 2;
  const double alpha = 0.7, zero = 0;
  dgemm_("N", "N", n, n, k, &alpha, a, n, b, k, &zero, c, n);
  for (int i = 0; i < 2; ++i) dgemv_("T", k, n, &alpha, b, k, a, step, &alpha, c, step);
  dtrsm_("L", "L", "N", "U", n, n, &alpha, a, n, c, n);

  uint64_t hash = 0;
  for (int i = 0; i < size * size; ++i) {
    uint64_t bits;
    memcpy(&bits, &c[i], sizeof(bits));
    hash = hash * 1000003 + bits;
  }
  printf("%016lx\n", hash);
  return 0;
}
