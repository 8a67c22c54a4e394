// The activation functions, which have the same bits on every back end because they call no maths library.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define TILEMUL_ANYWHERE __host__ __device__ __forceinline__
#else
#define TILEMUL_ANYWHERE [[gnu::always_inline]] inline
#endif

namespace tilemul::internal {

/// In the order of tilemul_activation.
enum class Activation : std::uint8_t { identity, relu, gelu, gelu_tanh, silu };

/// 1.5 * 2^23. Its sum with a small float has that float, rounded to an integer, in its last bits.
inline constexpr float rounder = 12582912;

/// ln(2) in two parts, of which the first has so few bits that its product with an exponent is exact.
inline constexpr float ln2_high = 0.693359375F, ln2_low = -2.12194440e-4F;

/// `F::Raw` is a float or a vector of floats, whose operators round as IEEE 754 says and are never contracted. F gives
///   all(float), fma(a, b, c), and shifted(x, n): the float whose bits are those of x plus those of n, moved up by 23.
template <class F>
class Activations {
  using Raw = typename F::Raw;

 public:
  TILEMUL_ANYWHERE static Raw relu(Raw x) { return x < 0.0F ? F::all(0) : x; }
  TILEMUL_ANYWHERE static Raw silu(Raw x) { return gated(x, magnitude(x, 128)); }

  /// (1 + tanh(u)) / 2 is the logistic function of 2u.
  TILEMUL_ANYWHERE static Raw gelu_tanh(Raw x) {
    const Raw a = magnitude(x, 16);
    return gated(x, a * polynomial(a * a, 1.59576912F, 0.0713548163F));
  }

  /// Phi(-a) exp(a^2 / 2) is a polynomial in 1 / (1 + a / 4), to within 1e-7 of its value.
  TILEMUL_ANYWHERE static Raw gelu(Raw x) {
    const Raw a = magnitude(x, 14);
    const Raw t = 1.0F / polynomial(a, 1.0F, 0.25F);
    const Raw tail =
        decay(a * a * 0.5F) * (t * polynomial(t, 0.0997998193F, 0.0984755531F, 0.104053244F, 0.0316794775F,
                                              0.204811439F, -0.210382566F, 0.300298393F, -0.154904515F, 0.0261691287F));
    return bounded(x) * (x < 0.0F ? tail : 1.0F - tail);
  }

  TILEMUL_ANYWHERE static Raw apply(Activation activation, Raw x) {
    if (activation == Activation::relu) return relu(x);
    if (activation == Activation::gelu) return gelu(x);
    if (activation == Activation::gelu_tanh) return gelu_tanh(x);
    return activation == Activation::silu ? silu(x) : x;
  }

  /// By Horner's rule, from the constant term up.
  template <class... Higher>
  TILEMUL_ANYWHERE static Raw polynomial(Raw x, float constant, Higher... higher) {
    if constexpr (sizeof...(higher) == 0) {
      return static_cast<void>(x), F::all(constant);
    } else {
      return F::fma(polynomial(x, higher...), x, F::all(constant));
    }
  }

  /// exp(x) = 2^n exp(r), with |r| <= ln(2) / 2. These give n + rounder, and from that exp(r).
  TILEMUL_ANYWHERE static Raw biased_exponent(Raw x) { return F::fma(x, F::all(1.44269504F), F::all(rounder)); }
  TILEMUL_ANYWHERE static Raw exp_of_rest(Raw x, Raw biased) {
    const Raw n = biased - rounder;
    const Raw r = F::fma(n, F::all(-ln2_low), F::fma(n, F::all(-ln2_high), x));
    return polynomial(r, 1.0F, 1.0F, 0.499999881F, 0.166665182F, 0.0416695438F, 0.00836899038F, 0.00137511501F);
  }

 private:
  /// The lesser of |x| and `most`.
  TILEMUL_ANYWHERE static Raw magnitude(Raw x, float most) {
    const Raw a = x < 0.0F ? -x : x;
    return a < most ? a : F::all(most);
  }

  /// Where a gate is 0, -Inf must give -0 and not NaN.
  TILEMUL_ANYWHERE static Raw bounded(Raw x) { return x < -128.0F ? F::all(-128) : x; }

  /// exp(-a) for a >= 0; and 0 from 87 on, where it would soon be subnormal.
  TILEMUL_ANYWHERE static Raw decay(Raw a) {
    const Raw near = -(a < 87.0F ? a : F::all(0));
    const Raw biased = biased_exponent(near);
    return a < 87.0F ? F::shifted(exp_of_rest(near, biased), biased) : F::all(0);
  }

  /// x times the logistic function of a number with the sign of x and the magnitude a.
  TILEMUL_ANYWHERE static Raw gated(Raw x, Raw a) {
    const Raw e = decay(a);
    return bounded(x) * ((x < 0.0F ? e : F::all(1)) / (e + 1.0F));
  }
};

}  // namespace tilemul::internal
