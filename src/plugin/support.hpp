// What the plug-ins share behind their tables. Inside a plug-in a failure is an exception, which `guarded` catches.
#pragma once

#include <cstdio>
#include <exception>
#include <string>
#include <utility>

#include "plugin/plugin.h"

namespace tilemul::internal::plugin {

using Status = tilemul_plugin_status;
using Product = tilemul_plugin_product;

// Each plug-in has its own.
inline const tilemul_plugin_host* host = nullptr;
inline thread_local char error_text[1024];

/// The body of tilemul_plugin_open.
inline const tilemul_plugin* open_table(int version, const tilemul_plugin_host* library, const tilemul_plugin& table) {
  if (version != TILEMUL_PLUGIN_VERSION) return nullptr;
  host = library;
  return &table;
}

struct Error {
  Status status;
  std::string message;
};

[[noreturn]] inline void unsupported(const std::string& why) { throw Error{TILEMUL_PLUGIN_UNSUPPORTED, why}; }

Status guarded(const auto& work) noexcept {
  try {
    work();
    return TILEMUL_PLUGIN_OK;
  } catch (const Error& error) {
    std::snprintf(error_text, sizeof(error_text), "%s", error.message.c_str());
    return error.status;
  } catch (const std::exception&) {
    std::snprintf(error_text, sizeof(error_text), "the host is out of memory");
    return TILEMUL_PLUGIN_NO_MEMORY;
  }
}

inline const char* last_error() { return error_text; }

inline bool has_epilogue(const Product& product) {
  return product.bias.memory != nullptr || product.residual.memory != nullptr || product.activation != 0;
}

/// The same elements, with the same bits, as C' = B' A'.
inline Product transposed(Product product) {
  std::swap(product.m, product.n);
  std::swap(product.a, product.b);
  for (tilemul_plugin_matrix* matrix : {&product.a, &product.b, &product.c, &product.bias, &product.residual})
    std::swap(matrix->row_stride, matrix->column_stride);
  return product;
}

}  // namespace tilemul::internal::plugin
