// A panel looks left: W = L D holds its columns, and a column of A is updated only when it is a candidate for a pivot.
// One product then updates the remaining triangle. An upper triangle is the lower one of A with its rows and columns
// in the opposite order, and each block is turned back before a kernel sees it.
#include "linalg/systems/indefinite.hpp"

#include "linalg/scalars.hpp"
#include "linalg/vectors.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal::linalg {
namespace {

/// A block of D, whose last row was exchanged with the row `other`.
struct PivotBlock {
  Index size, other;
};

/// The factors as a lower triangle.
struct LowerFactors {
  LowerFactors(const Matrix& stored, const Pivots& list)
      : upper(!stored.view.lower),
        hermitian(stored.view.structure == Structure::hermitian),
        n(stored.rows),
        a(turned(stored.general())),
        pivots(list) {}

  [[gnu::always_inline]] Matrix turned(const Matrix& x) const {
    return upper ? x.rows_reversed().columns_reversed() : x;
  }
  Index turned(Index i) const { return upper ? n - 1 - i : i; }
  [[gnu::always_inline]] Matrix vector(const Matrix& x, Range rows, Index j) const {
    return turned(x.block(rows, {j, j + 1}));
  }
  Scalar diagonal(const Matrix& x, Index i, Index j) const {
    return hermitian ? element(x, i, j).re : element(x, i, j);
  }

  /// Of either column of a block. LAPACK counts rows from 1, and negates them for a block of order 2.
  PivotBlock step(Index k) const {
    const Index stored = pivots[turned(k)] + 1;
    return {stored < 0 ? 2 : 1, turned(stored < 0 ? -(stored + 1) : stored - 1)};
  }
  void set_step(Index k, PivotBlock block) const {
    const Index row = turned(block.other) + 1;
    for (Index i = k; i < k + block.size; ++i) pivots.set(turned(i), (block.size == 2 ? -row : row) - 1);
  }

  bool upper, hermitian;
  Index n;
  Matrix a;
  Pivots pivots;
};

/// The block (first, o'; o, second) of D. Its off-diagonal element is the large one, so all is divided by that.
struct Block {
  Block(const LowerFactors& f, const Matrix& x, Index k)
      : below(element(x, k + 1, k)),
        above(below.conjugated(f.hermitian)),
        first(f.diagonal(x, k, k) / above),
        second(f.diagonal(x, k + 1, k + 1) / below),
        determinant(first * second - 1) {}

  Scalar below, above, first, second, determinant;
};

class Panel : LowerFactors {
 public:
  Panel(const Matrix& stored, const Pivots& list, const Matrix& w) : LowerFactors(stored, list), w_(turned(w)) {}

  IndefinitePanel run(Structure structure) {
    while (k_ < n && (k_ < w_.columns - 1 || w_.columns >= n)) {
      const PivotBlock block = choose();
      exchange(k_ + block.size - 1, block.other);
      store(block.size);
      set_step(k_, block);
      k_ += block.size;
    }
    const Range done{0, k_}, rest{k_, n};
    cpu::gemm(-1, turned(a.block(rest, done)), turned(w_.block(rest, done)).transposed().conjugated(hermitian), 1,
              turned(a.block(rest, rest)).with(structure, !upper));
    // In LAPACK's format, an exchange leaves the earlier columns of L alone.
    for (Index end = k_; end > 0;) {
      const PivotBlock block = step(end - 1);
      swap_rows(a, end - 1, block.other, end - block.size);
      end -= block.size;
    }
    return {k_, singular_};
  }

 private:
  /// Column j of the remaining matrix, with all updates, goes to W's column `place`.
  void fetch(Index j, Index place) const {
    copy(turned(a.block({j, j + 1}, {k_, j})).transposed().conjugated(hermitian), vector(w_, {k_, j}, place), 1);
    copy(vector(a, {j, n}, j), vector(w_, {j, n}, place), 1);
    set_element(w_, j, place, diagonal(a, j, j));
    const Matrix row = turned(w_.block({j, j + 1}, {0, k_})).transposed().conjugated(hermitian);
    cpu::gemm_inline(problem_of(-1, turned(a.block({k_, n}, {0, k_})), row, 1, vector(w_, {k_, n}, place), 1));
    set_element(w_, j, place, diagonal(w_, j, place));
  }

  Extreme largest(Range rows, Index j) const {
    if (rows.empty()) return {0, 0};
    const Index found = find(false, vector(w_, rows, j), 1), i = upper ? rows.end - 1 - found : rows.begin + found;
    return {i, size(element(w_, i, j))};
  }

  /// Leaves the block's columns in W.
  PivotBlock choose() {
    constexpr double alpha = 0.6403882032022076;  // (1 + sqrt(17)) / 8, which bounds the growth best
    fetch(k_, k_);
    const double own = size(element(w_, k_, k_));
    const auto [r, in_column] = largest({k_ + 1, n}, k_);
    if (singular_ < 0 && (std::isnan(own) || (own == 0 && in_column == 0))) singular_ = turned(k_);
    if (!std::isless(own, alpha * in_column)) return {1, k_};
    fetch(r, k_ + 1);
    const double in_row = std::max(largest({k_, r}, k_ + 1).magnitude, largest({r + 1, n}, k_ + 1).magnitude);
    if (own > 0 && own >= alpha * in_column * (in_column / in_row)) return {1, k_};
    if (size(element(w_, r, k_ + 1)) < alpha * in_row) return {2, r};
    copy(vector(w_, {k_, n}, k_ + 1), vector(w_, {k_, n}, k_), 1);
    return {1, r};
  }

  static void swap_rows(const Matrix& x, Index i, Index j, Index columns) {
    if (i != j) swap(x.block({i, i + 1}, {0, columns}).transposed(), x.block({j, j + 1}, {0, columns}).transposed(), 1);
  }

  /// Column r is in W already, so A's column i only has to take its place.
  void exchange(Index i, Index r) const {
    if (r == i) return;
    set_element(a, r, r, diagonal(a, i, i));
    copy(vector(a, {i + 1, r}, i).conjugated(hermitian), turned(a.block({r, r + 1}, {i + 1, r})).transposed(), 1);
    copy(vector(a, {r + 1, n}, i), vector(a, {r + 1, n}, r), 1);
    swap_rows(a, i, r, k_);
    swap_rows(w_, i, r, i + 1);
  }

  /// L = W inv(D)
  void store(Index order) const {
    const Range under{k_ + order, n};
    for (Index j = k_; j < under.begin; ++j) copy(vector(w_, {j, n}, j), vector(a, {j, n}, j), 1);
    const Matrix l1 = vector(a, under, k_), w1 = vector(w_, under, k_);
    if (order == 1) {
      const Scalar pivot = element(w_, k_, k_);
      if (size(pivot) >= least_normal(a.type)) return scale(1 / pivot, l1, l1, 1);
      for (Index i = 0; i < l1.rows && !pivot.is(0); ++i) set_element(l1, i, 0, element(l1, i) / pivot);
      return;
    }
    const Block d(*this, w_, k_);
    const Scalar per_above = 1 / d.determinant / d.above, per_below = 1 / d.determinant / d.below;
    axpby(0 - per_above, vector(w_, under, k_ + 1), d.second * per_above, l1, 1);
    axpby(0 - per_below, w1, d.first * per_below, vector(a, under, k_ + 1), 1);
  }

  Matrix w_;
  Index k_ = 0, singular_ = -1;
};

/// Each column of B is solved by itself, while a column of L is in the cache.
void solve_columns(const LowerFactors& f, const Matrix& b) {
  const auto exchange = [&](Index i, Index other, Index j) {
    const Scalar held = element(b, i, j);
    set_element(b, i, j, element(b, other, j));
    set_element(b, other, j, held);
  };
  for (Index k = 0; k < f.n;) {
    const auto [order, other] = f.step(k);
    const Range under{k + order, f.n};
    for (Index j = 0; j < b.columns; ++j) {
      exchange(under.begin - 1, other, j);
      for (Index i = k; i < under.begin; ++i)
        axpy(0 - element(b, i, j), f.vector(f.a, under, i), f.vector(b, under, j), 1);
    }
    if (order == 1) {
      for (Index j = 0; j < b.columns; ++j) set_element(b, k, j, element(b, k, j) / f.diagonal(f.a, k, k));
    } else {
      const Block d(f, f.a, k);
      for (Index j = 0; j < b.columns; ++j) {
        const Scalar p = element(b, k, j) / d.above, q = element(b, k + 1, j) / d.below;
        set_element(b, k, j, (d.second * p - q) / d.determinant);
        set_element(b, k + 1, j, (d.first * q - p) / d.determinant);
      }
    }
    k += order;
  }
  for (Index end = f.n; end > 0;) {
    const auto [order, other] = f.step(end - 1);
    const Range under{end, f.n};
    for (Index j = 0; j < b.columns; ++j) {
      for (Index i = end - order; i < end; ++i) {
        const Scalar sum = cpu::dot(f.vector(f.a, under, i).conjugated(f.hermitian), f.vector(b, under, j), 1);
        set_element(b, i, j, element(b, i, j) - sum);
      }
      exchange(end - 1, other, j);
    }
    end -= order;
  }
}

}  // namespace

IndefinitePanel factor_indefinite_panel(const Matrix& a, const Pivots& pivots, const Matrix& w) {
  return Panel(a, pivots, w).run(a.view.structure);
}

bool are_indefinite_pivots(const Matrix& a, const Pivots& pivots) {
  const LowerFactors f(a, pivots);
  for (Index k = 0; k < f.n; k += f.step(k).size) {
    const auto [order, other] = f.step(k);
    if (other < 0 || other >= f.n || k + order > f.n || pivots[f.turned(k + order - 1)] != pivots[f.turned(k)])
      return false;
  }
  return true;
}

void indefinite_solve(const Matrix& factors, const Pivots& pivots, const Matrix& b) {
  constexpr Index columns_together = 8, bytes_per_cycle = 16;
  const LowerFactors f(factors, pivots);
  const Index bytes = f.n * f.n * b.columns * size_of(b.type);
  parallel_for(
      ceil_div(b.columns, columns_together), threads_for(static_cast<double>(bytes) / bytes_per_cycle, 0),
      [&](Index task) { solve_columns(f, f.turned(b.column_block(piece(b.columns, columns_together, task)))); });
}

}  // namespace tilemul::internal::linalg
