// Element types and scalars. They are run-time values everywhere but inside kernels.
#pragma once

#include <cstdint>

#include "core/range.hpp"

namespace tilemul::internal {

enum class Type : std::uint8_t { float32, float64, complex64, complex128 };
inline constexpr int type_count = 4;

constexpr bool is_complex(Type type) { return type == Type::complex64 || type == Type::complex128; }
constexpr bool is_single(Type type) { return type == Type::float32 || type == Type::complex64; }
constexpr Index parts_of(Type type) { return is_complex(type) ? 2 : 1; }
constexpr Index size_of(Type type) { return (is_single(type) ? 4 : 8) * parts_of(type); }
constexpr Type real_of(Type type) { return is_single(type) ? Type::float32 : Type::float64; }

/// Holds a value of any type exactly.
struct Scalar {
  double re = 0, im = 0;

  constexpr bool is(double value) const { return re == value && im == 0; }
  constexpr Scalar conjugated() const { return {re, -im}; }
};

inline Scalar read_scalar(Type type, const void* value) {
  const auto read = [&](const auto* parts) { return Scalar{parts[0], is_complex(type) ? parts[1] : 0}; };
  return is_single(type) ? read(static_cast<const float*>(value)) : read(static_cast<const double*>(value));
}

}  // namespace tilemul::internal
