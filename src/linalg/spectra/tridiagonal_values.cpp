// The QR algorithm without square roots, after Pal, Walker and Kahan, on the diagonal d and the squares q of the
// off-diagonal. Each row of a sweep waits for the one before, and for its divisions above all. So a row's two divisions
// are made independent, and two sweeps run one row apart, with both eigenvalues of the last 2 x 2 block as shifts.
#include "linalg/spectra/tridiagonal_values.hpp"

#include <algorithm>
#include <span>

#include "linalg/scalars.hpp"

namespace tilemul::internal::linalg {
namespace {

/// A block is scaled to the `norm`, at which float64 holds cubes and the type holds squares, down to the `floor`.
template <class Real>
struct Scale {
  static constexpr bool single = sizeof(Real) == 4;
  static constexpr double norm = single ? 0x1p50 : 0x1p300, floor = single ? 0x1p-60 : 0x1p-280;
  static constexpr double roundoff = single ? 0x1p-24 : 0x1p-53;
};

template <class Real>
class Sweep {
 public:
  Sweep(Real* d, Real* q, double shift) : d_(d), q_(q), shift_(shift), gamma_(d[0] - shift), p_(gamma_ * gamma_) {}

  /// Completes d[i] and q[i - 1].
  [[gnu::always_inline]] void rotate(Index i) {
    const double q = q_[i], next = d_[i + 1], r = p_ + q, old_gamma = gamma_;
    if (i > 0) q_[i - 1] = static_cast<Real>(sine_ * r);
    if (p_ > 0x1p-800) [[likely]] {
      const double per_p = 1 / p_, per_r = 1 / r, cube = p_ * (next - shift_) - q * gamma_;
      cosine_ = p_ * per_r;
      sine_ = q * per_r;
      gamma_ = cube * per_r;
      p_ = gamma_ * (cube * per_p);
    } else {  // the rows change places
      gamma_ = -gamma_;
      p_ = cosine_ * q;
      cosine_ = 0;
      sine_ = 1;
    }
    d_[i] = static_cast<Real>(old_gamma + (next - gamma_));
  }

  void finish(Index last) const {
    q_[last - 1] = static_cast<Real>(sine_ * p_);
    d_[last] = static_cast<Real>(shift_ + gamma_);
  }

 private:
  Real *d_, *q_;
  double shift_, gamma_, p_;
  double cosine_ = 1, sine_ = 0;  // their squares
};

template <class Real>
void sweep_once(Real* d, Real* q, Index last, double shift) {
  Sweep<Real> only(d, q, shift);
  for (Index i = 0; i < last; ++i) only.rotate(i);
  only.finish(last);
}

template <class Real>
void sweep_twice(Real* d, Real* q, Index last, double first_shift, double second_shift) {
  Sweep<Real> first(d, q, first_shift);
  first.rotate(0);
  Sweep<Real> second(d, q, second_shift);
  for (Index i = 1; i < last; ++i) {
    first.rotate(i);
    second.rotate(i - 1);
  }
  first.finish(last);
  second.rotate(last - 1);
  second.finish(last);
}

/// Returns how many rows are left.
template <class Real>
Index iterate(Real* d, Real* q, Index n) {
  constexpr double floor = Scale<Real>::floor, roundoff = Scale<Real>::roundoff;
  const auto couples = [&](Index i) {
    return q[i] > roundoff * roundoff * std::abs(double{d[i]} * d[i + 1]) + floor * floor;
  };
  for (Index last = n - 1, steps = 0; last > 0; ++steps) {
    Index top = last;
    while (top > 0 && couples(top - 1)) --top;
    if (top > 0) q[top - 1] = 0;
    if (top < last) {
      const double half_gap = (double{d[last - 1]} - d[last]) / 2;
      const double push =
          q[last - 1] / (half_gap + std::copysign(std::sqrt(half_gap * half_gap + q[last - 1]), half_gap));
      const double near = d[last] - push, far = d[last - 1] + push;
      if (top < last - 1) {
        // Only Wilkinson's shift alone is sure to converge, and a far greater one would swamp a small eigenvalue.
        constexpr Index patience = 5, least_rows = 6, most_steps = 300;
        if (steps > most_steps) return last;
        if (steps < patience && last - top >= least_rows && std::abs(far) <= 16 * std::abs(near)) {
          sweep_twice(d + top, q + top, last - top, far, near);
        } else {
          sweep_once(d + top, q + top, last - top, near);
        }
        continue;
      }
      d[top] = static_cast<Real>(far);
      d[last] = static_cast<Real>(near);
    }
    last = top - 1;
    steps = -1;
  }
  return 0;
}

template <class Real>
Index solve_block(std::span<Real> d, std::span<Real> e) {
  double largest = 0;
  bool finite = true;
  for (const std::span<Real> elements : {d, e})
    for (const double x : elements) {
      finite = finite && std::isfinite(x);
      if (finite) largest = std::max(largest, std::abs(x));
    }
  if (!finite) {
    std::ranges::fill(d, NAN);
    return d.size() > 2 ? std::ssize(e) : 0;  // two rows take no iteration that could fail
  }
  // Eigenvalues appear at the end, which in a graded matrix should be the small one.
  if (std::abs(d.front()) < std::abs(d.back())) {
    std::ranges::reverse(d);
    std::ranges::reverse(e);
  }
  const double unit = binade(largest), per_unit = 1 / unit;
  const auto scaled = [&](double x) { return x * per_unit * Scale<Real>::norm; };
  for (Real& x : d) x = static_cast<Real>(scaled(x));
  for (Real& x : e) x = static_cast<Real>(scaled(x) * scaled(x));
  const Index left = iterate(d.data(), e.data(), std::ssize(d));
  for (Real& x : d) x = static_cast<Real>(x / Scale<Real>::norm * unit);
  return left;
}

template <class Real>
Index find_values(Real* d, Real* e, Index n) {
  const auto couples = [&](Index i) {
    return e[i] != 0 && !std::islessequal(std::abs(e[i]), Scale<Real>::roundoff * std::sqrt(std::abs(d[i])) *
                                                              std::sqrt(std::abs(d[i + 1])));
  };
  Index left = 0;
  for (Index first = 0, last = 0; first < n; first = ++last) {
    while (last < n - 1 && couples(last)) ++last;
    if (last > first) left += solve_block<Real>({d + first, d + last + 1}, {e + first, e + last});
  }
  std::sort(d, std::partition(d, d + n, [](Real x) { return !std::isnan(x); }));
  return left;
}

}  // namespace

Index find_tridiagonal_values(const Matrix& d, const Matrix& e) {
  if (is_single(d.type))
    return find_values(reinterpret_cast<float*>(d.view.data), reinterpret_cast<float*>(e.view.data), d.rows);
  return find_values(reinterpret_cast<double*>(d.view.data), reinterpret_cast<double*>(e.view.data), d.rows);
}

}  // namespace tilemul::internal::linalg
