// The list of exported BLAS names. Each convention defines the two macros that it calls.
#pragma once

#include <cstdint>

#include "blas/routines.hpp"

#define TILEMUL_EXPORT extern "C" __attribute__((visibility("default")))

#define TILEMUL_ALL_NAMES                                                           \
  TILEMUL_GENERAL(s, Type::float32)                                                 \
  TILEMUL_GENERAL(d, Type::float64)                                                 \
  TILEMUL_GENERAL(c, Type::complex64)                                               \
  TILEMUL_GENERAL(z, Type::complex128)                                              \
  TILEMUL_STRUCTURED(ssy, Type::float32, Structure::symmetric, Type::float32)       \
  TILEMUL_STRUCTURED(dsy, Type::float64, Structure::symmetric, Type::float64)       \
  TILEMUL_STRUCTURED(csy, Type::complex64, Structure::symmetric, Type::complex64)   \
  TILEMUL_STRUCTURED(zsy, Type::complex128, Structure::symmetric, Type::complex128) \
  TILEMUL_STRUCTURED(che, Type::complex64, Structure::hermitian, Type::float32)     \
  TILEMUL_STRUCTURED(zhe, Type::complex128, Structure::hermitian, Type::float64)

namespace tilemul::internal::blas {

using Int = std::int32_t;

inline Scalar scalar_at(Type type, const void* array, Index index) {
  return read_scalar(type, as_bytes(array) + index * size_of(type));
}

}  // namespace tilemul::internal::blas
