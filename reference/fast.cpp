// The fast mode.
#include <vector>

#include "reference/blas.hpp"
#include "reference/steps.hpp"

namespace tilemul::reference {
namespace {

struct Block {
  Index row, column, sign;
};
using Blocks = std::vector<Block>;

struct Term {
  Blocks a, b, c;
};

std::vector<Term> terms_of(int levels) {
  const Block p11{0, 0, 1}, p12{0, 1, 1}, p21{1, 0, 1}, p22{1, 1, 1}, m11{0, 0, -1}, m22{1, 1, -1};
  if (levels == 0) return {{{p11}, {p11}, {p11}}};
  const Term strassen[] = {{{p11, p22}, {p11, p22}, {p11, p22}}, {{p21, p22}, {p11}, {p21, m22}},
                           {{p11}, {p12, m22}, {p12, p22}},      {{p22}, {p21, m11}, {p11, p21}},
                           {{p11, p12}, {p22}, {m11, p12}},      {{p21, m11}, {p11, p12}, {p22}},
                           {{p12, m22}, {p21, p22}, {p11}}};
  const auto nested = [](const Blocks& outer, const Blocks& inner) {
    Blocks blocks;
    for (const Block& x : outer)
      for (const Block& y : inner) blocks.push_back({2 * x.row + y.row, 2 * x.column + y.column, x.sign * y.sign});
    return blocks;
  };
  std::vector<Term> terms;
  for (const Term& outer : terms_of(levels - 1))
    for (const Term& inner : strassen)
      terms.push_back({nested(outer.a, inner.a), nested(outer.b, inner.b), nested(outer.c, inner.c)});
  return terms;
}

template <class T>
class Product {
  using R = decltype(std::real(T{}));
  using Weight = complex<R>;

 public:
  Product(int levels, const tilemul_matrix& a, const tilemul_matrix& b, const tilemul_matrix& c)
      : a_(a),
        b_(b),
        c_(c),
        m_(((c.rows - 1) >> levels) + 1),
        n_(((c.columns - 1) >> levels) + 1),
        k_(((a.columns - 1) >> levels) + 1) {}

  void add(const Term& term, Weight factors, Weight result) const {
    const std::vector<R> left = factor(a_, term.a, factors, m_, k_), right = factor(b_, term.b, factors, k_, n_);
    const Index stretches = (k_ + 511) / 512, stretch = (k_ + stretches - 1) / stretches;
    for (Index i = 0; i < m_; ++i)
      for (Index j = 0; j < n_; ++j)
        for (Index first = 0; first < k_; first += stretch) {
          const Index last = std::min(k_, first + stretch);
          R total = 0;
          for (Index run = first; run < last; run += run_length) {
            R sum = 0;
            for (Index p = run; p < std::min(last, run + run_length); ++p)
              sum = fma(left[i * k_ + p], right[p * n_ + j], sum);
            total += sum;
          }
          for (const Block& block : term.c)
            add_to(block.row * m_ + i, block.column * n_ + j, R(block.sign) * result, total);
        }
  }

 private:
  static std::vector<R> factor(const tilemul_matrix& x, const Blocks& blocks, Weight weight, Index rows,
                               Index columns) {
    std::vector<R> sum(rows * columns);
    if (x.conjugate != 0) weight = std::conj(weight);
    for (const Block& block : blocks)
      for (Index i = 0; i < std::min(rows, x.rows - block.row * rows); ++i)
        for (Index j = 0; j < std::min(columns, x.columns - block.column * columns); ++j) {
          const T value = at<T>(x, block.row * rows + i, block.column * columns + j);
          R& s = sum[i * columns + j];
          s = fma(R(block.sign) * weight.real(), std::real(value), s);
          if (!floating_point<T>) s = fma(R(block.sign) * weight.imag(), std::imag(value), s);
        }
    return sum;
  }

  void add_to(Index i, Index j, Weight weight, R sum) const {
    if (i >= c_.rows || j >= c_.columns) return;
    T& c = at<T>(c_, i, j);
    if constexpr (floating_point<T>) {
      c = fma(weight.real(), sum, c);
    } else {
      c = {fma(weight.real(), sum, c.real()), fma(weight.imag(), sum, c.imag())};
    }
  }

  const tilemul_matrix &a_, &b_, &c_;
  Index m_, n_, k_;
};

}  // namespace

void fast_gemm(int levels, Scalar alpha, const tilemul_matrix& a, const tilemul_matrix& b, Scalar beta,
               const tilemul_matrix& c) {
  gemm(0, a, b, beta, c);
  with_type(c.type, [&]<class T>(T) {
    const Product<T> product(levels, a, b, c);
    const auto re = std::real(rounded<T>(alpha)), im = std::imag(rounded<T>(alpha));
    for (const Term& term : terms_of(levels)) {
      if constexpr (floating_point<T>) {
        product.add(term, 1, re);
      } else {
        product.add(term, {1, 0}, {re + im, im - re});
        product.add(term, {0, 1}, {im - re, -re - im});
        product.add(term, {1, 1}, {-im, re});
      }
    }
  });
}

}  // namespace tilemul::reference
