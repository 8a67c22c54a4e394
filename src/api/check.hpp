// Checking the C API's arguments, and turning them into Problems.
#pragma once

#include <cinttypes>
#include <span>

#include "core/problem.hpp"
#include "core/public.hpp"
#include "cpu/gemm/scheme.hpp"
#include "device/route.hpp"
#include "tilemul/tilemul.h"

namespace tilemul::internal::api {

/// Sets this thread's error message.
[[gnu::cold, gnu::format(printf, 2, 3)]] tilemul_status fail(tilemul_status status, const char* format, ...);

/// One direction in which a matrix extends.
struct Axis {
  Index size, stride;
};

/// Whether its size and offsets can be added and scaled to bytes without overflow.
bool within_limit(Axis axis);

/// Exact for two axes. Further ones must also nest: each steps over all that the shorter ones reach. Reorders them.
bool distinct_elements(std::span<Axis> axes);

/// A checked matrix argument.
struct Operand : Matrix {
  Index batch_stride = 0;  // in bytes

  Index element() const { return traits(type).bits / 8; }
};

/// Reads one call's arguments. After the first bad one, which sets the error message, `ok()` is false.
class Checker {
 public:
  explicit Checker(const char* routine, Index count = 1);

  const char* routine() const { return routine_; }
  Index count() const { return count_; }
  bool ok() const { return ok_; }
  Type type() const { return type_; }

  /// Returns `condition`, unless an earlier check failed.
  [[gnu::format(printf, 3, 4)]] bool require(bool condition, const char* format, ...);

  /// The two commonest rules.
  bool present(const char* name, const void* pointer) {
    if (pointer == nullptr) require(false, "%s is null", name);
    return pointer != nullptr && ok_;
  }
  bool not_negative(const char* name, Index value) {
    return value >= 0 ? ok_ : require(false, "%s is %" PRId64 ", but must not be negative", name, value);
  }

  /// A struct that starts with its size.
  template <class Struct>
  bool sized(const char* name, const Struct* value) {
    return present(name, value) && (value->size >= sizeof(Struct) ||
                                    require(false, "%s.size is %u, but must be sizeof its struct", name, value->size));
  }

  /// The output comes first, and decides the type.
  Operand output(const char* name, const tilemul_matrix* matrix) { return leading(name, matrix, true); }
  /// The same for a call whose first operand need not be written.
  Operand leading(const char* name, const tilemul_matrix* matrix, bool written);
  Operand input(const char* name, const tilemul_matrix* matrix);
  Scalar scalar(const char* name, const void* value);
  int threads(const tilemul_options* options);

  /// After `threads`, for a product that verification covers or does not.
  device::Route route(const tilemul_options* options, bool verifiable);

  /// A matrix that must have this type, of a byte or more.
  Operand of_type(Type type, const char* name, const tilemul_matrix* matrix, bool written);

  /// What holds for a matrix of any type: a sound shape, and for an output, elements that do not overlap.
  bool shape(const char* name, const tilemul_matrix& matrix);
  void writable(const char* name, const tilemul_matrix& matrix);

  struct Size {
    Index rows, columns;
  };
  /// That A B has the size of C.
  void product(Size a, Size b, Size c);

  /// Data may be null only if it is never touched.
  void data(const char* name, const void* pointer, bool touched);

 private:
  Operand operand(const char* name, const tilemul_matrix* matrix);

  const char* routine_;
  Index count_;
  Type type_{};
  bool ok_ = true;
};

/// The checked arguments of C = alpha A B + beta C.
struct Gemm {
  Problem problem;
  Operand a, b, c;
  device::Route route;
  bool tf32;
  cpu::Scheme scheme{};
};

/// With `transposes_b`, B is given as A is, and the problem gets its transpose, or its adjoint if C is Hermitian.
Gemm check_gemm(Checker& check, const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b, const void* beta,
                const tilemul_matrix* c, const tilemul_options* options, bool transposes_b = false);

}  // namespace tilemul::internal::api
