// Level 1: a call's output is its value, or else its two vectors.
#include "reference/vectors.hpp"
#include "typed.hpp"

namespace tilemul::selftest {

using In = const void*;
template <class Result>
using Reduce = Result(Index, In, Index);
template <class Real>
using RealDot = Real(Index, In, Index, In, Index);
using ComplexDot = void(Index, In, Index, In, Index, void*);
using Scal = void(In, In, void*, In);
using Axpby = void(In, In, In, In, In, void*, In);
using Rot = void(In, void*, In, void*, In, In, In);

extern "C" {
Reduce<float> cblas_sasum_64, cblas_scasum_64, cblas_snrm2_64, cblas_scnrm2_64;
Reduce<double> cblas_dasum_64, cblas_dzasum_64, cblas_dnrm2_64, cblas_dznrm2_64;
Reduce<Index> cblas_isamax_64, cblas_idamax_64, cblas_icamax_64, cblas_izamax_64;
RealDot<float> cblas_sdot_64;
RealDot<double> cblas_ddot_64;
ComplexDot cblas_cdotc_sub_64, cblas_zdotc_sub_64;
Scal sscal_64_, dscal_64_, cscal_64_, zscal_64_;
Axpby saxpby_64_, daxpby_64_, caxpby_64_, zaxpby_64_;
Rot srot_64_, drot_64_, csrot_64_, zdrot_64_;
}

namespace {

enum Level1 { dot, asum, nrm2, iamax, scal, axpby, rot };
constexpr std::array level1_names = {"dot", "asum", "nrm2", "iamax", "scal", "axpby", "rot"};
constexpr float cosine = 0.6F, sine = 0.8F;

template <class T>
reference::Scalar from_library(Level1 routine, Index n, void* x, void* y) {
  const Index one = 1;
  const typename T::Real c = cosine, s = sine;
  std::complex<typename T::Real> sum;
  switch (routine) {
    case dot:
      if constexpr (T::parts == 1) {
        sum = T::pick(cblas_sdot_64, cblas_ddot_64, 0, 0)(n, x, 1, y, 1);
      } else {
        T::pick(0, 0, cblas_cdotc_sub_64, cblas_zdotc_sub_64)(n, x, 1, y, 1, &sum);
      }
      break;
    case asum: return T::pick(cblas_sasum_64, cblas_dasum_64, cblas_scasum_64, cblas_dzasum_64)(n, x, 1);
    case nrm2: return T::pick(cblas_snrm2_64, cblas_dnrm2_64, cblas_scnrm2_64, cblas_dznrm2_64)(n, x, 1);
    case iamax: return T::pick(cblas_isamax_64, cblas_idamax_64, cblas_icamax_64, cblas_izamax_64)(n, x, 1) + 1;
    case scal: T::pick(sscal_64_, dscal_64_, cscal_64_, zscal_64_)(&n, &T::alpha, x, &one); break;
    case axpby:
      T::pick(saxpby_64_, daxpby_64_, caxpby_64_, zaxpby_64_)(&n, &T::alpha, x, &one, &T::beta, y, &one);
      break;
    case rot: T::pick(srot_64_, drot_64_, csrot_64_, zdrot_64_)(&n, x, &one, y, &one, &c, &s); break;
  }
  return sum;
}

template <class T>
reference::Scalar from_reference(Level1 routine, const tilemul_matrix& x, const tilemul_matrix& y) {
  switch (routine) {
    case dot: return reference::dot(reference::conjugated(x), y);
    case asum: return reference::asum(x);
    case nrm2: return reference::nrm2(x);
    case iamax: return reference::iamax(x);
    case scal: reference::scal(T::alpha, x); break;
    case axpby: reference::axpby(T::alpha, x, T::beta, y); break;
    case rot: reference::rot(x, y, {cosine, -sine, sine, cosine}); break;
  }
  return 0;
}

}  // namespace

std::vector<Product> level1() {
  struct Shape {
    Level1 routine;
    Index n;
  };
  // Fewer terms than partial sums, a ragged end, more than one run, and enough runs for threads.
  std::vector<Shape> shapes = {{dot, 150'001}, {nrm2, 16'421}, {asum, 16'421}};
  for (const Level1 routine : {dot, asum, nrm2, iamax, scal, axpby, rot})
    for (const Index n : {5, 1021}) shapes.push_back({routine, n});
  return for_all_types(shapes, []<class T>(T, Shape shape) {
    return product_of(T::letter + std::string(level1_names[shape.routine]), {shape.n}, [=](bool library) {
      const auto [routine, n] = shape;
      std::mt19937_64 random(n);
      auto x = T::seeded(random, n), y = T::seeded(random, n);
      const reference::Scalar value = library ? from_library<T>(routine, n, x.data(), y.data())
                                              : from_reference<T>(routine, T::column(x), T::column(y));
      if (routine < scal) return bytes_of(std::vector{value});
      x.insert(x.end(), y.begin(), y.end());
      return bytes_of(x);
    });
  });
}

}  // namespace tilemul::selftest
