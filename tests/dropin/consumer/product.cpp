#include <cstdio>
#include <tilemul/tilemul.hpp>

int main() {
  const double a[] = {1, 2, 3, 4};
  const double b[] = {5, 6, 7, 8};
  const auto c = tilemul::matmul(tilemul::row_major(a, 2, 2), tilemul::row_major(b, 2, 2));
  std::printf("%g %g %g %g\n", c(0, 0), c(0, 1), c(1, 0), c(1, 1));
}
