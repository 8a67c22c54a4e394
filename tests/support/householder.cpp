#include "householder.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <map>

// clang-format off
#define ROUTINES(ROW) ROW(larfg, larfg) ROW(sytrd, hetrd) ROW(gebrd, gebrd) \
  ROW(geqrf, geqrf) ROW(orgqr, ungqr) ROW(ormqr, unmqr) ROW(gelqf, gelqf) ROW(orglq, unglq) ROW(ormlq, unmlq) \
  ROW(geqlf, geqlf) ROW(orgql, ungql) ROW(ormql, unmql) ROW(gerqf, gerqf) ROW(orgrq, ungrq) ROW(ormrq, unmrq)
#define NAMES(real, complex) tilemul_private_64_s##real##_, tilemul_private_64_d##real##_, \
                             tilemul_private_64_c##complex##_, tilemul_private_64_z##complex##_
#define DECLARE(real, complex) LapackRoutine NAMES(real, complex);
#define LIST(real, complex) {#real, {NAMES(real, complex)}},
// clang-format on

namespace tilemul::test {

using Address = const void*;
using LapackRoutine = void(Address, Address, Address, Address, Address, Address, Address, Address, Address, Address,
                           Address, Address, Address);
extern "C" {
ROUTINES(DECLARE)
}

namespace {

const std::map<std::string, std::array<LapackRoutine*, 4>> lapack_routines = {ROUTINES(LIST)};

using Vector = std::vector<Complex>;

/// By columns.
struct Dense {
  Index rows, columns;
  Vector elements = Vector(rows * columns);

  Complex& operator()(Index i, Index j = 0) { return elements[i + j * rows]; }
  Complex operator()(Index i, Index j = 0) const { return elements[i + j * rows]; }

  static Dense of(Index rows, Index columns, const auto& element) {
    Dense made{rows, columns};
    for (Index j = 0; j < columns; ++j)
      for (Index i = 0; i < rows; ++i) made(i, j) = element(i, j);
    return made;
  }
  Dense adjoint() const {
    return of(columns, rows, [&](Index i, Index j) { return std::conj((*this)(j, i)); });
  }
  Dense reversed() const { return {rows, columns, {elements.rbegin(), elements.rend()}}; }
  Vector column(Index j) const { return {elements.begin() + j * rows, elements.begin() + (j + 1) * rows}; }

  Vector operator*(const Vector& x) const {
    Vector y(rows);
    for (Index j = 0; j < columns; ++j)
      for (Index i = 0; i < rows; ++i) y[i] += (*this)(i, j) * x[j];
    return y;
  }
};

/// It neither overflows nor underflows, and a NaN stays.
double length(const Vector& x) {
  double largest = std::numeric_limits<double>::min(), sum = 0;
  for (const Complex element : x) largest = std::max({largest, std::abs(element.real()), std::abs(element.imag())});
  for (const Complex element : x) sum += std::norm(element / largest);
  return largest * std::sqrt(sum);
}

/// Reflector j has its 1 in row j + `shift` of column j.
struct Reflectors {
  Dense v;
  Vector tau;
  Index shift = 0;

  Vector times(Vector x, bool adjoint = false) const {
    const Index count = std::min(std::ssize(tau), v.rows - shift);
    for (Index step = 0; step < count; ++step) {
      const Index j = adjoint ? step : count - 1 - step, top = j + shift;
      Complex w = x[top];
      for (Index i = top + 1; i < v.rows; ++i) w += std::conj(v(i, j)) * x[i];
      w *= adjoint ? std::conj(tau[j]) : tau[j];
      x[top] -= w;
      for (Index i = top + 1; i < v.rows; ++i) x[i] -= v(i, j) * w;
    }
    return x;
  }
};

class Checker {
 public:
  Checker(const HouseholderTrial& trial, const std::string& name) : trial_(trial), random_(trial.seed) {
    problems_ << letter(trial.type) << name << ' ' << trial.m << " x " << trial.n << ", values "
              << static_cast<int>(trial.values) << ", seed " << trial.seed << ':';
  }

  testing::AssertionResult result() const {
    return failed_ ? testing::AssertionFailure() << problems_ : testing::AssertionSuccess();
  }
  bool one_in_two() { return random_.one_in(2); }

  Complex rounded(Complex value) const {
    if (!is_complex(trial_.type)) value.imag(0);
    if (!is_single(trial_.type)) return value;
    const volatile float re = static_cast<float>(value.real()), im = static_cast<float>(value.imag());
    return {re, im};
  }
  Complex number() { return rounded({random_.real(), random_.real()}); }
  Dense random(Index rows, Index columns) {
    return Dense::of(rows, columns, [&](Index, Index) { return number(); });
  }

  Dense input(Index rows, Index columns) {
    const int range = is_single(trial_.type) ? 100 : 980;
    const Dense x = random(rows, 1), y = random(columns, 1);
    const auto grade = [&](Complex by) { return std::ldexp(1, static_cast<int>(by.real() * range)); };
    Dense a = Dense::of(rows, columns, [&](Index i, Index j) {
      switch (trial_.values) {
        case Content::graded_columns: return number() * grade(y(j));
        case Content::graded_rows: return number() * grade(x(i));
        case Content::nearly_singular: return rounded(x(i) * y(j) + number() * epsilon() * 100.0);
        case Content::singular: return Complex(j % 5 == 2 ? 0 : 1);
        case Content::sparse: return random_.one_in(rows) ? number() : 0;
        case Content::huge: return number() * grade(1);
        case Content::tiny: return number() * grade(-1);
        default: return number();
      }
    });
    if (trial_.stray != 0.0) a(rows - 1, random_.between(0, columns - 1)) = trial_.stray;
    return a;
  }

  /// One argument that is an array. What it held before is replaced by the call's result.
  struct Slot {
    Dense* values;
    enum Use : std::uint8_t { read, written, reals, lower, upper } use = written;
  };
  struct Memory {
    std::vector<Operand> arrays;
    const void* work;
    Index lwork, info = -1;

    const void* operator[](int i) const { return arrays[i].view.data; }
    const Index* ld(int i) const { return &arrays[i].view.column_stride; }
  };

  void run(const std::vector<Slot>& arrays, Index least_work, const std::function<void(Memory&)>& call) {
    std::vector<Dense> results[2];
    for (int round = trial_.repeats ? 0 : 1; round < 2; ++round) {
      Complex work = 0;
      Memory memory{{}, &work, std::max<Index>(least_work, 1) << 8 * round};
      for (const Slot& array : arrays) memory.arrays.push_back(lay_out(array, round));
      tilemul_set_num_threads(round == 0 ? 1 : random_.pick({2, 3, 7}));
      trial_.around([&] { call(memory); });
      tilemul_set_num_threads(0);
      expect(memory.info == 0, "info is not 0");
      for (std::size_t i = 0; i < arrays.size(); ++i) results[round].push_back(read_back(arrays[i], memory.arrays[i]));
    }
    const auto same = [](double a, double b) {
      return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
    };
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      expect(!trial_.repeats || std::ranges::equal(results[0][i].elements, results[1][i].elements,
                                                   [&](Complex a, Complex b) {
                                                     return same(a.real(), b.real()) && same(a.imag(), b.imag());
                                                   }),
             "the bits differ");
      *arrays[i].values = results[1][i];
    }
  }

  void expect_near(Vector actual, const Vector& expected, double scale, const char* what) {
    for (std::size_t i = 0; i < actual.size(); ++i) actual[i] -= expected[i];
    const double bound = 4 * epsilon() * (4 + std::sqrt(static_cast<double>(trial_.m + trial_.n))) * scale;
    expect(trial_.stray != 0.0 || length(actual) <= bound, what);
  }

  void expect_unitary(const Reflectors& q) {
    const Vector x = random(q.v.rows, 1).elements;
    expect_near(q.times(q.times(x), true), x, length(x), "Q is not unitary");
  }

 private:
  double epsilon() const { return is_single(trial_.type) ? 0x1p-23 : 0x1p-52; }

  void expect(bool holds, const char* what) {
    if (!holds) problems_ << ' ' << what << ';';
    failed_ = failed_ || !holds;
  }

  Operand lay_out(const Slot& array, int round) {
    const Dense& a = *array.values;
    const tilemul_type real = is_single(trial_.type) ? TILEMUL_FLOAT32 : TILEMUL_FLOAT64;
    tilemul_matrix shape = tilemul_strided(array.use == Slot::reals ? real : trial_.type, nullptr, a.rows, a.columns, 1,
                                           std::max<Index>(a.rows, 1) + round * random_.between(1, 9));
    if (array.use >= Slot::lower) shape.structure = TILEMUL_SYMMETRIC;
    shape.triangle = array.use == Slot::lower ? TILEMUL_LOWER : TILEMUL_UPPER;
    Operand operand(shape, 1, round == 0);
    operand.poison();
    for_stored(operand.view, [&](Index i, Index j) { set(operand.view, i, j, a(i, j)); });
    if (array.use == Slot::read) operand.protect(PROT_READ);
    return operand;
  }

  /// Nothing but the stored elements may have changed.
  Dense read_back(const Slot& array, Operand& operand) {
    Dense a = *array.values;
    if (array.use == Slot::read) return a;
    for_stored(operand.view, [&](Index i, Index j) { a(i, j) = get(operand.view, i, j); });
    const Bytes after = operand.contents();
    operand.poison();
    for_stored(operand.view, [&](Index i, Index j) { set(operand.view, i, j, a(i, j)); });
    expect(operand.difference(after).empty(), "it wrote outside an array");
    return a;
  }

  const HouseholderTrial& trial_;
  Random random_;
  testing::Message problems_;
  bool failed_ = false;
};

using Slot = Checker::Slot;

/// The matrix with these diagonals times x.
Vector banded_times(const Dense& d, const Dense& below, const Dense& above, const Vector& x, Index rows) {
  Vector y(rows);
  for (Index i = 0; i < d.rows; ++i) y[i] += d(i) * x[i];
  for (Index i = 0; i < below.rows; ++i) y[i + 1] += below(i) * x[i];
  for (Index i = 0; i < above.rows; ++i) y[i] += above(i) * x[i + 1];
  return y;
}

}  // namespace

void call_lapack(tilemul_type type, const std::string& name, std::initializer_list<const void*> arguments) {
  std::array<Address, 13> all{};
  std::ranges::copy(arguments, all.begin());
  std::apply(lapack_routines.at(name)[type - TILEMUL_FLOAT32], all);
}

testing::AssertionResult HouseholderTrial::factors(const std::string& kind, Index vectors) const {
  // The other kinds are the QR of the adjoint, or of the reversed matrix. This turns one into the other, both ways.
  const bool adjoint = kind[1] == 'q', reversed = kind == "ql" || kind == "rq";
  const auto turned = [&](const Dense& a) {
    const Dense upright = adjoint ? a.adjoint() : a;
    return reversed ? upright.reversed() : upright;
  };
  Checker check(*this, kind);
  const Index k = std::min(m, n);
  const Dense a = check.input(m, n);
  Dense stored = turned(a), tau{k, 1};
  check.run({{&stored}, {&tau}}, n, [&](auto& at) {
    call_lapack(type, "ge" + kind + "f",
                {&stored.rows, &stored.columns, at[0], at.ld(0), at[1], at.work, &at.lwork, &at.info});
  });
  const Reflectors q{turned(stored), (reversed ? tau.reversed() : tau).elements};
  check.expect_unitary(q);
  for (Index j = n - 1; j >= 0; j -= 1 + n / 5) {
    Vector r = q.v.column(j);
    std::fill(r.begin() + std::min(j + 1, m), r.end(), 0);
    check.expect_near(q.times(r), a.column(j), length(a.column(j)), "Q R is not A");
  }

  const auto first_columns = [&](Index count) {
    return turned(Dense::of(m, count, [&](Index i, Index j) { return j < k ? q.v(i, j) : 7.0; }));
  };
  const Index width = std::min(m, k + vectors / 2);
  Dense formed = first_columns(width);
  check.run({{&formed}, {&tau, Slot::read}}, width, [&](auto& at) {
    call_lapack(type, "org" + kind,
                {&formed.rows, &formed.columns, &k, at[0], at.ld(0), at[1], at.work, &at.lwork, &at.info});
  });
  Vector x = check.random(width, 1).elements;
  const Vector product = turned(formed) * x;
  x.resize(m);
  check.expect_near(product, q.times(x), length(x), "the formed Q differs");

  // C Q is the adjoint of Q' C'.
  const bool right = check.one_in_two(), transposes = check.one_in_two();
  const auto as_given = [&](const Dense& c) {
    const Dense upright = right ? c.adjoint() : c;
    return reversed ? upright.reversed() : upright;
  };
  const Dense c = check.random(m, vectors);
  Dense v = first_columns(k), result = as_given(c);
  check.run({{&v, Slot::read}, {&tau, Slot::read}, {&result}}, vectors, [&](auto& at) {
    call_lapack(
        type, "orm" + kind,
        {right ? "R" : "L",
         !transposes        ? "N"
         : is_complex(type) ? "C"
                            : "T",
         &result.rows, &result.columns, &k, at[0], at.ld(0), at[1], at[2], at.ld(2), at.work, &at.lwork, &at.info});
  });
  x = check.random(vectors, 1).elements;
  check.expect_near(as_given(result) * x, q.times(c * x, (transposes != right) != adjoint), length(c.elements),
                    "the product with Q differs");
  return check.result();
}

testing::AssertionResult HouseholderTrial::tridiagonalises(bool upper) const {
  Checker check(*this, upper ? "sytrd U" : "sytrd L");
  const auto turned = [&](const Dense& a) { return upper ? a.reversed() : a; };
  const Dense half = check.input(m, m);
  const Dense a = Dense::of(m, m, [&](Index i, Index j) {
    return i == j ? half(i, i).real() : i > j ? half(i, j) : std::conj(half(j, i));
  });
  Dense stored = turned(half), d{m, 1}, e{std::max<Index>(m - 1, 0), 1}, tau = e;
  check.run({{&stored, upper ? Slot::upper : Slot::lower}, {&d, Slot::reals}, {&e, Slot::reals}, {&tau}}, 1,
            [&](auto& at) {
              call_lapack(type, "sytrd",
                          {upper ? "U" : "L", &m, at[0], at.ld(0), at[1], at[2], at[3], at.work, &at.lwork, &at.info});
            });
  const Reflectors q{turned(stored), turned(tau).elements, 1};
  check.expect_unitary(q);
  const Vector x = check.random(m, 1).elements;
  const Vector middle = banded_times(turned(d), turned(e), turned(e), q.times(x, true), m);
  check.expect_near(q.times(middle), a * x, length(a.elements), "Q T Q' is not A");
  check.expect_near(Dense::of(m, 1, [&](Index i, Index) { return stored(i, i); }).elements, d.elements, 0,
                    "d is not in A");
  check.expect_near(Dense::of(e.rows, 1, [&](Index i, Index) { return q.v(i + 1, i); }).elements, turned(e).elements, 0,
                    "e is not in A");
  return check.result();
}

testing::AssertionResult HouseholderTrial::bidiagonalises() const {
  Checker check(*this, "gebrd");
  const Index k = std::min(m, n), wide = m < n ? 1 : 0;
  const Dense a = check.input(m, n), none{0, 1};
  Dense stored = a, d{k, 1}, e{std::max<Index>(k - 1, 0), 1}, left = d, right = d;
  check.run({{&stored}, {&d, Slot::reals}, {&e, Slot::reals}, {&left}, {&right}}, std::max(m, n), [&](auto& at) {
    call_lapack(type, "gebrd", {&m, &n, at[0], at.ld(0), at[1], at[2], at[3], at[4], at.work, &at.lwork, &at.info});
  });
  const Reflectors q{stored, left.elements, wide}, p{stored.adjoint(), right.elements, 1 - wide};
  check.expect_unitary(q);
  check.expect_unitary(p);
  const Vector x = check.random(n, 1).elements;
  const Vector middle = banded_times(d, m < n ? e : none, m < n ? none : e, p.times(x, true), m);
  check.expect_near(q.times(middle), a * x, length(a.elements), "Q B P' is not A");
  check.expect_near(Dense::of(k, 1, [&](Index i, Index) { return stored(i, i); }).elements, d.elements, 0,
                    "d is not in A");
  check.expect_near(Dense::of(e.rows, 1, [&](Index i, Index) { return stored(i + wide, i + 1 - wide); }).elements,
                    e.elements, 0, "e is not in A");
  return check.result();
}

}  // namespace tilemul::test
