// tilemul's C++ API. It is inline over the C API, so it works with any C++20 standard library. See
// docs/reference/api.md.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "tilemul/tilemul.h"
#include "tilemul/view.hpp"

namespace tilemul {

/// Thrown for a call that the library refuses. The output is untouched.
class Error : public std::runtime_error {
 public:
  Error(tilemul_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  tilemul_status status() const { return status_; }

 private:
  tilemul_status status_;
};

/// A choice that does not apply to a call's types or device counts as the native one. See docs/internals/arithmetic.md.
enum class Arithmetic {
  native = TILEMUL_NATIVE,
  portable = TILEMUL_PORTABLE,
  tf32 = TILEMUL_TF32,
  int8_activations = TILEMUL_INT8_ACTIVATIONS,
  fast = TILEMUL_FAST
};

struct Options {
  int threads = 0;  ///< the most threads for this call; 0 is the process's default
  Arithmetic arithmetic = Arithmetic::native;
  const char* device = nullptr;  ///< such as "auto" or "cpu,cuda:1"; null is TILEMUL_DEVICE
  std::optional<bool> verify{};  ///< by default, TILEMUL_VERIFY
};

// The output alone decides the element type, so that scalars and writable inputs convert.
template <class T>
using Scalar = std::conditional_t<detail::HalfFloat<T>, float, T>;
template <class T>
using Input = std::type_identity_t<View<const T>>;

namespace detail {

inline void check(tilemul_status status) {
  if (status != TILEMUL_OK) throw Error(status, tilemul_last_error());
}

inline tilemul_options raw(const Options& options) {
  tilemul_options raw{};
  raw.size = sizeof(raw);
  raw.threads = options.threads;
  raw.arithmetic = static_cast<std::int64_t>(options.arithmetic);
  raw.device = options.device;
  raw.verify = !options.verify ? 0 : *options.verify ? 1 : -1;
  return raw;
}

template <class T>
void require(const char* routine, const char* rule, const View<T>& view, tilemul_structure structure) {
  if (view.raw().structure != structure) throw Error(TILEMUL_INVALID_ARGUMENT, std::string(routine) + ": " + rule);
}

}  // namespace detail

/// C = alpha A B + beta C. A symmetric or Hermitian view as A or B makes this symm or hemm; a view with a structure as
/// C makes it gemmt; columns as B and C make it gemv.
template <class T>
void gemm(Scalar<T> alpha, const Input<T>& a, const Input<T>& b, Scalar<T> beta, const View<T>& c,
          const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_gemm(&alpha, &a.raw(), &b.raw(), &beta, &c.raw(), &raw));
}

/// `count` products, on views made with View::batched.
template <class T>
void gemm_batch(Index count, Scalar<T> alpha, const Input<T>& a, const Input<T>& b, Scalar<T> beta, const View<T>& c,
                const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_gemm_batch(count, &alpha, &a.raw(), &b.raw(), &beta, &c.raw(), &raw));
}

/// C = A B.
template <class T>
void matmul(const Input<T>& a, const Input<T>& b, const View<T>& c, const Options& options = {}) {
  gemm(1, a, b, 0, c, options);
}

/// A B, as a new matrix.
template <class T>
requires(!detail::NarrowInteger<T>) Matrix<std::remove_const_t<T>> matmul(const View<T>& a, const Input<T>& b,
                                                                          const Options& options = {}) {
  Matrix<std::remove_const_t<T>> c(a.rows(), b.columns());
  matmul(a, b, c.view(), options);
  return c;
}

// The same four for types that differ: any mix of float, Float16 and BFloat16, or narrower integers into int32_t.

template <class A, class B, class T>
requires detail::Mixed<A, B, T>
void gemm(Scalar<T> alpha, const View<A>& a, const View<B>& b, Scalar<T> beta, const View<T>& c,
          const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_gemm(&alpha, &a.raw(), &b.raw(), &beta, &c.raw(), &raw));
}

template <class A, class B, class T>
requires detail::Mixed<A, B, T>
void gemm_batch(Index count, Scalar<T> alpha, const View<A>& a, const View<B>& b, Scalar<T> beta, const View<T>& c,
                const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_gemm_batch(count, &alpha, &a.raw(), &b.raw(), &beta, &c.raw(), &raw));
}

template <class A, class B, class T>
requires detail::Mixed<A, B, T>
void matmul(const View<A>& a, const View<B>& b, const View<T>& c, const Options& options = {}) {
  gemm(1, a, b, 0, c, options);
}

template <class A, class B, class T = std::conditional_t<detail::NarrowInteger<A>, std::int32_t, float>>
requires(detail::Mixed<A, B, T> &&
         !(detail::HalfFloat<A> && std::same_as<const A, const B>)) Matrix<T> matmul(const View<A>& a, const View<B>& b,
                                                                                     const Options& options = {}) {
  Matrix<T> c(a.rows(), b.columns());
  matmul(a, b, c.view(), options);
  return c;
}

/// y = alpha A x + beta y, with the bits of gemm. See tilemul::column.
template <class T>
void gemv(Scalar<T> alpha, const Input<T>& a, const Input<T>& x, Scalar<T> beta, const View<T>& y,
          const Options& options = {}) {
  gemm(alpha, a, x, beta, y, options);
}

/// C = alpha A B + beta C, where A or B is a symmetric view.
template <class T>
void symm(Scalar<T> alpha, const Input<T>& a, const Input<T>& b, Scalar<T> beta, const View<T>& c,
          const Options& options = {}) {
  detail::require("symm", "A or B must be a symmetric view", a.raw().structure ? a : b, TILEMUL_SYMMETRIC);
  gemm(alpha, a, b, beta, c, options);
}

/// C = alpha A B + beta C, where A or B is a Hermitian view.
template <class T>
void hemm(Scalar<T> alpha, const Input<T>& a, const Input<T>& b, Scalar<T> beta, const View<T>& c,
          const Options& options = {}) {
  detail::require("hemm", "A or B must be a Hermitian view", a.raw().structure ? a : b, TILEMUL_HERMITIAN);
  gemm(alpha, a, b, beta, c, options);
}

/// One triangle of C = alpha A B + beta C.
template <class T>
void gemmt(Triangle triangle, Scalar<T> alpha, const Input<T>& a, const Input<T>& b, Scalar<T> beta, const View<T>& c,
           const Options& options = {}) {
  gemm(alpha, a, b, beta, c.triangular(triangle), options);
}

/// One triangle of C = alpha A A' + beta C.
template <class T>
void syrk(Triangle triangle, Scalar<T> alpha, const Input<T>& a, Scalar<T> beta, const View<T>& c,
          const Options& options = {}) {
  gemm(alpha, a, a.transposed(), beta, c.symmetric(triangle), options);
}

/// One triangle of C = alpha A A* + beta C.
template <class R>
void herk(Triangle triangle, Scalar<R> alpha, const Input<std::complex<R>>& a, Scalar<R> beta,
          const View<std::complex<R>>& c, const Options& options = {}) {
  gemm(alpha, a, a.adjoint(), beta, c.hermitian(triangle), options);
}

/// One triangle of C = alpha A B' + alpha B A' + beta C.
template <class T>
void syr2k(Triangle triangle, Scalar<T> alpha, const Input<T>& a, const Input<T>& b, Scalar<T> beta, const View<T>& c,
           const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_rank_2k(&alpha, &a.raw(), &b.raw(), &beta, &c.symmetric(triangle).raw(), &raw));
}

/// One triangle of C = alpha A B* + conj(alpha) B A* + beta C.
template <class R>
void her2k(Triangle triangle, Scalar<std::complex<R>> alpha, const Input<std::complex<R>>& a,
           const Input<std::complex<R>>& b, Scalar<R> beta, const View<std::complex<R>>& c,
           const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  const std::complex<R> real_beta = beta;
  detail::check(tilemul_rank_2k(&alpha, &a.raw(), &b.raw(), &real_beta, &c.hermitian(triangle).raw(), &raw));
}

/// B = alpha A B, for a triangular view A. For B A, transpose both views.
template <class T>
void trmm(Scalar<T> alpha, const Input<T>& a, const View<T>& b, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_trmm(&alpha, &a.raw(), &b.raw(), &raw));
}

/// Solves A X = alpha B into B, for a triangular view A. For X A, transpose both views.
template <class T>
void trsm(Scalar<T> alpha, const Input<T>& a, const View<T>& b, const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_trsm(&alpha, &a.raw(), &b.raw(), &raw));
}

/// A product that is checked and planned once, then run on any matrices of the same shapes and strides.
template <Element T>
class Plan {
 public:
  Plan(Scalar<T> alpha, const Input<T>& a, const Input<T>& b, Scalar<T> beta, const View<T>& c,
       const Options& options = {})
      : Plan(1, alpha, a, b, beta, c, options) {}

  /// A batch of `count` products.
  Plan(Index count, Scalar<T> alpha, const Input<T>& a, const Input<T>& b, Scalar<T> beta, const View<T>& c,
       const Options& options = {}) {
    const tilemul_options raw = detail::raw(options);
    tilemul_plan* plan = nullptr;
    detail::check(tilemul_plan_create(count, &alpha, &a.raw(), &b.raw(), &beta, &c.raw(), &raw, &plan));
    plan_.reset(plan);
  }

  void operator()(const T* a, const T* b, T* c) const { detail::check(tilemul_plan_run(plan_.get(), a, b, c)); }

  tilemul_plan_info describe(const tilemul_roofline* roofline = nullptr) const {
    tilemul_plan_info info{};
    info.size = sizeof(info);
    detail::check(tilemul_plan_describe(plan_.get(), roofline, &info));
    return info;
  }

  /// How the CPU and the devices share the work at the start.
  std::vector<tilemul_share> shares() const {
    for (std::vector<tilemul_share> all;;) {
      tilemul_share share{};
      share.size = sizeof(share);
      detail::check(tilemul_plan_share(plan_.get(), static_cast<int>(all.size()), &share));
      if (share.device == nullptr) return all;
      all.push_back(share);
    }
  }

 private:
  std::unique_ptr<tilemul_plan, void (*)(tilemul_plan*)> plan_{nullptr, tilemul_plan_destroy};
};

inline tilemul_info info() {
  tilemul_info info{};
  info.size = sizeof(info);
  detail::check(tilemul_get_info(&info));
  return info;
}

inline tilemul_verify_counts verify_counts() {
  tilemul_verify_counts counts{};
  counts.size = sizeof(counts);
  detail::check(tilemul_get_verify_counts(&counts));
  return counts;
}

/// Takes about half a second.
inline tilemul_roofline measure_roofline(int threads = 0) {
  tilemul_roofline roofline{};
  roofline.size = sizeof(roofline);
  roofline.threads = threads;
  detail::check(tilemul_measure_roofline(&roofline));
  return roofline;
}

inline int num_threads() { return tilemul_get_num_threads(); }
inline void set_num_threads(int threads) { detail::check(tilemul_set_num_threads(threads)); }

}  // namespace tilemul
