/* A program for a BLAS whose plain names take 64-bit integers. Its strides are 1 if they are misread as 32 bits. */
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

void sgemv_(const char*, const int64_t*, const int64_t*, const float*, const float*, const int64_t*, const float*,
            const int64_t*, const float*, float*, const int64_t*);
void cblas_sgemm(int, int, int, int64_t, int64_t, int64_t, float, const float*, int64_t, const float*, int64_t, float,
                 float*, int64_t);

int main(void) {
  const int64_t one = 1, two = 2, far = (INT64_C(1) << 32) + 1;
  float* a =
      mmap(NULL, (far + 1) * sizeof(float), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (a == MAP_FAILED) return 1;
  a[0] = 2;
  a[far] = 3;
  const float x[2] = {10, 100}, alpha = 1, beta = 0;
  float fortran = 0, cblas = 0;
  sgemv_("N", &one, &two, &alpha, a, &far, x, &one, &beta, &fortran, &one);
  cblas_sgemm(102, 111, 111, 1, 1, 2, alpha, a, far, x, 2, beta, &cblas, 1);
  printf("%g %g\n", fortran, cblas);
  return 0;
}
