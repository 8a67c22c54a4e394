/* A plain BLAS program: prints a hash of the bits of a product, a matrix-vector product and a triangular solve.
 * Build it with -DINTEGER=long for a BLAS whose plain names take 64-bit integers. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifndef INTEGER
#define INTEGER int
#endif

enum { size = 40, depth = 300 };

void dgemm_(const char*, const char*, const INTEGER*, const INTEGER*, const INTEGER*, const double*, const double*,
            const INTEGER*, const double*, const INTEGER*, const double*, double*, const INTEGER*);
void dgemv_(const char*, const INTEGER*, const INTEGER*, const double*, const double*, const INTEGER*, const double*,
            const INTEGER*, const double*, double*, const INTEGER*);
void dtrsm_(const char*, const char*, const char*, const char*, const INTEGER*, const INTEGER*, const double*,
            const double*, const INTEGER*, double*, const INTEGER*);

static double a[size * depth], b[depth * size], c[size * size];

int main(void) {
  for (int i = 0; i < size * depth; ++i) {
    a[i] = (i % 17 - 8) / 19.0;
    b[i] = (i % 23 - 11) / 29.0;
  }
  const INTEGER n = size, k = depth, step = 1;
  const double alpha = 0.7, zero = 0;
  dgemm_("N", "N", &n, &n, &k, &alpha, a, &n, b, &k, &zero, c, &n);
  for (int i = 0; i < 2; ++i) dgemv_("T", &k, &n, &alpha, b, &k, a, &step, &alpha, c, &step);
  dtrsm_("L", "L", "N", "U", &n, &n, &alpha, a, &n, c, &n);

  uint64_t hash = 0;
  for (int i = 0; i < size * size; ++i) {
    uint64_t bits;
    memcpy(&bits, &c[i], sizeof(bits));
    hash = hash * 1000003 + bits;
  }
  printf("%016lx\n", hash);
  return 0;
}
