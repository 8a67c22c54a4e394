// What a call's name does not tell: the width of the plain names' integers, and whether it is traced or diverted.
#pragma once

#include <atomic>

#include "blas/convention.hpp"

namespace tilemul::internal::blas {

/// The defaults are the usual case.
struct Arrival {
  bool wide = false;  // integers have 64 bits, not 32
  bool traced = false;
  bool diverted = false;  // to devices, or to be verified
};

/// `caller` is the return address of the call.
Arrival arrive(const Convention& convention, const void* caller);

/// Set once every call of a plain name is known to be the usual case.
[[gnu::visibility("hidden")]] extern std::atomic<bool> plain_calls_are_usual;

}  // namespace tilemul::internal::blas
