// The way in for products that do not go straight to the CPU, because they may use devices or are to be verified.
#pragma once

#include "core/problem.hpp"
#include "runtime/settings.hpp"

namespace tilemul::internal::device {

struct Error;
struct Product;
struct Split;

/// The defaults are the straight way.
struct Route {
  const char* devices = nullptr;  // as TILEMUL_DEVICE names them
  bool verify = false;

  bool diverts() const { return devices != nullptr || verify; }
};

inline Route default_route() {
  const Settings& chosen = settings();
  return {chosen.device[0] != '\0' ? chosen.device : nullptr, chosen.verify};
}

/// Only plain float and complex products in host memory are verified. After an error C is untouched, unless the error
/// is a fault that persists, or a failed device took the only copy of an operand with it.
bool multiply(const Product& product, const Route& route, Error& error);

/// Whether the route's devices exist, and have the product's types.
bool is_open(const Product& product, const Route& route, Error& error);

/// How the product would be shared at the start.
bool split_of(const Product& product, const Route& route, Split& split, Error& error);

/// For the BLAS, which has no status: by the default route, with a warning of what goes wrong. Returns false if the
/// caller is to multiply after all. A and B are general, and so is the C of a batch.
bool divert(const Problem& problem, const Batch& batch);

/// Says why the CPU takes over, once in a process.
void warn_of_fallback(const Error& error);

}  // namespace tilemul::internal::device
