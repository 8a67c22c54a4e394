// Between Type and the C API's tilemul_type.
#pragma once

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

}  // namespace tilemul::internal
