// Between the C API's types and structs, and ours.
#pragma once

#include <cstddef>
#include <cstring>

#include "core/type.hpp"
#include "tilemul/tilemul.h"

namespace tilemul::internal {

constexpr tilemul_type public_type(Type type) {
  return static_cast<tilemul_type>(TILEMUL_FLOAT32 + static_cast<int>(type));
}
constexpr bool is_known(int type) { return type >= TILEMUL_FLOAT32 && type < TILEMUL_FLOAT32 + all_type_count; }
/// Of a known one.
constexpr Type type_from(int type) { return static_cast<Type>(type - TILEMUL_FLOAT32); }
constexpr const char* name_of(int type) { return is_known(type) ? traits(type_from(type)).name : "unknown"; }

static_assert(public_type(Type::uint4) == TILEMUL_UINT4);

/// The sizes that these structs had in the first release, which programs built against it still pass.
inline constexpr std::size_t first_matrix_size = offsetof(tilemul_matrix, zero_point);
inline constexpr std::size_t first_options_size = offsetof(tilemul_options, arithmetic);

/// A struct of any release as one of today's: the fields that it lacks are 0. So are all those of a null pointer.
template <class Struct>
Struct upgraded(const Struct* given) {
  Struct whole{};
  if (given != nullptr) std::memcpy(&whole, given, std::min<std::size_t>(given->size, sizeof(whole)));
  return whole;
}

}  // namespace tilemul::internal
