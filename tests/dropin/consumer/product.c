#include <stdio.h>
#include <tilemul/tilemul.h>

int main(void) {
  const double alpha = 1, beta = 0, a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8};
  double c[4];
  const tilemul_matrix left = tilemul_strided(TILEMUL_FLOAT64, a, 2, 2, 2, 1);
  const tilemul_matrix right = tilemul_strided(TILEMUL_FLOAT64, b, 2, 2, 2, 1);
  const tilemul_matrix result = tilemul_strided(TILEMUL_FLOAT64, c, 2, 2, 2, 1);
  if (tilemul_gemm(&alpha, &left, &right, &beta, &result, NULL) != TILEMUL_OK) return 1;
  printf("%g %g %g %g\n", c[0], c[1], c[2], c[3]);
  return 0;
}
