// sin and cos of any float32, computed in float64.
//
// x / pi is the sum of x's products with pieces of 1 / pi, which are so short that each product is exact. Whole half
// turns only change the sign, so they are taken out after each piece (Payne and Hanek's reduction).
#pragma once

#include <cstdint>

namespace tilemul::internal {

/// `F::Wide` is a double or a vector of them, `F::WideWord` the same bits as integers, and `F::as<To>(from)` a bit
/// cast.
template <class F>
class Sine {
  using Wide = typename F::Wide;
  using Bits = typename F::WideWord;

 public:
  /// sin(x + pi * phase). No lane's magnitude is above `largest`.
  [[gnu::always_inline]] static Wide of(Wide x, double phase, float largest) {
    const Wide size = F::template as<Wide>(F::template as<Bits>(x) & ~sign);
    Wide turns = Wide{} + phase;
    Bits odd{};
    double unit = 1;
    for (const double piece : inverse_of_pi) {
      // A piece counts unless its product is an even integer, or too small to matter.
      const double least = unit < 0x1p52 ? 0 : unit * 0x1p-66;
      if (largest < least) break;
      unit *= 0x1p26;
      turns += (size < unit * 0x1p24 ? (size < least ? Wide{} : x) : Wide{}) * piece;
      const Wide biased = turns + wide_rounder;
      odd ^= F::template as<Bits>(biased);
      turns -= biased - wide_rounder;
    }
    Wide series{};
    for (const double term : taylor) series = series * (turns * turns) + term;
    const Wide y = F::template as<Wide>(F::template as<Bits>(series * turns) ^ odd << 63);
    return size < (phase == 0 ? 0x1p-20 : 0) ? x : y + x * 0;  // sin keeps a zero's sign, and Inf gives NaN
  }

 private:
  static constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  static constexpr double wide_rounder = 0x1.8p52;
  static constexpr double inverse_of_pi[] = {0x145f306p-26,  0x3727220p-52,  0x2a53f84p-78,  0x3abe8fap-104,
                                             0x269bb81p-130, 0x2db14acp-156, 0x3278872p-182, 0x20ff28p-208};
  /// Of sin(pi t) / t, in t * t, from the highest term down.
  static constexpr double taylor[] = {-2.1915353447830204e-05, 4.6630280576761234e-04, -7.370430945714348e-03,
                                      8.214588661112819e-02,   -0.5992645293207919,    2.550164039877345,
                                      -5.167712780049969,      3.141592653589793};
};

}  // namespace tilemul::internal
