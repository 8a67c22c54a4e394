// The four BLAS types: by letter, by name and in C++.
#pragma once

#include <complex>
#include <stdexcept>
#include <string_view>

#include "tilemul/device.h"

namespace tilemul::cli {

/// Of s, d, c or z.
inline tilemul_type blas_type(char letter) {
  return static_cast<tilemul_type>(TILEMUL_FLOAT32 + std::string_view("sdcz").find(letter));
}

/// Of such a letter, or a name such as float32.
inline tilemul_type blas_type(std::string_view word) {
  for (const char letter : {'s', 'd', 'c', 'z'})
    if (word == tilemul_type_name(blas_type(letter))) return blas_type(letter);
  return blas_type(word.front());
}

/// Calls `function` with a zero of the C++ type that `type` stands for.
template <class Function>
auto with_blas_type(tilemul_type type, const Function& function) {
  switch (type) {
    case TILEMUL_FLOAT32: return function(float{});
    case TILEMUL_FLOAT64: return function(double{});
    case TILEMUL_COMPLEX64: return function(std::complex<float>{});
    case TILEMUL_COMPLEX128: return function(std::complex<double>{});
    default: throw std::logic_error("no BLAS type");
  }
}

}  // namespace tilemul::cli
