// How the elements of a dense array lie in a file or in memory.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <complex>
#include <stdexcept>
#include <string>
#include <vector>

#include "tilemul/view.hpp"

namespace tilemul::files {

using Shape = std::vector<Index>;

struct Layout {
  tilemul_type type = TILEMUL_FLOAT64;
  Shape shape;
  bool column_major = false;
  bool byte_swapped = false;
};

/// Calls `function` with a zero of the C++ type that `type` stands for.
template <class Function>
auto with_type(tilemul_type type, const Function& function) {
  switch (type) {
    case TILEMUL_FLOAT32: return function(float{});
    case TILEMUL_FLOAT64: return function(double{});
    case TILEMUL_COMPLEX64: return function(std::complex<float>{});
    case TILEMUL_COMPLEX128: return function(std::complex<double>{});
    default: throw std::logic_error("unknown element type");
  }
}

inline Index element_size(tilemul_type type) {
  return with_type(type, [](auto zero) { return Index{sizeof(zero)}; });
}

inline bool is_complex(tilemul_type type) { return type == TILEMUL_COMPLEX64 || type == TILEMUL_COMPLEX128; }

/// The smallest type that holds every value of both.
inline tilemul_type common_type(tilemul_type a, tilemul_type b) {
  const auto single = [](tilemul_type type) { return type == TILEMUL_FLOAT32 || type == TILEMUL_COMPLEX64; };
  if (is_complex(a) || is_complex(b)) return single(a) && single(b) ? TILEMUL_COMPLEX64 : TILEMUL_COMPLEX128;
  return single(a) && single(b) ? TILEMUL_FLOAT32 : TILEMUL_FLOAT64;
}

/// The size of the elements together, or -1 if it is more than an Index holds.
inline Index byte_count(const Layout& layout) {
  Index bytes = element_size(layout.type);
  for (const Index extent : layout.shape)
    if (__builtin_mul_overflow(bytes, extent, &bytes)) return -1;
  return bytes;
}

/// As Python writes a tuple: (3, 4), (3,) or ().
inline std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

}  // namespace tilemul::files
